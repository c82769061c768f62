//! Printing an answer, for a person or as JSON.

use std::io::Write;
use std::process::ExitCode;

use ostler_core::model::failure::Failure;
use serde::Serialize;

#[derive(Debug, Clone, Copy)]
pub struct Output {
    pub is_json: bool,
}

/// A reader that has left, such as `head`, is no error. Returns whether there still is one.
pub fn print(bytes: &[u8]) -> bool {
    let mut stdout = std::io::stdout().lock();
    stdout.write_all(bytes).and_then(|()| stdout.flush()).is_ok()
}

impl Output {
    pub fn show(self, document: &impl Serialize, for_a_person: impl FnOnce() -> String) -> ExitCode {
        let _ = if self.is_json {
            self.json(document)
        } else {
            print(format!("{}\n", for_a_person()).as_bytes())
        };
        ExitCode::SUCCESS
    }

    /// Returns whether there was a reader to take it.
    pub fn json(self, document: &impl Serialize) -> bool {
        serde_json::to_string(document).is_ok_and(|text| print(format!("{text}\n").as_bytes()))
    }

    pub fn failure(self, failure: &Failure) {
        if self.is_json {
            self.show(&serde_json::json!({ "error": failure }), String::new);
        } else {
            crate::say(failure);
        }
    }
}

//! The variables of other processes, as they were when those started.

use std::cell::RefCell;

use ostler_core::model::process::{ProcessId, Seen};

use super::table::SYSTEM;

/// Reads a process once for several questions in a row. Use a new one for each look.
#[derive(Default)]
pub struct Environments {
    last: RefCell<Option<(ProcessId, Vec<u8>)>>,
}

impl Environments {
    pub fn variable(&self, id: ProcessId, name: &str) -> Seen<Option<String>> {
        let entries = match self.last.take() {
            // One that is in the middle of an `exec` has none for a moment.
            Some((last, entries)) if last == id && !entries.is_empty() => entries,
            _ => SYSTEM.bytes(id.pid, "environ")?,
        };
        let mut values = entries.split(|byte| *byte == 0).filter_map(|it| it.strip_prefix(name.as_bytes()));
        let value =
            values.find_map(|rest| Some(String::from_utf8_lossy(rest.strip_prefix(b"=")?).into_owned()));
        self.last.replace(Some((id, entries)));
        Ok(value)
    }
}

//! The variables of other processes, on a system where each question is a read of its own.

use ostler_core::model::process::{ProcessId, Seen};

#[derive(Default)]
pub struct Environments {}

impl Environments {
    pub fn variable(&self, id: ProcessId, name: &str) -> Seen<Option<String>> {
        crate::process::try_variable(id, name)
    }
}

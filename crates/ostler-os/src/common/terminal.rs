//! The terminals of other processes, on a system where they are not looked for.

use ostler_core::model::process::ProcessId;

pub enum Terminal {}

impl Terminal {
    pub fn of(_: ProcessId) -> Option<Self> {
        None
    }

    pub fn write(&self, _: &str) -> std::io::Result<()> {
        match *self {}
    }
}

//! The terminals of other processes, on a system where they are not looked for.

use ostler_core::model::process::ProcessId;

pub fn own_sends_signals() -> bool {
    false
}

pub enum Terminal {}

impl Terminal {
    pub fn of(_: ProcessId) -> Option<Self> {
        None
    }

    pub fn is_raw(&self) -> bool {
        match *self {}
    }

    pub fn is_held_by(&self, _group: u32) -> bool {
        match *self {}
    }

    pub fn write(&self, _: &str) -> std::io::Result<()> {
        match *self {}
    }
}

//! The pipes of other processes, on a system where they are not looked at.

use ostler_core::model::process::ProcessId;
use ostler_core::tree::filters::Pipes;

pub fn of(_: ProcessId) -> Pipes {
    Pipes::default()
}

pub fn own_input() -> Option<u64> {
    None
}

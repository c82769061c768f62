//! For systems where a pid means the same to everyone.

use ostler_core::process::ProcessId;

pub fn is_foreign(_: ProcessId) -> bool {
    false
}

pub fn localize(id: ProcessId) -> Option<ProcessId> {
    Some(id)
}

pub fn is_in_inner_namespace(_: ProcessId) -> bool {
    false
}

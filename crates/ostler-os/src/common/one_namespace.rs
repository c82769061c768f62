//! For systems where a pid means the same to everyone.

use ostler_core::model::process::{Process, ProcessId, Seen};
use ostler_core::storage::place::{Kind, Place};

pub fn here() -> Place {
    Place { kind: Kind::Machine, boot: crate::process::boot(), namespace: 0, since: 0 }
}

pub fn kind_of(_namespace: u64) -> Kind {
    Kind::Machine
}

pub fn is_foreign(_: ProcessId) -> bool {
    false
}

pub fn try_localize(id: ProcessId) -> Seen<Option<ProcessId>> {
    Ok(Some(id))
}

pub fn is_in_inner_namespace(_: ProcessId) -> bool {
    false
}

pub fn namespaces(_: ProcessId) -> Option<[u64; 2]> {
    None
}

/// It is asked only about the wrapper of a namespace.
pub fn would_die_of(_: ProcessId, _signal: i32) -> bool {
    false
}

/// Only taking down a namespace makes an exit last long enough to be seen.
pub fn is_exiting(_: &Process) -> bool {
    false
}

/// It is not looked up here.
pub fn directory(_: ProcessId) -> Option<std::path::PathBuf> {
    None
}

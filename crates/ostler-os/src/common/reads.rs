//! Reads of processes that are the same on every system.
//!
//! Those without `try_` are for callers that do nothing about what they cannot see. Their `None` does
//! not mean that a process is gone.

use ostler_core::model::process::{Details, Process, ProcessId, Seen};

use crate::process::{
    is_this_users, try_all, try_arguments, try_details, try_localize, try_variable, try_with_pid,
};

/// `None` if that very process is surely gone.
pub fn try_read(id: ProcessId) -> Seen<Option<Process>> {
    Ok(try_with_pid(id.pid)?.filter(|process| process.id == id))
}

pub fn read(id: ProcessId) -> Option<Process> {
    try_read(id).ok()?
}

pub fn with_pid(pid: u32) -> Option<Process> {
    try_with_pid(pid).ok()?
}

pub fn localize(id: ProcessId) -> Option<ProcessId> {
    try_localize(id).ok()?
}

pub fn all() -> Vec<Process> {
    try_all().unwrap_or_default()
}

pub fn arguments(id: ProcessId) -> Vec<String> {
    try_arguments(id).unwrap_or_default()
}

pub fn variable(id: ProcessId, name: &str) -> Option<String> {
    try_variable(id, name).ok()?
}

pub fn details(process: &Process) -> Details {
    try_details(process).unwrap_or_default()
}

pub fn belongs_to_this_user(id: ProcessId) -> bool {
    is_this_users(id) == Ok(true)
}

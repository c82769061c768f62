//! Reading processes. One that vanishes in the middle of a read is routine.

mod family;
mod handle;
mod parameters;

use std::io;
use std::os::windows::io::IntoRawHandle;
use std::sync::LazyLock;
use std::time::Duration;

use ostler_core::guard::members::Footprint;
use ostler_core::model::process::{Details, Liveness, Process, ProcessId, Seen, Unreadable};
use windows_sys::Win32::Foundation::{ERROR_ACCESS_DENIED, ERROR_INVALID_PARAMETER};
use windows_sys::Win32::System::Threading::PROCESS_QUERY_INFORMATION;

use super::alarm::Alarm;
use super::wait::{Interest, Source};
use super::{is_error, marks, security};
pub use crate::common::one_namespace::{
    directory, is_exiting, is_foreign, is_in_inner_namespace, namespaces, try_localize, would_die_of,
};
pub use crate::common::reads::*;
pub use family::{Family, ancestry, may_adopt, pids, try_all};
pub(super) use family::{keepers_around, parent_of};
pub(super) use handle::{Handle, has_ended};
pub(super) use parameters::own_command_line;

/// A process's start is a date here, so it tells boots apart by itself.
pub fn boot() -> u64 {
    1
}

/// Only the larger right shows whether it is suspended.
fn try_open(pid: u32) -> Seen<Option<Handle>> {
    match Handle::open(pid, PROCESS_QUERY_INFORMATION).or_else(|_| Handle::open(pid, 0)) {
        Ok(process) => Ok(Some(process)),
        Err(error) if is_error(&error, ERROR_INVALID_PARAMETER) => Ok(None),
        Err(error) if is_error(&error, ERROR_ACCESS_DENIED) => Err(Unreadable::Hidden(pid)),
        Err(error) => Err(Unreadable::failed(format_args!("process {pid}"), error)),
    }
}

fn open(pid: u32) -> Option<Handle> {
    try_open(pid).ok()?
}

fn describe(process: &Handle, pid: u32) -> Seen<Option<Process>> {
    match process.describe() {
        None if !has_ended(process) => Err(Unreadable::Hidden(pid)),
        found => Ok(found.filter(|process| process.id.pid == pid)),
    }
}

/// The live process that has this pid now. Its parent's pid may have gone to a stranger.
pub fn try_with_pid(pid: u32) -> Seen<Option<Process>> {
    try_open(pid)?.map_or(Ok(None), |process| describe(&process, pid))
}

pub fn own() -> io::Result<Process> {
    with_pid(std::process::id()).ok_or_else(io::Error::last_os_error)
}

pub(super) fn own_id() -> io::Result<ProcessId> {
    static OWN: LazyLock<Option<ProcessId>> = LazyLock::new(|| open(std::process::id())?.id().ok());
    OWN.ok_or_else(|| io::Error::other("this process cannot be read"))
}

pub fn liveness(id: ProcessId) -> Liveness {
    match Handle::of(id, 0) {
        Ok(Some(_)) => Liveness::Alive,
        Ok(None) => Liveness::Dead,
        // Its pid may have gone to a service that we may not open.
        Err(_) if handle::start_of(id.pid).is_some_and(|start| start != id.start) => Liveness::Dead,
        Err(_) => Liveness::Unknown,
    }
}

/// Something to wait for that is ready once a process has died.
pub(crate) struct Death(Alarm);

impl Death {
    pub(crate) fn of(pid: u32) -> Option<Self> {
        Alarm::once(Handle::open(pid, 0).ok()?.into()).ok().map(Self)
    }
}

impl Source for Death {
    fn is_ready(&self, _: Interest) -> bool {
        has_ended(&self.0.handle)
    }
}

fn ask<T: Default>(id: ProcessId, question: impl FnOnce(&Handle) -> T) -> T {
    Handle::of(id, 0).ok().flatten().as_ref().map(question).unwrap_or_default()
}

pub fn own_cpu_time(id: ProcessId) -> Duration {
    ask(id, |process| process.times().map(|times| times.worked).unwrap_or_default())
}

/// Only a system that hands orphans to their keeper lists them in the order in which they came.
pub fn own_children() -> Vec<u32> {
    Vec::new()
}

pub fn is_this_users(id: ProcessId) -> Seen<bool> {
    Ok(ask(id, security::is_this_users))
}

pub fn try_arguments(id: ProcessId) -> Seen<Vec<String>> {
    Ok(parameters::arguments(id))
}

pub fn try_variable(id: ProcessId, name: &str) -> Seen<Option<String>> {
    Ok(parameters::variable(id, name))
}

pub fn try_details(process: &Process) -> Seen<Details> {
    Ok(Details {
        arguments: arguments(process.id),
        serves_a_mount: false,
        has_headless_environment: variable(process.id, "MOZ_HEADLESS").is_some(),
        is_detached: read(process.id).and_then(|process| family::parent_of(&process)).is_none(),
    })
}

/// Shared pages are nobody's here.
pub fn proportional_bytes(process: &Process) -> u64 {
    private_bytes(process.id)
}

pub fn held_bytes(process: &Process) -> u64 {
    process.resident_bytes
}

pub fn unbacked_bytes(id: ProcessId) -> u64 {
    private_bytes(id)
}

pub fn footprint(id: ProcessId) -> Footprint {
    let memory = ask(id, Handle::memory);
    // What was committed and never touched is no cause of a shortage of physical memory.
    let exclusive_bytes = memory.PagefileUsage.min(memory.WorkingSetSize) as u64;
    Footprint::Confirmed { proportional_bytes: memory.PagefileUsage as u64, exclusive_bytes }
}

/// What it has committed, which is what a job's limit counts.
pub fn private_bytes(id: ProcessId) -> u64 {
    ask(id, |process| process.memory().PagefileUsage as u64)
}

/// Sets the name by which ostler knows its own processes.
pub fn set_own_name(name: &str) {
    let _for_life = marks::create(name).map(IntoRawHandle::into_raw_handle);
}

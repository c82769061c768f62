//! Named events that belong to one process: they say which of ostler's parts it is, and stand in
//! for the signals that it listens to. They are gone when it is.

use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};

use ostler_core::model::process::ProcessId;
use windows_sys::Win32::System::Threading::{CreateEventW, EVENT_MODIFY_STATE, OpenEventW, SetEvent};

use super::security::Private;
use super::{owned, process, wide};

pub const NUDGE: &str = "nudge";
pub const END: &str = "end";

/// One user's desktop and remote logins share a daemon. Events and jobs need no privilege to be global.
pub fn name(id: ProcessId, purpose: &str) -> Vec<u16> {
    wide(format!(r"Global\ostler-{}-{}-{purpose}", id.pid, id.start))
}

pub fn create(purpose: &str) -> io::Result<OwnedHandle> {
    let name = name(process::own_id()?, purpose);
    // SAFETY: both arguments outlive the call, and the handle is new.
    unsafe { owned(CreateEventW(Private::object()?.attributes(), 0, 0, name.as_ptr())) }
}

pub fn open(id: ProcessId, purpose: &str) -> Option<OwnedHandle> {
    // SAFETY: the name outlives the call, and the handle is new.
    unsafe { owned(OpenEventW(EVENT_MODIFY_STATE, 0, name(id, purpose).as_ptr())) }.ok()
}

/// Returns whether the process listens.
pub fn set(id: ProcessId, purpose: &str) -> bool {
    // SAFETY: it takes only a handle.
    open(id, purpose).is_some_and(|event| unsafe { SetEvent(event.as_raw_handle()) } != 0)
}

mod alarm;
pub mod cap;
pub mod child;
pub mod clock;
mod console;
pub mod cpu;
pub mod crowd;
pub mod detach;
pub mod files;
mod graceful;
mod job;
pub mod limits;
mod marks;
pub mod memory;
mod outlet;
mod pipe;
pub mod place;
pub mod process;
pub mod resident;
mod security;
pub mod signal;
pub mod socket;
pub mod stand_in;
pub mod streams;
mod suspension;
pub mod wait;

use std::ffi::OsStr;
use std::io;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{FromRawHandle, OwnedHandle};
use std::sync::{Mutex, MutexGuard, PoisonError};

use windows_sys::Win32::Foundation::{HANDLE, INVALID_HANDLE_VALUE};

pub use crate::common::words::Shortfall;

/// What is missing here beyond containment, caps and handles, which `doctor` asks about itself.
pub fn shortfalls() -> Vec<Shortfall> {
    let daemon = (!job::lets_children_leave()).then(|| Shortfall {
        name: "detaching",
        consequence: "a daemon that is started from here stays in this job, and ends with it".to_owned(),
    });
    let found = [daemon, suspension::shortfall(), crate::ports::shortfall()];
    found.into_iter().flatten().chain([crate::absent::shortfall()]).collect()
}

/// Turns the `FALSE` of a call into its error.
fn check(result: i32) -> io::Result<()> {
    if result == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

fn is_error(error: &io::Error, code: u32) -> bool {
    error.raw_os_error() == Some(code.cast_signed())
}

/// Takes what a call has just returned. Some say failure with null, and some with -1.
///
/// # Safety
/// A valid handle must have no other owner.
unsafe fn owned(handle: HANDLE) -> io::Result<OwnedHandle> {
    if handle.is_null() || handle == INVALID_HANDLE_VALUE {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the caller promises it.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}

/// With the zero that ends it.
fn wide(text: impl AsRef<OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}

fn size<T>() -> u32 {
    size_of::<T>() as u32
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

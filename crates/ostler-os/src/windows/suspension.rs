//! Suspending and resuming a whole process.
//!
//! Windows documents this only thread by thread, which misses threads that start meanwhile. These
//! calls of its native library are what its own Resource Monitor uses.

use std::io;
use std::os::windows::io::AsRawHandle;
use std::ptr::null_mut;

use windows_sys::Wdk::System::Threading::{NtQueryInformationThread, ThreadSuspendCount};
use windows_sys::Win32::Foundation::{HANDLE, NTSTATUS, RtlNtStatusToDosError};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, THREAD_QUERY_INFORMATION};

use super::{Shortfall, owned, size};

windows_link::link!("ntdll.dll" "system" fn NtSuspendProcess(process: HANDLE) -> NTSTATUS);
windows_link::link!("ntdll.dll" "system" fn NtResumeProcess(process: HANDLE) -> NTSTATUS);
windows_link::link!("ntdll.dll" "system" fn NtGetNextThread(
    process: HANDLE, after: HANDLE, rights: u32, attributes: u32, flags: u32, next: *mut HANDLE
) -> NTSTATUS);

pub fn check(status: NTSTATUS) -> io::Result<()> {
    // SAFETY: it takes only a number.
    let error = || io::Error::from_raw_os_error(unsafe { RtlNtStatusToDosError(status) }.cast_signed());
    if status < 0 { Err(error()) } else { Ok(()) }
}

/// Each call needs a resume of its own.
pub fn suspend(process: &impl AsRawHandle) -> io::Result<()> {
    // SAFETY: it takes only a handle.
    check(unsafe { NtSuspendProcess(process.as_raw_handle()) })
}

pub fn resume(process: &impl AsRawHandle) -> io::Result<()> {
    // SAFETY: it takes only a handle.
    check(unsafe { NtResumeProcess(process.as_raw_handle()) })
}

/// The oldest thread tells, since the system may add a running one to a suspended process.
pub fn is_suspended(process: HANDLE) -> io::Result<bool> {
    let (mut thread, mut count) = (null_mut(), 0_u32);
    // SAFETY: each call fills in one number of the size that it is given, and the handle is new.
    unsafe {
        check(NtGetNextThread(process, null_mut(), THREAD_QUERY_INFORMATION, 0, 0, &mut thread))?;
        let (thread, buffer) = (owned(thread)?, (&raw mut count).cast());
        check(NtQueryInformationThread(
            thread.as_raw_handle(),
            ThreadSuspendCount,
            buffer,
            size::<u32>(),
            null_mut(),
        ))?;
    }
    Ok(count > 0)
}

pub fn shortfall() -> Option<Shortfall> {
    // SAFETY: it takes nothing.
    let error = is_suspended(unsafe { GetCurrentProcess() }).err()?;
    let consequence = format!("whether a process is suspended cannot be read ({error}), so none is frozen");
    Some(Shortfall { name: "freezing", consequence })
}

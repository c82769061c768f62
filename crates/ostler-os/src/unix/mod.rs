pub mod child;
pub mod clock;
pub mod detach;
pub mod files;
mod inherited;
pub mod limits;
mod outlet;
pub mod signal;
pub mod socket;
pub mod stand_in;
pub mod streams;
mod title;
pub mod wait;

use std::path::Path;

use rustix::process::{Pid, getpriority_process, setpriority_process, test_kill_process};

pub(crate) const LOW_PRIORITY: i32 = 10;

/// Turns the `-1` of a libc call into its error.
pub(crate) fn check(result: libc::c_int) -> std::io::Result<libc::c_int> {
    if result == -1 { Err(std::io::Error::last_os_error()) } else { Ok(result) }
}

pub(crate) fn as_pid(pid: u32) -> Option<Pid> {
    Pid::from_raw(i32::try_from(pid).ok()?)
}

/// Only the kernel's own "no such process" counts. A zombie is still there.
pub(crate) fn is_gone(pid: u32) -> bool {
    as_pid(pid).is_none_or(|pid| test_kill_process(pid) == Err(rustix::io::Errno::SRCH))
}

pub(crate) fn host_name() -> String {
    let mut name = [0u8; 256];
    // SAFETY: it writes no more than it is told to, which leaves a zero at the end.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len() - 1) };
    std::ffi::CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned()
}

pub(crate) fn numbered_entries(folder: impl AsRef<Path>) -> impl Iterator<Item = u32> {
    let entries = std::fs::read_dir(folder).into_iter().flatten();
    entries.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
}

impl crate::cpu::Share {
    pub(crate) fn apply_priority(self) {
        if self.is_low_priority && getpriority_process(None).is_ok_and(|nice| nice < LOW_PRIORITY) {
            let _ = setpriority_process(None, LOW_PRIORITY);
        }
    }
}

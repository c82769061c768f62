//! The machine's memory.

use std::io;

pub use ostler_core::guard::memory::Reading;
use windows_sys::Win32::System::ProcessStatus::{GetPerformanceInfo, PERFORMANCE_INFORMATION};
use windows_sys::Win32::System::SystemInformation::{GlobalMemoryStatusEx, MEMORYSTATUSEX};

use super::{check, size};
pub use crate::common::one_memory::{Gauge, Group};

pub fn read() -> io::Result<Reading> {
    let mut status = MEMORYSTATUSEX { dwLength: size::<MEMORYSTATUSEX>(), ..Default::default() };
    // SAFETY: it only fills in the struct, whose length is set.
    check(unsafe { GlobalMemoryStatusEx(&mut status) })?;
    // This is what our own process may commit, so a low figure may only be the limit of our job.
    let commit = status.ullAvailPageFile;
    let commit = if commit < status.ullAvailPhys { commit_of_machine().unwrap_or(commit) } else { commit };
    Ok(Reading {
        total_bytes: status.ullTotalPhys,
        available_bytes: status.ullAvailPhys,
        commit_available_bytes: Some(commit),
    })
}

/// It is slow, since the system also counts every process.
fn commit_of_machine() -> io::Result<u64> {
    let mut system = PERFORMANCE_INFORMATION::default();
    // SAFETY: it only fills in the struct, whose size it is given.
    check(unsafe { GetPerformanceInfo(&mut system, size::<PERFORMANCE_INFORMATION>()) })?;
    Ok(system.CommitLimit.saturating_sub(system.CommitTotal) as u64 * system.PageSize as u64)
}

//! The machine's memory.

use std::io;
use std::ptr::null_mut;
use std::sync::LazyLock;

pub use ostler_core::guard::memory::Reading;
use ostler_core::guard::memory::page_file::{PageFile, Volume};
use windows_sys::Win32::Foundation::ERROR_SUCCESS;
use windows_sys::Win32::Storage::FileSystem::GetDiskFreeSpaceExW;
use windows_sys::Win32::System::ProcessStatus::{GetPerformanceInfo, PERFORMANCE_INFORMATION};
use windows_sys::Win32::System::Registry::{HKEY_LOCAL_MACHINE, RRF_RT_REG_MULTI_SZ, RegGetValueW};
use windows_sys::Win32::System::SystemInformation::{GlobalMemoryStatusEx, MEMORYSTATUSEX};

use super::{check, size, wide};
pub use crate::common::one_memory::{Gauge, Group};

pub fn read() -> io::Result<Reading> {
    static PAGE_FILE: LazyLock<Option<PageFile>> = LazyLock::new(page_file);
    let mut status = MEMORYSTATUSEX { dwLength: size::<MEMORYSTATUSEX>(), ..Default::default() };
    // SAFETY: it only fills in the struct, whose length is set.
    check(unsafe { GlobalMemoryStatusEx(&mut status) })?;
    // This is what our own process may commit, so a low figure may only be the limit of our job.
    let own = (status.ullTotalPageFile, status.ullAvailPageFile);
    let (limit, left) = if own.1 < status.ullAvailPhys { commit_of_machine().unwrap_or(own) } else { own };
    let growth =
        PAGE_FILE.and_then(|file| Some(file.room_to_grow(status.ullTotalPhys, limit, volume_of(file)?)));
    Ok(Reading {
        total_bytes: status.ullTotalPhys,
        available_bytes: status.ullAvailPhys,
        commit_available_bytes: Some(left + growth.unwrap_or(0)),
    })
}

/// The limit, and what is left of it. It is slow, since the system also counts every process.
fn commit_of_machine() -> io::Result<(u64, u64)> {
    let mut system = PERFORMANCE_INFORMATION::default();
    // SAFETY: it only fills in the struct, whose size it is given.
    check(unsafe { GetPerformanceInfo(&mut system, size::<PERFORMANCE_INFORMATION>()) })?;
    let bytes = |pages: usize| pages as u64 * system.PageSize as u64;
    Ok((bytes(system.CommitLimit), bytes(system.CommitLimit.saturating_sub(system.CommitTotal))))
}

fn page_file() -> Option<PageFile> {
    let (key, name) =
        (wide(r"SYSTEM\CurrentControlSet\Control\Session Manager\Memory Management"), wide("PagingFiles"));
    let (mut text, mut bytes) = ([0_u16; 512], size::<[u16; 512]>());
    // SAFETY: the names outlive the call, and the buffer has that size.
    let status = unsafe {
        let buffer = text.as_mut_ptr().cast();
        RegGetValueW(
            HKEY_LOCAL_MACHINE,
            key.as_ptr(),
            name.as_ptr(),
            RRF_RT_REG_MULTI_SZ,
            null_mut(),
            buffer,
            &mut bytes,
        )
    };
    let text = text.get(..bytes as usize / 2).filter(|_| status == ERROR_SUCCESS)?;
    PageFile::only_one_in(&String::from_utf16_lossy(text))
}

fn volume_of(file: PageFile) -> Option<Volume> {
    // The daemon has this variable, and not `SystemDrive`.
    let drive = file.drive.or_else(|| std::env::var("SystemRoot").ok()?.chars().next())?;
    let (root, mut total_bytes, mut free_bytes) = (wide(format!(r"{drive}:\")), 0, 0);
    // SAFETY: the name outlives the call, which only fills in the numbers.
    check(unsafe { GetDiskFreeSpaceExW(root.as_ptr(), null_mut(), &mut total_bytes, &mut free_bytes) })
        .ok()?;
    Some(Volume { total_bytes, free_bytes })
}

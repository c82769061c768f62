//! The memory that this process can really have.

use std::io;

pub use ostler_core::memory::Reading;
use windows_sys::Win32::System::SystemInformation::{GlobalMemoryStatusEx, MEMORYSTATUSEX};

use super::{check, size};

pub fn read() -> io::Result<Reading> {
    let mut status = MEMORYSTATUSEX { dwLength: size::<MEMORYSTATUSEX>(), ..Default::default() };
    // SAFETY: it only fills in the struct, whose length is set.
    check(unsafe { GlobalMemoryStatusEx(&mut status) })?;
    Ok(Reading {
        total_bytes: status.ullTotalPhys,
        available_bytes: status.ullAvailPhys,
        commit_available_bytes: Some(status.ullAvailPageFile),
    })
}

/// For repeated readings.
#[derive(Debug, Default)]
pub struct Gauge {}

impl Gauge {
    pub fn read(&self) -> io::Result<Reading> {
        read()
    }
}

//! The memory that this process can really have.

use std::io;

pub use ostler_core::memory::Reading;
use ostler_core::memory::compressing::{Level, Statistics};

use super::kernel::{about_host, setting};

pub fn read() -> io::Result<Reading> {
    let pages: libc::vm_statistics64 = about_host(libc::HOST_VM_INFO64)?;
    // The counts are in the kernel's pages, which under Rosetta are not ours.
    // SAFETY: the system sets it before `main`, and never again.
    let bytes = |count: u32| u64::from(count) * unsafe { mach2::vm_page_size::vm_kernel_page_size } as u64;
    let statistics = Statistics {
        total_bytes: setting(c"hw.memsize")?,
        // What was read ahead counts both as free and as backed by a file.
        free_bytes: bytes(pages.free_count.saturating_sub(pages.speculative_count))
            + bytes(pages.purgeable_count),
        cache_bytes: bytes(pages.external_page_count),
        percent_available: setting::<u32>(c"kern.memorystatus_level").ok().map(u64::from),
        level: match setting::<u32>(c"kern.memorystatus_vm_pressure_level") {
            Ok(1) => Level::Normal,
            Ok(4) => Level::Critical,
            _ => Level::Warn,
        },
    };
    Ok(statistics.reading())
}

/// For repeated readings.
#[derive(Debug, Default)]
pub struct Gauge {}

impl Gauge {
    pub fn read(&self) -> io::Result<Reading> {
        read()
    }
}

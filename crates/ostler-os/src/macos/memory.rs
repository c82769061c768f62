//! The memory that this process can really have.

use std::io;

pub use ostler_core::guard::memory::Reading;
use ostler_core::guard::memory::compressing::{Level, Statistics};

use super::kernel::setting;
pub use crate::common::one_memory::{Gauge, Group};

pub fn read() -> io::Result<Reading> {
    // The counts are in the kernel's pages, which under Rosetta are not ours.
    // SAFETY: the system sets it before `main`, and never again.
    let page_bytes = unsafe { mach2::vm_page_size::vm_kernel_page_size } as u64;
    // `host_statistics64` has the same counts, but answers from a cache when it is asked often.
    let bytes = |name| setting::<u64>(name).map(|pages| pages * page_bytes);
    let statistics = Statistics {
        total_bytes: setting(c"hw.memsize")?,
        free_bytes: bytes(c"vm.page_free_count")? + bytes(c"vm.page_purgeable_count")?,
        cache_bytes: bytes(c"vm.page_pageable_external_count")?,
        anonymous_bytes: bytes(c"vm.page_pageable_internal_count")?,
        compressor_bytes: setting(c"vm.compressor_bytes_used")?,
        level: match setting::<u32>(c"kern.memorystatus_vm_pressure_level") {
            Ok(1) => Level::Normal,
            Ok(4) => Level::Critical,
            _ => Level::Warn,
        },
    };
    Ok(statistics.reading())
}

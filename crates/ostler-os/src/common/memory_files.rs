//! Files in memory, on a system that usually has none.

use ostler_core::guard::memory_files::{Files, OpenFile};
use ostler_core::model::process::ProcessId;

pub struct SystemFiles;

impl Files for SystemFiles {
    fn written_bytes(&self, _: ProcessId) -> u64 {
        0
    }

    fn open(&self, _: ProcessId) -> Vec<OpenFile> {
        Vec::new()
    }

    fn bytes(&self, _: &OpenFile) -> Option<u64> {
        None
    }

    fn mapped_bytes(&self, _: ProcessId) -> u64 {
        0
    }
}

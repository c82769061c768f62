//! Memory as the workload feels it.

pub mod compressing;
mod limits;
pub mod page_file;

use serde::{Deserialize, Serialize};

pub use limits::{Limit, Limits};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reading {
    /// The machine's memory, or the tightest limit around a process.
    pub total_bytes: u64,
    /// What can still be had without swapping. Caches that would give way count.
    pub available_bytes: u64,
    /// What can still be promised, on a system that refuses to promise more.
    pub commit_available_bytes: Option<u64>,
}

/// A group of processes that shares a limit.
#[derive(Debug, Clone, Copy)]
pub struct Enclosure {
    pub limit_bytes: u64,
    pub used_bytes: u64,
    /// The part of `used_bytes` that is only cache.
    pub reclaimable_bytes: u64,
}

impl Enclosure {
    /// As if it were the whole machine.
    pub fn reading(self) -> Reading {
        let held = self.used_bytes.saturating_sub(self.reclaimable_bytes);
        let available_bytes = self.limit_bytes.saturating_sub(held);
        Reading { total_bytes: self.limit_bytes, available_bytes, commit_available_bytes: None }
    }
}

impl Reading {
    /// Adds a cache that the system counts as used, but that shrinks to a minimum on demand.
    #[must_use]
    pub fn with_shrinking_cache(self, size_bytes: u64, minimum_bytes: u64) -> Self {
        let available_bytes = self.available_bytes.saturating_add(size_bytes.saturating_sub(minimum_bytes));
        Self { available_bytes: available_bytes.min(self.total_bytes), ..self }
    }

    /// The smallest limit need not have the least room, since others may have filled a wider one.
    #[must_use]
    pub fn within(self, enclosure: Enclosure) -> Self {
        Self {
            total_bytes: self.total_bytes.min(enclosure.limit_bytes),
            available_bytes: self.available_bytes.min(enclosure.reading().available_bytes),
            ..self
        }
    }
}

//! What counts as work, for a lease's activity and for its TTL alike.

use std::time::Duration;

use crate::model::time::Awake;
use crate::tree::senses::Senses;
use crate::tree::snapshot::Snapshot;

/// An idle server's timers take less than one part in this many of a processor.
const LEAST_WORK_SHARE: u32 = 100;
/// Processor time is counted in ticks, and any moment may gain one.
const TICK: Duration = Duration::from_millis(10);

/// The totals of a lease's processes.
#[derive(Debug, Clone, Copy, Default)]
pub struct Counters {
    pub at: Awake,
    pub cpu_time: Duration,
    pub written_bytes: u64,
}

impl Counters {
    pub fn read(found: &Snapshot, senses: &dyn Senses, at: Awake) -> Self {
        let written_bytes = found.workload().map(|member| senses.written_bytes(member.id)).sum();
        Self { at, cpu_time: cpu_time(found), written_bytes }
    }

    /// It can miss output whose every piece has the size of a wake-up, so nothing is stopped on its word.
    pub fn read_without_wake_ups(found: &Snapshot, senses: &dyn Senses, at: Awake) -> Self {
        let stamps = found.workload().map(|member| senses.output_stamp(member.id));
        Self { at, cpu_time: cpu_time(found), written_bytes: stamps.fold(0, u64::wrapping_add) }
    }

    /// A total falls when a process leaves the tree, and that counts too.
    pub fn show_work_since(self, earlier: Self) -> bool {
        let allowance = TICK + self.at.saturating_sub(earlier.at) / LEAST_WORK_SHARE;
        self.cpu_time.abs_diff(earlier.cpu_time) > allowance || self.written_bytes != earlier.written_bytes
    }
}

pub fn cpu_time(found: &Snapshot) -> Duration {
    found.workload().map(|member| member.cpu_time).sum()
}

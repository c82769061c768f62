//! The memory that commands share: the machine's, or that under a cap or a cgroup's limit.

use std::collections::BTreeMap;

use super::job::Job;
use crate::guard::memory::Reading;
use crate::guard::rules::Rules;
use crate::model::process::ProcessId;

const MIB: u64 = 1 << 20;
pub(super) const LEAST_SMALL: u64 = 16 * MIB;
const MOST_SMALL: u64 = 256 * MIB;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cap {
    Keeper(ProcessId),
    Cgroup(u64),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Room {
    /// Who enforces the cap, if this is the room under one.
    cap: Option<Cap>,
    pub(super) available: u64,
    /// What is available above the reserve.
    pub(super) spare: u64,
    /// A command below this size is never held back, and nobody is held back for it.
    pub(super) small: u64,
}

fn small_of(total: u64) -> u64 {
    (total / 64).clamp(LEAST_SMALL, MOST_SMALL)
}

impl Room {
    /// By default the reserve is where the grade turns critical, so pacing alone does not close the gate.
    pub fn new(reading: &Reading, rules: &Rules) -> Self {
        let total = reading.total_bytes;
        let reserve = rules.rescue_free.bytes(total).saturating_add((total / 25).min(512 * MIB));
        let available = reading.available_bytes.min(reading.commit_available_bytes.unwrap_or(u64::MAX));
        Self { cap: None, available, spare: available.saturating_sub(reserve), small: small_of(total) }
    }

    pub(super) fn under_cap(self, keeper: ProcessId, cap: u64, held: u64) -> Self {
        let (available, small) = (cap.saturating_sub(held), small_of(cap).min(self.small));
        Self { cap: Some(Cap::Keeper(keeper)), available, spare: available.saturating_sub(small), small }
    }

    pub(super) fn under_limit(id: u64, reading: &Reading, rules: &Rules) -> Self {
        Self { cap: Some(Cap::Cgroup(id)), ..Self::new(reading, rules) }
    }

    /// A keeper's cap, unlike the machine's memory, shows only in a look at the processes.
    pub(super) fn is_under_keeper(self) -> bool {
        matches!(self.cap, Some(Cap::Keeper(_)))
    }

    pub(super) fn contains(self, job: &Job) -> bool {
        self.cap.is_none() || job.cap.is_some_and(|room| room.cap == self.cap)
    }
}

/// What has been promised of each room.
#[derive(Debug, Default)]
pub(super) struct Promises(BTreeMap<Option<Cap>, u64>);

impl Promises {
    pub fn of(&self, room: Room) -> u64 {
        self.0.get(&room.cap).copied().unwrap_or(0)
    }

    pub fn add(&mut self, job: &Job, machine: Room, bytes: u64) {
        for room in job.rooms(machine).filter(|_| bytes > 0) {
            self.0.insert(room.cap, self.of(room).saturating_add(bytes));
        }
    }
}

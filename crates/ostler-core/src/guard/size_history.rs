//! Remembering who held what, in order to tell who took the last of the memory.
//!
//! Marks are set by amounts and not by time, so a burst and a slow leak are judged alike. What a process
//! held when it came into view is not growth, unless it has started since the look before.

use std::collections::{HashMap, HashSet, VecDeque};

use super::members::{Scale, Snapshots};
use crate::model::lease::Lease;
use crate::model::process::ProcessId;
use crate::model::time::Awake;

const MARKS_PER_STEP: u64 = 4;

/// The sizes at one look.
#[derive(Debug, Default)]
pub struct Mark {
    sizes: HashMap<ProcessId, u64>,
    total: u64,
    /// The most memory that has been available since.
    pub most_available: u64,
}

#[derive(Debug, Clone, Copy)]
struct Size {
    first: u64,
    last: u64,
}

#[derive(Debug, Default)]
pub struct SizeHistory {
    /// With rising totals, the oldest first.
    marks: VecDeque<Mark>,
    /// The last look at which memory was not short.
    calm: Mark,
    sizes: HashMap<ProcessId, Size>,
    total: u64,
    leases: HashSet<String>,
    /// The latest start of any process seen so far.
    latest_start: u64,
    looked_at: Awake,
}

impl SizeHistory {
    /// Takes in a look. `step` is the growth that [`Self::since`] will be asked about.
    pub fn note(&mut self, scale: &impl Scale, snapshots: &Snapshots, available: u64, step: u64, now: Awake) {
        let mut sizes = HashMap::new();
        for (lease, snapshot) in snapshots {
            for process in snapshot.workload() {
                let (id, last) = (process.id, scale.unbacked_bytes(process));
                let known = self.sizes.get(&id).map(|size| size.first);
                if known.is_none() && !self.has_just_started(id, lease) {
                    for mark in self.marks.iter_mut().chain([&mut self.calm]) {
                        mark.total = mark.total + last - mark.sizes.insert(id, last).unwrap_or(0);
                    }
                }
                sizes.insert(id, Size { first: known.unwrap_or(last), last });
            }
        }
        self.latest_start = sizes.keys().map(|id| id.start).fold(self.latest_start, u64::max);
        self.leases = snapshots.iter().map(|(lease, _)| lease.id.clone()).collect();
        (self.total, self.sizes, self.looked_at) = (sizes.values().map(|it| it.last).sum(), sizes, now);

        self.marks.retain(|mark| mark.total < self.total);
        if self.marks.back().is_none_or(|last| self.total - last.total >= step / MARKS_PER_STEP) {
            self.marks.push_back(self.mark(available));
        }
        if self.marks.len() as u64 > 2 * MARKS_PER_STEP {
            self.marks.pop_front();
        }
    }

    /// Unpinning renews a lease, so one that was never renewed has been in view for all of its life.
    fn has_just_started(&self, id: ProcessId, lease: &Lease) -> bool {
        let is_new_command = lease.command().is_some()
            && lease.created.awake >= self.looked_at
            && lease.terms.renewed.is_none();
        id.start > self.latest_start && (is_new_command || self.leases.contains(&lease.id))
    }

    fn mark(&self, available: u64) -> Mark {
        let sizes = self.sizes.iter().map(|(id, size)| (*id, size.last)).collect();
        Mark { sizes, total: self.total, most_available: available }
    }

    pub fn note_available(&mut self, bytes: u64) {
        self.marks.iter_mut().for_each(|mark| mark.most_available = mark.most_available.max(bytes));
    }

    /// Memory was not short at the last look.
    pub fn note_calm(&mut self) {
        self.calm = self.mark(0);
    }

    pub fn calm(&self) -> &Mark {
        &self.calm
    }

    pub fn total(&self) -> u64 {
        self.total
    }

    /// The mark from which the processes have grown by `step`, if they have.
    pub fn since(&self, step: u64) -> Option<&Mark> {
        self.marks.iter().rfind(|mark| self.total - mark.total >= step)
    }

    pub fn growth(&self, id: ProcessId, since: &Mark) -> u64 {
        self.sizes.get(&id).map_or(0, |it| it.last.saturating_sub(since.sizes.get(&id).copied().unwrap_or(0)))
    }

    pub fn all_growth(&self, since: &Mark) -> u64 {
        self.sizes.keys().map(|id| self.growth(*id, since)).sum()
    }

    /// Without what a fork was born with.
    pub fn growth_in_view(&self, id: ProcessId) -> u64 {
        self.sizes.get(&id).map_or(0, |size| size.last.saturating_sub(size.first))
    }

    pub fn clear_marks(&mut self) {
        self.marks.clear();
    }
}

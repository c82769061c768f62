//! Remembering who held what, in order to tell who took the last of the memory.
//!
//! The trail is marked by amounts and not by time, so it judges a burst and a slow leak alike.

use std::collections::{HashMap, VecDeque};

use crate::model::process::{Process, ProcessId};

const MARKS_PER_STRETCH: u64 = 4;

#[derive(Debug, Default)]
pub struct Mark {
    resident: HashMap<ProcessId, u64>,
    total: u64,
    /// The most memory that the machine has had available since.
    pub most_available: u64,
}

impl Mark {
    pub fn growth_of(&self, process: &Process) -> u64 {
        process.resident_bytes.saturating_sub(self.resident.get(&process.id).copied().unwrap_or(0))
    }
}

/// Marks with rising totals, the oldest first.
#[derive(Debug, Default)]
pub struct Trail {
    marks: VecDeque<Mark>,
    total: u64,
}

impl Trail {
    pub fn note_available(&mut self, bytes: u64) {
        self.marks.iter_mut().for_each(|mark| mark.most_available = mark.most_available.max(bytes));
    }

    pub fn extend(&mut self, processes: &[&Process], available: u64, stretch: u64) {
        let total = processes.iter().map(|process| process.resident_bytes).sum();
        self.total = total;
        self.marks.retain(|mark| mark.total < total);
        if self.marks.back().is_none_or(|last| total - last.total >= stretch / MARKS_PER_STRETCH) {
            let resident = processes.iter().map(|process| (process.id, process.resident_bytes)).collect();
            self.marks.push_back(Mark { resident, total, most_available: available });
        }
        if self.marks.len() as u64 > 2 * MARKS_PER_STRETCH {
            self.marks.pop_front();
        }
    }

    /// The mark from which the processes have grown by `stretch`, if they have.
    pub fn since(&self, stretch: u64) -> Option<&Mark> {
        self.marks.iter().rfind(|mark| self.total - mark.total >= stretch)
    }

    pub fn clear(&mut self) {
        self.marks.clear();
    }
}

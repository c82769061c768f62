//! When to look at who uses the processors, so that looking costs next to nothing while nobody does.

use std::time::Duration;

use crate::guard::meter::Times;
use crate::model::time::Awake;

/// The shortest pause between two looks, and how many times the cost of a look it lasts at least.
const EAGER: (Duration, u32) = (Duration::from_millis(250), 100);
const AT_LEISURE: (Duration, u32) = (Duration::from_secs(1), 1000);

#[derive(Debug, Default)]
pub struct Looks {
    due: Awake,
    is_eager: bool,
    /// What the last look cost.
    work: Duration,
    machine: Times,
}

impl Looks {
    /// Any other look can wait until the daemon is awake anyway.
    pub fn wake_at(&self) -> Option<Awake> {
        self.is_eager.then_some(self.due)
    }

    /// A command has started.
    pub fn expect_work(&mut self, now: Awake) {
        let due = now + pause(EAGER, self.work);
        self.due = if self.is_eager { self.due.min(due) } else { due };
        self.is_eager = true;
    }

    pub fn hasten(&mut self) {
        (self.due, self.is_eager) = (Awake::ZERO, true);
    }

    /// While less than half a processor is in use, nobody is busy and nobody waits.
    pub fn take(&mut self, read_machine: impl FnOnce() -> Times, processors: u32, now: Awake) -> bool {
        if now < self.due || self.is_eager {
            return now >= self.due;
        }
        let earlier = std::mem::replace(&mut self.machine, read_machine());
        self.due = now + AT_LEISURE.0;
        let busy = self.machine.busy.saturating_sub(earlier.busy);
        busy * 2 * processors > self.machine.total.saturating_sub(earlier.total)
    }

    pub fn note(&mut self, is_eager: bool, work: Duration, now: Awake) {
        (self.is_eager, self.work) = (is_eager, work);
        self.due = now + pause(if is_eager { EAGER } else { AT_LEISURE }, work);
    }
}

fn pause((shortest, rest_per_work): (Duration, u32), work: Duration) -> Duration {
    shortest.max(work * rest_per_work)
}

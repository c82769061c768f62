//! How one command's memory has moved, and when it last made progress.

use std::time::Duration;

use super::units::Sample;
use crate::model::time::Awake;

/// Growth and peaks fade from a guess over about this long.
const MEMORY_SPAN: Duration = Duration::from_secs(60);
/// An unknown command is expected to grow by this many times what it has lately grown. Commands that
/// grow alike are then first suspended when they have taken a third of the room.
const GROWTH_TO_COME: u64 = 2;
const WORK_PERIOD: Duration = Duration::from_secs(1);
/// Timers and polling take less than this part of one processor.
const IDLE_SHARE: u32 = 20;
/// A command that was watched for less may have had its peak between two looks.
const WELL_WATCHED: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub struct Growth {
    pub held: u64,
    pub highest: u64,
    /// It grew between the last two looks.
    pub is_growing: bool,
    pub progressed_at: Awake,
    /// What it held when it last moved by a step.
    mark: u64,
    recent_peak: u64,
    /// The part of `recent_peak` that is no longer news.
    settled: u64,
    work: (Awake, Duration),
    looked_at: Awake,
    watched: Duration,
}

impl Growth {
    pub fn new(now: Awake) -> Self {
        Self {
            held: 0,
            highest: 0,
            is_growing: false,
            progressed_at: now,
            mark: 0,
            recent_peak: 0,
            settled: 0,
            work: (now, Duration::ZERO),
            looked_at: now,
            watched: Duration::ZERO,
        }
    }

    pub fn begin_at(&mut self, held: u64) {
        (self.mark, self.recent_peak, self.settled) = (held, held, held);
    }

    /// The time that it was held back does not count.
    pub fn skip_to(&mut self, now: Awake) {
        (self.looked_at, self.progressed_at, self.work.0) = (now, now, now);
    }

    /// A change of less than `step` is noise.
    pub fn observe(&mut self, sample: &Sample, step: u64, now: Awake) {
        let passed = now.saturating_sub(std::mem::replace(&mut self.looked_at, now));
        let faded = |bytes: u64| (bytes as f64 * passed.div_duration_f64(MEMORY_SPAN + passed)) as u64;
        let held = sample.held_bytes;
        (self.held, self.highest, self.watched) = (held, self.highest.max(held), self.watched + passed);
        self.recent_peak = held.max(self.recent_peak - faded(self.recent_peak.saturating_sub(held)));
        self.settled =
            self.recent_peak.min(self.settled + faded(self.recent_peak.saturating_sub(self.settled)));

        self.is_growing = held >= self.mark + step;
        if held.abs_diff(self.mark) >= step {
            (self.mark, self.progressed_at) = (held, now);
        }
        let period = now.saturating_sub(self.work.0);
        if period >= WORK_PERIOD {
            // The sum falls when a process leaves the tree, and that is progress too.
            if sample.cpu_time.abs_diff(self.work.1) >= period / IDLE_SHARE {
                self.progressed_at = now;
            }
            self.work = (now, sample.cpu_time);
        }
    }

    /// The peak that it seems to be heading for.
    pub fn guess(&self) -> u64 {
        self.recent_peak + GROWTH_TO_COME * (self.recent_peak - self.settled)
    }

    /// A reported peak may count mapped files, and what forks share, which take nobody's room.
    pub fn credible(&self, reported_peak: u64) -> u64 {
        let most = if self.watched >= WELL_WATCHED { 2 * self.highest } else { u64::MAX };
        reported_peak.min(most).max(self.highest)
    }
}

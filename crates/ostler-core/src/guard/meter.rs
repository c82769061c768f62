//! Turning totals since boot into recent use of the processors, and samples into a usual amount of memory.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use crate::model::time::Awake;

/// Processor time is counted in ticks, so a shorter span says little. A longer one is not about now.
const SPAN: std::ops::Range<Duration> = Duration::from_millis(200)..Duration::from_secs(15);
const HISTORY_STEP: Duration = Duration::from_secs(60);
const HISTORY_LENGTH: usize = 24 * 60;

/// Time since boot, summed over every processor.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Times {
    pub busy: Duration,
    pub total: Duration,
}

#[derive(Debug, Clone, Default)]
pub struct Tally {
    pub at: Awake,
    pub machine: Times,
    /// The processor time of each lease's live processes, with that of the children they waited for.
    pub by_owner: HashMap<String, Duration>,
}

/// Percentages of all processors.
#[derive(Debug, Default)]
pub struct Shares {
    pub machine: f64,
    pub by_owner: HashMap<String, f64>,
}

/// Keeps two tallies, so that one of them is old enough whenever it is asked.
#[derive(Debug, Default)]
pub struct CpuMeter([Option<Tally>; 2]);

impl CpuMeter {
    pub fn measure(&mut self, now: Tally) -> Option<Shares> {
        let since = self.0.iter().flatten().find(|then| SPAN.contains(&(now.at - then.at)));
        let shares = since.filter(|then| now.machine.total > then.machine.total).map(|then| {
            let all = now.machine.total - then.machine.total;
            let share =
                |now: Duration, then| (now.saturating_sub(then).div_duration_f64(all) * 100.0).min(100.0);
            let of_owner = |(owner, time): (&String, &Duration)| {
                (owner.clone(), share(*time, then.by_owner.get(owner).copied().unwrap_or_default()))
            };
            let by_owner = now.by_owner.iter().map(of_owner).collect();
            Shares { machine: share(now.machine.busy, then.machine.busy), by_owner }
        });
        if self.0[0].as_ref().is_none_or(|newest| now.at - newest.at >= SPAN.start) {
            self.0 = [Some(now), self.0[0].take()];
        }
        shares
    }
}

/// A day of samples, one a minute.
#[derive(Debug, Default)]
pub struct History {
    samples: VecDeque<u64>,
    next_at: Awake,
}

impl History {
    pub fn note(&mut self, bytes: u64, now: Awake) {
        if now >= self.next_at {
            self.samples.truncate(HISTORY_LENGTH - 1);
            self.samples.push_front(bytes);
            self.next_at = now + HISTORY_STEP;
        }
    }

    /// What nine samples in ten reach.
    pub fn usual(&self) -> Option<u64> {
        let mut sorted: Vec<u64> = self.samples.iter().copied().collect();
        sorted.sort_unstable();
        sorted.get(sorted.len() / 10).copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two processors, of which the machine uses one and the owner half of one.
    fn tally(millis: u64) -> Tally {
        let at = Duration::from_millis(millis);
        Tally { at, machine: Times { busy: at, total: at * 2 }, by_owner: [("a".into(), at / 2)].into() }
    }

    #[test]
    fn shares_need_a_recent_tally_and_survive_rapid_asking() {
        let mut meter = CpuMeter::default();
        assert!(meter.measure(tally(1000)).is_none());
        for millis in [2000, 2001, 2002] {
            let shares = meter.measure(tally(millis)).unwrap();
            assert_eq!((shares.machine.round(), shares.by_owner["a"].round()), (50.0, 25.0));
        }
        assert!(meter.measure(tally(60_000)).is_none());
    }

    #[test]
    fn a_brief_dip_is_not_the_usual() {
        let mut history = History::default();
        (0..30).for_each(|minute| history.note(if minute == 7 { 1 } else { 900 }, HISTORY_STEP * minute));
        assert_eq!(history.usual(), Some(900));
    }
}

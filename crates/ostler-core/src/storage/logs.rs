//! How the logs share their room. An open one starts small, and doubles as it fills while the others
//! leave room. The oldest of the closed ones give way.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

/// Below this, the marker would crowd out the output.
const MIN_LIMIT: u64 = 1024;
/// However little room there is, a log may have this much.
const LEAST_SHARE: u64 = 1 << 20;

/// Every size at which a log with this limit may stop growing, smallest first.
pub fn steps(limit: Option<u64>) -> Vec<u64> {
    let limit = limit.unwrap_or_default().max(MIN_LIMIT);
    let halve = |size: &u64| Some(size / 2).filter(|half| *half >= LEAST_SHARE);
    let mut steps: Vec<u64> = std::iter::successors(Some(limit), halve).collect();
    steps.reverse();
    steps
}

/// One log gets at most half of what the other open ones leave.
pub fn may_grow(to: u64, total: u64, others: impl IntoIterator<Item = u64>) -> bool {
    to <= others.into_iter().fold(total, u64::saturating_sub) / 2
}

/// What the open logs leave, less the share of one more. Many of those must not cost a command that has
/// just ended its output, so it is never less than a quarter.
pub fn room_for_closed(total: u64, taken_by_open: u64) -> u64 {
    total.saturating_sub(taken_by_open.saturating_add(LEAST_SHARE)).max(total / 4)
}

/// The logs of leases that are not open. No change goes through them all.
#[derive(Default)]
pub struct ClosedLogs {
    by_lease: BTreeMap<String, (Timestamp, u64)>,
    by_age: BTreeSet<(Timestamp, String)>,
    bytes: u64,
}

impl ClosedLogs {
    pub fn add(&mut self, lease: &str, written_at: Timestamp, bytes: u64) {
        self.remove(lease);
        self.by_lease.insert(lease.to_owned(), (written_at, bytes));
        self.by_age.insert((written_at, lease.to_owned()));
        self.bytes = self.bytes.saturating_add(bytes);
    }

    pub fn remove(&mut self, lease: &str) {
        if let Some((lease, (written_at, bytes))) = self.by_lease.remove_entry(lease) {
            self.by_age.remove(&(written_at, lease));
            self.bytes = self.bytes.saturating_sub(bytes);
        }
    }

    /// Takes out the oldest until the rest fit, and gives their leases.
    pub fn evict(&mut self, room: u64) -> Vec<String> {
        let mut evicted = Vec::new();
        while self.bytes > room
            && let Some((_, oldest)) = self.by_age.first().cloned()
        {
            self.remove(&oldest);
            evicted.push(oldest);
        }
        evicted
    }

    pub fn starting_with(&self, prefix: &str) -> Option<&str> {
        let first = self.by_lease.range(prefix.to_owned()..).next();
        first.map(|(lease, _)| lease.as_str()).filter(|lease| lease.starts_with(prefix))
    }

    pub fn written_before(&self, time: Timestamp) -> impl Iterator<Item = &str> {
        self.by_age.iter().take_while(move |(at, _)| *at < time).map(|(_, lease)| lease.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::at;

    const MIB: u64 = 1 << 20;

    #[test]
    fn a_log_doubles_from_its_least_share_to_its_limit() {
        assert_eq!(steps(Some(6 * MIB)), [3 * MIB / 2, 3 * MIB, 6 * MIB]);
        assert_eq!(steps(Some(5000)), [5000]);
        assert_eq!(steps(None), [MIN_LIMIT]);
    }

    #[test]
    fn a_log_takes_at_most_half_of_what_is_left() {
        assert!(may_grow(4, 16, [3, 5]) && !may_grow(5, 16, [3, 5]));
        assert!(!may_grow(1, 16, [u64::MAX, u64::MAX]));
    }

    #[test]
    fn closed_logs_have_what_is_left_and_at_least_a_quarter() {
        assert_eq!(room_for_closed(16 * MIB, 4 * MIB), 11 * MIB);
        assert_eq!(room_for_closed(16 * MIB, u64::MAX), 4 * MIB);
    }

    #[test]
    fn the_oldest_go_until_the_rest_fit_and_none_counts_twice() {
        let mut logs = ClosedLogs::default();
        for (lease, second) in [("c", 3), ("a", 1), ("b", 2), ("c", 3), ("d", 4)] {
            logs.add(lease, at(second).wall, 10);
        }
        assert!(logs.evict(40).is_empty());
        assert_eq!(Vec::from_iter(logs.written_before(at(3).wall)), ["a", "b"]);
        logs.remove("b");
        assert_eq!(logs.evict(19), ["a", "c"]);
        assert!(logs.evict(19).is_empty());
    }
}

//! How much a log may hold. It starts small, and doubles as it fills while the other open logs leave room.

use ostler_core::model::lease::Lease;

use crate::state::home::Home;
use crate::state::records;

/// Below this, the marker would crowd out the output.
const MIN_LIMIT: u64 = 1024;
/// However little room there is, a log may have this much.
pub const LEAST_SHARE: u64 = 1 << 20;

/// Every size at which a lease's log may stop growing, smallest first.
pub fn steps(lease: &Lease) -> Vec<u64> {
    let limit = lease.terms.log_limit.unwrap_or_default().max(MIN_LIMIT);
    let halve = |size: &u64| Some(size / 2).filter(|half| *half >= LEAST_SHARE);
    let mut steps: Vec<u64> = std::iter::successors(Some(limit), halve).collect();
    steps.reverse();
    steps
}

/// The room that all logs share.
pub struct Pool {
    pub home: Home,
    pub total: u64,
}

impl Pool {
    /// One log gets at most half of what the others leave. The records say that with no daemon alive.
    pub fn allows(&self, lease: &str, size: u64) -> bool {
        let others = records::all(&self.home).into_iter().filter(|entry| entry.lease.id != lease);
        let taken = others.fold(0, |sum: u64, entry| sum.saturating_add(entry.lease.log_room()));
        size <= self.total.saturating_sub(taken) / 2
    }
}

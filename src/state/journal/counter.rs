//! Counting what has lately been told, in bounded memory.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use ostler_core::model::time::Awake;
use ostler_os::clock;

const MAX_KEYS: usize = 4096;

/// All counts start anew after each period, and when there are too many.
pub struct Counter {
    period: Duration,
    period_ends: Awake,
    counts: BTreeMap<u64, usize>,
}

impl Counter {
    pub const fn new(period: Duration) -> Self {
        Self { period, period_ends: Awake::ZERO, counts: BTreeMap::new() }
    }

    /// Gives the new count.
    pub fn add(&mut self, key: impl Hash, more: usize) -> usize {
        let now = clock::awake();
        if self.period_ends <= now || self.counts.len() > MAX_KEYS {
            (self.counts, self.period_ends) = (BTreeMap::new(), now + self.period);
        }
        let mut hasher = DefaultHasher::new();
        key.hash(&mut hasher);
        let count = self.counts.entry(hasher.finish()).or_default();
        *count += more;
        *count
    }
}

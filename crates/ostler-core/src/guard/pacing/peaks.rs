//! The peaks that large commands reached, by their fingerprints.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

const MAX_COMMANDS: usize = 1000;
/// A build that had nothing to do must not hide the one before it, nor may one bad run count for ever.
const RUNS: usize = 3;

/// The most recently run first.
#[derive(Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Peaks(VecDeque<Entry>);

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Entry {
    fingerprint: u64,
    bytes: [u64; RUNS],
}

impl Peaks {
    pub fn expected(&self, fingerprint: u64) -> Option<u64> {
        self.0.iter().find(|entry| entry.fingerprint == fingerprint)?.bytes.into_iter().max()
    }

    /// Returns whether anything changed. Commands below `small` take no place, so they push none out.
    pub fn remember(&mut self, fingerprint: u64, peak: u64, small: u64) -> bool {
        let known = self.0.iter().position(|entry| entry.fingerprint == fingerprint);
        let mut bytes = known.and_then(|at| self.0.remove(at)).map_or([0; RUNS], |entry| entry.bytes);
        bytes.rotate_right(1);
        bytes[0] = peak;
        let is_large = bytes.iter().any(|peak| *peak >= small);
        if is_large {
            self.0.truncate(MAX_COMMANDS - 1);
            self.0.push_front(Entry { fingerprint, bytes });
        }
        is_large || known.is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_highest_of_three_runs_counts() {
        let mut peaks = Peaks::default();
        let expected = [900, 1, 500, 1, 1, 1].map(|peak| {
            peaks.remember(7, peak, 100);
            peaks.expected(7)
        });
        assert_eq!(expected, [Some(900), Some(900), Some(900), Some(500), Some(500), None]);
    }

    #[test]
    fn only_large_commands_push_out_the_one_that_ran_longest_ago() {
        let mut peaks = Peaks::default();
        assert!((0..1000).all(|fingerprint| peaks.remember(fingerprint, 100, 100)));
        assert!(!(1000..3000).any(|fingerprint| peaks.remember(fingerprint, 99, 100)));
        peaks.remember(0, 100, 100);
        peaks.remember(5000, 100, 100);
        assert_eq!([0, 1, 2, 5000].map(|it| peaks.expected(it).is_some()), [true, false, true, true]);
    }
}

//! Which leases share which memory: the machine's, or that under the limit of a cgroup.

use std::collections::{BTreeMap, HashSet};

use super::{Enclosure, Reading};

/// An enclosure that can be told from the others.
#[derive(Debug, Clone, Copy)]
pub struct Limit {
    pub id: u64,
    /// It is the kernel's copy of one of ostler's caps, which its keeper looks after.
    pub is_cap: bool,
    pub enclosure: Enclosure,
}

/// The machine's memory, and the limits that leases are under.
#[derive(Debug)]
pub struct Limits<'a> {
    pub machine: Reading,
    leases: usize,
    by_id: BTreeMap<u64, (Enclosure, HashSet<&'a str>)>,
}

impl<'a> Limits<'a> {
    pub fn new(machine: Reading) -> Self {
        Self { machine, leases: 0, by_id: BTreeMap::new() }
    }

    pub fn add(&mut self, lease: &'a str, around: &[Limit]) {
        self.leases += 1;
        for limit in around.iter().filter(|limit| !limit.is_cap) {
            self.by_id.entry(limit.id).or_insert((limit.enclosure, HashSet::new())).1.insert(lease);
        }
    }

    /// Each limit with what is left under it, and the leases that it holds.
    pub fn each(&self) -> impl Iterator<Item = (u64, Reading, &HashSet<&'a str>)> {
        self.by_id.iter().map(|(id, (enclosure, leases))| (*id, enclosure.reading(), leases))
    }

    /// The memory within the limits that hold all of the leases.
    pub fn common(&self) -> Reading {
        let around_all = self.by_id.values().filter(|(_, leases)| leases.len() == self.leases);
        around_all.fold(self.machine, |reading, (enclosure, _)| reading.within(*enclosure))
    }

    /// The limits that hold this lease, and not all of the others.
    pub fn only_around(&self, lease: &str) -> impl Iterator<Item = (u64, Reading)> {
        let narrow =
            self.each().filter(move |(.., leases)| leases.len() < self.leases && leases.contains(lease));
        narrow.map(|(id, reading, _)| (id, reading))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::reading;

    fn limit(id: u64, limit_mib: u64, is_cap: bool) -> Limit {
        let enclosure =
            Enclosure { limit_bytes: limit_mib << 20, used_bytes: 100 << 20, reclaimable_bytes: 0 };
        Limit { id, is_cap, enclosure }
    }

    #[test]
    fn a_limit_binds_only_those_within_it_and_a_cap_is_left_to_its_keeper() {
        let mut limits = Limits::new(reading(16_384, 9000));
        limits.add("boxed", &[limit(2, 512, false), limit(1, 4096, false)]);
        limits.add("capped", &[limit(3, 256, true), limit(1, 4096, false)]);
        assert_eq!(limits.common(), reading(4096, 3996));
        assert_eq!(limits.only_around("boxed").collect::<Vec<_>>(), [(2, reading(512, 412))]);
        assert_eq!(limits.only_around("capped").count(), 0);
        limits.add("free", &[]);
        assert_eq!(limits.common(), limits.machine);
        assert_eq!(limits.only_around("capped").collect::<Vec<_>>(), [(1, reading(4096, 3996))]);
    }
}

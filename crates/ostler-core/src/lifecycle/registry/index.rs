//! What the daemon asks at every turn, kept up to date so that a turn costs the same with any number of leases.

use std::collections::BTreeSet;

use crate::model::lease::Lease;
use crate::model::time::Awake;

#[derive(Debug, Default, PartialEq)]
pub struct Index {
    pub deadlines: BTreeSet<(Awake, String)>,
    /// The room that the logs of the open leases have taken.
    pub log_bytes: u128,
}

impl Index {
    pub fn add(&mut self, lease: &Lease) {
        self.deadlines.extend(lease.deadline().map(|due| (due, lease.id.clone())));
        self.log_bytes += u128::from(lease.log_room());
    }

    pub fn remove(&mut self, lease: &Lease) {
        lease.deadline().map(|due| self.deadlines.remove(&(due, lease.id.clone())));
        self.log_bytes -= u128::from(lease.log_room());
    }
}

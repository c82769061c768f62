//! The records and the ledger, on a disk that can be full.

use std::collections::BTreeMap;

use ostler_core::model::lease::Lease;
use ostler_core::model::process::ProcessId;
use ostler_core::model::session::Session;

#[derive(Debug, Clone)]
pub enum Record {
    Whole(Lease),
    /// A later write was cut off.
    Torn(Lease),
    Damaged,
}

impl Record {
    pub fn lease(&self) -> Option<&Lease> {
        if let Self::Whole(lease) | Self::Torn(lease) = self { Some(lease) } else { None }
    }
}

#[derive(Default)]
pub struct Disk {
    pub is_full: bool,
    pub records: BTreeMap<ProcessId, Record>,
    pub leases: BTreeMap<String, Lease>,
    pub sessions: BTreeMap<String, Session>,
}

impl Disk {
    /// Returns whether that has worked.
    pub fn replace(&mut self, top: ProcessId, lease: &Lease) -> bool {
        if !self.is_full {
            self.records.insert(top, Record::Whole(lease.clone()));
        }
        !self.is_full
    }

    /// A keeper writes to the file that it has open, even if that was deleted.
    pub fn append(&mut self, top: ProcessId, lease: &Lease, has_room_for_some: bool) {
        let Some(record) = self.records.get_mut(&top) else { return };
        match record {
            _ if !self.is_full => *record = Record::Whole(lease.clone()),
            Record::Whole(earlier) if has_room_for_some => *record = Record::Torn(earlier.clone()),
            Record::Whole(_) | Record::Torn(_) | Record::Damaged => {}
        }
    }
}

//! Finding the processes of the daemon's leases.

use std::collections::{BTreeMap, HashMap};

use ostler_core::lifecycle::registry::Registry;
use ostler_core::model::lease::{Lease, State};
use ostler_core::model::process::{Process, ProcessId};
use ostler_core::protocol::view::LeaseView;
use ostler_core::settings::Settings;
use ostler_core::tree::scan::Table;
use ostler_core::tree::snapshot::{Snapshot, snapshot};
use ostler_os::ports::Ports;
use ostler_os::{clock, process};

use crate::machine::tree::{self, Machine};
use crate::state::home::Home;
use crate::state::records;

#[derive(Clone, Copy)]
pub struct Trees<'a> {
    pub home: &'a Home,
    pub settings: &'a Settings,
    pub registry: &'a Registry,
    pub strays: &'a BTreeMap<String, Vec<ProcessId>>,
}

impl<'a> Trees<'a> {
    /// By the process at its top, each lease that is not closed.
    pub fn claims(self) -> HashMap<ProcessId, &'a Lease> {
        let open = || self.registry.leases().filter(|lease| lease.state() != State::Closed);
        let strays = open().flat_map(|lease| {
            let strays = self.strays.get(&lease.id).into_iter().flatten();
            strays.chain(lease.orphans()).map(move |stray| (*stray, lease))
        });
        strays.chain(open().filter_map(|lease| Some((process::localize(lease.anchor()?)?, lease)))).collect()
    }

    /// The processes of each of these leases.
    pub fn snapshots(
        self,
        leases: impl IntoIterator<Item = &'a Lease>,
    ) -> impl Iterator<Item = (&'a Lease, Snapshot)> {
        let claims = self.claims();
        let machine =
            Machine::new(None, move |process: &Process| Ok(claims.get(&process.id).copied().cloned()));
        leases.into_iter().map(move |lease| (lease, snapshot(&machine, lease, &self.tops_of(lease), None)))
    }

    pub fn tops_of(self, lease: &Lease) -> Vec<ProcessId> {
        match self.strays.get(&lease.id) {
            _ if lease.state() == State::Closed => Vec::new(),
            Some(strays) => strays.clone(),
            None => lease.anchor().into_iter().collect(),
        }
    }

    /// For a look that may end in signals.
    pub fn machine_with_spare_list(self) -> impl Table {
        let claims = self.claims();
        // A keeper that never reached us has a record all the same, and its pin holds.
        let claim = move |process: &Process| {
            claims
                .get(&process.id)
                .map_or_else(|| records::claim(self.home, process), |it| Ok(Some((*it).clone())))
        };
        Machine::new(Some(&self.settings.spare), claim)
    }

    /// `model` is the session of the model that will read it, if one will.
    pub fn describe(
        self,
        model: Option<&str>,
        leases: impl IntoIterator<Item = &'a Lease>,
    ) -> Vec<LeaseView> {
        let (mut ports, now) = (Ports::default(), clock::now());
        self.snapshots(leases)
            .map(|(lease, snapshot)| {
                LeaseView::new(lease, tree::usage(&snapshot, &mut ports), now).shown_to(model, lease)
            })
            .collect()
    }
}

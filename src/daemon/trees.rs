//! Finding the processes of the daemon's leases.

use std::sync::LazyLock;
use std::thread;

use ostler_core::activity::watch::Constants;
use ostler_core::lifecycle::registry::Registry;
use ostler_core::model::lease::Lease;
use ostler_core::model::process::{Process, ProcessId};
use ostler_core::protocol::view::LeaseView;
use ostler_core::settings::Settings;
use ostler_core::tree::scan::Table;
use ostler_core::tree::snapshot::{Snapshot, snapshot};
use ostler_os::ports::{self, Ports};
use ostler_os::{clock, cpu, process};

use crate::machine::tree::{self, Machine};
use crate::state::home::Home;
use crate::state::records;

/// Reading processes takes most of a long overview's time, so threads share it.
const MAX_THREADS: u32 = 4;
const LEAST_SHARE: usize = 25;

pub static CONSTANTS: LazyLock<Constants> =
    LazyLock::new(|| Constants { processors: cpu::count(), ephemeral_ports: ports::ephemeral() });

#[derive(Clone, Copy)]
pub struct Trees<'a> {
    pub home: &'a Home,
    pub settings: &'a Settings,
    pub registry: &'a Registry,
}

impl<'a> Trees<'a> {
    /// The processes of each of these leases.
    pub fn snapshots(
        self,
        leases: impl IntoIterator<Item = &'a Lease>,
    ) -> impl Iterator<Item = (&'a Lease, Snapshot)> {
        let claim = |process: &Process| Ok(self.registry.claim(process.id, process::localize).cloned());
        let machine = Machine::new(None, claim);
        leases.into_iter().map(move |lease| (lease, snapshot(&machine, lease, &self.tops_of(lease), None)))
    }

    pub fn tops_of(self, lease: &Lease) -> Vec<ProcessId> {
        self.registry.tops_of(lease)
    }

    /// For a look that may end in signals.
    pub fn machine_with_spare_list(self) -> impl Table {
        let claim = move |process: &Process| {
            self.registry.claim_or(process.id, process::localize, || records::claim(self.home, process))
        };
        Machine::new(Some(&self.settings.spare), claim)
    }

    /// For a person who waits. What programs ask again and again has to leave a processor for the rescue.
    pub fn describe_quickly(self, model: Option<&str>, leases: &[&'a Lease]) -> Vec<LeaseView> {
        let describe = move |share: &[&'a Lease]| self.describe(model, share.iter().copied());
        let share = leases.len().div_ceil(CONSTANTS.processors.clamp(1, MAX_THREADS) as usize);
        let mut shares = leases.chunks(share.max(LEAST_SHARE));
        thread::scope(|scope| {
            let own = shares.next().unwrap_or_default();
            let start = |share| (share, thread::Builder::new().spawn_scoped(scope, move || describe(share)));
            let others: Vec<_> = shares.map(start).collect();
            let mut views = describe(own);
            for (share, thread) in others {
                let described = thread.ok().and_then(|thread| thread.join().ok());
                views.extend(described.unwrap_or_else(|| describe(share)));
            }
            views
        })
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
                let mut view = LeaseView::new(lease, tree::usage(&snapshot, &mut ports), now);
                if let Some(watch) = self.registry.watch(&lease.id) {
                    let stall_after = self.settings.stall_after;
                    view.pulse =
                        watch.pulse((lease, &snapshot), &view.ports, &CONSTANTS, stall_after, now.awake);
                }
                view.shown_to(model, lease)
            })
            .collect()
    }
}

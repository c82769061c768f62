//! Looking at the governed processes as memory moves: for their peaks, to pace them, and to stop a runaway.

use ostler_core::guard::census::{self, Snapshots};
use ostler_core::guard::memory::Reading;
use ostler_core::guard::victim::{Verdict, Victim};
use ostler_core::model::lease::{Lease, State};
use ostler_core::model::process::ProcessId;
use ostler_os::clock;

use super::Daemon;
use crate::machine::tree;
use crate::state::verdicts;

impl Daemon {
    pub(super) fn watch_processes(&mut self, reading: &Reading) {
        let has_moved = self.rescue.observe(reading, &self.settings.guard);
        if !has_moved && !self.meter.is_due() && !self.pacer.is_look_due(clock::awake()) {
            return;
        }
        let mut snapshots = self.snapshot_active();
        self.pace(&snapshots, reading);
        self.note_usage(&snapshots, reading);
        self.note_peaks(&snapshots);
        snapshots.retain(|(lease, _)| census::is_governed(lease));
        if self.rescue.glance(&snapshots, reading, &self.settings.guard) {
            self.stop_runaway(snapshots.into_iter().map(|(lease, _)| lease), reading);
        }
    }

    pub(super) fn snapshot_active(&self) -> Snapshots {
        let active = self.registry.leases().filter(|lease| lease.state() == State::Active);
        self.snapshots(active).map(|(lease, snapshot)| (lease.clone(), snapshot)).collect()
    }

    fn note_peaks(&mut self, snapshots: &Snapshots) {
        for (lease, snapshot) in snapshots {
            // Each change is a write to the ledger.
            let Some(worth_noting) = lease.command().map(|it| it.peak_memory_bytes / 8 * 9) else { continue };
            let may_be =
                snapshot.workload().map(|process| process.resident_bytes).sum::<u64>() > worth_noting;
            if let Some(bytes) =
                may_be.then(|| tree::private_memory_of(snapshot)).filter(|it| *it > worth_noting)
            {
                self.note_peak(&lease.id, bytes);
            }
        }
    }

    fn note_peak(&mut self, id: &str, bytes: u64) {
        self.registry.edit(id, |lease| {
            lease
                .command_mut()
                .into_iter()
                .for_each(|it| it.peak_memory_bytes = it.peak_memory_bytes.max(bytes))
        });
    }

    fn stop_runaway(&mut self, leases: impl Iterator<Item = Lease>, reading: &Reading) {
        let holders: Vec<ProcessId> = self.registry.sessions().filter_map(|session| session.holder).collect();
        let mut rescue = std::mem::take(&mut self.rescue);
        let machine = self.machine_with_spare_list();
        let with_snapshot = |lease: Lease| {
            let snapshot = census::spendable(&machine, &lease, &self.tops_of(&lease));
            (lease, snapshot)
        };
        let snapshots: Snapshots = leases.map(with_snapshot).collect();
        let sentences = rescue.weigh(&machine, &snapshots, &holders, reading, &self.settings.guard);
        drop(machine);
        self.rescue = rescue;
        sentences.iter().for_each(|(victim, verdict)| self.stop_victim(victim, verdict));
    }

    fn stop_victim(&mut self, victim: &Victim, verdict: &Verdict) {
        let id = &victim.lease.id;
        if verdict.is_for_whole_lease {
            self.note_peak(id, verdict.peak_bytes);
            self.registry.order_stop(id, verdict.stop.clone());
            // Its keeper must know why before it sees the death, and the ledger can wait.
            self.registry.lease(id).into_iter().for_each(|lease| self.peers.send_terms(lease));
        }
        if let Some(keeper) = victim.lease.keeper() {
            verdicts::deliver(&self.home, keeper, verdict);
        }
        verdicts::carry_out(victim, verdict);
    }
}

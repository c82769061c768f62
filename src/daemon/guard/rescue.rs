//! Stopping a runaway.

use std::time::Duration;

use ostler_core::guard::census::{self, Snapshots};
use ostler_core::guard::memory::Reading;
use ostler_core::guard::rescue::{self, Rescue};
use ostler_core::guard::rules::Rules;
use ostler_core::guard::victim::{Verdict, Victim};
use ostler_core::model::lease::Lease;
use ostler_core::model::process::ProcessId;
use ostler_core::model::time::Awake;
use ostler_os::resident;

use super::Context;
use crate::state::verdicts;

#[derive(Default)]
pub struct Rescuer {
    rescue: Rescue,
    is_resident: bool,
}

impl Rescuer {
    pub fn looks(&self) -> u64 {
        self.rescue.looks
    }

    pub fn observe(&mut self, reading: &Reading, rules: &Rules) -> bool {
        self.rescue.observe(reading, rules)
    }

    pub fn pause(
        &mut self,
        reading: &Reading,
        at: Awake,
        rules: &Rules,
        longest: Duration,
        work: Duration,
    ) -> Duration {
        if !self.is_resident && rescue::is_near(reading, rules) {
            resident::lock_program();
            self.is_resident = true;
        }
        self.rescue.pause((reading, at), rules, longest, work)
    }

    pub fn look(&mut self, cx: &mut Context, mut snapshots: Snapshots, reading: &Reading) {
        snapshots.retain(|(lease, _)| census::is_governed(lease));
        if self.rescue.glance(&snapshots, reading, &cx.settings.guard) {
            self.stop_runaway(cx, snapshots.into_iter().map(|(lease, _)| lease), reading);
        }
    }

    fn stop_runaway(&mut self, cx: &mut Context, leases: impl Iterator<Item = Lease>, reading: &Reading) {
        let holders: Vec<ProcessId> = cx.registry.sessions().filter_map(|session| session.holder).collect();
        let machine = cx.trees().machine_with_spare_list();
        let with_snapshot = |lease: Lease| {
            let snapshot = census::spendable(&machine, &lease, &cx.trees().tops_of(&lease));
            (lease, snapshot)
        };
        let snapshots: Snapshots = leases.map(with_snapshot).collect();
        let sentences = self.rescue.weigh(&machine, &snapshots, &holders, reading, &cx.settings.guard);
        drop(machine);
        sentences.iter().for_each(|(victim, verdict)| stop_victim(cx, victim, verdict));
    }
}

fn stop_victim(cx: &mut Context, victim: &Victim, verdict: &Verdict) {
    let id = &victim.lease.id;
    if verdict.is_for_whole_lease {
        cx.registry.note_peak(id, verdict.peak_bytes);
        cx.registry.order_stop(id, verdict.stop.clone());
        // Its keeper must know why before it sees the death, and the ledger can wait.
        cx.send_terms(id);
    }
    if let Some(keeper) = victim.lease.keeper() {
        verdicts::deliver(cx.home, keeper, verdict);
    }
    verdicts::carry_out(victim, verdict);
}

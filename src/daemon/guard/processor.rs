//! Looking at who uses the processors, lowering busy commands, and telling keepers how long theirs have waited.

use std::collections::HashSet;
use std::time::Duration;

use ostler_core::guard::members::Snapshots;
use ostler_core::guard::processor::looks::Looks;
use ostler_core::guard::processor::waits::Waits;
use ostler_core::guard::processor::{Yielding, groups};
use ostler_core::model::lease::{Lease, State};
use ostler_core::model::time::Awake;
use ostler_core::protocol::Event;
use ostler_core::tree::snapshot::snapshot;
use ostler_os::priority::{self, SystemScheduler};
use ostler_os::{clock, cpu};

use super::Context;
use super::priorities::{Low, Priorities};
use crate::daemon::trees::CONSTANTS;

#[derive(Default)]
pub struct Processor {
    looks: Looks,
    waits: Waits,
    yielding: Yielding,
    priorities: Priorities,
    /// The leases that had a process with a low priority at the last look.
    lowered: HashSet<String>,
    has_looked: bool,
}

impl Processor {
    pub fn wake_at(&self) -> Option<Awake> {
        self.looks.wake_at().filter(|_| priority::CAN_BE_LOWERED)
    }

    pub fn is_busy(&self) -> bool {
        self.priorities.are_any_low()
    }

    pub fn expect_work(&mut self) {
        self.looks.expect_work(clock::awake());
    }

    /// Takes in a change to a lease. One that has to end must not starve in its grace period.
    pub fn follow(&mut self, lease: &Lease) {
        if self.lowered.contains(&lease.id) && groups::keeps_priority(lease, &CONSTANTS.ephemeral_ports) {
            self.looks.hasten();
        }
    }

    pub fn look_if_due(&mut self, cx: &mut Context) {
        let (now, began, processors) = (clock::awake(), clock::worked(), CONSTANTS.processors);
        if !priority::CAN_BE_LOWERED || !self.looks.take(|| cpu::read().unwrap_or_default(), processors, now)
        {
            return;
        }
        let (snapshots, scheduler) = (self.snapshots(cx), SystemScheduler::default());
        let waited = self.waits.look(&scheduler, &snapshots, processors, now);
        let holders = cx.registry.sessions().filter_map(|session| session.holder).collect();
        let groups = groups::groups(&scheduler, &snapshots, &holders, &waited, &CONSTANTS.ephemeral_ports);
        self.yielding.observe(&groups, processors, now);

        // An earlier daemon may have been killed together with its resumer.
        let is_first = !std::mem::replace(&mut self.has_looked, true);
        let mut low = Low::new();
        for (number, group) in groups {
            if cx.settings.yield_cpu && self.yielding.yields(number) {
                low.insert(number, group.members);
            } else if is_first
                && group.is_a_commands
                && group.members.iter().copied().any(priority::is_lowered)
            {
                low.insert(number, Vec::new());
            }
        }
        let members: HashSet<_> = low.values().flatten().collect();
        let lowered = snapshots.iter().filter(|(_, it)| it.workload().any(|it| members.contains(&it.id)));
        self.lowered = lowered.map(|(lease, _)| lease.id.clone()).collect();
        self.priorities.set(low);

        for (lease, found) in &snapshots {
            let has_waited = found.workload().any(|it| waited.get(&it.id) > Some(&Duration::ZERO));
            if let Some(keeper) = cx.registry.keeper_of(&lease.id).filter(|_| has_waited) {
                cx.peers.tell(keeper, &Event::Waited { millis: self.waits.of(&lease.id).as_millis() as u64 });
            }
        }
        self.looks.note(self.yielding.is_eager() || self.is_busy(), clock::worked() - began, now);
    }

    /// Asking what is spared is costly, and matters only once something may be lowered.
    fn snapshots(&self, cx: &Context) -> Snapshots {
        let is_active = |lease: &Lease| lease.state() == State::Active;
        if !(cx.settings.yield_cpu && self.yielding.has_busy_group()) {
            return cx.snapshots(is_active);
        }
        let (trees, machine) = (cx.trees(), cx.trees().machine_with_spare_list());
        let active = cx.registry.leases().filter(|lease| is_active(lease));
        active.map(|lease| (lease.clone(), snapshot(&machine, lease, &trees.tops_of(lease), None))).collect()
    }
}

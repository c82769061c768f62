//! Showing the pacer what runs, and carrying out its orders. A command that is held back is frozen, so its
//! TTL pauses and it goes on if the daemon dies.

use std::collections::HashSet;
use std::time::Duration;

use ostler_core::guard::census::Snapshots;
use ostler_core::guard::memory::Reading;
use ostler_core::guard::pacing::sight::{self, Unit};
use ostler_core::guard::pacing::{Arrival, Hold, Order, Pacing, Room};
use ostler_core::model::lease::{Command, Lease, State};
use ostler_core::model::process::{Process, ProcessId};
use ostler_os::ports::Ports;
use ostler_os::{clock, process};

use super::Daemon;

/// Below this, what a fork shares is not worth the cost of finding out.
const WORTH_WEIGHING_BYTES: u64 = 8 << 20;

impl Daemon {
    /// For a command that its keeper still holds. Only one that is known to be large costs a look.
    pub(super) fn pace_arrival(&mut self, id: &str) {
        if !self.settings.pacing {
            return;
        }
        if self.introduce(id, true) {
            match self.sample() {
                Ok(reading) => self.pace(&self.snapshot_active(), &reading),
                Err(_) => self.pacer.note_running(id, clock::awake()),
            }
        }
        let now = clock::awake();
        self.guard
            .sample_by(now + self.pacer.pause(self.settings.guard.sample_interval, Duration::ZERO, now));
    }

    /// Returns whether it is in the queue.
    fn introduce(&mut self, id: &str, is_new: bool) -> bool {
        let Some(lease) = self.registry.lease(id) else { return false };
        let Some(command) = lease.command().filter(|command| !command.holds_session) else { return false };
        let fingerprint = command.fingerprint.filter(|_| command.takes_turns && command.ended.is_none());
        let arrival = Arrival {
            id,
            session: &lease.session,
            text: &command.text,
            expected_bytes: fingerprint.and_then(|fingerprint| self.peaks.expected(fingerprint)),
            can_wait: is_new && command.can_wait,
            is_exempt: !command.takes_turns,
        };
        self.pacer.arrive(arrival, if is_new { clock::awake() } else { lease.created.awake })
    }

    pub(super) fn pace(&mut self, snapshots: &Snapshots, reading: &Reading) {
        if !self.settings.pacing {
            return;
        }
        let (room, now) = (Room::new(reading, &self.settings.guard), clock::awake());
        let holders: HashSet<ProcessId> =
            self.registry.sessions().filter_map(|session| session.holder).collect();
        let units = sight::units(snapshots, &holders, room, weigh);
        let known = self.pacer.known();
        let adopted: Vec<&Unit> =
            units.iter().filter(|unit| !known.contains(unit.lease.id.as_str())).collect();
        for unit in adopted {
            self.introduce(&unit.lease.id, false);
            self.pacer.adopt(&unit.sight);
        }
        self.pacer.observe(units.iter().map(|unit| &unit.sight), room, now);

        let (at_stake, mut ports) = (self.pacer.at_stake(room), Ports::default());
        let is_needed =
            |unit: &&Unit| at_stake.contains(&unit.lease.id.as_str()) && must_keep_running(unit, &mut ports);
        for unit in units.iter().filter(is_needed).collect::<Vec<_>>() {
            self.pacer.exempt(&unit.lease.id);
        }
        let orders = self.pacer.plan(room, now);
        self.carry_out(orders);
    }

    fn carry_out(&mut self, orders: Vec<(String, Order)>) {
        let mut to_suspend = Vec::new();
        for (id, order) in orders {
            let Some(lease) = self.registry.lease(&id).cloned() else { continue };
            match order {
                Order::Go { warning } => self.let_go(&lease, warning),
                Order::Hold(pacing) => {
                    let was_suspended =
                        lease.terms.pacing.as_ref().is_some_and(|it| it.state == Hold::Suspended);
                    if self.hold(&lease, &pacing) && pacing.state == Hold::Suspended && !was_suspended {
                        to_suspend.push(lease);
                    }
                }
            }
        }
        if !to_suspend.is_empty() && self.bring_to_a_stand(&to_suspend).is_err() {
            to_suspend.iter().for_each(|lease| self.let_go(lease, None));
        }
    }

    /// Marks a lease and those within it, apart from what someone has frozen. Returns whether it could.
    fn hold(&mut self, outer: &Lease, pacing: &Pacing) -> bool {
        for (lease, _) in self.with_nested(outer) {
            let Some(known) = self.registry.lease(&lease.id).cloned() else { continue };
            let is_ours = known.terms.frozen.is_none() || known.terms.pacing.is_some();
            if is_ours && self.registry.freeze(&known, clock::now()).is_ok() {
                self.registry.amend(&known.id, |terms| terms.pacing = Some(pacing.clone()));
            } else if known.id == outer.id {
                self.pacer.note_running(&outer.id, clock::awake());
                return false;
            }
        }
        true
    }

    fn let_go(&mut self, outer: &Lease, warning: Option<String>) {
        if warning.is_some() {
            self.registry.amend(&outer.id, |terms| terms.warning = warning);
        }
        for (lease, _) in self.with_nested(outer).iter().rev() {
            if self.registry.lease(&lease.id).is_some_and(|known| known.terms.pacing.is_some()) {
                self.wardens.remove(&lease.id);
                self.registry.thaw(&lease.id, clock::now());
            }
        }
    }

    /// Takes in a change to a lease.
    pub(super) fn follow_paced(&mut self, lease: &Lease) {
        let Some(command) = lease.command() else { return };
        let is_held = self.pacer.is_holding(&lease.id);
        let is_overruled = !command.takes_turns
            || is_held && (lease.terms.pacing.is_none() || lease.is_protected() && !lease.terms.is_queued());
        if is_overruled {
            self.pacer.exempt(&lease.id);
        }
        // A keeper that heard from us too late has started its command.
        let is_late = lease.terms.is_queued() && !command.can_wait;
        if is_held && (is_overruled || is_late) {
            self.pacer.note_running(&lease.id, clock::awake());
            self.let_go(lease, None);
        }
        if command.ended.is_some() {
            self.remember_peak(&lease.id, command);
        }
        if lease.state() != State::Active {
            self.pacer.forget(&lease.id);
        }
        if (command.ended.is_some() || lease.state() != State::Active) && self.pacer.hasten() {
            self.guard.sample_by(clock::awake());
        }
    }

    /// A run that was cut short says little, and a server is always cut short.
    fn remember_peak(&mut self, id: &str, command: &Command) {
        let is_telling = match &command.stopped {
            Some(stop) => stop.reason.is_memory(),
            None => {
                command.exit.is_some_and(|exit| exit.signal().is_none_or(|it| it == ostler_os::signal::KILL))
            }
        };
        let reported = Some(command.peak_memory_bytes).filter(|_| is_telling && command.takes_turns);
        if let Some((fingerprint, peak)) = command.fingerprint.zip(self.pacer.finish(id, reported)) {
            self.peaks.remember(fingerprint, peak, self.pacer.small());
        }
    }

    pub(super) fn stop_pacing(&mut self) {
        self.pacer = Default::default();
        let paced: Vec<Lease> =
            self.registry.leases().filter(|it| it.terms.pacing.is_some()).cloned().collect();
        paced.iter().for_each(|lease| self.let_go(lease, None));
    }
}

fn weigh(process: &Process, has_fork: bool) -> u64 {
    match has_fork && process.resident_bytes >= WORTH_WEIGHING_BYTES {
        true => process::footprint(process.id).proportional_bytes,
        false => process::private_bytes(process.id),
    }
}

/// Someone may be waiting for its answer.
fn must_keep_running(unit: &Unit, ports: &mut Ports) -> bool {
    unit.lease.is_protected() || unit.processes.iter().any(|process| !ports.of(process.id).is_empty())
}

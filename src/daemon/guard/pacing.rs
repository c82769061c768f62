//! Showing the pacer what runs, and carrying out its orders. A command that is held back is frozen, so its
//! TTL pauses and it goes on if the daemon dies.

use std::collections::HashSet;
use std::time::Duration;

use ostler_core::guard::members::Snapshots;
use ostler_core::guard::memory::Limits;
use ostler_core::guard::pacing::exceptions::{self, Overruling};
use ostler_core::guard::pacing::units::{self, Unit};
use ostler_core::guard::pacing::{Arrival, Hold, Order, Pacer, Pacing, Room};
use ostler_core::lifecycle::registry::Registry;
use ostler_core::model::event::Cause;
use ostler_core::model::lease::{Command, Lease, State};
use ostler_core::model::process::ProcessId;
use ostler_core::model::time::Awake;
use ostler_os::ports::Ports;
use ostler_os::terminal::Terminal;
use ostler_os::{clock, process};

use super::Context;
use super::freezing::{Freezer, with_nested};
use super::peaks::PeakFile;
use super::weights::Weights;
use crate::state::home::Home;

pub struct Turns {
    pacer: Pacer,
    peaks: PeakFile,
    weights: Weights,
}

impl Turns {
    pub fn new(home: &Home) -> Self {
        Self { pacer: Pacer::default(), peaks: PeakFile::open(home), weights: Weights::default() }
    }

    pub fn is_look_due(&self) -> bool {
        self.pacer.is_look_due(clock::awake())
    }

    pub fn is_any_at_work(&self) -> bool {
        self.pacer.is_any_at_work(clock::awake())
    }

    pub fn pause(&self, longest: Duration, work: Duration, now: Awake) -> Duration {
        self.pacer.pause(longest, work, now)
    }

    pub fn note_running(&mut self, id: &str) {
        self.pacer.note_running(id, clock::awake());
    }

    /// Returns whether it is in the queue.
    pub fn introduce(&mut self, registry: &Registry, id: &str, is_new: bool) -> bool {
        let Some(lease) = registry.lease(id) else { return false };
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

    pub fn pace(&mut self, cx: &mut Context, freezer: &mut Freezer, snapshots: &Snapshots, limits: &Limits) {
        if !cx.settings.pacing {
            return;
        }
        let (room, now) = (Room::new(&limits.common(), &cx.settings.guard), clock::awake());
        let holders: HashSet<ProcessId> =
            cx.registry.sessions().filter_map(|session| session.holder).collect();
        let mut units = units::units(snapshots, &holders, room, self.weights.scale(snapshots));
        units.iter_mut().for_each(|unit| unit.confine(limits, &cx.settings.guard));
        let known = self.pacer.known();
        let adopted: Vec<&Unit> =
            units.iter().filter(|unit| !known.contains(unit.lease.id.as_str())).collect();
        for unit in adopted {
            self.introduce(cx.registry, &unit.lease.id, false);
            self.pacer.adopt(&unit.sample);
        }
        self.pacer.observe(units.iter().map(|unit| &unit.sample), room, now);

        let (at_stake, mut ports) = (self.pacer.at_stake(room), Ports::default());
        let needed = units.iter().filter(|unit| at_stake.contains(&unit.lease.id.as_str())).filter(|unit| {
            let mut listens = || unit.processes.iter().any(|process| !ports.of(process.id).is_empty());
            exceptions::must_keep_running(unit.lease, || listens() || is_interactive(unit))
        });
        for unit in needed.collect::<Vec<_>>() {
            self.pacer.exempt(&unit.lease.id);
        }
        let orders = self.pacer.plan(room, now);
        self.carry_out(cx, freezer, orders);
    }

    fn carry_out(&mut self, cx: &mut Context, freezer: &mut Freezer, orders: Vec<(String, Order)>) {
        let mut to_suspend = Vec::new();
        for (id, order) in orders {
            let Some(lease) = cx.registry.lease(&id).cloned() else { continue };
            match order {
                Order::Go { warning } => let_go(cx, freezer, &lease, warning),
                Order::Hold(pacing) => {
                    let was_suspended =
                        lease.terms.pacing.as_ref().is_some_and(|it| it.state == Hold::Suspended);
                    if self.hold(cx, &lease, &pacing) && pacing.state == Hold::Suspended && !was_suspended {
                        to_suspend.push(lease);
                    }
                }
            }
        }
        if freezer.suspend(cx, &to_suspend, &Cause::new("it has to wait for memory", "pacing")).is_err() {
            to_suspend.iter().for_each(|lease| let_go(cx, freezer, lease, None));
        }
    }

    /// Marks a lease and those within it, apart from what someone has frozen. Returns whether it could.
    fn hold(&mut self, cx: &mut Context, outer: &Lease, pacing: &Pacing) -> bool {
        for (lease, _) in with_nested(cx, outer) {
            let Some(known) = cx.registry.lease(&lease.id).cloned() else { continue };
            let is_ours = known.terms.frozen.is_none() || known.terms.pacing.is_some();
            if is_ours && cx.registry.freeze(&known, clock::now()).is_ok() {
                cx.registry.amend(&known.id, |terms| terms.pacing = Some(pacing.clone()));
            } else if known.id == outer.id {
                self.pacer.note_running(&outer.id, clock::awake());
                return false;
            }
        }
        true
    }

    /// Takes in a change to a lease. Returns whether a look is now due.
    pub fn follow(&mut self, cx: &mut Context, freezer: &mut Freezer, lease: &Lease) -> bool {
        let Some(command) = lease.command() else { return false };
        let is_held = self.pacer.is_holding(&lease.id);
        let overruling = exceptions::overruling(lease, is_held);
        if overruling == Some(Overruling::ForGood) {
            self.pacer.exempt(&lease.id);
        }
        if is_held && overruling.is_some() {
            self.pacer.note_running(&lease.id, clock::awake());
            let_go(cx, freezer, lease, None);
        }
        if command.ended.is_some() {
            self.remember_peak(&lease.id, command);
        }
        if lease.state() != State::Active {
            self.pacer.forget(&lease.id);
        }
        (command.ended.is_some() || lease.state() != State::Active) && self.pacer.hasten()
    }

    fn remember_peak(&mut self, id: &str, command: &Command) {
        let reported = exceptions::telling_peak(command);
        if let Some((fingerprint, peak)) = command.fingerprint.zip(self.pacer.finish(id, reported)) {
            self.peaks.remember(fingerprint, peak, self.pacer.small());
        }
    }

    pub fn stop(&mut self, cx: &mut Context, freezer: &mut Freezer) {
        self.pacer = Default::default();
        let paced: Vec<Lease> =
            cx.registry.leases().filter(|it| it.terms.pacing.is_some()).cloned().collect();
        paced.iter().for_each(|lease| let_go(cx, freezer, lease, None));
    }
}

fn let_go(cx: &mut Context, freezer: &mut Freezer, outer: &Lease, warning: Option<String>) {
    if warning.is_some() {
        cx.registry.amend(&outer.id, |terms| terms.warning = warning);
    }
    for (lease, _) in with_nested(cx, outer).iter().rev() {
        if cx.registry.lease(&lease.id).is_some_and(|known| known.terms.pacing.is_some()) {
            freezer.thaw_one(cx, &lease.id, &Cause::new("it need not wait any longer", "pacing"));
        }
    }
}

/// It has taken the keyboard from its front, as an editor or a shell does, so Ctrl-C could not end a suspension.
fn is_interactive(unit: &Unit) -> bool {
    let front = unit.lease.command().and_then(|command| process::read(command.front?));
    let Some(front) = front.filter(|front| front.has_terminal) else { return false };
    unit.processes.iter().any(|member| {
        Terminal::of(member.id)
            .is_some_and(|it| it.is_raw() || (member.group != front.group && it.is_held_by(member.group)))
    })
}

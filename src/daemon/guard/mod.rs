//! The daemon's part in keeping the machine usable. The rules are in [`ostler_core::guard`].

mod activity;
mod cgroups;
mod freezing;
mod grades;
mod pacing;
mod peaks;
pub mod priorities;
mod processor;
mod rescue;
pub mod resumer;
mod usage;
mod weights;

use std::time::Duration;

use ostler_core::guard::gate::{Ruling, ToolCall};
use ostler_core::guard::grade::Grade;
use ostler_core::guard::members::Snapshots;
use ostler_core::guard::memory::Limits;
use ostler_core::guard::rescue::{has_moved, is_look_due, usual_pause};
use ostler_core::guard::rules::Overrides;
use ostler_core::lifecycle::Peer;
use ostler_core::lifecycle::registry::Registry;
use ostler_core::model::event::Cause;
use ostler_core::model::failure::Result;
use ostler_core::model::lease::{Lease, State};
use ostler_core::model::process::{Process, ProcessId};
use ostler_core::model::time::Awake;
use ostler_core::protocol::Event;
use ostler_core::protocol::view::{HostStats, SessionView, Status};
use ostler_core::settings::Settings;
use ostler_os::clock;

use super::lock::LockCheck;
use super::peers::Peers;
use super::trees::Trees;
use crate::state::home::Home;
use cgroups::Cgroups;
use freezing::Freezer;
use grades::Grades;
use pacing::Turns;
use processor::Processor;
use rescue::Rescuer;
use usage::Meter;

/// What the guard borrows from the daemon for one call.
pub struct Context<'a> {
    pub home: &'a Home,
    pub settings: &'a Settings,
    pub registry: &'a mut Registry,
    pub peers: &'a mut Peers,
}

impl Context<'_> {
    fn trees(&self) -> Trees<'_> {
        Trees { home: self.home, settings: self.settings, registry: self.registry }
    }

    fn snapshots(&self, is_wanted: impl Fn(&Lease) -> bool) -> Snapshots {
        let wanted = self.registry.leases().filter(|lease| is_wanted(lease));
        self.trees().snapshots(wanted).map(|(lease, snapshot)| (lease.clone(), snapshot)).collect()
    }

    /// The active leases that have processes, each with one at its top.
    fn tops(&self) -> Vec<(String, ProcessId)> {
        let active = self.registry.leases().filter(|lease| lease.state() == State::Active);
        active.filter_map(|lease| Some((lease.id.clone(), *self.trees().tops_of(lease).first()?))).collect()
    }

    /// Tells a lease's keeper its terms now, ahead of the ledger.
    fn send_terms(&mut self, id: &str) {
        if let Some((peer, terms)) = self.registry.take_unsent_terms(id) {
            self.peers.tell(peer, &Event::Terms(Box::new(terms)));
        }
    }
}

pub struct Guard {
    cgroups: Cgroups,
    grades: Grades,
    rescuer: Rescuer,
    turns: Turns,
    processor: Processor,
    freezer: Freezer,
    meter: Meter,
    next_sample: Awake,
    available_at_look: u64,
}

impl Guard {
    pub fn new(home: &Home, lock: LockCheck) -> Self {
        Self {
            cgroups: Cgroups::default(),
            grades: Grades::default(),
            rescuer: Rescuer::new(home, lock),
            turns: Turns::new(home),
            processor: Processor::default(),
            freezer: Freezer::default(),
            meter: Meter::default(),
            next_sample: Awake::ZERO,
            available_at_look: 0,
        }
    }

    /// For a new daemon, once it has taken in the records.
    pub fn recover(&mut self, cx: &mut Context) {
        freezing::thaw_everything(cx);
        self.processor.expect_work();
        for session in cx.registry.sessions() {
            self.rescuer.follow_session(&session.id, session.holder);
        }
        for lease in cx.registry.leases() {
            self.rescuer.follow(cx.registry, lease);
        }
    }

    pub fn adopt_settings(&mut self, cx: &mut Context) {
        self.grades.adopt_rules(&cx.settings.guard);
        self.rescuer.adopt_settings(cx.settings);
        self.next_sample = Awake::ZERO;
        if !cx.settings.pacing {
            self.turns.stop(cx, &mut self.freezer);
        }
    }

    /// Whether the daemon has to stay for what it has frozen.
    pub fn is_busy(&self) -> bool {
        self.freezer.holds_any()
    }

    pub fn forget(&mut self, peer: Peer) {
        self.grades.forget(peer);
        self.meter.forget(peer);
    }

    /// With nothing to govern and nobody to tell, the daemon sleeps.
    pub fn next_sample(&self, registry: &Registry) -> Option<Awake> {
        let has_processes = |lease: &Lease| lease.state() == State::Active && lease.root().is_some();
        let has_work = self.grades.has_hosts() || self.processor.is_busy();
        let due = self.processor.wake_at().map_or(self.next_sample, |due| due.min(self.next_sample));
        (has_work || registry.leases().any(has_processes)).then_some(due)
    }

    pub fn sample_if_due(&mut self, cx: &mut Context) {
        let now = clock::awake();
        if self.next_sample(cx.registry).is_none_or(|due| now < due) {
            return;
        }
        self.processor.look_if_due(cx);
        if now < self.next_sample {
            return;
        }
        self.rescuer.start();
        self.hear_rescue(cx);
        let (began, rules, mut pause) = (clock::worked(), &cx.settings.guard, self.grades.interval());
        let tops = cx.tops();
        if let Ok(limits) = self.cgroups.read(&tops) {
            self.grades.sample(limits.machine, cx.peers);
            self.look_at_processes(cx, &limits);
            pause = usual_pause(&limits.common(), rules, pause, clock::worked() - began);
            pause = self.turns.pause(pause, clock::worked() - began, now);
        }
        self.next_sample = clock::awake() + pause;
    }

    fn look_at_processes(&mut self, cx: &mut Context, limits: &Limits) {
        let reading = limits.common();
        let is_due = is_look_due(self.available_at_look, &reading, &cx.settings.guard)
            || (has_moved(self.available_at_look, &reading) && self.turns.is_any_at_work());
        let (mut round, began) = (None, clock::worked());
        if is_due || self.meter.is_due() || self.turns.is_look_due() {
            self.available_at_look = reading.available_bytes;
            let snapshots = cx.snapshots(|lease| lease.state() == State::Active);
            self.turns.pace(cx, &mut self.freezer, &snapshots, limits);
            let is_round = self.meter.note(cx.registry, &snapshots, &reading);
            peaks::note_all(cx.registry, &snapshots);
            round = is_round.then_some(snapshots);
        }
        let is_round = round.is_some();
        activity::look(cx, round);
        if is_round {
            self.meter.rest_after(clock::worked() - began);
        }
    }

    /// For a command that its keeper has not started yet. It costs a look only if it is known to be large, or
    /// under a cap that it could fill before the next one.
    pub fn arrive(&mut self, cx: &mut Context, id: &str) {
        self.processor.expect_work();
        if !cx.settings.pacing {
            return;
        }
        if self.turns.introduce(cx.registry, id, true) || is_under_a_cap(cx.registry, id) {
            match self.cgroups.read(&cx.tops()) {
                Ok(limits) => {
                    let snapshots = cx.snapshots(|lease| lease.state() == State::Active);
                    self.turns.pace(cx, &mut self.freezer, &snapshots, &limits);
                }
                Err(_) => self.turns.note_running(id),
            }
        }
        let now = clock::awake();
        let pause = self.turns.pause(cx.settings.guard.sample_interval, Duration::ZERO, now);
        self.next_sample = self.next_sample.min(now + pause);
    }

    /// Takes in a change to a lease or to its tops. A pin holds against the rescue once this has returned.
    pub fn follow(&mut self, cx: &mut Context, lease: &Lease) {
        self.rescuer.follow(cx.registry, lease);
        if self.turns.follow(cx, &mut self.freezer, lease) {
            self.next_sample = Awake::ZERO;
        }
        self.processor.follow(lease);
        self.freezer.follow(cx, lease);
    }

    /// Takes in that a session has opened, changed or ended.
    pub fn follow_session(&mut self, registry: &Registry, id: &str) {
        self.rescuer.follow_session(id, registry.session(id).and_then(|session| session.holder));
    }

    /// Orders the stop of what the rescue has killed, so that its death is not taken for its own.
    pub fn hear_rescue(&mut self, cx: &mut Context) {
        for (id, memory_stop) in self.rescuer.take_stops() {
            cx.registry.note_peak(&id, memory_stop.peak_bytes);
            cx.registry.order_stop(&id, memory_stop.stop);
        }
    }

    /// `caller` is the process that asks, with its ancestors.
    pub fn freeze(&mut self, cx: &mut Context, lease: &Lease, caller: &[Process], by: &str) -> Result<()> {
        self.freezer.freeze(cx, lease, caller, by)
    }

    pub fn thaw(&mut self, cx: &mut Context, lease: &Lease, cause: &Cause) {
        self.freezer.thaw(cx, lease, cause);
    }

    /// From here on the host has rules of its own, and is told when its grade changes.
    pub fn greet_host(&mut self, cx: &mut Context, peer: Peer, overrides: Overrides) -> Result<Grade> {
        self.next_sample = Awake::ZERO;
        self.grades.add_host(cx, peer, overrides)
    }

    pub fn gate(&mut self, cx: &mut Context, peer: Peer, call: &ToolCall) -> Ruling {
        self.grades.gate(cx, peer, call)
    }

    pub fn status(&mut self, cx: &mut Context, peer: Peer) -> Result<Status> {
        let pressure = self.grades.pressure(cx, peer)?;
        Ok(self.meter.status(cx, pressure, self.rescuer.looks()))
    }

    pub fn sessions(&mut self, cx: &mut Context) -> Vec<SessionView> {
        self.meter.sessions(cx)
    }

    pub fn host_stats(
        &mut self,
        cx: &mut Context,
        peer: Peer,
        host: ProcessId,
        root_pid: Option<u32>,
    ) -> Result<HostStats> {
        let pressure = self.grades.pressure(cx, peer)?;
        Ok(self.meter.host_stats(peer, &usage::tree_of_host(cx.registry, host, root_pid), pressure))
    }
}

fn is_under_a_cap(registry: &Registry, id: &str) -> bool {
    let has_cap = |lease: &&Lease| {
        lease.is_running() && lease.command().is_some_and(|it| it.holds_session && it.cap_bytes.is_some())
    };
    let mut agents = registry.leases().filter(has_cap).filter_map(Lease::root);
    agents.any(|agent| registry.lease(id).is_some_and(|it| it.terms.holders().any(|it| it == agent)))
}

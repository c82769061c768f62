//! What every keeper has around its lease: the record, the line to the daemon, the holders and the tree.

use std::time::Duration;

use ostler_core::activity::diagnosis::diagnose;
use ostler_core::guard::processor::waits;
use ostler_core::guard::victim::MemoryStop;
use ostler_core::keeper::churn::Churn;
use ostler_core::keeper::{KeeperState, REDIAL_PERIOD};
use ostler_core::model::failure::{Code, Result};
use ostler_core::model::lease::{Command, Delay, Lease, Outcome, Phase, State, Stop};
use ostler_core::model::process::{Named, ProcessId};
use ostler_core::model::time::{Awake, earliest};
use ostler_core::protocol::{Call, Request};
use ostler_core::settings::Settings;
use ostler_core::tree::left_alone::LeftAlone;
use ostler_core::tree::reclaim::Reclaim;
use ostler_core::tree::scan::{Scan, Table};
use ostler_core::tree::snapshot::{Snapshot, snapshot};
use ostler_os::child::{self, Change, Changes};
use ostler_os::ports::Ports;
use ostler_os::sight::SystemSight;
use ostler_os::wait::Wait;
use ostler_os::watchlist::Watchlist;
use ostler_os::{clock, process};

use super::scanned_tree::ScannedTree;
use super::suspend::Suspended;
use super::terms::Heard;
use super::{Parameters, terms};
use crate::ipc::channel::Channel;
use crate::ipc::client;
use crate::machine::tree::{self, Machine};
use crate::state::home::Home;
use crate::state::journal;
use crate::state::log::{self, Log, Pool};
use crate::state::records::{self, Record};

/// The keeper itself follows any number.
const MAX_RECORDED_ORPHANS: usize = 1000;
const LARGE_TREE: usize = 32;
/// However long the keeper itself has taken to start, the daemon gets this long to admit the lease.
const LEAST_TO_ANSWER: Duration = Duration::from_millis(150);

pub struct OwnLease {
    pub state: KeeperState,
    pub home: Home,
    pub settings: Settings,
    pub keeper: ProcessId,
    record: Record,
    daemon: Option<Channel>,
    /// When it last had a daemon, or looked for one.
    dialled: Awake,
    holders: Watchlist,
    churn: Churn,
    collected: Changes,
    scanned: Option<ScannedTree>,
    has_noted_ports: bool,
}

pub struct Admission {
    pub own: OwnLease,
    pub is_recorded: bool,
    pub warning: Option<String>,
}

impl OwnLease {
    /// Has the lease recorded, as far as that is possible. It fails if the daemon refuses.
    pub fn begin(parameters: Parameters, keeper: ProcessId, mut lease: Lease) -> Result<Admission> {
        let Parameters { home, settings, owner, mut daemon, needs_daemon, deadline, .. } = parameters;
        if let Ok(daemon) = &mut daemon {
            daemon.send(&Call::new(Some(1), &Request::Attach { lease: Box::new(lease.clone()), owner }));
        }
        // Making a file takes about as long as the daemon does to answer.
        let record = Record::open(&home, keeper);
        let deadline = deadline.max(clock::awake() + LEAST_TO_ANSWER);
        let answer = daemon
            .as_mut()
            .map_err(|failure| failure.clone())
            .and_then(|daemon| terms::granted(daemon, deadline));
        let absence = match answer {
            Ok(terms) => {
                lease.terms = terms;
                None
            }
            Err(failure) if needs_daemon || matches!(failure.code, Code::Refused | Code::Usage) => {
                records::remove(&home, keeper);
                return Err(failure);
            }
            Err(failure) => Some(failure),
        };
        let is_frozen = lease.terms.frozen.is_some();
        if let Some(command) = lease.command_mut() {
            command.can_wait = is_frozen;
        }
        let holders = Watchlist::default();
        let mut own = Self {
            state: KeeperState::new(lease),
            home,
            settings,
            keeper,
            record,
            daemon: daemon.ok(),
            dialled: clock::awake(),
            holders,
            churn: Churn::default(),
            collected: Changes::default(),
            scanned: None,
            has_noted_ports: false,
        };
        own.watch_holders();
        let unwritten = own.record.write(&own.home, &own.state.lease).err();
        if absence.is_some() {
            // A daemon that was only slow will catch up.
            own.report();
        }
        let is_recorded = absence.is_none();
        let caveat =
            if unwritten.is_some() && own.lease().is_protected() { ", and its pin may not hold" } else { "" };
        let warning = match (absence, unwritten) {
            (Some(failure), _) => Some(format!("{failure}; the command runs without the daemon{caveat}")),
            (None, Some(error)) => Some(format!(
                "cannot write in {}: {error}; the command runs{caveat}",
                own.home.records().display()
            )),
            (None, None) => None,
        };
        Ok(Admission { own, is_recorded, warning })
    }

    pub fn lease(&self) -> &Lease {
        &self.state.lease
    }

    pub fn log(&self) -> Log {
        let pool = Pool { home: self.home.clone(), total: log::bytes(self.settings.total_log_limit) };
        Log::new(pool, &self.state.lease)
    }

    /// Lets the other keepers and the daemon know when its log has grown.
    pub fn note_log_room(&mut self, room: u64) {
        if self.state.lease.state() != State::Closed && self.state.lease.log_room() != room {
            self.note(|command| command.log_room = Some(room));
            self.publish();
        }
    }

    /// Changes the keeper's part of a command's lease. It is not yet published.
    pub fn note(&mut self, change: impl FnOnce(&mut Command)) {
        if let Some(command) = self.state.lease.command_mut() {
            change(command);
        }
    }

    /// Makes a change to the lease known. The record comes first, since the daemon may be gone.
    pub fn publish(&mut self) {
        self.watch_holders();
        let _ = self.record.write(&self.home, &self.state.lease);
        self.report();
    }

    fn report(&mut self) {
        if let Some(daemon) = &mut self.daemon {
            daemon.send(&Call::new(None, &Request::Report { lease: Box::new(self.state.lease.clone()) }));
        }
    }

    pub fn conclude(&mut self, outcome: Outcome) {
        if let Some(failure) = &outcome.failure {
            journal::fault(self.lease(), format_args!("the reclaim failed: {failure}"));
        }
        self.state.conclude(outcome);
        self.publish();
        if self.state.lease.state() == State::Closed {
            (self.daemon, self.scanned) = (None, None);
        }
    }

    pub fn has_daemon(&self) -> bool {
        self.daemon.is_some()
    }

    /// A new daemon has called, or a keeper that cannot read our record.
    pub fn hear_call(&mut self) {
        self.restore_record();
        self.reconnect();
    }

    fn restore_record(&mut self) {
        if let Err(error) = self.record.restore(&self.home, &self.state.lease) {
            journal::fault(&self.state.lease, format_args!("cannot write its record anew: {error}"));
        }
    }

    fn next_dial(&self) -> Option<Awake> {
        (self.daemon.is_none() && self.lease().state() != State::Closed).then(|| self.dialled + REDIAL_PERIOD)
    }

    pub fn reconnect(&mut self) {
        self.dialled = clock::awake();
        if self.state.lease.state() != State::Closed {
            self.daemon = client::dial(&self.home).ok();
            self.report();
        }
    }

    /// Adds the daemon and the holders to a wait, and returns when [`Self::listen`] is due without them.
    pub fn join<'a, Token: Copy>(&'a self, wait: &mut Wait<'a, Token>, token: Token) -> Option<Awake> {
        if let Some(daemon) = &self.daemon {
            wait.on(daemon.stream(), daemon.interest(), token);
        }
        let next_look = self.scanned.as_ref().and_then(|scanned| scanned.join(wait, token));
        let unheard = self.collected.has_news.then_some(Awake::ZERO);
        earliest([
            self.holders.join(wait, token),
            self.state.deadline(),
            next_look,
            unheard,
            self.churn.until(),
            self.next_dial(),
        ])
    }

    /// Takes in what the user has since asked to be kept. A mistake takes nothing off the list.
    fn read_settings_again(&mut self) {
        let Settings { spare, are_leases_in_doubt, .. } = self.home.settings().0;
        let earlier = std::mem::replace(&mut self.settings.spare, spare);
        if are_leases_in_doubt {
            self.settings.spare.keep_additions_of(earlier);
        }
        self.settings.are_leases_in_doubt = are_leases_in_doubt;
    }

    /// Takes in new terms, the deaths of holders and the passing of the deadline.
    pub fn listen(&mut self) {
        let Heard { newest_terms, is_asked_to_inspect, cpu_wait_ms } = self.hear_daemon();
        cpu_wait_ms.into_iter().for_each(|millis| self.note_cpu_wait(millis));
        if newest_terms.is_some_and(|terms| self.state.take_terms(terms)) {
            self.publish_order();
        }
        if is_asked_to_inspect && self.lease().phase() == Phase::Running {
            self.inspect();
        }
        if self.daemon.is_none() {
            self.state.daemon_lost(clock::now());
        }
        if self.next_dial().is_some_and(|due| due <= clock::awake()) {
            self.reconnect();
            if self.has_daemon() {
                self.restore_record();
            }
        }
        if let Some(holder) = self.holders.take_dead().first() {
            self.stop_unless_protected(Stop::holder_gone(*holder));
        } else if self.state.deadline().is_some_and(|deadline| deadline <= clock::awake()) {
            self.read_settings_again();
            if self.state.expire(clock::awake(), self.settings.are_leases_in_doubt) {
                self.publish();
            }
        }
    }

    fn hear_daemon(&mut self) -> Heard {
        let Some(daemon) = &mut self.daemon else { return Heard::default() };
        let heard = terms::hear(daemon);
        if daemon.is_broken() {
            (self.daemon, self.dialled) = (None, clock::awake());
        }
        heard
    }

    /// A new daemon counts anew, and may know of less.
    fn note_cpu_wait(&mut self, millis: u64) {
        let Some(command) = self.state.lease.command_mut().filter(|it| it.ended.is_none()) else { return };
        let known = command.cpu_wait_ms.unwrap_or(0);
        command.cpu_wait_ms = Some(millis.max(known));
        if waits::is_news(known, millis) {
            self.publish();
        }
    }

    fn inspect(&mut self) {
        let finding = diagnose(&SystemSight, &self.snapshot(None).members);
        if let Some(daemon) = &mut self.daemon {
            daemon.send(&Call::new(None, &Request::Found { finding }));
        }
    }

    /// Publishes a change that may have brought the order to reclaim.
    fn publish_order(&mut self) {
        if self.order().is_some() {
            self.read_settings_again();
        }
        self.publish();
    }

    fn watch_holders(&mut self) {
        self.holders.set(self.state.holders());
    }

    pub fn stop_unless_protected(&mut self, stop: Stop) {
        if self.state.stop(stop) {
            self.publish_order();
        } else if self.lease().is_protected() && self.lease().is_running() {
            let LeftAlone { about, processes, why } = LeftAlone::lease(&self.machine(false), self.lease());
            journal::spared(about, processes, why);
        }
    }

    pub fn order(&self) -> Option<&Stop> {
        self.state.order()
    }

    /// From here on the tree is followed by looking, since the system will not hold it together.
    pub fn track(&mut self, group: Option<ProcessId>) {
        self.scanned = Some(ScannedTree::of(group));
        self.look_around(false);
    }

    pub fn stop_tracking(&mut self) {
        self.changes();
        (self.scanned, self.churn) = (None, Churn::default());
    }

    /// Catches up with a tree that is tracked, and returns whether a member has gone.
    pub fn look_around(&mut self, must_search: bool) -> bool {
        let Some(scanned) = &mut self.scanned else { return false };
        let table = &Machine::new(Some(&self.settings.spare), |_| Ok(None));
        let scan = Scan { table, lease: &self.state.lease.id, keeper: self.keeper };
        let has_shrunk = scanned.look(&scan, must_search);
        let orphans = &scanned.orphans[..scanned.orphans.len().min(MAX_RECORDED_ORPHANS)];
        if let Some(command) = self.state.lease.command_mut().filter(|command| command.orphans != orphans) {
            command.orphans = orphans.to_vec();
            self.publish();
        }
        has_shrunk
    }

    /// Collects the exits of children. The next call of [`Self::changes`] tells of them.
    pub fn collect(&mut self) {
        let Changes { by_pid, has_news, has_children, exposed } = child::changes();
        let exits = by_pid.iter().filter(|(_, change)| matches!(change, Change::Ended(_))).count();
        let was_churning = self.churn.until().is_some();
        self.churn.note(exits, has_children, clock::awake());
        // What was put off for the churn is due once that ends.
        self.collected.has_news |= has_news || (was_churning && self.churn.until().is_none());
        self.collected.has_children = has_children;
        self.collected.by_pid.extend(by_pid);
        self.collected.exposed.extend(exposed);
    }

    pub fn is_churning(&self) -> bool {
        self.churn.until().is_some()
    }

    /// When the next round of a reclaim is due. A tree that churns is left to use its grace period.
    pub fn next_round(&self, next_look: Awake, kill_from: Awake) -> Awake {
        if self.is_churning() { next_look.max(kill_from) } else { next_look }
    }

    /// Takes a snapshot for a reclaim, and carries out the next round. It is the lease's own unless one is given.
    pub fn reclaim_round(
        &mut self,
        stop: &Stop,
        of_clean_up: Option<&mut Reclaim>,
    ) -> (Snapshot, Option<Outcome>) {
        let suspended =
            if self.is_churning() { Suspended::new_children(self, stop) } else { Suspended::default() };
        self.look_around(true);
        let snapshot = self.snapshot(Some(stop));
        self.tell_what_is_left_alone(&snapshot);
        self.note_last_ports(&snapshot, stop);
        let (was_delayed, now) = (self.lease().delay.clone(), clock::now());
        let machine = Machine::new(Some(&self.settings.spare), |process| records::claim(&self.home, process));
        let round = match of_clean_up {
            Some(reclaim) => reclaim.advance(&machine, &self.state.lease, &snapshot, now),
            None => self.state.reclaim(&machine, &snapshot, self.settings.grace, now),
        };
        if self.lease().delay != was_delayed {
            if let Some(Delay { why, .. }) = self.lease().delay() {
                journal::spared(self.lease(), Vec::<Named>::new(), why);
            }
            self.publish();
        }
        let suspended = suspended.apart_from(&round);
        let outcome = tree::carry_out(round, self.lease(), stop);
        suspended.resume(self.lease());
        (snapshot, outcome)
    }

    /// For a restart by port. It is not worth delaying a stop over memory, or that of a large tree.
    fn note_last_ports(&mut self, snapshot: &Snapshot, stop: &Stop) {
        let is_first = !std::mem::replace(&mut self.has_noted_ports, true);
        if is_first && !stop.reason.is_memory() && snapshot.members.len() <= LARGE_TREE {
            let ports = tree::ports_of(snapshot, &mut Ports::default());
            self.note(|command| command.note_ports(&ports));
        }
    }

    fn tell_what_is_left_alone(&self, snapshot: &Snapshot) {
        for LeftAlone { about, processes, why } in
            LeftAlone::within(&self.machine(false), self.lease(), snapshot)
        {
            journal::spared(about, processes, why);
        }
        if let Some(unread) = LeftAlone::unread(snapshot) {
            journal::fault(self.lease(), unread);
        }
    }

    /// What has happened to the tree, however it is contained.
    pub fn changes(&mut self) -> Changes {
        self.collect();
        let mut changes = std::mem::take(&mut self.collected);
        let is_spared = |process: &_| self.settings.spare.matches(process, &process::details(process));
        let spared = changes.exposed.iter().copied().filter_map(process::with_pid).filter(is_spared);
        spared.for_each(|process| child::shield_newborn(&process));
        if self.scanned.as_mut().is_some_and(|scanned| scanned.is_due() || changes.has_news) {
            changes.has_news |= self.look_around(!changes.has_children);
        }
        changes.has_children |= self.scanned.as_ref().is_some_and(|scanned| !scanned.orphans.is_empty());
        changes
    }

    pub fn snapshot(&self, stop: Option<&Stop>) -> Snapshot {
        let orphans = self.scanned.iter().flat_map(|scanned| &scanned.orphans);
        let tops: Vec<ProcessId> = [&self.keeper].into_iter().chain(orphans).copied().collect();
        let mut found = snapshot(&self.machine(true), &self.state.lease, &tops, stop);
        found.unreadable.extend(self.scanned.as_ref().and_then(|scanned| scanned.doubt.clone()));
        found
    }

    pub fn machine(&self, knows_spare_list: bool) -> impl Table {
        Machine::new(knows_spare_list.then_some(&self.settings.spare), |process| {
            records::claim(&self.home, process)
        })
        .with_records(&self.home)
    }

    pub fn note_memory_stop(&mut self, memory_stop: MemoryStop) {
        if self.state.note_memory_stop(memory_stop) {
            self.publish();
        }
    }
}

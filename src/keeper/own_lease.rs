//! A keeper's hold on its lease: the record, the line to the daemon, the holders and the deadline.

use std::time::Duration;

use ostler_core::guard::victim::Verdict;
use ostler_core::model::failure::{Code, Failure, Result};
use ostler_core::model::lease::{Command, Lease, Outcome, State, Stop, Terms};
use ostler_core::model::process::ProcessId;
use ostler_core::model::time::{Awake, earliest};
use ostler_core::protocol::{Call, Envelope, Event, Request};
use ostler_core::settings::Settings;
use ostler_core::tree::scan::{Scan, Table};
use ostler_core::tree::snapshot::{Snapshot, snapshot};
use ostler_os::child::{self, Changes};
use ostler_os::wait::Wait;
use ostler_os::watchlist::Watchlist;
use ostler_os::{clock, process};

use super::Parameters;
use super::scanned_tree::ScannedTree;
use crate::ipc::channel::Channel;
use crate::ipc::client;
use crate::machine::tree::Machine;
use crate::state::home::Home;
use crate::state::log::{self, Log, Pool};
use crate::state::records::{self, Record};

/// How often a TTL that has run out looks whether the settings have been mended.
const DOUBT_RECHECK: Duration = Duration::from_secs(5);
const MAX_PARTIAL_STOPS: usize = 10;
/// The keeper itself follows any number.
const MAX_RECORDED_ORPHANS: usize = 1000;

pub struct OwnLease {
    pub lease: Lease,
    pub home: Home,
    pub settings: Settings,
    pub keeper: ProcessId,
    record: Record,
    daemon: Option<Channel>,
    holders: Watchlist,
    scanned: Option<ScannedTree>,
    /// No TTL runs out before this.
    reprieve: Awake,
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
        let answer = daemon
            .as_mut()
            .map_err(|failure| failure.clone())
            .and_then(|daemon| granted_terms(daemon, deadline));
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
        lease.command_mut().into_iter().for_each(|command| command.can_wait = is_frozen);
        let holders = Watchlist::default();
        let mut own = Self {
            lease,
            home,
            settings,
            keeper,
            record,
            daemon: daemon.ok(),
            holders,
            scanned: None,
            reprieve: Awake::ZERO,
        };
        own.watch_holders();
        let unwritten = own.record.write(&own.home, &own.lease).err();
        if absence.is_some() {
            // A daemon that was only slow will catch up.
            own.report();
        }
        let is_recorded = absence.is_none();
        let caveat =
            if unwritten.is_some() && own.lease.is_protected() { ", and its pin may not hold" } else { "" };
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

    pub fn log(&self) -> Log {
        let pool = Pool { home: self.home.clone(), total: log::bytes(self.settings.total_log_limit) };
        Log::new(pool, &self.lease)
    }

    /// Lets the other keepers and the daemon know when its log has grown.
    pub fn note_log_room(&mut self, room: u64) {
        if self.lease.state() != State::Closed && self.lease.log_room() != room {
            self.note(|command| command.log_room = Some(room));
            self.publish();
        }
    }

    /// Changes the keeper's part of a command's lease. It is not yet published.
    pub fn note(&mut self, change: impl FnOnce(&mut Command)) {
        self.lease.command_mut().map(change);
    }

    /// Makes a change to the lease known. The record comes first, since the daemon may be gone.
    pub fn publish(&mut self) {
        let _ = self.record.write(&self.home, &self.lease);
        self.report();
    }

    fn report(&mut self) {
        if let Some(daemon) = &mut self.daemon {
            daemon.send(&Call::new(None, &Request::Report { lease: Box::new(self.lease.clone()) }));
        }
    }

    pub fn conclude(&mut self, outcome: Outcome) {
        self.lease.outcome = Some(outcome);
        self.watch_holders();
        self.publish();
        if self.lease.state() == State::Closed {
            (self.daemon, self.scanned) = (None, None);
        }
    }

    pub fn has_daemon(&self) -> bool {
        self.daemon.is_some()
    }

    /// A new daemon has called, or a keeper that cannot read our record.
    pub fn hear_call(&mut self) {
        let _ = self.record.restore(&self.home, &self.lease);
        self.reconnect();
    }

    pub fn reconnect(&mut self) {
        if self.lease.state() != State::Closed {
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
        earliest([self.holders.join(wait, token), self.deadline(), next_look])
    }

    fn deadline(&self) -> Option<Awake> {
        Some(self.lease.deadline()?.max(self.reprieve))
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
        if let Some(terms) = self.newest_terms() {
            self.accept(terms);
        }
        if self.daemon.is_none() && self.lease.terms.frozen.is_some() {
            // The warden has resumed it. The record stays as it is, so that the next daemon makes sure.
            self.lease.note_thaw(clock::now());
        }
        if let Some(holder) = self.holders.take_dead().first() {
            self.stop_unless_protected(Stop::holder_gone(*holder));
        } else if self.deadline().is_some_and(|deadline| deadline <= clock::awake()) {
            self.read_settings_again();
            if self.settings.are_leases_in_doubt {
                self.reprieve = clock::awake() + DOUBT_RECHECK;
            } else {
                self.stop_unless_protected(Stop::expired());
            }
        }
    }

    fn newest_terms(&mut self) -> Option<Terms> {
        let daemon = self.daemon.as_mut()?;
        daemon.exchange();
        let mut newest = None;
        while let Ok(Some(line)) = daemon.next_line() {
            if let Ok(Event::Terms(terms)) = serde_json::from_slice(&line).and_then(Envelope::into_call) {
                newest = Some(*terms);
            }
        }
        if daemon.is_broken() {
            self.daemon = None;
        }
        newest.filter(|terms| terms.revision > self.lease.terms.revision)
    }

    fn accept(&mut self, mut terms: Terms) {
        if terms.stop.is_some() && self.lease.state() == State::Failed {
            self.lease.outcome = None;
        }
        // Once signals are out, a pin comes too late.
        terms.stop = terms.stop.or(self.lease.terms.stop.take());
        terms.log_limit = self.lease.terms.log_limit;
        if let Some(link) = terms.lineage.first() {
            self.lease.session.clone_from(&link.session);
        }
        if terms.stop.is_some() {
            self.read_settings_again();
        }
        self.lease.terms = terms;
        self.watch_holders();
        self.publish();
    }

    fn watch_holders(&mut self) {
        let matter =
            !self.lease.is_protected() && self.lease.terms.stop.is_none() && self.lease.outcome.is_none();
        self.holders.set(self.lease.terms.holders().filter(|_| matter));
    }

    pub fn stop_unless_protected(&mut self, stop: Stop) {
        if !self.lease.is_protected() && self.lease.terms.stop.is_none() && self.lease.outcome.is_none() {
            self.read_settings_again();
            self.lease.terms.stop = Some(stop);
            self.watch_holders();
            self.publish();
        }
    }

    /// The order to reclaim, until it has been carried out or has failed.
    pub fn order(&self) -> Option<&Stop> {
        self.lease.terms.stop.as_ref().filter(|_| self.lease.outcome.is_none())
    }

    /// From here on the tree is followed by looking, since the system will not hold it together.
    pub fn track(&mut self, group: Option<ProcessId>) {
        self.scanned = Some(ScannedTree::of(group));
        self.look_around(false);
    }

    pub fn stop_tracking(&mut self) {
        self.scanned = None;
    }

    /// Catches up with a tree that is tracked, and returns whether a member has gone.
    pub fn look_around(&mut self, must_search: bool) -> bool {
        let Some(scanned) = &mut self.scanned else { return false };
        let table = &Machine::new(Some(&self.settings.spare), |_| Ok(None));
        let scan = Scan { table, lease: &self.lease.id, keeper: self.keeper };
        let has_shrunk = scanned.look(&scan, must_search);
        let orphans = &scanned.orphans[..scanned.orphans.len().min(MAX_RECORDED_ORPHANS)];
        if let Some(command) = self.lease.command_mut().filter(|command| command.orphans != orphans) {
            command.orphans = orphans.to_vec();
            self.publish();
        }
        has_shrunk
    }

    /// What has happened to the tree, however it is contained.
    pub fn changes(&mut self) -> Changes {
        let mut changes = child::changes();
        let is_spared = |process: &_| self.settings.spare.matches(process, &process::details(process));
        let spared = changes.exposed.iter().copied().filter_map(process::with_pid).filter(is_spared);
        spared.for_each(|process| child::shield(process.id));
        if self.scanned.as_mut().is_some_and(|scanned| scanned.is_due() || changes.has_news) {
            changes.has_news |= self.look_around(!changes.has_children);
        }
        changes.has_children |= self.scanned.as_ref().is_some_and(|scanned| !scanned.orphans.is_empty());
        changes
    }

    pub fn snapshot(&self, stop: Option<&Stop>) -> Snapshot {
        let orphans = self.scanned.iter().flat_map(|scanned| &scanned.orphans);
        let tops: Vec<ProcessId> = [&self.keeper].into_iter().chain(orphans).copied().collect();
        let mut found = snapshot(&self.machine(true), &self.lease, &tops, stop);
        found.unreadable.extend(self.scanned.as_ref().and_then(|scanned| scanned.doubt.clone()));
        found
    }

    pub fn machine(&self, knows_spare_list: bool) -> impl Table {
        Machine::new(knows_spare_list.then_some(&self.settings.spare), |process| {
            records::claim(&self.home, process)
        })
    }

    /// A cap that its own caller set holds against a pin too.
    pub fn accept_verdict(&mut self, Verdict { stop, is_for_whole_lease, peak_bytes }: Verdict) {
        let Some(command) = self.lease.command_mut() else { return };
        command.peak_memory_bytes = command.peak_memory_bytes.max(peak_bytes);
        if !is_for_whole_lease {
            command.partial_stops.drain(..command.partial_stops.len().saturating_sub(MAX_PARTIAL_STOPS - 1));
            command.partial_stops.push(stop);
        } else if self.lease.outcome.is_none() {
            self.lease.terms.stop.get_or_insert(stop);
            self.watch_holders();
        }
        self.publish();
    }
}

fn granted_terms(daemon: &mut Channel, deadline: Awake) -> Result<Terms> {
    let garbled = |_| -> Failure { Code::BadMessage.because("the reply on ostler's socket is not JSON-RPC") };
    loop {
        let line =
            daemon.wait_for_line(Some(deadline)).map_err(|_| client::vanished())?.ok_or_else(client::hung)?;
        let message: Envelope = serde_json::from_slice(&line).map_err(garbled)?;
        if message.method.is_none() {
            return message.into_answer();
        }
    }
}

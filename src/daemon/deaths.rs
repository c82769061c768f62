//! Watching the processes whose deaths matter, and ending what ends with them.

use ostler_core::model::lease::{Lease, Outcome, Reason, Resource, State, Stop};
use ostler_core::model::process::ProcessId;
use ostler_os::{clock, process};

use super::Daemon;
use super::pending::Answer;

const MAX_REMEMBERED: usize = 64;

/// `run` asks about its session after the daemon has seen the holder die.
pub struct EndedSession {
    holder: Option<ProcessId>,
    /// It, and then its descendants.
    pub sessions: Vec<String>,
    doomed: Vec<String>,
}

impl Daemon {
    pub(super) fn rewatch(&mut self) {
        let holders = self.registry.sessions().filter_map(|session| session.holder);
        let of_leases = self.registry.leases().flat_map(|lease| self.watched_for(lease));
        let watched: Vec<ProcessId> = holders.chain(of_leases).collect();
        self.watchlist.set(watched);
    }

    pub(super) fn watched_for(&self, lease: &Lease) -> Vec<ProcessId> {
        let is_taken_over = || self.takeovers.get(&lease.id).is_some_and(|takeover| takeover.has_begun());
        match (&lease.resource, self.strays.get(&lease.id)) {
            // The end of a keeper's connection tells of its death.
            _ if lease.state() == State::Closed || self.peers.has_keeper(&lease.id) || is_taken_over() => {
                Vec::new()
            }
            (_, Some(strays)) => strays.clone(),
            (Resource::Hosted, _) => lease.terms.hosted.iter().map(|hosted| hosted.host).collect(),
            _ => lease.anchor().into_iter().collect(),
        }
    }

    /// Returns whether there were any.
    pub(super) fn hear_deaths(&mut self) -> bool {
        let dead = self.watchlist.take_dead();
        if dead.is_empty() {
            return false;
        }
        self.is_watchlist_stale = true;
        self.with_guard(|guard, cx| guard.hear_rescue(cx));
        let is_bereaved = |lease: &&Lease| self.watched_for(lease).iter().any(|id| dead.contains(id));
        let bereaved: Vec<Lease> = self.registry.leases().filter(is_bereaved).cloned().collect();
        // What ended by itself did so before its session, as far as anyone can tell. Not so a host's tab.
        let (hosted, others): (Vec<Lease>, _) =
            bereaved.into_iter().partition(|lease| lease.resource == Resource::Hosted);
        for lease in others {
            match lease.keeper() {
                Some(_) => self.look_for_strays(&lease.id),
                None => self.close(&lease, Stop::exited()),
            }
        }
        for holder in dead {
            self.end_sessions_of(holder);
        }
        for lease in hosted {
            self.close(&lease, Reason::SessionEnd.by("the exit of its host"));
        }
        true
    }

    /// Closes a lease whose resource is gone. An order to end it is the better explanation.
    pub(super) fn close(&mut self, lease: &Lease, otherwise: Stop) {
        let stop = lease.terms.stop.clone().unwrap_or(otherwise);
        self.registry.conclude(&lease.id, Outcome::closed(stop, clock::now()));
    }

    pub(super) fn end_sessions_of(&mut self, holder: ProcessId) {
        let mut held = self.registry.held_by(holder);
        held.sort_by_key(|session| self.registry.lineage(session).len());
        for session in held {
            if self.registry.session(&session).is_some() {
                self.end_session(&session, &Stop::holder_gone(holder));
            }
        }
    }

    pub(super) fn end_session(&mut self, id: &str, stop: &Stop) -> Vec<String> {
        let holder = self.registry.session(id).map(|session| session.holder);
        let descendants = self
            .registry
            .sessions()
            .map(|other| &other.id)
            .filter(|other| *other != id && self.registry.is_within(other, id));
        let sessions = [id.to_owned()].into_iter().chain(descendants.cloned()).collect();
        let doomed = self.registry.end(id, stop);
        if let Some(holder) = holder {
            self.recently_ended.truncate(MAX_REMEMBERED - 1);
            self.recently_ended.push_front(EndedSession { holder, sessions, doomed: doomed.clone() });
        }
        doomed
    }

    /// Ends the session that this process held, and never a later one of the same id.
    pub(super) fn end_held(&mut self, id: &str, holder: ProcessId, stop: &Stop) -> Answer {
        self.hear_deaths();
        if self.registry.session(id).is_some_and(|session| session.holder == Some(holder)) {
            self.end_session(id, stop);
        }
        let is_it = |ended: &&EndedSession| {
            ended.sessions[0] == id && (ended.holder == Some(holder) || process::is_foreign(holder))
        };
        let (mut doomed, with_sessions) = match self.recently_ended.iter().find(is_it) {
            Some(ended) => (ended.doomed.clone(), ended.sessions.clone()),
            None => (Vec::new(), vec![id.to_owned()]),
        };
        let under_way = self
            .registry
            .leases()
            .filter(|lease| lease.is_stopping() && lease.terms.holders().any(|it| it == holder));
        doomed.extend(under_way.map(|lease| lease.id.clone()));
        doomed.sort_unstable();
        doomed.dedup();
        Answer::OnceConcluded { doomed, with_sessions }
    }
}

//! The life of a lease, from its admission to its outcome.

use std::time::Duration;

use super::merge::merge;
use super::{Entry, Registry};
use crate::hosts;
use crate::lifecycle::care::{Care, Reclaimer};
use crate::model::failure::{Code, Result};
use crate::model::lease::{
    Command, Delay, Lease, Outcome, Phase, Policy, Reason, Resource, State, Stop, short_id,
};
use crate::model::process::ProcessId;
use crate::model::time::{Awake, Moment};
use crate::output::promotion::Promotion;
use crate::text::secrets;

impl Registry {
    pub fn leases(&self) -> impl ExactSizeIterator<Item = &Lease> {
        self.leases.values().map(|entry| &entry.lease)
    }

    pub fn lease(&self, id: &str) -> Option<&Lease> {
        self.leases.get(id).map(|entry| &entry.lease)
    }

    /// Those that wait to be stored.
    pub fn closed(&self) -> impl Iterator<Item = &Lease> {
        self.leases().filter(|lease| lease.state() == State::Closed)
    }

    pub fn leases_of<'a>(&'a self, session: &str) -> impl Iterator<Item = &'a Lease> + use<'a> {
        self.index.by_session.get(session).filter_map(|id| self.lease(id))
    }

    pub fn starting_with<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a Lease> {
        let from_there = self.leases.range(prefix.to_owned()..).map(|(_, entry)| &entry.lease);
        from_there.take_while(move |lease| lease.id.starts_with(prefix))
    }

    /// Adds a new lease to its session.
    pub fn admit(&mut self, mut lease: Lease) {
        secrets::mask_lease(&mut lease);
        lease.terms.lineage = self.lineage(&lease.session);
        lease.host = lease.host.take().or_else(|| hosts::behind(&lease).map(str::to_owned));
        lease.terms.revision = lease.terms.revision.saturating_add(1);
        self.insert(lease);
    }

    /// Adds a lease as it is.
    pub(super) fn insert(&mut self, lease: Lease) {
        self.note_change(&lease.id);
        let entry = Entry { care: self.evict(&lease.id).unwrap_or_default(), lease };
        self.index.set(&entry, true);
        self.leases.insert(entry.lease.id.clone(), entry);
    }

    /// Drops a closed lease that is safe elsewhere.
    pub(in crate::lifecycle) fn evict(&mut self, id: &str) -> Option<Care> {
        let entry = self.leases.remove(id)?;
        self.index.set(&entry, false);
        Some(entry.care)
    }

    /// A keeper sleeps while its command runs, so the daemon may know this and the peak better.
    pub fn note_ports(&mut self, id: &str, ports: &[u16]) {
        self.edit_facts(id, |command| command.note_ports(ports));
    }

    pub fn note_peak(&mut self, id: &str, bytes: u64) {
        self.edit_facts(id, |command| command.peak_memory_bytes = command.peak_memory_bytes.max(bytes));
    }

    /// The daemon has reclaimed a command's first process in its keeper's place.
    pub(in crate::lifecycle) fn note_stopped(&mut self, id: &str, stop: &Stop) {
        self.edit_facts(id, |command| _ = command.stopped.get_or_insert_with(|| stop.clone()));
    }

    pub(in crate::lifecycle) fn note_delay(&mut self, id: &str, delay: Option<Delay>) {
        let is_saving = |delay: Option<&Delay>| delay.map(|it| it.is_saving);
        if self.lease(id).is_some_and(|lease| is_saving(lease.delay.as_ref()) != is_saving(delay.as_ref())) {
            self.edit(id, |lease| lease.note_delay(delay));
        }
    }

    /// A pin takes in the runner of a registered process.
    pub(in crate::lifecycle) fn move_root(&mut self, id: &str, runner: ProcessId) {
        self.edit(id, |lease| {
            if let Resource::Process { root } | Resource::Port { root, .. } = &mut lease.resource {
                *root = runner;
            }
        });
    }

    /// What a dead keeper would have noted. `has_root` is whether the first process lives, if that is known.
    pub(in crate::lifecycle) fn note_keeper_gone(&mut self, id: &str, has_root: Option<bool>, now: Moment) {
        self.edit_facts(id, |command| {
            command.awaits_output = false;
            if has_root == Some(false) {
                command.note_end(now);
            } else if command.is_captured {
                // Its caller has stopped waiting, and no keeper is left to promote it.
                command.promoted_by.get_or_insert(Promotion::Window);
                command.background_since.get_or_insert(now);
            }
        });
    }

    /// The facts of a command are its keeper's, so this stays private.
    fn edit_facts(&mut self, id: &str, change: impl FnOnce(&mut Command)) {
        let Some(before) = self.lease(id).and_then(Lease::command) else { return };
        let mut after = before.clone();
        change(&mut after);
        if after != *before {
            self.edit(id, |lease| lease.resource = Resource::Command(Box::new(after)));
        }
    }

    /// Takes in a keeper's copy of a lease. One that is unknown is adopted, with its sessions.
    pub fn absorb(&mut self, mut reported: Lease, now: Moment) {
        secrets::mask_lease(&mut reported);
        let Some((known, care)) = self.entry(&reported.id) else {
            if reported.outcome.is_some() || reported.terms.stop.is_some() {
                return self.insert(reported);
            }
            self.reopen_lineage(&mut reported, now);
            return self.admit(reported);
        };
        let merged = merge(known, reported, care.is_unverified);
        let id = merged.id.clone();
        if merged != *known {
            self.insert(merged);
        }
        self.trust(&id);
    }

    /// From here on the lease's terms are taken as they are.
    fn trust(&mut self, id: &str) {
        if self.entry(id).is_some_and(|(_, care)| care.is_unverified) {
            self.edit_care(id, |care| care.is_unverified = false);
            self.note_change(id);
        }
    }

    fn reopen_lineage(&mut self, lease: &mut Lease, now: Moment) {
        let mut parent: Option<String> = None;
        for mut link in lease.terms.lineage.iter().rev().cloned() {
            if self.open(&link, parent.as_deref(), now).is_err() {
                // With no daemon to refuse it, a second holder used this id. Each keeps its own session.
                link.session = format!("{}@{}", link.session, link.holder.map_or(0, |holder| holder.pid));
                if self.open(&link, parent.as_deref(), now).is_err() {
                    continue;
                }
            }
            parent = Some(link.session);
        }
        lease.session = parent.unwrap_or_else(|| lease.session.clone());
    }

    /// Orders a reclaim, or another try at one that failed. An order under way is left as it is.
    pub fn order_stop(&mut self, id: &str, stop: Stop) {
        if self.lease(id).is_some_and(|lease| lease.state() != State::Closed && !lease.is_stopping()) {
            self.edit(id, |lease| (lease.outcome, lease.delay) = (None, None));
            self.amend(id, |terms| terms.stop = Some(stop));
        }
    }

    pub(in crate::lifecycle) fn conclude(&mut self, id: &str, outcome: Outcome) {
        if self.lease(id).is_some_and(|lease| lease.state() != State::Closed) {
            self.edit(id, |lease| lease.outcome = Some(outcome));
            self.edit_care(id, |care| care.reclaimer = Reclaimer::Nobody);
        }
    }

    /// Closes a lease whose resource is gone. An order to end it is the better explanation.
    pub(in crate::lifecycle) fn close(&mut self, id: &str, otherwise: Stop, now: Moment) {
        let stop = self.lease(id).and_then(|lease| lease.terms.stop.clone()).unwrap_or(otherwise);
        self.conclude(id, Outcome::closed(stop, now));
    }

    pub fn release(&mut self, lease: &Lease, force: bool, by: &str) -> Result<()> {
        if lease.is_protected() && lease.state() != State::Closed && !force {
            let why =
                if lease.terms.policy == Policy::Pinned { "is pinned" } else { "may be serving others" };
            return Err(refusal(lease, &format!("{why}; release it with force (`--force`) to end it")));
        }
        // A clean-up command may never succeed, and only a person can know that it is not needed.
        let gives_up = force && lease.state() == State::Failed && lease.needs_clean_up();
        if force {
            self.trust(&lease.id);
        }
        if lease.lingers() && lease.terms.stop.as_ref().is_some_and(|stop| stop.reason == Reason::SessionEnd)
        {
            self.edit(&lease.id, |lease| lease.terms.stop = None);
        }
        self.order_stop(&lease.id, if gives_up { Reason::Cancelled } else { Reason::Release }.by(by));
        Ok(())
    }

    /// What lingers can still be pinned. A person's pin stays theirs when a model repeats it.
    pub fn pin(&mut self, lease: &Lease, is_by_model: bool) -> Result<()> {
        if !lease.lingers() {
            check_is_running(lease)?;
        }
        if !lease.is_protected() {
            self.trust(&lease.id);
            let lineage = self.lineage(&lease.session);
            self.edit(&lease.id, |lease| lease.delay = None);
            self.amend(&lease.id, |terms| {
                (terms.policy, terms.is_models_pin, terms.lineage) = (Policy::Pinned, is_by_model, lineage);
                terms.stop = None;
            });
        } else if lease.terms.is_models_pin && !is_by_model {
            self.amend(&lease.id, |terms| terms.is_models_pin = false);
        }
        Ok(())
    }

    /// Hands a pinned lease back to its session, with a whole TTL. If the session is over, so is the lease.
    pub fn unpin(&mut self, lease: &Lease, by: &str, now: Moment) -> Result<()> {
        check_is_running(lease)?;
        match lease.terms.policy {
            Policy::Session => {}
            Policy::System => {
                return Err(refusal(lease, "is a shared program; only a forced release ends it"));
            }
            Policy::Pinned => {
                let lineage = self.lineage(&lease.session);
                self.amend(&lease.id, |terms| {
                    terms.stop = lineage.is_empty().then(|| Reason::SessionEnd.by(by));
                    (terms.policy, terms.renewed, terms.lineage) = (Policy::Session, Some(now), lineage);
                });
            }
        }
        Ok(())
    }

    pub fn renew(&mut self, lease: &Lease, ttl: Option<Duration>, now: Moment) -> Result<()> {
        check_is_running(lease)?;
        self.amend(&lease.id, |terms| {
            (terms.ttl, terms.counts_idle_time, terms.renewed) = (ttl, false, Some(now))
        });
        Ok(())
    }

    pub fn freeze(&mut self, lease: &Lease, now: Moment) -> Result<()> {
        check_is_running(lease)?;
        if lease.terms.policy == Policy::System {
            return Err(refusal(lease, "may be serving others"));
        }
        if lease.root().is_none() {
            return Err(refusal(lease, "has no process to freeze"));
        }
        self.amend(&lease.id, |terms| terms.frozen = terms.frozen.or(Some(now)));
        Ok(())
    }

    pub fn thaw(&mut self, id: &str, now: Moment) {
        if self.lease(id).is_some_and(|lease| lease.terms.frozen.is_some()) {
            self.edit(id, |lease| lease.note_thaw(now));
            self.amend(id, |_| {});
        }
    }

    pub fn next_deadline(&self) -> Option<Awake> {
        self.index.deadlines.keys().next().copied()
    }

    /// The leases whose time is up.
    pub fn due(&self, now: Moment) -> Vec<String> {
        self.index.deadlines.up_to(now.awake).cloned().collect()
    }

    /// The most that the logs of the open leases may come to.
    pub fn reserved_for_logs(&self) -> u64 {
        self.index.log_bytes.try_into().unwrap_or(u64::MAX)
    }
}

fn check_is_running(lease: &Lease) -> Result<()> {
    match lease.phase() {
        Phase::Running | Phase::Frozen { .. } => Ok(()),
        Phase::Stopping(_) => Err(refusal(lease, "is being reclaimed")),
        Phase::Failed(_) => Err(refusal(lease, "has failed; release it to try again")),
        Phase::Closed(_) => Err(refusal(lease, "is closed")),
    }
}

fn refusal(lease: &Lease, why: &str) -> crate::model::failure::Failure {
    Code::Refused.because(format!("lease {} {why}", short_id(&lease.id)))
}

//! The life of a lease, from its admission to its outcome.

use std::time::Duration;

use super::Registry;
use crate::model::failure::{Code, Result};
use crate::model::lease::{Lease, Outcome, Policy, Reason, Resource, State, Stop, short_id};
use crate::model::time::{Awake, Moment};
use crate::text::secrets;

impl Registry {
    pub fn leases(&self) -> impl ExactSizeIterator<Item = &Lease> {
        self.leases.values()
    }

    pub fn lease(&self, id: &str) -> Option<&Lease> {
        self.leases.get(id)
    }

    /// Adds a new lease to its session.
    pub fn admit(&mut self, mut lease: Lease) {
        secrets::mask_lease(&mut lease);
        lease.terms.lineage = self.lineage(&lease.session);
        lease.terms.revision = lease.terms.revision.saturating_add(1);
        self.insert(lease);
    }

    /// Adds a lease as it is.
    pub fn insert(&mut self, lease: Lease) {
        self.changes.leases.insert(lease.id.clone());
        self.evict(&lease.id);
        self.index.add(&lease);
        self.leases.insert(lease.id.clone(), lease);
    }

    /// Drops a closed lease that is safe elsewhere.
    pub fn evict(&mut self, id: &str) {
        self.leases.remove(id).iter().for_each(|lease| self.index.remove(lease));
    }

    /// Takes in a keeper's copy of a lease. One that is unknown is adopted, with its sessions.
    pub fn absorb(&mut self, mut reported: Lease, now: Moment) {
        secrets::mask_lease(&mut reported);
        let Some(known) = self.leases.get(&reported.id) else {
            if reported.outcome.is_some() || reported.terms.stop.is_some() {
                return self.insert(reported);
            }
            self.reopen_lineage(&mut reported, now);
            return self.admit(reported);
        };
        let is_current = reported.terms.revision >= known.terms.revision;
        // A failure from before the latest order to try again is old news.
        let takes_outcome = match (known.state(), reported.state()) {
            (State::Closed, _) | (_, State::Active) => false,
            (_, State::Closed) => true,
            (_, State::Failed) => is_current,
        };
        if let (Some(theirs), Some(ours)) = (reported.command_mut(), known.command()) {
            theirs.peak_memory_bytes = theirs.peak_memory_bytes.max(ours.peak_memory_bytes);
        }
        let merged = Lease {
            resource: reported.resource,
            terms: if is_current { reported.terms } else { known.terms.clone() },
            outcome: if takes_outcome { reported.outcome } else { known.outcome.clone() },
            ..known.clone()
        };
        if merged != *known {
            self.insert(merged);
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
            self.edit(id, |lease| lease.outcome = None);
            self.amend(id, |terms| terms.stop = Some(stop));
        }
    }

    pub fn conclude(&mut self, id: &str, outcome: Outcome) {
        if self.lease(id).is_some_and(|lease| lease.state() != State::Closed) {
            self.edit(id, |lease| lease.outcome = Some(outcome));
        }
    }

    pub fn release(&mut self, lease: &Lease, force: bool, by: &str) -> Result<()> {
        if lease.is_protected() && lease.state() != State::Closed && !force {
            let why =
                if lease.terms.policy == Policy::Pinned { "is pinned" } else { "may be serving others" };
            return Err(refusal(lease, &format!("{why}; release it with force (`--force`) to end it")));
        }
        // A clean-up command may never succeed, and only a person can know that it is not needed.
        let gives_up =
            force && lease.state() == State::Failed && matches!(lease.resource, Resource::Custom { .. });
        self.order_stop(&lease.id, if gives_up { Reason::Cancelled } else { Reason::Release }.by(by));
        Ok(())
    }

    pub fn pin(&mut self, lease: &Lease) -> Result<()> {
        check_is_running(lease)?;
        if !lease.is_protected() {
            self.amend(&lease.id, |terms| terms.policy = Policy::Pinned);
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
        self.amend(&lease.id, |terms| (terms.ttl, terms.renewed) = (ttl, Some(now)));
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
        self.index.deadlines.first().map(|(due, _)| *due)
    }

    /// The leases whose time is up.
    pub fn due(&self, now: Moment) -> Vec<String> {
        self.index
            .deadlines
            .iter()
            .take_while(|(due, _)| *due <= now.awake)
            .map(|(_, id)| id.clone())
            .collect()
    }

    /// The most that the logs of the open leases may come to.
    pub fn reserved_for_logs(&self) -> u64 {
        self.index.log_bytes.try_into().unwrap_or(u64::MAX)
    }
}

fn check_is_running(lease: &Lease) -> Result<()> {
    match lease.state() {
        State::Closed => Err(refusal(lease, "is closed")),
        State::Failed => Err(refusal(lease, "has failed; release it to try again")),
        State::Active if lease.is_stopping() => Err(refusal(lease, "is being reclaimed")),
        State::Active => Ok(()),
    }
}

fn refusal(lease: &Lease, why: &str) -> crate::model::failure::Failure {
    Code::Refused.because(format!("lease {} {why}", short_id(&lease.id)))
}

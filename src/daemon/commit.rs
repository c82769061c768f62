//! Making changes real: in the records, in the ledger, and for keepers and hosts.

use ostler_core::lifecycle::registry::Changes;
use ostler_core::model::lease::{Lease, Policy, Resource, Spared, State};
use ostler_os::cap::KernelCap;
use ostler_os::{clock, process};

use super::Daemon;
use super::pending::Pending;
use crate::state::records;

/// While the ledger cannot be written, closed leases are forgotten once there are this many leases.
const MAX_IN_MEMORY: usize = 5_000;

impl Daemon {
    pub(super) fn commit(&mut self) {
        let mut changes = self.registry.take_changes();
        let mut fresh: Vec<String> = changes.leases.iter().cloned().collect();
        while !fresh.is_empty() {
            for id in fresh {
                if let Some(lease) = self.registry.lease(&id).cloned() {
                    self.act_on(&lease);
                }
            }
            let more = self.registry.take_changes().leases;
            fresh = more.iter().cloned().collect();
            changes.leases.extend(more);
        }
        for id in &changes.sessions {
            self.guard.follow_session(&self.registry, id);
        }
        // A watch too many is harmless, so a command whose keeper is connected costs no new list.
        let needs_watch =
            |id: &String| self.registry.lease(id).is_some_and(|lease| !self.watched_for(lease).is_empty());
        self.is_watchlist_stale |= !changes.sessions.is_empty() || changes.leases.iter().any(needs_watch);

        let may_wait = self.records_would_restore(&changes)
            && !self.is_leaving
            && !self.pending.iter().any(Pending::needs_ledger);
        let mut safe = self.store.save(&self.registry, changes, may_wait);
        if !self.store.is_healthy() && self.registry.leases().len() > MAX_IN_MEMORY {
            safe = self.registry.leases().map(|lease| lease.id.clone()).collect();
        }
        for id in safe {
            self.retire_if_closed(&id);
        }
        if std::mem::take(&mut self.is_watchlist_stale) {
            self.rewatch();
        }
    }

    fn records_would_restore(&self, changes: &Changes) -> bool {
        let is_keepers_own = |id: &String| {
            let lease = self.registry.lease(id).filter(|_| !self.strays.contains_key(id));
            lease.is_some_and(|lease| lease.keeper().is_some() && lease.terms.stop.is_none())
        };
        changes.sessions.is_empty() && changes.leases.iter().all(is_keepers_own)
    }

    fn act_on(&mut self, lease: &Lease) {
        let spared = lease.command().map(|command| command.spared.clone()).unwrap_or_default();
        self.lease_spared(lease, spared);
        if let (None, Some(root)) = (lease.keeper(), lease.root()) {
            let _ = records::write(&self.home, root, lease);
        }
        self.record_strays(lease);
        self.with_guard(|guard, cx| guard.follow(cx, lease));
        if lease.is_stopping() {
            self.see_to_reclaim(lease);
        } else {
            self.takeovers.remove(&lease.id);
            self.errands.remove(&lease.id);
        }
        self.peers.send_terms(lease);
    }

    /// Their records take the place of the dead keeper's, so that enclosing keepers know whose they are.
    fn record_strays(&self, lease: &Lease) {
        let Some(strays) = self.strays.get(&lease.id).filter(|strays| !strays.is_empty()) else { return };
        let claims = self.claims();
        let mut own =
            strays.iter().filter(|stray| claims.get(stray).is_some_and(|claim| claim.id == lease.id));
        if own.all(|stray| records::write(&self.home, *stray, lease).is_ok()) {
            lease.keeper().into_iter().for_each(|keeper| records::remove(&self.home, keeper));
        }
    }

    /// Gives each shared program that was found in a lease's tree a lease of its own.
    pub(super) fn lease_spared(&mut self, finder: &Lease, spared: Vec<Spared>) {
        for Spared { id, label } in spared {
            let Some(root) = process::localize(id).filter(|root| process::read(*root).is_some()) else {
                continue;
            };
            if self
                .registry
                .leases()
                .any(|lease| lease.anchor() == Some(root) && lease.state() != State::Closed)
            {
                continue;
            }
            let mut lease = Lease::new(
                crate::new_id(),
                finder.session.clone(),
                &label,
                Resource::Process { root },
                clock::now(),
            );
            lease.terms.policy = Policy::System;
            self.registry.admit(lease);
        }
    }

    fn retire_if_closed(&mut self, id: &str) {
        let Some(lease) = self.registry.lease(id).filter(|lease| lease.state() == State::Closed) else {
            return;
        };
        for top in lease.anchor().into_iter().chain(self.strays.remove(id).into_iter().flatten()) {
            // A spared or registered process may have a newer lease under the same name.
            if Some(top) == lease.keeper()
                || records::read(&self.home, top).is_ok_and(|recorded| recorded.is_none_or(|it| it.id == id))
            {
                records::remove(&self.home, top);
            }
        }
        let cap =
            lease.command().and_then(|command| serde_json::from_value(command.kernel_cap.clone()?).ok());
        // Its keeper was killed before it could do this.
        let _ = cap.map(KernelCap::remove);
        self.store.note_closed(lease);
        self.registry.evict(id);
    }
}

//! The open sessions and leases, and the rules for changing them.
//!
//! The registry only notes what changed. The daemon stores those changes, and the lifecycle acts on them.

mod index;
mod leases;
mod merge;
mod sessions;
#[cfg(test)]
mod tests;
mod watches;

use std::collections::{BTreeMap, BTreeSet};

use super::Peer;
use super::care::{Care, Keeper, Remains};
use crate::model::lease::{Lease, State, Terms, short_id};
use crate::model::process::{ProcessId, Seen, Unreadable};
use crate::model::session::Session;
use crate::model::time::Awake;
use index::{Groups, Index};

#[derive(Debug, Default)]
pub struct Registry {
    sessions: BTreeMap<String, Session>,
    by_parent: Groups<String>,
    by_holder: Groups<ProcessId>,
    /// Active and failed leases, and closed ones until they are stored.
    leases: BTreeMap<String, Entry>,
    index: Index,
    unstored: Changes,
    /// The leases that have changed since they were last acted on.
    unsettled: BTreeSet<String>,
}

#[derive(Debug)]
struct Entry {
    lease: Lease,
    care: Care,
}

/// Ids of what was added, changed or removed.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Changes {
    pub sessions: BTreeSet<String>,
    pub leases: BTreeSet<String>,
}

impl Changes {
    pub fn is_empty(&self) -> bool {
        self.sessions.is_empty() && self.leases.is_empty()
    }
}

impl Registry {
    pub fn restore(sessions: Vec<Session>, leases: Vec<Lease>) -> Self {
        let mut registry = Self::default();
        sessions.into_iter().for_each(|session| registry.put_session(session));
        registry.unstored.sessions.clear();
        for lease in leases {
            let id = lease.id.clone();
            let is_unverified =
                lease.anchor().is_some() && !lease.is_protected() && lease.state() != State::Closed;
            registry.insert(lease);
            registry.edit_care(&id, |care| care.is_unverified = is_unverified);
        }
        registry
    }

    /// What the ledger has yet to be given.
    pub fn take_changes(&mut self) -> Changes {
        std::mem::take(&mut self.unstored)
    }

    /// Whether the keepers' own records would restore all of these changes, so that the ledger may wait.
    pub fn are_recorded(&self, changes: &Changes) -> bool {
        let is_keepers_own = |id: &String| {
            self.entry(id)
                .is_some_and(|(lease, care)| care.live_keeper(lease).is_some() && lease.terms.stop.is_none())
        };
        changes.sessions.is_empty() && changes.leases.iter().all(is_keepers_own)
    }

    pub(super) fn next_changed(&mut self) -> Option<String> {
        self.unsettled.pop_first()
    }

    pub(super) fn is_settled(&self) -> bool {
        self.unsettled.is_empty()
    }

    pub(super) fn note_change(&mut self, id: &str) {
        self.unstored.leases.insert(id.to_owned());
        self.unsettled.insert(id.to_owned());
    }

    fn update<T>(&mut self, id: &str, change: impl FnOnce(&mut Entry) -> T) -> Option<T> {
        let entry = self.leases.get_mut(id)?;
        self.index.set(entry, false);
        let result = change(entry);
        self.index.set(entry, true);
        Some(result)
    }

    /// Changes a lease that is known, and notes it.
    fn edit(&mut self, id: &str, change: impl FnOnce(&mut Lease)) {
        if self.update(id, |entry| change(&mut entry.lease)).is_some() {
            self.note_change(id);
        }
    }

    /// Changes a lease's terms, as a new revision.
    pub fn amend(&mut self, id: &str, change: impl FnOnce(&mut Terms)) {
        let step = self.entry(id).map_or(0, |(_, care)| u64::from(!care.is_unverified));
        self.edit(id, |lease| {
            change(&mut lease.terms);
            lease.terms.revision = lease.terms.revision.saturating_add(step);
        });
    }

    /// The same for a lease that may be closed, and only in the ledger by now.
    pub(super) fn amend_stored(&mut self, lease: Lease, change: impl FnOnce(&mut Terms)) {
        let id = lease.id.clone();
        if self.lease(&id).is_none() {
            self.insert(lease);
        }
        self.amend(&id, change);
    }

    /// It fails while a lease may have a pin that we do not know of.
    pub fn check_verified(&self, lease: &Lease) -> Seen<()> {
        if self.entry(&lease.id).is_some_and(|(_, care)| care.is_unverified) {
            let what = format!("the record of lease {}", short_id(&lease.id));
            return Err(Unreadable::failed(
                what,
                "it may hold a pin, so only a forced release ends that lease",
            ));
        }
        Ok(())
    }

    pub(super) fn edit_remains(&mut self, id: &str, change: impl FnOnce(&mut Remains)) {
        self.edit_care(id, |care| {
            if let Keeper::Dead(remains) = &mut care.keeper {
                change(remains);
            }
        });
    }

    /// The records that the daemon has to write after a change. They count as written from here on.
    pub(super) fn take_outdated_records(&mut self, id: &str) -> Vec<ProcessId> {
        let Some(Entry { lease, care }) = self.leases.get_mut(id) else { return Vec::new() };
        if care.is_unverified || care.live_keeper(lease).is_some() {
            return Vec::new();
        }
        let mut tops = Vec::from_iter(lease.anchor());
        if let Keeper::Dead(remains) = &mut care.keeper {
            let new = std::mem::take(&mut remains.unrecorded);
            let has_new_terms = remains.recorded.replace(lease.terms.revision) != Some(lease.terms.revision);
            tops.extend(if has_new_terms { &remains.processes } else { &new });
        }
        tops
    }

    pub(super) fn entry(&self, id: &str) -> Option<(&Lease, &Care)> {
        self.leases.get(id).map(|entry| (&entry.lease, &entry.care))
    }

    /// Changes what is known of a lease but not stored.
    pub(super) fn edit_care<T>(&mut self, id: &str, change: impl FnOnce(&mut Care) -> T) -> Option<T> {
        self.update(id, |entry| change(&mut entry.care))
    }

    /// The terms for a keeper that has just attached.
    pub fn grant(&mut self, id: &str, peer: Peer) -> Option<Terms> {
        let terms = self.lease(id)?.terms.clone();
        self.connect(id, peer, terms.revision);
        Some(terms)
    }

    /// Notes that this peer keeps the lease, and has these terms. Newer ones are sent again even if they
    /// were before, since a keeper that has given up waiting ignores the reply that carried them.
    pub(super) fn connect(&mut self, id: &str, peer: Peer, revision: u64) {
        self.edit_care(id, |care| {
            // Its last words may be read after its death was seen.
            if care.remains().is_none() {
                care.keeper = Keeper::Connected { peer, sent: revision, confirmed: revision };
            }
        });
    }

    /// The terms that a keeper has yet to be sent, and where. They count as sent from here on.
    pub fn take_unsent_terms(&mut self, id: &str) -> Option<(Peer, Terms)> {
        let Entry { lease, care } = self.leases.get_mut(id)?;
        let Keeper::Connected { peer, sent, .. } = &mut care.keeper else { return None };
        (*sent < lease.terms.revision).then(|| {
            *sent = lease.terms.revision;
            (*peer, lease.terms.clone())
        })
    }

    /// The open lease whose tree starts at this process. `localize` gives a process's name in our pid namespace.
    pub fn claim(&self, id: ProcessId, localize: impl Fn(ProcessId) -> Option<ProcessId>) -> Option<&Lease> {
        let is_it =
            |top: ProcessId| top == id || (top.namespace != id.namespace && localize(top) == Some(id));
        self.lease(&self.index.claims.get(&id.start).find(|claim| is_it(claim.top))?.lease)
    }

    /// The same for a look that may end in signals. A keeper that never reached the daemon has a record
    /// all the same, and its pin holds.
    pub fn claim_or(
        &self,
        id: ProcessId,
        localize: impl Fn(ProcessId) -> Option<ProcessId>,
        recorded: impl FnOnce() -> Seen<Option<Lease>>,
    ) -> Seen<Option<Lease>> {
        self.claim(id, localize)
            .map_or_else(recorded, |it| self.check_verified(it).map(|()| Some(it.clone())))
    }

    pub fn tops_of(&self, lease: &Lease) -> Vec<ProcessId> {
        self.entry(&lease.id).map_or_else(|| Care::default().tops(lease), |(_, care)| care.tops(lease))
    }

    /// The processes whose deaths end a session or change a lease.
    pub fn watched(&self) -> impl Iterator<Item = ProcessId> {
        self.holders().chain(self.index.watched.keys().copied())
    }

    pub(super) fn watched_for(&self, id: &str) -> Vec<ProcessId> {
        self.entry(id).map(|(lease, care)| care.watched(lease)).unwrap_or_default()
    }

    pub(super) fn watchers_of(&self, process: ProcessId) -> impl Iterator<Item = &String> {
        self.index.watched.get(&process)
    }

    pub(super) fn told_of_pin(&self, process: ProcessId) -> impl Iterator<Item = &String> {
        self.index.told_of_pin.get(&process)
    }

    pub(super) fn kept_by(&self, peer: Peer) -> Vec<String> {
        self.index.by_peer.get(&peer).cloned().collect()
    }

    /// Whether the daemon has to hear this lease's keeper, however short it is of descriptors.
    pub fn needs_keeper(&self, id: &str) -> bool {
        self.entry(id).is_some_and(|(lease, care)| care.is_connected() || lease.is_stopping())
    }

    pub fn is_keeper(&self, peer: Peer) -> bool {
        self.index.by_peer.get(&peer).next().is_some()
    }

    pub(super) fn hosted_by(&self, host: ProcessId) -> impl Iterator<Item = &Lease> {
        self.index.by_host.get(&host).filter_map(|id| self.lease(id))
    }

    pub(super) fn next_timer(&self) -> Option<Awake> {
        self.index.timers.keys().next().copied()
    }

    pub(super) fn timers_due(&self, now: Awake) -> Vec<String> {
        self.index.timers.up_to(now).cloned().collect()
    }

    /// Whether anything could happen that a daemon would have to act on.
    pub fn needs_daemon(&self) -> bool {
        self.holders().next().is_some() || self.next_deadline().or(self.next_timer()).is_some()
    }
}

//! What is looked up often, kept up to date so that a look-up costs the same with any number of leases.

use std::borrow::Borrow;
use std::collections::{BTreeMap, BTreeSet};

use super::Entry;
use crate::lifecycle::Peer;
use crate::lifecycle::care::Keeper;
use crate::model::lease::State;
use crate::model::process::ProcessId;
use crate::model::time::Awake;

/// Values by key. A key is there only while it has a value.
#[derive(Debug)]
pub struct Groups<Key, Value = String>(BTreeMap<Key, BTreeSet<Value>>);

impl<Key, Value> Default for Groups<Key, Value> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<Key: Ord + Clone, Value: Ord + Clone> Groups<Key, Value> {
    pub fn set(&mut self, key: &Key, value: &Value, is_member: bool) {
        if is_member {
            self.0.entry(key.clone()).or_default().insert(value.clone());
        } else if self.0.get_mut(key).is_some_and(|group| group.remove(value) && group.is_empty()) {
            self.0.remove(key);
        }
    }

    pub fn get<'a, Wanted: Ord + ?Sized>(
        &'a self,
        key: &Wanted,
    ) -> impl Iterator<Item = &'a Value> + use<'a, Key, Value, Wanted>
    where
        Key: Borrow<Wanted>,
    {
        self.0.get(key).into_iter().flatten()
    }

    pub fn keys(&self) -> impl Iterator<Item = &Key> {
        self.0.keys()
    }

    pub fn up_to(&self, last: Key) -> impl Iterator<Item = &Value> {
        self.0.range(..=last).flat_map(|(_, group)| group)
    }
}

/// A lease's claim to the tree beneath a process. Where two leases claim one, the least counts.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Claim {
    /// The process is only known to be in the lease's tree, and is not its anchor.
    is_member: bool,
    pub top: ProcessId,
    pub lease: String,
}

#[derive(Debug, Default)]
pub struct Index {
    pub deadlines: Groups<Awake>,
    /// When the daemon has to see to a reclaim, or look at a tree again.
    pub timers: Groups<Awake>,
    pub by_session: Groups<String>,
    pub watched: Groups<ProcessId>,
    pub by_peer: Groups<Peer>,
    pub by_host: Groups<ProcessId>,
    /// The leases whose terms name a pinned process within their trees.
    pub told_of_pin: Groups<ProcessId>,
    /// By start time, which a process has in common with itself as another pid namespace names it.
    pub claims: Groups<u64, Claim>,
    /// The room that the logs of the open leases have taken.
    pub log_bytes: u128,
}

impl Index {
    pub fn set(&mut self, Entry { lease, care }: &Entry, is_member: bool) {
        let id = &lease.id;
        for (index, due) in [(&mut self.deadlines, lease.deadline()), (&mut self.timers, care.due())] {
            if let Some(due) = due {
                index.set(&due, id, is_member);
            }
        }
        self.by_session.set(&lease.session, id, is_member);
        for process in care.watched(lease) {
            self.watched.set(&process, id, is_member);
        }
        if let Keeper::Connected { peer, .. } = &care.keeper {
            self.by_peer.set(peer, id, is_member);
        }
        if let Some(hosted) = &lease.terms.hosted {
            self.by_host.set(&hosted.host, id, is_member);
        }
        if lease.state() != State::Closed {
            for pin in &lease.terms.pins {
                self.told_of_pin.set(pin, id, is_member);
            }
            let remains = care.remains().into_iter().flat_map(|remains| &remains.processes);
            for top in remains.chain(lease.orphans()).copied().chain(lease.anchor()) {
                let claim = Claim { is_member: Some(top) != lease.anchor(), top, lease: id.clone() };
                self.claims.set(&top.start, &claim, is_member);
            }
        }
        let room = u128::from(lease.log_room());
        self.log_bytes = if is_member { self.log_bytes + room } else { self.log_bytes - room };
    }
}

//! What is known of each lease's activity. Of all that, only whether a stall has been told is stored.

use std::time::Duration;

use super::{Entry, Registry};
use crate::activity::watch::Watch;
use crate::activity::{Finding, Stall};
use crate::lifecycle::Peer;
use crate::lifecycle::care::Keeper;
use crate::model::lease::Lease;
use crate::model::time::Awake;

impl Registry {
    pub fn watch(&self, id: &str) -> Option<&Watch> {
        self.entry(id).map(|(_, care)| &care.watch)
    }

    pub fn watch_mut(&mut self, id: &str) -> Option<&mut Watch> {
        self.leases.get_mut(id).map(|entry| &mut entry.care.watch)
    }

    pub fn keeper_of(&self, id: &str) -> Option<Peer> {
        let Keeper::Connected { peer, .. } = self.leases.get(id)?.care.keeper else { return None };
        Some(peer)
    }

    /// The keeper to ask what this lease's processes wait for, if that is due. It counts as asked from here on.
    pub fn take_question(&mut self, id: &str, stall_after: Duration, now: Awake) -> Option<Peer> {
        let peer = self.keeper_of(id)?;
        let Entry { lease, care } = self.leases.get_mut(id)?;
        care.watch.take_question(lease, stall_after, now).then_some(peer)
    }

    pub(in crate::lifecycle) fn hear_finding(&mut self, keeper: Peer, finding: &Finding, now: Awake) {
        for id in self.kept_by(keeper) {
            self.watch_mut(&id).into_iter().for_each(|watch| watch.hear(finding.clone(), now));
        }
    }

    /// The lease's stall, unless its model has been told of one.
    pub fn untold_stall(&self, lease: &Lease, stall_after: Duration, now: Awake) -> Option<Stall> {
        let watch = self.watch(&lease.id).filter(|_| !lease.terms.is_stall_told)?;
        let (waiting_for, since) = watch.stall(lease, stall_after)?;
        Some(Stall::new(lease, waiting_for, now.saturating_sub(since)))
    }
}

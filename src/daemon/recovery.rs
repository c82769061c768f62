//! Finding what happened while no daemon was there, and clearing away what is too old to keep.

use std::collections::BTreeSet;
use std::time::Duration;

use ostler_core::model::lease::{self, Lease, State, Stop};
use ostler_os::{clock, process};

use super::Daemon;
use crate::state::records;

/// A dying keeper closes its connection a moment before it lets go of its record.
const LOCK_RELEASE: Duration = Duration::from_millis(100);
const TIDY_PERIOD: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(60));

impl Daemon {
    pub(super) fn recover(&mut self) {
        self.adopt_records();
        self.with_guard(|guard, cx| guard.recover(cx));
        for id in self.expired(clock::now()) {
            self.registry.order_stop(&id, Stop::expired());
        }
    }

    /// Takes in every record that no connected keeper speaks for, and calls those keepers.
    pub(super) fn adopt_records(&mut self) {
        let mut with_new_strays = BTreeSet::new();
        for entry in records::all(&self.home) {
            let (top, lease) = (entry.top, entry.lease.into_owned());
            let id = lease.id.clone();
            if self.peers.has_keeper(&id) || self.strays.get(&id).is_some_and(|strays| strays.contains(&top))
            {
                continue;
            }
            let is_stray = lease.keeper().is_some_and(|keeper| keeper != top);
            let is_keepers_own = lease.keeper() == Some(top) && !self.strays.contains_key(&id);
            // A record is written before the ledger, so it may hold a pin that the ledger missed.
            let is_news = self
                .registry
                .lease(&id)
                .is_none_or(|known| lease.keeper().is_none() && lease.terms.revision > known.terms.revision);
            if is_keepers_own || is_news {
                self.absorb(lease);
            }
            if self.registry.lease(&id).is_none() {
                records::remove(&self.home, top);
            } else if is_stray {
                self.strays.entry(id.clone()).or_default().push(top);
                with_new_strays.insert(id);
            }
        }
        with_new_strays.iter().for_each(|id| self.look_for_strays(id));
        self.is_watchlist_stale = true;
        let unheard = self
            .registry
            .leases()
            .filter(|lease| lease.state() != State::Closed && !self.peers.has_keeper(&lease.id));
        let unheard: Vec<_> = unheard.filter_map(|lease| Some((lease.id.clone(), lease.keeper()?))).collect();
        for (id, keeper) in unheard {
            // The watchlist cannot see into another pid namespace.
            if process::is_foreign(keeper) && !records::is_held(&self.home, keeper) {
                self.look_for_strays(&id);
            } else {
                self.wake_keeper(&id, keeper);
            }
        }
    }

    /// A keeper's connection has ended, as it does when the keeper dies.
    pub(super) fn miss_keeper(&mut self, id: &str) {
        let keeper =
            self.registry.lease(id).filter(|lease| lease.state() != State::Closed).and_then(Lease::keeper);
        self.is_watchlist_stale |= keeper.is_some();
        if keeper.is_some_and(process::is_foreign) {
            self.next_tidy = self.next_tidy.min(clock::awake() + LOCK_RELEASE);
        }
    }

    /// Takes in a keeper's copy of a lease, unless that would bring a closed one back to life.
    pub(super) fn absorb(&mut self, mut lease: Lease) {
        if !lease::is_id(&lease.id) {
            return;
        }
        if self.registry.lease(&lease.id).is_none()
            && let Some(stored) = self.lease(&lease.id).filter(|stored| stored.state() == State::Closed)
        {
            // Only the keeper can know the exit status.
            if lease.state() != State::Closed || lease.resource == stored.resource {
                return;
            }
            lease = Lease { resource: lease.resource, ..stored };
        }
        self.registry.absorb(lease, clock::now());
    }

    pub(super) fn tidy_period(&self) -> Duration {
        let of_hosts = self.peers.hosts().filter_map(|(_, host)| host.keep_closed);
        of_hosts.fold(self.settings.keep_closed, Duration::min).clamp(TIDY_PERIOD.0, TIDY_PERIOD.1)
    }

    pub(super) fn tidy(&mut self) {
        let (now, keep) = (clock::now(), self.settings.keep_closed);
        if !self.next_tidy.is_zero() {
            self.adopt_records();
        }
        self.next_tidy = now.awake + self.tidy_period();
        self.registry.forget_unused(keep, now);
        self.store.prune(&self.registry, &self.settings);
    }
}

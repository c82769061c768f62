//! What a keeper decides about its own lease: which terms hold, when to reclaim, and when it is over.
//!
//! A method that returns `true` has changed the lease. The keeper then writes its record and tells
//! the daemon, before it sends any signal.

pub mod churn;
pub mod signals;
#[cfg(test)]
mod tests;

use std::time::Duration;

use crate::guard::victim::MemoryStop;
use crate::model::lease::{Lease, Outcome, Policy, Reason, State, Stop, Terms};
use crate::model::process::{Exit, ProcessId};
use crate::model::time::{Awake, Moment};
use crate::tree::reclaim::{Reclaim, Round};
use crate::tree::scan::Table;
use crate::tree::snapshot::{Snapshot, is_unplaced};

/// How often a TTL that has run out looks whether the settings have been mended.
const DOUBT_RECHECK: Duration = Duration::from_secs(5);
/// How often a keeper with no daemon looks for one. A new daemon calls only the keepers that it finds in
/// the ledger or the records, and both may be lost.
pub const REDIAL_PERIOD: Duration = Duration::from_secs(5);
const MAX_PARTIAL_STOPS: usize = 10;

#[derive(Debug, Clone)]
pub struct KeeperState {
    pub lease: Lease,
    reclaim: Option<Reclaim>,
    /// Those that have had TERM from the command's caller. A second one makes some programs skip their clean-up.
    terminated: Vec<ProcessId>,
    /// No TTL runs out before this.
    earliest_expiry: Awake,
}

impl KeeperState {
    pub fn new(lease: Lease) -> Self {
        Self { lease, reclaim: None, terminated: Vec::new(), earliest_expiry: Awake::ZERO }
    }

    /// Takes in the daemon's terms, in whatever order and however late they come.
    pub fn take_terms(&mut self, mut terms: Terms) -> bool {
        let lease = &mut self.lease;
        if terms.revision <= lease.terms.revision {
            return false;
        }
        if terms.stop.is_some() && lease.state() == State::Failed {
            lease.outcome = None;
        }
        if terms.policy == Policy::Pinned && terms.stop.is_none() && lease.lingers() {
            (lease.terms.stop, lease.delay, self.reclaim) = (None, None, None);
        }
        if let Some((reclaim, order)) = self.reclaim.as_mut().zip(terms.stop.as_ref()) {
            lease.delay.take_if(|_| reclaim.stop() != order);
            reclaim.follow(order);
        }
        // Once signals are out, a pin comes too late.
        terms.stop = terms.stop.or(lease.terms.stop.take());
        terms.log_limit = lease.terms.log_limit;
        if let Some(link) = terms.lineage.first() {
            lease.session.clone_from(&link.session);
        }
        lease.terms = terms;
        true
    }

    /// What the daemon froze is resumed when it dies. The record stays as it is, so that the next one makes sure.
    pub fn daemon_lost(&mut self, now: Moment) {
        if self.lease.terms.frozen.is_some() {
            self.lease.note_thaw(now);
        }
    }

    fn may_stop(&self) -> bool {
        !self.lease.is_protected() && self.lease.terms.stop.is_none() && self.lease.outcome.is_none()
    }

    /// The processes whose death would end the lease.
    pub fn holders(&self) -> impl Iterator<Item = ProcessId> {
        self.lease.terms.holders().filter(|_| self.may_stop())
    }

    /// Orders a reclaim, unless the lease is protected or has had its order.
    pub fn stop(&mut self, stop: Stop) -> bool {
        let may_stop = self.may_stop();
        if may_stop {
            self.lease.terms.stop = Some(stop);
        }
        may_stop
    }

    /// A cap that its own caller set holds against a pin too.
    pub fn note_memory_stop(
        &mut self,
        MemoryStop { stop, is_for_whole_lease, peak_bytes, asked }: MemoryStop,
    ) -> bool {
        let Some(command) = self.lease.command_mut() else { return false };
        command.peak_memory_bytes = command.peak_memory_bytes.max(peak_bytes);
        if !is_for_whole_lease {
            command.partial_stops.drain(..command.partial_stops.len().saturating_sub(MAX_PARTIAL_STOPS - 1));
            command.partial_stops.push(stop);
        } else if self.lease.outcome.is_none() {
            self.lease.terms.stop.get_or_insert(stop);
            self.terminated.extend(asked);
        }
        true
    }

    /// Idle time is the daemon's to count.
    pub fn deadline(&self) -> Option<Awake> {
        Some(self.lease.deadline().filter(|_| !self.lease.terms.counts_idle_time)?.max(self.earliest_expiry))
    }

    /// Orders a reclaim if the deadline has passed. Settings that cannot be read may have kept the lease.
    pub fn expire(&mut self, now: Awake, are_settings_in_doubt: bool) -> bool {
        if self.deadline().is_none_or(|deadline| now < deadline) {
            return false;
        }
        if are_settings_in_doubt {
            self.earliest_expiry = now + DOUBT_RECHECK;
            return false;
        }
        self.stop(Stop::expired())
    }

    pub fn root_ended(&mut self, exit: Exit, now: Moment) {
        // The daemon may have stepped in for a keeper that cannot see its tree.
        let reclaimed = self.reclaim.as_ref().filter(|_| exit.signal().is_some()).map(Reclaim::stop);
        let stop = self.lease.memory_stop().or(reclaimed).cloned();
        if let Some(command) = self.lease.command_mut() {
            command.stopped = command.stopped.take().or(stop);
            command.exit = Some(exit);
            command.note_end(now);
        }
    }

    /// The outcome of a command that has ended and has left nothing of its own. `has_children` is the
    /// system's word on the keeper, and `look` takes a snapshot with no order.
    pub fn is_over(
        &self,
        has_children: bool,
        mut look: impl FnMut() -> Snapshot,
        now: Moment,
    ) -> Option<Outcome> {
        let command = self.lease.command().filter(|command| command.exit.is_some())?;
        if self.reclaim.is_some() || self.lease.state() == State::Closed {
            return None;
        }
        if has_children {
            let first = Some(look()).filter(owns_nothing)?;
            Some(look()).filter(|second| owns_nothing(second) && second.confirms(&first))?;
        }
        let stopped = command.stopped.as_ref().or(self.lease.memory_stop());
        Some(Outcome::closed(stopped.cloned().unwrap_or_else(Stop::exited), now))
    }

    /// Its caller's signal ended the command before any reclaim could, so it did not end by itself.
    pub fn ended_by_caller(&self, outcome: Outcome) -> Outcome {
        if outcome.stop.reason != Reason::Exited {
            return outcome;
        }
        let stop = self.order().cloned().unwrap_or_else(|| Reason::Cancelled.by(signals::CALLERS_SIGNAL));
        Outcome { stop, ..outcome }
    }

    /// The order to reclaim, until it has been carried out or has failed.
    pub fn order(&self) -> Option<&Stop> {
        self.lease.terms.stop.as_ref().filter(|_| self.lease.outcome.is_none())
    }

    pub fn note_terminated(&mut self, processes: Vec<ProcessId>) {
        self.terminated = processes;
    }

    pub fn is_reclaiming(&self) -> bool {
        self.reclaim.is_some()
    }

    /// When [`Self::reclaim`] is due.
    pub fn next_look(&self) -> Option<Awake> {
        self.order()?;
        Some(self.reclaim.as_ref().map_or(Awake::ZERO, Reclaim::next_look))
    }

    /// Carries the order one step further, from a snapshot that was taken with it. An outcome holds once
    /// it is passed to [`Self::conclude`].
    pub fn reclaim(
        &mut self,
        table: &impl Table,
        snapshot: &Snapshot,
        grace: Duration,
        now: Moment,
    ) -> Round {
        let Some(stop) = self.order().cloned() else { return Round::default() };
        let begin = || Reclaim::new(stop.clone(), grace, now.awake).after_asking(&self.terminated);
        let reclaim = self.reclaim.get_or_insert_with(begin);
        let round = reclaim.advance(table, &self.lease, snapshot, now);
        if let Some(command) = self.lease.command_mut()
            && snapshot.members.iter().any(|member| member.id == command.root && !reclaim.spares(member.id))
        {
            command.stopped.get_or_insert(stop);
        }
        self.lease.note_delay(round.delay.clone());
        round
    }

    /// When the grace period of the reclaim that is under way is over.
    pub fn kill_from(&self) -> Option<Awake> {
        self.reclaim.as_ref().map(Reclaim::kill_from)
    }

    pub fn conclude(&mut self, outcome: Outcome) {
        (self.lease.outcome, self.reclaim) = (Some(outcome), None);
    }

    /// Whether a broken pipe could hurt something that is pinned, spared or in the middle of its clean-up.
    pub fn must_outlive_caller(&self, look: impl FnOnce() -> Snapshot) -> bool {
        if self.lease.is_protected() || self.lease.terms.stop.is_some() {
            return true;
        }
        let found = look();
        !found.spared.is_empty()
            || !found.pinned.is_empty()
            || !found.unreadable.is_empty()
            || found.kept.iter().any(|kept| kept.is_protected() && kept.keeper().is_none())
    }
}

/// What a registered process leaves behind falls back to the lease around it, which therefore stays open.
fn owns_nothing(found: &Snapshot) -> bool {
    let looks_after_itself =
        |kept: &Lease| !is_unplaced(kept) && (kept.keeper().is_some() || kept.terms.policy == Policy::System);
    found.is_empty() && found.pinned.is_empty() && found.kept.iter().all(looks_after_itself)
}

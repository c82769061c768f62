//! The reclaims that the daemon carries out itself, and finding a tree whose keeper has died.

use std::time::Duration;

use ostler_core::model::event::{Cause, Subject};
use ostler_core::model::lease::{Lease, Outcome, Reason, Resource, State, Stop};
use ostler_core::model::process::ProcessId;
use ostler_core::model::time::Awake;
use ostler_core::output::promotion::Promotion;
use ostler_core::tree::reclaim::Reclaim;
use ostler_core::tree::scan::snapshot_without_keeper;
use ostler_core::tree::snapshot::{Snapshot, snapshot};
use ostler_os::{clock, process, signal};

use super::Daemon;
use crate::machine::tree;
use crate::state::{journal, records};

/// Past the grace period, a keeper that has not finished by now is stuck.
const STUCK_AFTER: Duration = Duration::from_millis(1500);
/// A keeper that has not called by now cannot reach the socket.
const UNREACHABLE_AFTER: Duration = Duration::from_millis(500);

pub enum Takeover {
    /// A keeper has until then to do it.
    At(Awake),
    /// `met` stay members even after their parents have died.
    Begun { reclaim: Box<Reclaim>, met: Vec<ProcessId> },
}

impl Takeover {
    pub fn due(&self) -> Awake {
        match self {
            Self::At(due) => *due,
            Self::Begun { reclaim, .. } => reclaim.next_look(),
        }
    }

    pub fn has_begun(&self) -> bool {
        matches!(self, Self::Begun { .. })
    }
}

impl Daemon {
    /// Makes sure that someone carries out the order on a lease.
    pub(super) fn see_to_reclaim(&mut self, lease: &Lease) {
        self.send_errand(lease);
        let keeper = lease.keeper().filter(|_| !self.strays.contains_key(&lease.id));
        if let Some(keeper) = keeper.filter(|_| !self.takeovers.contains_key(&lease.id)) {
            self.wake_keeper(&lease.id, keeper);
        }
        let patience = match (&lease.resource, keeper) {
            (Resource::Hosted, _) | (Resource::Custom { .. }, Some(_)) => return,
            (Resource::Custom { keeper }, None) => return self.leave_to_a_person(lease, keeper.is_some()),
            (_, None) => return self.begin_takeover(lease),
            _ if self.peers.has_keeper(&lease.id) => self.settings.grace + STUCK_AFTER,
            _ => UNREACHABLE_AFTER,
        };
        self.takeovers.entry(lease.id.clone()).or_insert_with(|| Takeover::At(clock::awake() + patience));
    }

    pub(super) fn wake_keeper(&self, lease: &str, keeper: ProcessId) {
        let signals = [signal::CONTINUE, signal::NUDGE];
        let count = if self.peers.has_keeper(lease) { 1 } else { 2 };
        let about = self.registry.lease(lease).map_or(Subject::NONE, Subject::from);
        journal::signal(
            process::localize(keeper),
            &signals[..count],
            about,
            Cause::unasked("it has to hear the daemon"),
        );
    }

    fn leave_to_a_person(&mut self, lease: &Lease, had_keeper: bool) {
        let Some(stop) = lease.terms.stop.clone() else { return };
        let why = match (had_keeper, stop.reason) {
            (_, Reason::Cancelled) | (false, Reason::Release) => return self.close(lease, stop),
            (true, _) => {
                "its keeper is gone, so the clean-up command did not run; clean up, then release it with force"
            }
            (false, _) => "it has no clean-up command; clean up, then release it",
        };
        self.registry.conclude(&lease.id, Outcome::failed(stop, why, clock::now()));
    }

    pub(super) fn begin_takeover(&mut self, lease: &Lease) {
        if let Some(stop) = lease.terms.stop.clone()
            && !self.takeovers.get(&lease.id).is_some_and(Takeover::has_begun)
        {
            let reclaim = Box::new(Reclaim::new(stop, self.settings.grace, clock::awake()));
            self.takeovers.insert(lease.id.clone(), Takeover::Begun { reclaim, met: Vec::new() });
            self.is_watchlist_stale = true;
        }
    }

    pub(super) fn continue_takeovers(&mut self) {
        let now = clock::awake();
        let due: Vec<String> =
            self.takeovers.iter().filter(|(_, it)| it.due() <= now).map(|(id, _)| id.clone()).collect();
        for id in due {
            let lease = self.registry.lease(&id).filter(|lease| lease.is_stopping()).cloned();
            match (lease, self.takeovers.remove(&id)) {
                (Some(lease), Some(Takeover::Begun { reclaim, met })) => {
                    self.step_takeover(&lease, reclaim, met)
                }
                (Some(lease), _) => self.take_over_unless_filtering(&lease, now),
                (None, _) => {}
            }
        }
    }

    /// A keeper that lets a filter finish has not begun its reclaim, and is not stuck.
    fn take_over_unless_filtering(&mut self, lease: &Lease, now: Awake) {
        let until = lease.command().and_then(|command| command.filters_until);
        match until.map(|until| until + self.settings.grace).filter(|due| *due > now) {
            Some(due) => drop(self.takeovers.insert(lease.id.clone(), Takeover::At(due))),
            None => self.begin_takeover(lease),
        }
    }

    fn step_takeover(&mut self, lease: &Lease, mut reclaim: Box<Reclaim>, mut tops: Vec<ProcessId>) {
        let snapshot = if self.strays.contains_key(&lease.id) {
            self.scan(lease, &tops, Some(reclaim.stop()))
        } else {
            tops.splice(..0, lease.anchor()).for_each(drop);
            snapshot(&self.machine_with_spare_list(), lease, &tops, Some(reclaim.stop()))
        };
        if snapshot.members.iter().any(|member| Some(member.id) == lease.root()) {
            self.note_stopped(lease, reclaim.stop());
        }
        match tree::advance(&mut reclaim, &snapshot, lease) {
            None => {
                let met = snapshot.members.iter().map(|member| member.id).collect();
                self.takeovers.insert(lease.id.clone(), Takeover::Begun { reclaim, met });
            }
            Some(outcome) => self.registry.conclude(&lease.id, outcome),
        }
        self.lease_spared(lease, tree::spared(&snapshot).collect());
    }

    fn note_stopped(&mut self, lease: &Lease, stop: &Stop) {
        if lease.command().is_some_and(|command| command.stopped.is_none()) {
            self.registry.edit(&lease.id, |lease| {
                lease.command_mut().into_iter().for_each(|it| it.stopped = Some(stop.clone()))
            });
        }
    }

    /// The lease's keeper has died, or one of the processes that it left.
    pub(super) fn look_for_strays(&mut self, id: &str) {
        let keeper = self.registry.lease(id).and_then(Lease::keeper);
        if let Some(last_word) = keeper
            .filter(|_| !self.strays.contains_key(id))
            .and_then(|keeper| records::read(&self.home, keeper).ok()?)
        {
            self.absorb(last_word);
        }
        let Some(lease) = self.registry.lease(id).filter(|lease| lease.state() != State::Closed).cloned()
        else {
            return;
        };
        let snapshot = self.scan(&lease, &[], None);
        self.lease_spared(&lease, tree::spared(&snapshot).collect());
        let members: Vec<ProcessId> = snapshot.members.iter().map(|member| member.id).collect();
        let has_root = lease.root().and_then(process::localize).is_some_and(|root| members.contains(&root));
        for former in self.strays.insert(id.to_owned(), members.clone()).into_iter().flatten() {
            if process::read(former).is_none() {
                records::remove(&self.home, former);
            }
        }
        self.registry.edit(id, |lease| {
            if let Some(command) = lease.command_mut() {
                command.awaits_output = false;
                if !has_root {
                    command.note_end(clock::now());
                } else if command.is_captured {
                    // Its caller has stopped waiting, and no keeper is left to promote it.
                    command.promoted_by.get_or_insert(Promotion::Window);
                    command.background_since.get_or_insert_with(clock::now);
                }
            }
        });
        if snapshot.is_empty() && lease.command().is_some() {
            self.close(&lease, Stop::exited());
        }
    }

    fn scan(&self, lease: &Lease, met: &[ProcessId], stop: Option<&Stop>) -> Snapshot {
        let known = [met, self.strays.get(&lease.id).map_or(&[], Vec::as_slice)].concat();
        snapshot_without_keeper(&self.machine_with_spare_list(), lease, &known, stop)
    }
}

//! The keeper of a command: its parent, and the owner of everything that it starts.

mod caller;
mod drain;
mod start;

use std::time::Duration;

use ostler_core::model::event::Cause;
use ostler_core::model::lease::{Outcome, Reason, State, Stop};
use ostler_core::model::process::{Exit, Process, ProcessId};
use ostler_core::model::time::{Awake, earliest};
use ostler_core::output::promotion::Window;
use ostler_core::protocol::MAX_REQUEST_BYTES;
use ostler_core::tree::snapshot::Snapshot;
use ostler_os::child::{self, Change, Launch};
use ostler_os::clock;
use ostler_os::signal::{self, Notice, Notices};
use ostler_os::socket::Stream;
use ostler_os::wait::{Interest, Wait};
use serde::{Deserialize, Serialize};

use super::cap::Cap;
use super::filters::Filters;
use super::output::Output;
use super::own_lease::OwnLease;
use super::turn::Turn;
use super::{Parameters, Role, ToFront, promotion};
use crate::ipc::channel::Channel;
use crate::machine::tree;
use crate::state::{journal, memory_stops};
use caller::{Forwarded, pass_on, tell};

/// A program that the command has just sent to the background needs a moment to take its own name,
/// by which it may be spared. One that it has just asked to end needs a moment for that.
const SETTLE: Duration = Duration::from_millis(100);
const MAX_SPARED: usize = 100;

#[derive(Serialize, Deserialize)]
pub struct Task {
    pub launch: Launch,
    pub role: Role,
    pub front: ProcessId,
}

#[derive(Clone, Copy, PartialEq)]
enum Woken {
    ByOutput,
    ByNews,
}

struct Keeper {
    own: OwnLease,
    root: ProcessId,
    turn: Turn,
    role: Role,
    window: Option<Window>,
    cap: Option<Cap>,
    front_id: ProcessId,
    front: Option<Channel>,
    notices: Notices,
    output: Output,
    filters: Filters,
    forwarded: Forwarded,
    exit: Option<Exit>,
    is_root_stopped: bool,
    /// It was told of that, and has stopped itself.
    is_front_stopped: bool,
    /// The caller's signal, if a reclaim was begun in place of passing it on.
    withheld: Option<i32>,
    settled_at: Awake,
    /// It does so in the place of a caller that has that habit.
    ends_group: bool,
    group_ends_at: Option<Awake>,
    spared: Vec<Process>,
    /// A launcher says what it has spared, so it waits until then to see what stays.
    spared_settle_at: Option<Awake>,
}

pub fn keep(parameters: Parameters, task: Task, front: Stream) {
    let mut front = Some(Channel::new(front, MAX_REQUEST_BYTES));
    match Keeper::start(parameters, task, &mut front) {
        Ok(keeper) => keeper.run(),
        Err(failure) => tell(&mut front, ToFront::Refused(failure)),
    }
}

impl Keeper {
    fn run(mut self) {
        // The daemon's first reply may have brought more lines with it.
        self.own.listen();
        if !self.own.has_daemon() {
            // One that started before the record was written knows of nobody to call.
            self.own.reconnect();
        }
        self.follow_turn();
        while !self.is_finished() {
            let woken = self.wait();
            if woken.contains(&Woken::ByNews) || woken.is_empty() || self.is_due() {
                self.hear_news();
            }
            self.follow_turn();
            self.carry_output();
            if let Some(cap) = &mut self.cap {
                cap.look_if_due(&mut self.own);
            }
            self.continue_reclaim();
            self.promote_if_due();
            self.publish_result_if_whole();
            self.end_group_if_due();
            self.dismiss_front_if_done();
        }
    }

    fn follow_turn(&mut self) {
        let is_captured = matches!(self.role, Role::Captured { .. });
        pass_on(self.turn.follow(&mut self.own), is_captured, &mut self.output, &mut self.front);
    }

    fn is_finished(&self) -> bool {
        self.exit.is_some()
            && self.own.lease().state() == State::Closed
            && !self.output.is_open()
            && self.front.is_none()
    }

    /// Output that never pauses must not hide a deadline.
    fn is_due(&self) -> bool {
        self.own.join(&mut Wait::default(), ()).is_some_and(|due| due <= clock::awake())
    }

    fn wait(&self) -> Vec<Woken> {
        let mut wait = Wait::default();
        wait.on(&self.notices, Interest::Read, Woken::ByNews);
        if let Some(front) = &self.front {
            wait.on(front.stream(), front.interest(), Woken::ByNews);
        }
        let deadlines = [
            self.own.join(&mut wait, Woken::ByNews),
            self.output.join(&mut wait, Woken::ByOutput),
            self.window.as_ref().filter(|_| self.may_be_promoted()).map(Window::due),
            self.cap.as_ref().map(Cap::due),
            self.turn.due(&self.own),
            self.next_step_of_reclaim(),
            self.filters.due(),
            self.group_ends_at,
            self.spared_settle_at,
            self.stderr_closes_at(),
            (self.is_root_stopped && !child::TELLS_OF_CONTINUING).then(|| clock::awake() + SETTLE),
        ];
        wait.until(earliest(deadlines))
    }

    fn hear_news(&mut self) {
        // Terms come first: a pin that was sent before the front died must count.
        self.own.listen();
        for notice in self.notices.take() {
            match notice {
                Notice::ChildChanged => {}
                Notice::Nudged => self.hear_nudge(),
                Notice::AskedToEnd => {
                    self.own.stop_unless_protected(Reason::Release.by("a signal to its keeper"))
                }
            }
        }
        // A new daemon may have frozen the command before it could tell us.
        if self.own.lease().terms.frozen.is_some() {
            self.continue_front("its command is frozen, and was not stopped by its caller");
        }
        self.hear_children();
        self.hear_front();
    }

    /// From a new daemon, or from whoever is about to stop something here.
    fn hear_nudge(&mut self) {
        let memory_stops = memory_stops::take(&self.own.home, self.own.keeper);
        if memory_stops.is_empty() || !self.own.has_daemon() {
            self.output.restore_log();
            self.own.hear_call();
        }
        memory_stops.into_iter().for_each(|memory_stop| self.own.note_memory_stop(memory_stop));
    }

    fn hear_children(&mut self) {
        let changes = self.own.changes();
        let (had_exited, root) = (self.exit.is_some(), self.root.pid);
        for (_, change) in changes.by_pid.iter().filter(|(pid, _)| !had_exited && *pid == root) {
            self.hear_root(*change);
        }
        let are_known = self.own.lease().terms.are_leftovers_told;
        for (_, change) in changes.by_pid.iter().filter(|_| are_known) {
            if let Change::Ended(exit) = change {
                self.own.note(|command| command.note_leftover_end(*exit));
            }
        }
        if self.exit.is_none() || !changes.has_news || self.own.lease().state() == State::Closed {
            return;
        }
        // The first process of a sandbox's pid namespace, which waited for the command, ends after the root.
        self.own.note(|it| it.peak_memory_bytes = it.peak_memory_bytes.max(child::peak_of_the_dead()));
        if let Some(outcome) = self.outcome_if_over(changes.has_children) {
            let is_callers = !had_exited && self.was_ended_by_caller();
            return self.conclude(if is_callers { self.own.state.ended_by_caller(outcome) } else { outcome });
        }
        if !had_exited {
            self.own.publish();
            self.look_after_leftovers();
            if self.role == Role::Holder {
                self.own.stop_unless_protected(Stop::holder_gone(self.root));
            }
        }
    }

    fn hear_root(&mut self, change: Change) {
        self.is_root_stopped = matches!(change, Change::Stopped(_));
        match change {
            // The caller's shell would take a frozen command for a suspended job.
            Change::Stopped(_) if self.own.lease().terms.frozen.is_some() => return,
            // A wrapper, which is about to end.
            Change::Stopped(_) if self.own.order().is_some() => return,
            Change::Stopped(signal) => {
                self.is_front_stopped = true;
                return tell(&mut self.front, ToFront::Stopped(signal));
            }
            Change::Continued => {}
            Change::Ended(exit) => {
                let (exit, now) = (self.turn.end(self.withheld.map_or(exit, Exit::Signal)), clock::now());
                // A caller knows a stop over memory by 137, also where a shell around the hog got only TERM.
                let is_over_memory =
                    exit == Exit::Signal(signal::TERMINATE) && self.own.lease().memory_stop().is_some();
                let exit = if is_over_memory { Exit::Signal(signal::KILL) } else { exit };
                self.exit = Some(exit);
                let was_killed = exit == Exit::Signal(signal::KILL);
                if let Some(cap) = &mut self.cap {
                    cap.hear_kernel(&mut self.own, was_killed);
                }
                self.own.state.root_ended(exit, now);
                self.own
                    .note(|it| it.peak_memory_bytes = it.peak_memory_bytes.max(child::peak_of_the_dead()));
                if self.role == Role::Holder && matches!(exit, Exit::Code(_)) {
                    self.settled_at = now.awake + SETTLE;
                }
                self.output.begin_drain();
                tell(&mut self.front, ToFront::Exited(exit));
            }
        }
        self.continue_front("its command is no longer stopped");
    }

    fn continue_front(&mut self, why: &str) {
        if std::mem::take(&mut self.is_front_stopped) && self.front.is_some() {
            tell(&mut self.front, ToFront::Continued);
            journal::signal([self.front_id], &[signal::CONTINUE], self.own.lease(), Cause::unasked(why));
        }
    }

    fn outcome_if_over(&mut self, has_children: bool) -> Option<Outcome> {
        if self.own.is_churning() {
            return None;
        }
        let mut latest = Snapshot::default();
        let look = || {
            latest = self.own.snapshot(None);
            latest.clone()
        };
        let outcome = self.own.state.is_over(has_children, look, clock::now());
        if self.note_spared(&latest) {
            self.own.publish();
        }
        outcome
    }

    /// Returns whether any was new.
    fn note_spared(&mut self, snapshot: &Snapshot) -> bool {
        let Some(command) = self.own.state.lease.command_mut() else { return false };
        let known = command.spared.len();
        for (spared, process) in tree::spared(snapshot).zip(&snapshot.spared) {
            if command.spared.len() < MAX_SPARED && command.spared.iter().all(|known| known.id != spared.id) {
                command.spared.push(spared);
                self.spared.push(process.clone());
                self.spared_settle_at = (self.role == Role::Holder).then_some(self.settled_at);
            }
        }
        command.spared.len() > known
    }

    /// The first process has exited, and has left something.
    fn look_after_leftovers(&mut self) {
        if self.cancel_if_signalled()
            || self.own.state.is_reclaiming()
            || self.exit == Some(Exit::Signal(signal::KILL))
        {
            return;
        }
        self.filters.watch_from(clock::awake() + SETTLE);
        self.group_ends_at = (self.ends_group && self.front.is_some()).then(|| clock::awake() + SETTLE);
    }

    /// The end of a session waits for filters. Any other stop was asked for, and does not.
    fn next_step_of_reclaim(&self) -> Option<Awake> {
        let may_wait = self.own.order()?.reason == Reason::SessionEnd && self.filters.due().is_some();
        if let Some((next_look, kill_from)) = self.own.state.next_look().zip(self.own.state.kill_from()) {
            return Some(self.own.next_round(next_look, kill_from));
        }
        (!may_wait).then_some(self.settled_at)
    }

    fn continue_reclaim(&mut self) {
        let Some(stop) = self.own.order().cloned() else { return };
        let now = clock::awake();
        if self.next_step_of_reclaim().is_none_or(|due| now < due) {
            return;
        }
        self.filters.give_up();
        let (snapshot, outcome) = self.own.reclaim_round(&stop, None);
        if self.own.lease().delay().is_some() && self.note_spared(&snapshot) {
            self.own.publish();
        }
        if let Some(outcome) = outcome {
            self.note_spared(&snapshot);
            // The last death may not have been collected yet, and it belongs in the same report.
            self.hear_children();
            self.conclude(outcome);
        }
    }

    fn conclude(&mut self, outcome: Outcome) {
        self.filters.give_up();
        self.output.catch_up();
        if let Some(cap) = self.cap.take() {
            cap.lift(&mut self.own);
        }
        if self.exit.is_some() {
            self.note_output_is_whole();
        }
        self.own.conclude(outcome);
    }

    fn publish_result_if_whole(&mut self) {
        let awaits_output = self.own.lease().command().is_some_and(|command| command.awaits_output);
        if awaits_output && self.exit.is_some() && !self.output.is_draining() {
            self.note_output_is_whole();
            self.own.publish();
        }
    }

    fn note_output_is_whole(&mut self) {
        let lost = self.output.log().lost;
        self.own.note(|command| (command.awaits_output, command.lost_bytes) = (false, lost));
    }

    fn may_be_promoted(&self) -> bool {
        if matches!(self.role, Role::Awaited { .. }) {
            return self.exit.is_none() && self.front.is_some() && self.own.order().is_none();
        }
        self.exit.is_none() || (self.filters.are_at_work() && self.output.is_draining())
    }

    /// Only the keeper decides between an inline result and a promotion, so a command has exactly one.
    fn promote_if_due(&mut self) {
        if !self.may_be_promoted() {
            return;
        }
        let Some(urls) = self.window.as_mut().and_then(|it| promotion::look(it, &mut self.own)) else {
            return;
        };
        self.window = None;
        match self.role {
            Role::Captured { keeps_front: false, .. } => self.dismiss_front(),
            Role::Awaited { .. } => self.leave_host(&urls),
            Role::Captured { .. } | Role::Holder | Role::Member => {}
        }
    }
}

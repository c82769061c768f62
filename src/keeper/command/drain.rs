//! Keeping a command's output moving, and deciding when its caller has had all of it.

use std::time::Duration;

use ostler_core::model::lease::short_id;
use ostler_core::model::time::Awake;
use ostler_os::clock;

use super::Keeper;
use super::caller::tell;
use crate::keeper::{Role, ToFront};

/// Most commands close stderr only as they exit, and the front may then have something to say there.
const TIME_TO_EXIT: Duration = Duration::from_millis(100);

impl Keeper {
    pub(super) fn carry_output(&mut self) {
        let (own, has_exited) = (&self.own, self.exit.is_some());
        self.output.pump(|| has_exited || own.state.must_outlive_caller(|| own.snapshot(None)));
        self.own.note_log_room(self.output.log().room());
        if self.stderr_closes_at().is_some_and(|due| due <= clock::awake()) {
            self.output.stderr_ended_at = None;
            tell(&mut self.front, ToFront::StderrClosed);
        }
        // A reader that never comes back must not keep a session from ending.
        let is_held_up = self.output.is_blocked() && (self.front.is_some() || self.own.order().is_none());
        self.filters.look_if_due(&mut self.own, is_held_up);
        if self.filters.due().is_some() && (self.filters.are_at_work() || self.output.is_drain_over()) {
            self.output.extend_drain();
        } else if self.output.is_drain_over() {
            self.end_drain();
        } else if self.output.is_owed() && self.died_of_forwarded_signal().is_some() {
            // Whoever sent it may not read on before the front is gone.
            self.output.leave_caller();
        }
    }

    pub(super) fn stderr_closes_at(&self) -> Option<Awake> {
        let is_running_on = self.exit.is_none() && self.own.order().is_none();
        Some(self.output.stderr_ended_at.filter(|_| is_running_on)? + TIME_TO_EXIT)
    }

    fn end_drain(&mut self) {
        let id = short_id(&self.own.lease().id);
        let note = (self.own.order().is_none() && self.output.is_held_by_leftover()).then(|| {
            format!("what this command left is still running; `ostler logs {id}` has its later output")
        });
        self.output.end_drain(note.as_deref().filter(|_| self.front.is_none()));
        if let Some(note) = note {
            tell(&mut self.front, ToFront::Note(note));
        }
    }

    /// Whether the front has to stay for output, now that the first process has exited.
    pub(super) fn awaits_output(&self) -> bool {
        let can_go_on_alone = self.filters.are_at_work() && !matches!(self.role, Role::Captured { .. });
        if can_go_on_alone { self.output.holds_front() } else { self.output.is_draining() }
    }
}

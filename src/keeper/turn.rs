//! Holding a command back until its turn, and saying so.

use std::ffi::OsString;
use std::time::Duration;

use ostler_core::guard::pacing::{Hold, LONGEST_HOLD};
use ostler_core::model::event::Cause;
use ostler_core::model::process::Exit;
use ostler_core::model::time::Awake;
use ostler_core::text;
use ostler_os::child::Held;
use ostler_os::{clock, signal};

use super::own_lease::OwnLease;
use crate::state::journal;

/// A daemon that has not ended a wait this long after its bound is stuck.
const DAEMON_GRACE: Duration = Duration::from_secs(10);

pub enum News {
    Held(String),
    Remark(String),
    CannotRun(String),
}

pub struct Turn {
    /// Until it starts, or is given up.
    held: Option<Held>,
    program: OsString,
    /// The signal that ended its wait.
    given_up_on: Option<i32>,
    /// Each kind of hold is told of once.
    told: Option<Hold>,
    news: Vec<News>,
}

impl Turn {
    pub fn new(held: Held, program: OsString) -> Self {
        Self { held: Some(held), program, given_up_on: None, told: None, news: Vec::new() }
    }

    pub fn is_waiting(&self) -> bool {
        self.held.is_some()
    }

    /// When [`Self::follow`] is due with no news.
    pub fn due(&self, own: &OwnLease) -> Option<Awake> {
        let terms = &own.lease().terms;
        let since = terms.frozen.filter(|_| self.is_waiting() && terms.is_queued())?;
        Some(since.awake + LONGEST_HOLD + DAEMON_GRACE)
    }

    /// Acts on the lease's terms, and gives what the command's caller should hear.
    pub fn follow(&mut self, own: &mut OwnLease) -> Vec<News> {
        if self.due(own).is_some_and(|due| due <= clock::awake()) {
            own.state.lease.note_thaw(clock::now());
        }
        if let Some(stop) = own.order().filter(|_| self.is_waiting()).cloned() {
            own.note(|command| command.stopped = Some(stop));
            self.give_up(signal::TERMINATE, own);
        } else if own.lease().terms.frozen.is_none() {
            self.start(own);
        } else if let Some(pacing) = own.lease().pacing().filter(|it| Some(it.state) != self.told)
            && self.is_waiting() == (pacing.state == Hold::Waiting)
        {
            self.told = Some(pacing.state);
            self.news.push(News::Held(format!("this command is {}", pacing.in_words())));
        }
        std::mem::take(&mut self.news)
    }

    fn start(&mut self, own: &mut OwnLease) {
        let has_waited = own.lease().command().is_some_and(|command| command.can_wait);
        let Some(held) = self.held.take_if(|held| !(has_waited && held.is_stopped())) else { return };
        if has_waited {
            own.note(|command| command.can_wait = false);
            own.publish();
            let waited = text::duration(clock::awake().saturating_sub(own.lease().created.awake));
            self.news.push(News::Remark(format!("starting after {waited} in the queue for memory")));
        }
        self.news.extend(own.lease().terms.warning.as_ref().map(|it| News::Remark(format!("warning: {it}"))));
        if let Err(error) = held.release() {
            let program = text::label(&self.program.to_string_lossy());
            self.news.push(News::CannotRun(format!("cannot run {program}: {error}")));
        }
    }

    /// It has been asked to end. If it was waiting it never runs, and seems to have died of this signal.
    pub fn give_up(&mut self, signal: i32, own: &mut OwnLease) {
        if let Some(held) = self.held.take() {
            let asked = || Cause::new("it was asked to end before it had started", "its caller");
            let cause = own.order().map_or_else(asked, Cause::from);
            journal::signal([held.id], &[signal::KILL], own.lease(), cause);
            self.given_up_on = Some(signal);
            self.news.push(News::Remark("this command never started: it was still queued for memory".into()));
        }
        leave(own);
    }

    /// Its first process has ended. Gives the exit to report.
    pub fn end(&mut self, exit: Exit) -> Exit {
        self.held = None;
        self.given_up_on.map_or(exit, Exit::Signal)
    }
}

/// From here on it is not held back, since it has a signal or a key to hear.
pub fn leave(own: &mut OwnLease) {
    if own.state.lease.command_mut().is_some_and(|command| std::mem::take(&mut command.takes_turns)) {
        own.publish();
    }
}

//! Knowing when a process tree may have changed. The kernel tells of a fork, but not of whom.

use std::time::Duration;

use ostler_core::model::process::ProcessId;
use ostler_core::model::time::Awake;

use super::kqueue::Kqueue;
use crate::clock;
use crate::wait::{Interest, Wait};

/// How soon to look again at a process that cannot be watched.
const RETRY_PAUSE: Duration = Duration::from_millis(50);

pub struct Forks {
    queue: Option<Kqueue>,
    retry: Option<Awake>,
}

impl Default for Forks {
    fn default() -> Self {
        Self { queue: Kqueue::new().ok(), retry: None }
    }
}

impl Forks {
    /// It is watched until it ends. Asking twice is harmless.
    pub fn watch(&mut self, id: ProcessId) {
        let (flags, notes) = (libc::EV_ADD | libc::EV_CLEAR, libc::NOTE_FORK | libc::NOTE_EXIT);
        let add = |queue: &Kqueue| queue.change(id.pid as usize, libc::EVFILT_PROC, flags, notes, 0).is_ok();
        if !self.queue.as_ref().is_some_and(add) {
            self.retry.get_or_insert_with(|| clock::awake() + RETRY_PAUSE);
        }
    }

    /// Adds the events to a wait, and returns when [`Self::take`] is due without one.
    pub fn join<'a, Token>(&'a self, wait: &mut Wait<'a, Token>, token: Token) -> Option<Awake> {
        if let Some(queue) = &self.queue {
            wait.on(queue, Interest::Read, token);
        }
        self.retry
    }

    /// Whether a watched process may have forked or ended since the last call.
    pub fn take(&mut self) -> bool {
        let has_events = self.queue.as_ref().is_some_and(|queue| !queue.take(256).is_empty());
        self.retry.take_if(|due| *due <= clock::awake()).is_some() || has_events
    }
}

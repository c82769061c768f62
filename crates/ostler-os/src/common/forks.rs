//! Knowing when a process tree may have changed, on a system that does not say: time has passed.

use std::time::Duration;

use ostler_core::model::process::ProcessId;
use ostler_core::model::time::Awake;

use crate::clock;
use crate::wait::Wait;

const PERIOD: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct Forks {
    due: Awake,
}

impl Forks {
    pub fn watch(&mut self, _: ProcessId) {}

    /// Returns when [`Self::take`] is due.
    pub fn join<'a, Token>(&'a self, _: &mut Wait<'a, Token>, _: Token) -> Option<Awake> {
        Some(self.due)
    }

    /// Whether a watched process may have forked or ended since the last call.
    pub fn take(&mut self) -> bool {
        let now = clock::awake();
        let is_due = self.due <= now;
        if is_due {
            self.due = now + PERIOD;
        }
        is_due
    }
}

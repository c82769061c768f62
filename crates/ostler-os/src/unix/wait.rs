//! Waiting for any of several things. A wait is built anew each time, so nothing stays registered.

use std::os::fd::AsFd;
use std::time::Duration;

use ostler_core::model::time::Awake;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::clock;
pub use crate::common::words::Interest;

/// macOS refuses a longer one. Callers wait again, as they do after a signal.
const LONGEST_TIMEOUT: Duration = Duration::from_millis(i32::MAX as u64);

/// Something that can be waited for.
pub trait Source: AsFd {}
impl<T: AsFd> Source for T {}

pub struct Wait<'a, Token = ()> {
    sources: Vec<PollFd<'a>>,
    tokens: Vec<Token>,
}

impl<Token> Default for Wait<'_, Token> {
    fn default() -> Self {
        Self { sources: Vec::new(), tokens: Vec::new() }
    }
}

impl<'a, Token> Wait<'a, Token> {
    pub fn on(&mut self, source: &'a impl Source, interest: Interest, token: Token) {
        let flags = match interest {
            Interest::Read => PollFlags::IN,
            Interest::Write => PollFlags::OUT,
            Interest::ReadOrWrite => PollFlags::IN | PollFlags::OUT,
            Interest::Hangup => PollFlags::empty(),
        };
        self.sources.push(PollFd::new(source, flags));
        self.tokens.push(token);
    }

    /// Returns the tokens of what is ready, or none at the deadline.
    pub fn until(self, deadline: Option<Awake>) -> Vec<Token> {
        self.at_most(deadline.map(|deadline| deadline.saturating_sub(clock::awake())))
    }

    fn at_most(mut self, timeout: Option<Duration>) -> Vec<Token> {
        let timeout = timeout.and_then(|timeout| Timespec::try_from(timeout.min(LONGEST_TIMEOUT)).ok());
        if poll(&mut self.sources, timeout.as_ref()).is_err_and(|error| error != rustix::io::Errno::INTR) {
            // The kernel is short of memory. Callers try again, and must not spin meanwhile.
            std::thread::sleep(Duration::from_millis(10));
        }
        let is_ready = self.sources.iter().map(|source| !source.revents().is_empty());
        self.tokens
            .into_iter()
            .zip(is_ready)
            .filter_map(|(token, is_ready)| is_ready.then_some(token))
            .collect()
    }
}

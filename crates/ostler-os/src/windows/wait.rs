//! Waiting for any of several things.
//!
//! Windows can wait for only 64 handles at once, and not for pipes. So whatever completes rings one
//! bell, from one of the system's own threads, and a wait then asks each of its sources.

use std::sync::{Condvar, Mutex};
use std::time::Duration;

use ostler_core::model::time::Awake;

use super::{clock, lock};
pub use crate::common::words::Interest;

static RINGS: Mutex<u64> = Mutex::new(0);
static BELL: Condvar = Condvar::new();

pub(super) fn ring() {
    *lock(&RINGS) += 1;
    BELL.notify_all();
}

/// Something that can be waited for. It rings the bell when it may have become ready.
pub trait Source {
    fn is_ready(&self, interest: Interest) -> bool;
}

pub struct Wait<'a, Token = ()> {
    sources: Vec<(&'a dyn Source, Interest, Token)>,
}

impl<Token> Default for Wait<'_, Token> {
    fn default() -> Self {
        Self { sources: Vec::new() }
    }
}

impl<'a, Token> Wait<'a, Token> {
    pub fn on(&mut self, source: &'a impl Source, interest: Interest, token: Token) {
        self.sources.push((source, interest, token));
    }

    /// Returns the tokens of what is ready, or none at the deadline.
    pub fn until(mut self, deadline: Option<Awake>) -> Vec<Token> {
        loop {
            let heard = *lock(&RINGS);
            let ready = self.sources.extract_if(.., |(source, interest, _)| source.is_ready(*interest));
            let tokens: Vec<Token> = ready.map(|(.., token)| token).collect();
            let left = deadline.map_or(Duration::MAX, |deadline| deadline.saturating_sub(clock::awake()));
            if !tokens.is_empty() || left.is_zero() {
                return tokens;
            }
            drop(BELL.wait_timeout_while(lock(&RINGS), left, |rings| *rings == heard));
        }
    }
}

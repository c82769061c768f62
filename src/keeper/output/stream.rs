//! One pipe of a command, and where its bytes go.

use std::io::{ErrorKind, Read};
use std::time::Duration;

use ostler_core::model::time::{Awake, earliest};
use ostler_os::clock;
use ostler_os::streams::{self, Flow, Outlet, Tap};
use ostler_os::wait::{Interest, Wait};

use crate::state::log::Log;

/// Transfers in one turn, so that a flood does not keep the keeper from its other duties.
const BURST: usize = 16;
const CHUNK_BYTES: usize = 64 << 10;
/// A stream that has carried this much gets a large pipe, until it falls quiet.
const FLOOD_BYTES: usize = 4 << 20;
const QUIET: Duration = Duration::from_millis(50);
/// A large pipe is left to fill for this long, since waking for each small write costs more than the copy.
const REST: Duration = Duration::from_micros(300);

pub struct Stream {
    source: Tap,
    /// Without one, the stream goes to the log.
    outlet: Option<Outlet>,
    buffer: Vec<u8>,
    pub is_blocked: bool,
    /// What was written before the first process exited. It is delivered however slow the reader is.
    pub owed: usize,
    pub moved_at: Awake,
    /// Since its pipe was last made small.
    carried: usize,
    is_enlarged: bool,
    rests_until: Option<Awake>,
}

pub enum Fate {
    Open,
    Ended,
    ReaderLeft,
}

impl Stream {
    pub fn new(source: Tap, outlet: Option<Outlet>) -> Self {
        Self {
            source,
            outlet,
            buffer: Vec::new(),
            is_blocked: false,
            owed: 0,
            moved_at: Awake::ZERO,
            carried: 0,
            is_enlarged: false,
            rests_until: None,
        }
    }

    pub fn is_relayed(&self) -> bool {
        self.outlet.is_some()
    }

    pub fn is_stderr(&self) -> bool {
        self.outlet.as_ref().is_some_and(|outlet| outlet.is_stderr)
    }

    pub fn has_writers(&self) -> bool {
        !Wait::is_ready_now(&self.source, Interest::Hangup)
    }

    /// Adds it to a wait, and returns when a pump is due without that.
    pub fn join<'a, Token: Copy>(&'a self, wait: &mut Wait<'a, Token>, token: Token) -> Option<Awake> {
        if let Some(outlet) = &self.outlet {
            wait.on(outlet, if self.is_blocked { Interest::Write } else { Interest::Hangup }, token);
        }
        if !self.is_blocked && self.rests_until.is_none() {
            wait.on(&self.source, Interest::Read, token);
        }
        earliest([self.rests_until, (self.is_enlarged && !self.is_blocked).then(|| self.moved_at + QUIET)])
    }

    pub fn pump(&mut self, log: &mut Log) -> Fate {
        (self.is_blocked, self.rests_until) = (false, None);
        for _ in 0..BURST {
            match self.transfer(log) {
                Ok(Flow::Moved(count)) => {
                    self.watch_for_flood(count);
                    if self.is_enlarged && self.waiting_bytes() < CHUNK_BYTES / 2 {
                        self.rests_until = Some(self.moved_at + REST);
                        break;
                    }
                }
                Ok(Flow::SourceEnded) => return Fate::Ended,
                Ok(Flow::SourceEmpty) => {
                    if self.is_enlarged && self.moved_at + QUIET <= clock::awake() {
                        (self.is_enlarged, self.carried) = (!streams::shrink(&self.source), 0);
                    }
                    let has_left = |outlet| Wait::is_ready_now(outlet, Interest::Hangup);
                    return if self.outlet.as_ref().is_some_and(has_left) {
                        Fate::ReaderLeft
                    } else {
                        Fate::Open
                    };
                }
                Ok(Flow::OutletFull) => {
                    self.is_blocked = true;
                    return Fate::Open;
                }
                Err(_) => return Fate::ReaderLeft,
            }
        }
        if !self.unsent().is_empty() {
            self.rests_until = Some(Awake::ZERO);
        }
        Fate::Open
    }

    fn transfer(&mut self, log: &mut Log) -> std::io::Result<Flow> {
        let flow = match &mut self.outlet {
            Some(outlet) => outlet.take_from(&self.source)?,
            None => self.log_some(log),
        };
        if let Flow::Moved(count) = flow {
            (self.owed, self.moved_at) = (self.owed.saturating_sub(count), clock::awake());
        }
        Ok(flow)
    }

    fn log_some(&mut self, log: &mut Log) -> Flow {
        self.buffer.resize(CHUNK_BYTES, 0);
        match (&self.source).read(&mut self.buffer) {
            Ok(count @ 1..) => {
                log.append(&self.buffer[..count]);
                Flow::Moved(count)
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => Flow::SourceEmpty,
            _ => Flow::SourceEnded,
        }
    }

    fn watch_for_flood(&mut self, count: usize) {
        if (self.carried..self.carried.saturating_add(count)).contains(&FLOOD_BYTES) {
            self.is_enlarged |= streams::enlarge(&self.source);
        }
        self.carried = self.carried.saturating_add(count);
    }

    fn unsent(&self) -> &[u8] {
        self.outlet.as_ref().map_or(&[], Outlet::unsent)
    }

    pub fn waiting_bytes(&self) -> usize {
        streams::pending_bytes(&self.source) + self.unsent().len()
    }

    /// Whether what waits would have fitted into the caller's pipe, had it been written there directly.
    pub fn would_have_fitted(&self) -> bool {
        self.outlet.as_ref().is_some_and(|outlet| outlet.could_hold(self.waiting_bytes()))
    }

    /// Passes on all that has been written so far, as far as the caller's pipe can be made to take it.
    pub fn flush(&mut self, log: &mut Log) {
        let (mut left, mut has_made_room) = (self.waiting_bytes(), false);
        while left > 0 {
            match (self.transfer(log), &self.outlet) {
                (Ok(Flow::Moved(count)), _) => left = left.saturating_sub(count),
                (Ok(Flow::OutletFull), Some(outlet)) if !std::mem::replace(&mut has_made_room, true) => {
                    outlet.make_room(left)
                }
                _ => return,
            }
        }
        (self.is_blocked, self.rests_until) = (false, Some(Awake::ZERO));
    }

    /// Adds a line of ostler's own for the caller, if there is room for it.
    pub fn tell_caller(&mut self, line: &str) {
        if let Some(outlet) = &self.outlet {
            outlet.write_if_possible(line.as_bytes());
        }
    }

    /// The caller sees end-of-file, and the rest goes to the log.
    pub fn divert(&mut self, log: &mut Log) {
        log.append(self.unsent());
        (self.outlet, self.is_blocked, self.owed) = (None, false, 0);
    }
}

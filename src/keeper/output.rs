//! Carrying a command's output to its caller, and to the log once the caller is done with it.

use std::io::{ErrorKind, Read};
use std::time::Duration;

use ostler_core::time::Awake;
use ostler_os::child::Launch;
use ostler_os::clock;
use ostler_os::streams::{self, Flow, Outlet, Tap};
use ostler_os::wait::{Interest, Wait};

use crate::log::Log;

/// After the first process exits, a helper such as `tee` may still be passing its output on.
const DRAIN_SILENCE: Duration = Duration::from_millis(250);
const DRAIN_LIMIT: Duration = Duration::from_secs(1);
/// Transfers in one turn, so that a flood does not keep the keeper from its other duties.
const BURST: usize = 16;
/// A stream that has carried this much gets a large pipe.
const FLOOD_BYTES: usize = 1 << 20;
const CHUNK_BYTES: usize = 64 << 10;
/// A large pipe is left to fill for this long, since waking for each small write costs more than the copy.
const REST: Duration = Duration::from_micros(300);

struct Stream {
    source: Tap,
    /// Without one, the stream goes to the log.
    outlet: Option<Outlet>,
    is_blocked: bool,
    /// What was written before the first process exited. It is delivered however slow the reader is.
    owed: usize,
    carried: usize,
    is_enlarged: bool,
    rests_until: Option<Awake>,
}

enum Fate {
    Open,
    Ended,
    ReaderLeft,
}

#[derive(Clone, Copy)]
struct Drain {
    since: Awake,
    last_output: Awake,
}

pub struct Output {
    streams: Vec<Stream>,
    log: Log,
    buffer: Vec<u8>,
    drain: Option<Drain>,
}

/// Gives a command its output streams, and returns the pipes that the keeper has to read.
pub fn connect(launch: &mut Launch, is_captured: bool) -> std::io::Result<Vec<(Tap, Option<Outlet>)>> {
    if is_captured {
        let (source, writer) = streams::pipe()?;
        (launch.stdout, launch.stderr) = (Some(writer.try_clone()?), Some(writer));
        return Ok(vec![(source, None)]);
    }
    let interposed = streams::interpose()?;
    (launch.stdout, launch.stderr) = (interposed.stdout, interposed.stderr);
    Ok(interposed.relays.into_iter().map(|(source, outlet)| (source, Some(outlet))).collect())
}

impl Output {
    pub fn new(streams: impl IntoIterator<Item = (Tap, Option<Outlet>)>, log: Log) -> Self {
        let stream = |(source, outlet)| Stream {
            source,
            outlet,
            is_blocked: false,
            owed: 0,
            carried: 0,
            is_enlarged: false,
            rests_until: None,
        };
        Self { streams: streams.into_iter().map(stream).collect(), log, buffer: Vec::new(), drain: None }
    }

    pub fn lost_bytes(&self) -> u64 {
        self.log.lost
    }

    /// Adds a line of ostler's own to the log.
    pub fn remark(&mut self, text: &str) {
        self.log.append(format!("ostler: {text}\n").as_bytes());
    }

    pub fn is_open(&self) -> bool {
        !self.streams.is_empty()
    }

    /// Adds the streams to a wait, and returns when a pump is due without them.
    pub fn join<'a, Token: Copy>(&'a self, wait: &mut Wait<'a, Token>, token: Token) -> Option<Awake> {
        for stream in &self.streams {
            if let Some(outlet) = &stream.outlet {
                wait.on(outlet, if stream.is_blocked { Interest::Write } else { Interest::Hangup }, token);
            }
            if !stream.is_blocked && stream.rests_until.is_none() {
                wait.on(&stream.source, Interest::Read, token);
            }
        }
        self.streams.iter().filter_map(|stream| stream.rests_until).chain(self.drain_end()).min()
    }

    fn drain_end(&self) -> Option<Awake> {
        let drain = self.drain.filter(|_| self.streams.iter().all(|stream| stream.owed == 0))?;
        let is_blocked = self.streams.iter().any(|stream| stream.is_blocked);
        let silence = if is_blocked { DRAIN_LIMIT } else { DRAIN_SILENCE };
        Some((drain.since + DRAIN_LIMIT).min(drain.last_output + silence))
    }

    /// Moves what can be moved. When a reader has left, `must_survive` says whether the writers are
    /// to be kept from a broken pipe.
    pub fn pump(&mut self, must_survive: impl Fn() -> bool) {
        let mut streams = std::mem::take(&mut self.streams);
        streams.retain_mut(|stream| match self.pump_one(stream) {
            Fate::Open => true,
            Fate::Ended => false,
            Fate::ReaderLeft if must_survive() => {
                divert(stream, &mut self.log);
                true
            }
            Fate::ReaderLeft => false,
        });
        self.streams = streams;
        if self.drain.is_some()
            && (!self.is_open() || self.drain_end().is_some_and(|end| end <= clock::awake()))
        {
            self.leave_caller();
        }
    }

    fn pump_one(&mut self, stream: &mut Stream) -> Fate {
        (stream.is_blocked, stream.rests_until) = (false, None);
        for _ in 0..BURST {
            let flow = match &mut stream.outlet {
                Some(outlet) => outlet.take_from(&stream.source),
                None => Ok(self.log_from(&stream.source)),
            };
            match flow {
                Ok(Flow::Moved(count)) => {
                    self.note_output(stream, count);
                    if stream.is_enlarged && streams::pending_bytes(&stream.source) < CHUNK_BYTES / 2 {
                        stream.rests_until = Some(clock::awake() + REST);
                        break;
                    }
                }
                Ok(Flow::SourceEnded) => return Fate::Ended,
                Ok(Flow::SourceEmpty) => {
                    let has_left = |outlet| Wait::is_ready_now(outlet, Interest::Hangup);
                    return if stream.outlet.as_ref().is_some_and(has_left) {
                        Fate::ReaderLeft
                    } else {
                        Fate::Open
                    };
                }
                Ok(Flow::OutletFull) => {
                    stream.is_blocked = true;
                    return Fate::Open;
                }
                Err(_) => return Fate::ReaderLeft,
            }
        }
        stream.is_blocked = stream.outlet.as_ref().is_some_and(|outlet| !outlet.unsent().is_empty());
        Fate::Open
    }

    fn log_from(&mut self, mut source: &Tap) -> Flow {
        self.buffer.resize(CHUNK_BYTES, 0);
        match source.read(&mut self.buffer) {
            Ok(count @ 1..) => {
                self.log.append(&self.buffer[..count]);
                Flow::Moved(count)
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => Flow::SourceEmpty,
            _ => Flow::SourceEnded,
        }
    }

    fn note_output(&mut self, stream: &mut Stream, count: usize) {
        if let Some(drain) = &mut self.drain {
            drain.last_output = clock::awake();
            if stream.owed > 0 {
                drain.since = drain.last_output;
            }
        }
        stream.owed = stream.owed.saturating_sub(count);
        if (stream.carried..stream.carried.saturating_add(count)).contains(&FLOOD_BYTES) {
            stream.is_enlarged = streams::enlarge(&stream.source);
        }
        stream.carried = stream.carried.saturating_add(count);
    }

    /// The first process has exited.
    pub fn begin_drain(&mut self) {
        for stream in &mut self.streams {
            let unsent = stream.outlet.as_ref().map_or(0, |outlet| outlet.unsent().len());
            stream.owed = streams::pending_bytes(&stream.source) + unsent;
        }
        let now = clock::awake();
        self.drain = Some(Drain { since: now, last_output: now });
    }

    /// Logs all that has been written so far, so that a result which follows is whole.
    pub fn catch_up(&mut self) {
        let streams = std::mem::take(&mut self.streams);
        for stream in streams.iter().filter(|stream| stream.outlet.is_none()) {
            let mut owed = streams::pending_bytes(&stream.source);
            while let Some(Flow::Moved(count)) = (owed > 0).then(|| self.log_from(&stream.source)) {
                owed = owed.saturating_sub(count);
            }
        }
        self.streams = streams;
    }

    pub fn is_draining(&self) -> bool {
        self.drain.is_some()
    }

    /// The caller sees end-of-file, and whatever still writes goes to the log.
    pub fn leave_caller(&mut self) {
        self.drain = None;
        for stream in &mut self.streams {
            divert(stream, &mut self.log);
        }
    }
}

fn divert(stream: &mut Stream, log: &mut Log) {
    if let Some(outlet) = stream.outlet.take() {
        log.append(outlet.unsent());
    }
    (stream.is_blocked, stream.owed) = (false, 0);
}

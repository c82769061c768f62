//! Carrying a command's output to its caller, and to the log once the caller is done with it.

mod stream;

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::time::Duration;

use ostler_core::model::process::ProcessId;
use ostler_core::model::time::{Awake, earliest};
use ostler_os::child::Launch;
use ostler_os::streams::{self, Outlet, Tap};
use ostler_os::wait::Wait;
use ostler_os::{clock, output_files};

use crate::state::log::Log;
use stream::{Fate, Stream};

/// After the first process exits, what it left may still have something to say.
const BRIEF: Patience = Patience { silence: Duration::from_millis(250), limit: Duration::from_secs(1) };
/// For a caller that would have waited for ever, and so has had all that a short job printed.
const LONG: Patience = Patience { silence: Duration::from_secs(2), limit: Duration::from_secs(5) };
/// A caller that has read nothing for this long may be waiting for the front to exit first.
const STALL: Duration = Duration::from_secs(3);
const KEPT_OF_A_FILE: u64 = 256 << 10;

#[derive(Clone, Copy)]
struct Patience {
    silence: Duration,
    limit: Duration,
}

/// The time after the first process has exited.
#[derive(Clone, Copy)]
struct Drain {
    began: Awake,
    /// The limit counts from here, which moves on while output is owed or a filter works.
    since: Awake,
    made_room_at: Awake,
}

pub struct Output {
    streams: Vec<Stream>,
    log: Log,
    patience: Patience,
    drain: Option<Drain>,
    /// A stderr that is not relayed, kept until the drain ends since the front may leave before that.
    direct_stderr: Option<File>,
    /// When the last writer closed a stderr that is relayed.
    pub stderr_ended_at: Option<Awake>,
    /// What a promoted command writes to in place of a pipe. Its caller has deleted that by the time it ends.
    adopted: Option<File>,
}

/// Gives a command its output streams, and returns the pipes that the keeper has to read.
pub fn connect(launch: &mut Launch, is_captured: bool) -> std::io::Result<Vec<(Tap, Option<Outlet>)>> {
    if is_captured {
        let (source, writer) = streams::pipe()?;
        (launch.stdout, launch.stderr) = (Some(writer.try_clone()?), Some(writer));
        return Ok(vec![(source, None)]);
    }
    let interposed = streams::interpose()?;
    (launch.stdout, launch.stderr, launch.others) = (interposed.stdout, interposed.stderr, interposed.others);
    Ok(interposed.relays.into_iter().map(|(source, outlet)| (source, Some(outlet))).collect())
}

impl Output {
    /// Call it while stderr is still the caller's.
    pub fn new(streams: impl IntoIterator<Item = (Tap, Option<Outlet>)>, log: Log, is_patient: bool) -> Self {
        let streams: Vec<_> =
            streams.into_iter().map(|(source, outlet)| Stream::new(source, outlet)).collect();
        let direct_stderr = streams.iter().any(Stream::is_relayed).then(streams::direct_stderr).flatten();
        let patience = if is_patient { LONG } else { BRIEF };
        Self { streams, log, patience, drain: None, direct_stderr, stderr_ended_at: None, adopted: None }
    }

    pub fn log(&self) -> &Log {
        &self.log
    }

    /// Adds a line of ostler's own to the log.
    pub fn remark(&mut self, text: &str) {
        self.log.append(format!("ostler: {text}\n").as_bytes());
    }

    pub fn is_open(&self) -> bool {
        !self.streams.is_empty()
    }

    /// Whether the caller's reader is behind.
    pub fn is_blocked(&self) -> bool {
        self.streams.iter().any(|stream| stream.is_blocked)
    }

    /// Whether some of what the first process wrote has yet to be passed on.
    pub fn is_owed(&self) -> bool {
        self.streams.iter().any(|stream| stream.owed > 0)
    }

    /// Adds the streams to a wait, and returns when a pump is due without them.
    pub fn join<'a, Token: Copy>(&'a self, wait: &mut Wait<'a, Token>, token: Token) -> Option<Awake> {
        let due = self.streams.iter().filter_map(|stream| stream.join(wait, token)).min();
        let stall =
            self.drain.and_then(|drain| self.streams.iter().filter_map(|it| drain.stall_of(it)).min());
        earliest([due, stall, self.drain_end()])
    }

    /// Moves what can be moved. When a reader has left, `must_survive` says whether the writers are
    /// to be kept from a broken pipe.
    pub fn pump(&mut self, must_survive: impl Fn() -> bool) {
        let was_owed = self.is_owed();
        self.streams.retain_mut(|stream| match stream.pump(&mut self.log) {
            Fate::Open => true,
            Fate::ReaderLeft if must_survive() => {
                stream.divert(&mut self.log);
                true
            }
            Fate::ReaderLeft => false,
            Fate::Ended => {
                self.stderr_ended_at = self.stderr_ended_at.or(stream.is_stderr().then(clock::awake));
                false
            }
        });
        self.direct_stderr.take_if(|_| !self.streams.iter().any(Stream::is_relayed));
        let Some(drain) = &mut self.drain else { return };
        let now = clock::awake();
        for stream in self.streams.iter_mut().filter(|stream| stream.is_blocked) {
            let has_stalled = drain.stall_of(stream).is_some_and(|stall| stall <= now);
            if has_stalled || stream.would_have_fitted() {
                stream.flush(&mut self.log);
                drain.made_room_at = now;
            }
        }
        if was_owed {
            drain.since = now;
        }
        self.drain.take_if(|_| self.streams.is_empty());
    }

    /// The first process has exited.
    pub fn begin_drain(&mut self) {
        self.streams.iter_mut().for_each(|stream| stream.owed = stream.waiting_bytes());
        let now = clock::awake();
        self.drain = Some(Drain { began: now, since: now, made_room_at: now });
    }

    /// A filter is at work, so the drain's time starts again.
    pub fn extend_drain(&mut self) {
        self.drain.iter_mut().for_each(|drain| drain.since = clock::awake());
    }

    pub fn is_draining(&self) -> bool {
        self.drain.is_some()
    }

    /// The front stays for the first process's output and a moment more. A filter can finish without it.
    pub fn holds_front(&self) -> bool {
        self.drain.is_some_and(|drain| self.is_owed() || clock::awake() < drain.began + self.patience.limit)
    }

    pub fn is_drain_over(&self) -> bool {
        self.drain_end().is_some_and(|end| end <= clock::awake())
    }

    fn drain_end(&self) -> Option<Awake> {
        let Drain { since, .. } = self.drain.filter(|_| !self.is_owed())?;
        let last_output = self.streams.iter().map(|stream| stream.moved_at).fold(since, Awake::max);
        let Patience { silence, limit } = self.patience;
        Some((since + limit).min(last_output + if self.is_blocked() { limit } else { silence }))
    }

    /// Whether a leftover could still write to the caller.
    pub fn is_held_by_leftover(&self) -> bool {
        self.streams.iter().any(|stream| stream.is_relayed() && stream.has_writers())
    }

    /// Passes on what has been written, and then this line on stderr. A stream that a leftover holds
    /// goes to the log from here on. Any other ends by itself once its reader has caught up.
    pub fn end_drain(&mut self, last_line: Option<&str>) {
        self.drain = None;
        let last_line = last_line.map(|line| format!("ostler: {line}\n"));
        if let Some((file, line)) = self.direct_stderr.take().zip(last_line.as_ref()) {
            streams::write_if_possible(&file, line);
        }
        for stream in &mut self.streams {
            stream.flush(&mut self.log);
            if let Some(line) = last_line.as_ref().filter(|_| stream.is_stderr()) {
                stream.tell_caller(line);
            }
            if stream.has_writers() {
                stream.divert(&mut self.log);
            }
        }
    }

    /// Logs all that has been written so far, so that a result which follows is whole.
    pub fn catch_up(&mut self) {
        self.streams.iter_mut().filter(|it| !it.is_relayed()).for_each(|it| it.flush(&mut self.log));
        if let Some(mut file) = self.adopted.take() {
            let (length, mut end) = (file.metadata().map_or(0, |it| it.len()), Vec::new());
            let _ = file.seek(SeekFrom::Start(length.saturating_sub(KEPT_OF_A_FILE)));
            let _ = file.take(KEPT_OF_A_FILE).read_to_end(&mut end);
            self.log.append(&end);
        }
        self.restore_log();
    }

    pub fn adopt_file_of(&mut self, root: ProcessId) {
        self.adopted = output_files::of(root).pop().map(|(_, file)| file);
    }

    /// For a command that has left its caller. Not every system lets its file be adopted.
    pub fn is_logged(&self) -> bool {
        self.is_open() || self.adopted.is_some()
    }

    pub fn restore_log(&mut self) {
        self.log.restore();
    }

    /// The caller gets what has been written and then end-of-file, whatever still runs.
    pub fn leave_caller(&mut self) {
        (self.drain, self.direct_stderr) = (None, None);
        for stream in self.streams.iter_mut().filter(|stream| stream.is_relayed()) {
            stream.flush(&mut self.log);
            stream.divert(&mut self.log);
        }
    }
}

impl Drain {
    fn stall_of(&self, stream: &Stream) -> Option<Awake> {
        stream.is_blocked.then(|| stream.moved_at.max(self.made_room_at) + STALL)
    }
}

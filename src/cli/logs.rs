//! `logs`, and a log rendered for a result.

use std::io;
use std::process::ExitCode;

use ostler_core::model::failure::{Code, Doing, Result};
use ostler_core::model::lease::{Lease, State};
use ostler_core::output::render::{self, Cleaner, Excerpt};
use ostler_core::protocol::result::Captured;
use ostler_core::protocol::{Call, Request, Until};
use ostler_os::files::{self, Changes};
use ostler_os::wait::{Interest, Wait};
use ostler_os::{clock, streams};

use super::arguments::Logs;
use super::output::print;
use super::{Context, results};
use crate::ipc::channel::Channel;
use crate::ipc::client;
use crate::say;
use crate::state::home::Home;
use crate::state::log::{self, Reader};

const CHUNK: u64 = 64 << 10;
const REMOVED: &str =
    "[the log is gone: it could not be written, or was removed to make room for newer ones]";

pub fn captured(home: &Home, lease: &Lease, from: u64, budget: usize) -> Captured {
    let log_path = home.log(&lease.id);
    let Ok((mut excerpt, end)) = Reader::open(&log_path, lease).and_then(|reader| reader.excerpt(from))
    else {
        let truncated = lease.command().is_some_and(|command| command.is_captured);
        let output = if truncated { REMOVED.to_owned() } else { String::new() };
        return Captured { output, truncated, next_offset: from, log_path, ..Captured::default() };
    };
    let mut next_offset = end.next;
    if lease.state() == State::Active {
        let Excerpt { head, after_gap } = &mut excerpt;
        let last = after_gap.as_mut().unwrap_or(head);
        next_offset -= last.drain(render::whole_length(last)..).len() as u64;
    }
    let dropped = if end.dropped > 0 {
        format!(", apart from {} bytes that were dropped", end.dropped)
    } else {
        String::new()
    };
    let omission = format!("[output is left out here; it is in {}{dropped}]", log_path.display());
    let lost = lease.command().map_or(0, |command| command.lost_bytes);
    if lost > 0 {
        let notice = format!("\n[{lost} bytes of output could not be stored; the disk may be full]\n");
        excerpt.after_gap.as_mut().unwrap_or(&mut excerpt.head).extend(notice.bytes());
    }
    let rendered = render::render(&excerpt, budget, &omission);
    Captured {
        output: rendered.text,
        truncated: rendered.is_truncated || lost > 0,
        dropped_bytes: end.dropped + lost,
        next_offset,
        log_path,
    }
}

pub fn logs(context: &Context, options: Logs) -> Result<ExitCode> {
    let lease = results::report_of(context, &options.target, Until::Now)?.lease;
    if context.output.is_json {
        if options.follow || options.raw {
            return Err(Code::Usage
                .because("--json prints one document of text, so it goes with neither --follow nor --raw"));
        }
        let mut found = captured(
            &context.home,
            &lease,
            options.from,
            options.budget.unwrap_or(context.settings.output_budget),
        );
        if let Some(count) = options.tail {
            found.output = render::last_lines(&found.output, count).to_owned();
        }
        return Ok(context.output.show(&found, String::new));
    }
    let path = context.home.log(&lease.id);
    let action = format!("read {}", path.display());
    let follows = options.follow && lease.state() == State::Active;
    if follows {
        // A keeper makes the log of leftovers only once they write.
        files::private().open(&path).doing(&action)?;
    }
    let reader = match Reader::open(&path, &lease) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            let was_captured = lease.command().is_some_and(|command| command.is_captured);
            say(if was_captured { REMOVED } else { "nothing was captured for this lease" });
            return Ok(ExitCode::SUCCESS);
        }
        opened => opened.doing(&action)?,
    };
    let offset = options
        .tail
        .map_or(Ok(0), |count| start_of_last_lines(&reader, count))
        .doing(&action)?
        .max(options.from);
    let (cleaner, sink) = ((!options.raw).then(Cleaner::default), |bytes: &[u8], _: u64| print(bytes));
    let mut printer = Printer { reader, lease: lease.id, offset, cleaner, sink };
    if follows {
        let changes = Changes::of(&path).doing(&action)?;
        let connect = || client::connect(&context.home, clock::awake() + client::START_PATIENCE);
        while !printer.follow(connect()?, Until::Closing, &changes)? {}
    }
    printer.finish().doing(&action)?;
    Ok(ExitCode::SUCCESS)
}

/// Gives `sink` a command's output as text, with the offset that follows it, until the command has ended.
pub fn stream(
    home: &Home,
    lease: &Lease,
    offset: u64,
    daemon: Channel,
    sink: impl FnMut(&[u8], u64) -> bool,
) -> Result<()> {
    let path = home.log(&lease.id);
    let action = format!("read {}", path.display());
    files::private().open(&path).doing(&action)?;
    let (reader, changes) = (Reader::open(&path, lease).doing(&action)?, Changes::of(&path).doing(&action)?);
    let mut printer =
        Printer { reader, lease: lease.id.clone(), offset, cleaner: Some(Cleaner::default()), sink };
    if !printer.follow(daemon, Until::Result, &changes)? {
        return Err(client::vanished());
    }
    printer.finish().doing(&action)
}

/// The lines are those of the log's last part, after any gap.
fn start_of_last_lines(reader: &Reader, mut count: usize) -> io::Result<u64> {
    let length = reader.read(0, 0)?.length;
    let mut end = if count == 0 { return Ok(length) } else { length.saturating_sub(1) };
    while end > 0 {
        let from = end.saturating_sub(CHUNK);
        let piece = reader.read(from, end - from)?;
        let start = from + piece.skipped;
        if piece.next < end {
            // The gap lies in between, so what follows it is read on its own.
            let after = reader.read(piece.next, end - piece.next)?;
            return Ok(
                after_line_feeds(&after.bytes, piece.next + after.skipped, end, &mut count).unwrap_or(0)
            );
        }
        match after_line_feeds(&piece.bytes, start, end, &mut count) {
            Some(found) => return Ok(found),
            None if piece.skipped > 0 => return Ok(from),
            None => end = from,
        }
    }
    Ok(0)
}

/// Counts line feeds down from `end`, and gives the offset after the one that makes `count` zero.
fn after_line_feeds(bytes: &[u8], start: u64, end: u64, count: &mut usize) -> Option<u64> {
    let feeds = (0..bytes.len()).rev().filter(|at| bytes[*at] == b'\n').map(|at| start + at as u64);
    feeds.filter(|at| *at < end).find_map(|at| {
        *count -= 1;
        (*count == 0).then_some(at + 1)
    })
}

struct Printer<Sink> {
    reader: Reader,
    lease: String,
    offset: u64,
    cleaner: Option<Cleaner>,
    /// Takes bytes and the offset after them, and returns whether its reader is still there.
    sink: Sink,
}

impl<Sink: FnMut(&[u8], u64) -> bool> Printer<Sink> {
    /// Prints up to where the log ends now, and returns whether our own reader is still there.
    fn catch_up(&mut self) -> io::Result<bool> {
        let end = self.reader.read(0, 0)?.length;
        while self.offset < end {
            let piece = self.reader.read(self.offset, CHUNK)?;
            if piece.skipped > 0 {
                self.pass_on(log::marker(&self.lease, Some(piece.skipped)).as_bytes());
            }
            self.offset = piece.next;
            if piece.bytes.is_empty() {
                break;
            }
            if !self.pass_on(&piece.bytes) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn pass_on(&mut self, bytes: &[u8]) -> bool {
        let Some(cleaner) = &mut self.cleaner else { return (self.sink)(bytes, self.offset) };
        cleaner.feed(bytes);
        (self.sink)(cleaner.take_settled().as_bytes(), self.offset)
    }

    fn finish(mut self) -> io::Result<()> {
        self.catch_up()?;
        if let Some(cleaner) = self.cleaner {
            (self.sink)(cleaner.finish().as_bytes(), self.offset);
        }
        Ok(())
    }

    /// Returns true when the lease has come that far or our own reader has left, and false if the daemon has.
    fn follow(&mut self, mut daemon: Channel, until: Until, changes: &Changes) -> Result<bool> {
        let stdout = streams::stdout();
        daemon.send(&Call::new(Some(1), &Request::Wait { id: self.lease.clone(), until }));
        while !daemon.is_broken() {
            changes.clear();
            // Only Linux tells of a reader that has left before a write fails.
            let is_read = self.catch_up().doing("read the log")?
                && self
                    .cleaner
                    .as_mut()
                    .is_none_or(|it| (self.sink)(it.take_lines().as_bytes(), self.offset));
            if !is_read {
                return Ok(true);
            }
            let mut wait = Wait::default();
            wait.on(changes, Interest::Read, false);
            wait.on(daemon.stream(), daemon.interest(), false);
            wait.on(&stdout, Interest::Hangup, true);
            let has_reader_left = wait.until(None).contains(&true);
            daemon.exchange();
            if has_reader_left || matches!(daemon.next_line(), Ok(Some(_))) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

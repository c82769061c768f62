//! The thread that writes, so that whoever signals never waits for the disk.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};
use std::{io, mem, thread};

use ostler_core::model::event::{Cause, Event, Kind, Subject};
use ostler_os::signal;

use super::counter::Counter;
use super::files::{self, Category};

/// What one lease or session may put in one category in an hour. The rest goes to [`Category::Overflow`].
const SHARE_BYTES: usize = 32 << 10;
const SHARE_PERIOD: Duration = Duration::from_secs(3600);
/// With this many events unwritten, only signals are still taken, up to twice as many.
const MAX_UNWRITTEN: usize = 2048;
const RETRY_AFTER: Duration = Duration::from_secs(2);
const STACK_BYTES: usize = 512 << 10;

enum Message {
    Event(Box<Event>),
    /// Answered once all that came before it has been tried.
    Flush(Sender<()>),
}

#[derive(Default)]
struct Counts {
    unwritten: AtomicUsize,
    dropped: AtomicUsize,
}

/// The caller's end.
pub struct Thread {
    messages: Sender<Message>,
    counts: Arc<Counts>,
}

impl Thread {
    pub fn start(folder: PathBuf) -> io::Result<Self> {
        let (messages, inbox) = mpsc::channel();
        let writer = Writer::new(folder);
        let counts = writer.counts.clone();
        let thread = thread::Builder::new().stack_size(STACK_BYTES);
        signal::with_all_blocked(|| thread.spawn(move || writer.serve(&inbox)))?;
        Ok(Self { messages, counts })
    }

    /// The first events of a trouble say the most about it, so it is the later ones that are dropped.
    pub fn send(&self, event: Event) {
        let room = if Category::of(&event) == Category::Signals { 2 * MAX_UNWRITTEN } else { MAX_UNWRITTEN };
        if self.counts.unwritten.load(Relaxed) < room {
            self.counts.unwritten.fetch_add(1, Relaxed);
            let _ = self.messages.send(Message::Event(Box::new(event)));
        } else {
            self.counts.dropped.fetch_add(1, Relaxed);
        }
    }

    pub fn flush(&self) -> Receiver<()> {
        let (done, answer) = mpsc::channel();
        let _ = self.messages.send(Message::Flush(done));
        answer
    }
}

pub struct Writer {
    folder: PathBuf,
    counts: Arc<Counts>,
    shares: Counter,
    /// What could not be written, for the next try.
    failed: Vec<Event>,
}

impl Writer {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, counts: Arc::default(), shares: Counter::new(SHARE_PERIOD), failed: Vec::new() }
    }

    fn serve(mut self, inbox: &Receiver<Message>) {
        let mut last_retry = Instant::now();
        loop {
            if last_retry.elapsed() >= RETRY_AFTER {
                self.retry();
                last_retry = Instant::now();
            }
            let patience = if self.failed.is_empty() { Duration::MAX } else { RETRY_AFTER };
            match inbox.recv_timeout(patience) {
                Ok(Message::Event(event)) => _ = self.write_or_keep(event.fit_to_store()),
                Ok(Message::Flush(done)) => {
                    self.retry();
                    let _ = done.send(());
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    }

    /// A category that fails is not tried again in this round, and holds up no other.
    fn retry(&mut self) {
        let mut failing = Vec::new();
        for event in mem::take(&mut self.failed) {
            let category = Category::of(&event);
            if failing.contains(&category) {
                self.failed.push(event);
            } else if !self.write_or_keep(event) {
                failing.push(category);
            }
        }
    }

    /// Returns whether it was written.
    fn write_or_keep(&mut self, event: Event) -> bool {
        if self.write(&event).is_err() {
            self.failed.push(event);
            return false;
        }
        if self.counts.unwritten.fetch_sub(1, Relaxed) == 1 {
            self.tell_of_dropped(event);
        }
        true
    }

    fn tell_of_dropped(&mut self, last: Event) {
        if let dropped @ 1.. = self.counts.dropped.swap(0, Relaxed) {
            let why = format!("{dropped} later events are lost, since the disk did not take them in time");
            let (subject, cause) = (Subject::NONE, Cause::unasked(why));
            let (kind, signals, processes) = (Kind::Fault, Vec::new(), Vec::new());
            let _ = self.write(&Event { kind, signals, processes, subject, cause, ..last });
        }
    }

    pub fn write(&mut self, event: &Event) -> io::Result<()> {
        let (line, category) = (serde_json::to_string(event)?, Category::of(event));
        // With the reason, so that a flood of other signals leaves room for the one that ends the lease.
        let share = (category, &event.subject, event.cause.reason.map(|reason| reason.in_words()));
        let has_room = self.shares.add(share, 0) < SHARE_BYTES;
        files::append(&self.folder, if has_room { category } else { Category::Overflow }, &line)?;
        self.shares.add(share, line.len());
        Ok(())
    }
}

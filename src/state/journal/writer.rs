//! What one process has yet to write to the journal, and what it has lately written.

use std::cell::Cell;
use std::collections::{BTreeMap, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use ostler_core::model::event::{Cause, Event, Kind, MAX_PROCESSES, Part, Subject};
use ostler_core::model::process::Named;
use ostler_core::model::time::Awake;
use ostler_os::clock;

use super::shelves::{self, Shelf};
use crate::state::home::Home;

/// For this long a repeated sparing or fault is left out, and a lease's share is counted.
const PERIOD: Duration = Duration::from_secs(60);
/// What one lease may put on one shelf in a period. The rest goes to [`Shelf::Overflow`].
const SHARE_BYTES: usize = 16 << 10;
const MAX_REMEMBERED: usize = 4096;
/// Events that could not be written are kept for the next try.
const MAX_UNWRITTEN: usize = 256;

pub struct Entry {
    pub kind: Kind,
    pub shelf: Shelf,
    pub signals: Vec<String>,
    pub processes: Vec<Named>,
    pub subject: Subject,
    pub cause: Cause,
}

impl Entry {
    pub fn new(kind: Kind, subject: Subject, cause: Cause) -> Self {
        let shelf = match kind {
            Kind::Signal => Shelf::Signals,
            Kind::Spared => Shelf::Spared,
            Kind::Refused => Shelf::Refused,
            Kind::Fault => Shelf::Faults,
        };
        Self { kind, shelf, signals: Vec::new(), processes: Vec::new(), subject, cause }
    }
}

pub struct Writer {
    part: Part,
    folder: Option<PathBuf>,
    pub postponements: u32,
    unwritten: VecDeque<(Shelf, Event)>,
    /// How often each thing has been told in this period, or in how many bytes, by a hash of it.
    counts: BTreeMap<u64, usize>,
    period_ends: Awake,
}

/// It does nothing during a panic in the writer itself.
pub fn with(act: impl FnOnce(&mut Writer)) {
    static WRITER: Mutex<Writer> = Mutex::new(Writer::new(Part::Cli, None));
    thread_local!(static IS_WRITING: Cell<bool> = const { Cell::new(false) });
    if !IS_WRITING.replace(true) {
        act(&mut WRITER.lock().unwrap_or_else(PoisonError::into_inner));
        IS_WRITING.set(false);
    }
}

impl Writer {
    const fn new(part: Part, folder: Option<PathBuf>) -> Self {
        Self {
            part,
            folder,
            postponements: 0,
            unwritten: VecDeque::new(),
            counts: BTreeMap::new(),
            period_ends: Awake::ZERO,
        }
    }

    /// A forked process must not write its parent's events a second time.
    pub fn play(&mut self, part: Part, folder: Option<PathBuf>) {
        self.unwritten.retain(|(_, event)| event.part_pid == std::process::id());
        (self.part, self.folder) = (part, folder);
    }

    pub fn add(&mut self, Entry { kind, shelf, signals, processes, subject, cause }: Entry) {
        if self.period_ends <= clock::awake() || self.counts.len() > MAX_REMEMBERED {
            (self.counts, self.period_ends) = (BTreeMap::new(), clock::awake() + PERIOD);
        }
        let pids: Vec<u32> = processes.iter().map(|process| process.pid).collect();
        if matches!(kind, Kind::Spared | Kind::Fault) && self.count((kind, &subject, &cause.why, pids), 1) > 1
        {
            return;
        }
        // Finer than a millisecond, since it orders the events of several writers.
        let at = std::time::SystemTime::now().try_into().unwrap_or_default();
        let (part, part_pid) = (self.part, std::process::id());
        let event = Event { at, kind, part, part_pid, signals, processes: Vec::new(), subject, cause };
        for some in processes.chunks(MAX_PROCESSES).chain(processes.is_empty().then_some(&[][..])) {
            self.unwritten.push_back((shelf, Event { processes: some.to_vec(), ..event.clone() }));
        }
    }

    pub fn flush_unless_postponed(&mut self) {
        if self.postponements == 0 {
            self.flush();
        }
    }

    /// A shelf that fails is not tried again in this call, and holds up no other.
    pub fn flush(&mut self) {
        if self.unwritten.is_empty() {
            return;
        }
        self.folder = self.folder.take().or_else(|| Some(Home::locate().ok()?.journal()));
        let mut failed = Vec::new();
        for (shelf, event) in std::mem::take(&mut self.unwritten) {
            if failed.contains(&shelf) || self.write(shelf, &event).is_none() {
                failed.push(shelf);
                failed.dedup();
                self.unwritten.push_back((shelf, event));
            }
        }
        // The first events of a trouble say the most about it.
        self.unwritten.truncate(MAX_UNWRITTEN);
    }

    fn write(&mut self, shelf: Shelf, event: &Event) -> Option<()> {
        let line = serde_json::to_string(&event.clone().fit_to_store()).ok()?;
        let share = (shelf, &event.subject.lease);
        let has_share = event.subject.lease.is_none() || self.count(share, 0) < SHARE_BYTES;
        let place = if has_share { shelf } else { Shelf::Overflow };
        shelves::append(self.folder.as_ref()?, place, &line).ok()?;
        self.count(share, line.len());
        Some(())
    }

    fn count(&mut self, thing: impl Hash, more: usize) -> usize {
        let mut hasher = DefaultHasher::new();
        thing.hash(&mut hasher);
        let count = self.counts.entry(hasher.finish()).or_default();
        *count += more;
        *count
    }
}

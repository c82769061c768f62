//! What the system shows of why a process does not run. A system that shows nothing gives the defaults.

use std::time::Duration;

use crate::model::process::Process;

/// What one thread waits for. A file goes by the name that the system gives it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Wait {
    /// It is using a processor, or waiting for one.
    Processor,
    /// A sleep of this whole length.
    Sleep(Duration),
    /// A sleep with this much left.
    SleepUntil(Duration),
    /// The end of this child, or of any.
    Child(Option<u32>),
    FileLock(String),
    /// Somebody to open the other end of a FIFO.
    Partner(End),
    /// Input from a pipe or an open FIFO, or room in it.
    Pipe(End),
    Terminal,
    /// Another thread of its process, with no time limit.
    Thread,
    /// A lock in memory that processes share, with no time limit.
    Semaphore,
    /// Anything else, such as the network, a signal, or the first of several events.
    Other,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct End {
    pub file: String,
    pub writes: bool,
}

impl End {
    pub fn has_path(&self) -> bool {
        self.file.starts_with('/')
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lock {
    Shared,
    Exclusive,
}

pub trait Sight {
    /// One for each thread, the main one first. It is empty if they cannot all be read.
    fn waits(&self, _: &Process) -> Vec<Wait> {
        Vec::new()
    }

    /// What it has open. A file that is open both ways is there twice.
    fn ends(&self, _: &Process) -> Vec<End> {
        Vec::new()
    }

    /// The strongest that it holds.
    fn lock_on(&self, _: &Process, _file: &str) -> Option<Lock> {
        None
    }

    /// Those that have taken a lock on any file. One that has only inherited its lock is missing.
    fn lockers(&self) -> Vec<Process> {
        Vec::new()
    }

    fn everyone(&self) -> Vec<Process> {
        Vec::new()
    }

    fn arguments(&self, _: &Process) -> Vec<String> {
        Vec::new()
    }

    fn listens(&self, _: &Process) -> bool {
        false
    }
}

//! The types that every system's modules share. Each module passes on those that it uses.

use std::ffi::OsString;
use std::io::{self, PipeWriter};
use std::num::NonZeroUsize;

use ostler_core::model::process::Exit;
use serde::{Deserialize, Serialize};

use crate::streams::{Outlet, Tap};

#[derive(Default, Serialize, Deserialize)]
pub struct Launch {
    pub arguments: Vec<OsString>,
    /// The only argument is a line for the system's shell.
    pub is_script: bool,
    pub variables: Vec<(OsString, OsString)>,
    /// They go before `variables` are set.
    pub removed_variables: Vec<OsString>,
    pub has_empty_stdin: bool,
    /// In place of the inherited streams.
    #[serde(skip)]
    pub stdout: Option<PipeWriter>,
    #[serde(skip)]
    pub stderr: Option<PipeWriter>,
    #[serde(skip)]
    pub others: Vec<(i32, PipeWriter)>,
    /// Whether it stays in our process group, with our terminal.
    pub shares_terminal: bool,
    pub share: Share,
}

/// What a shell exits with when a command cannot be run.
pub fn shell_code(error: &io::Error) -> i32 {
    if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 }
}

/// How much of the processors a command may take. Its children inherit it.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Share {
    pub is_low_priority: bool,
    pub cores: Option<NonZeroUsize>,
}

/// How a keeper finds what its command has started.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Containment {
    Subreaper,
    Job,
    /// The system keeps no account, so the keeper has to look.
    Scan,
}

impl Containment {
    /// For trying out on any system what macOS always does.
    pub(crate) fn is_scan_forced() -> bool {
        std::env::var_os("OSTLER_CONTAINMENT").is_some_and(|chosen| chosen.eq_ignore_ascii_case("scan"))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Subreaper => "subreaper",
            Self::Job => "job",
            Self::Scan => "scan",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Change {
    Ended(Exit),
    Stopped(i32),
    Continued,
}

#[derive(Default)]
pub struct Changes {
    pub by_pid: Vec<(u32, Change)>,
    /// The tree may have shrunk.
    pub has_news: bool,
    pub has_children: bool,
    /// New members that would die with the keeper unless they are shielded.
    pub exposed: Vec<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Notice {
    ChildChanged,
    Nudged,
    AskedToEnd,
}

/// A signal that the front received in place of its command.
#[derive(Debug, Clone, Copy)]
pub struct Caught {
    /// What to pass on, unless the command got it too.
    pub forward: Option<i32>,
    /// It was probably meant for a whole process group.
    pub is_for_group: bool,
    /// It asks the front's caller's job to end.
    pub is_request_to_end: bool,
    pub is_hangup: bool,
    /// Ctrl-Z, or the like.
    pub is_request_to_stop: bool,
    /// Where the system says.
    pub sender: Option<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Interest {
    Read,
    Write,
    ReadOrWrite,
    /// Only that the other end has gone, which every other interest includes. Outside Linux that
    /// shows only at the next write.
    Hangup,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Moved(usize),
    SourceEmpty,
    SourceEnded,
    OutletFull,
}

/// Pipes of our own in front of the caller's pipes and sockets. Terminals and files get none.
#[derive(Default)]
pub struct Interposed {
    pub stdout: Option<PipeWriter>,
    pub stderr: Option<PipeWriter>,
    /// For further descriptors, by number, that lead where one of those two does.
    pub others: Vec<(i32, PipeWriter)>,
    pub relays: Vec<(Tap, Outlet)>,
}

/// A mechanism that this machine lacks, and what happens without it.
pub struct Shortfall {
    pub name: &'static str,
    pub consequence: String,
}

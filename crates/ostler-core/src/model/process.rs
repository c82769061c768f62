//! Processes as the decisions see them.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

pub const FRONT_NAME: &str = "ostler";
pub const KEEPER_NAME: &str = "ostler-keeper";
pub const DAEMON_NAME: &str = "ostler-daemon";
pub const RESUMER_NAME: &str = "ostler-resumer";
/// A keeper starts out with the name of its front, so that one comes last.
pub const OWN_NAMES: [&str; 4] = [KEEPER_NAME, DAEMON_NAME, RESUMER_NAME, FRONT_NAME];

/// One process and no other, even after its pid is used again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ProcessId {
    pub pid: u32,
    /// When it started, in the system's own unit.
    pub start: u64,
    pub boot: u64,
    /// The pid namespace in which `pid` counts; 0 where the system has none.
    pub namespace: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Liveness {
    Alive,
    Dead,
    /// It could not be looked at. This never counts as dead.
    Unknown,
}

/// What a read found. An error says nothing about whether the thing is there.
pub type Seen<T> = Result<T, Unreadable>;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Unreadable {
    /// A process has this pid, and the system does not let us look at it.
    Hidden(u32),
    /// What could not be read, and why.
    Failed(String),
}

impl Unreadable {
    pub fn failed(what: impl Display, why: impl Display) -> Self {
        Self::Failed(format!("cannot read {what}: {why}"))
    }

    /// For a look at processes that may be anybody's, many of which are hidden for good.
    pub fn unless_hidden<T>(seen: Seen<Option<T>>) -> Seen<Option<T>> {
        if matches!(seen, Err(Self::Hidden(_))) { Ok(None) } else { seen }
    }
}

impl Display for Unreadable {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Hidden(pid) => write!(out, "the system hides process {pid}"),
            Self::Failed(why) => out.write_str(why),
        }
    }
}

/// What one look at a process's children found.
#[derive(Debug, Default)]
pub struct Children {
    pub alive: Vec<Process>,
    /// The pids of those that had ended. Their own children may have moved up unseen.
    pub ended: Vec<u32>,
    pub unreadable: Vec<Unreadable>,
}

impl Children {
    /// Sorts the pids that the system lists under a parent. `read` gives the live process with a pid.
    pub fn of(parent: ProcessId, pids: Seen<Vec<u32>>, read: impl Fn(u32) -> Seen<Option<Process>>) -> Self {
        let mut found = Self::default();
        for pid in pids.map_err(|why| found.unreadable.push(why)).unwrap_or_default() {
            match read(pid) {
                Ok(Some(child)) if child.parent == parent.pid && child.id.start >= parent.start => {
                    found.alive.push(child);
                }
                Ok(_) => found.ended.push(pid),
                Err(why) => found.unreadable.push(why),
            }
        }
        if found.alive.is_empty() {
            return found;
        }
        // The parent's pid may have gone to a stranger while its children were read.
        match read(parent.pid) {
            Ok(Some(still)) if still.id == parent => found,
            Ok(_) => Self { ended: vec![parent.pid], ..Self::default() },
            Err(why) => Self { unreadable: vec![why], ..Self::default() },
        }
    }
}

/// A live process at the moment it was read.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Process {
    pub id: ProcessId,
    pub parent: u32,
    pub group: u32,
    /// The pid of the leader of its process session, which may have ended; 0 where there is none.
    pub session: u32,
    pub name: String,
    /// It is a part of ostler, which its name alone does not prove.
    pub is_ours: bool,
    pub is_stopped: bool,
    pub has_terminal: bool,
    pub resident_bytes: u64,
    /// Its own processor time and that of the children it has waited for.
    pub cpu_time: std::time::Duration,
}

impl Process {
    /// These leave by themselves, and others depend on them until they do.
    pub fn is_ostler_service(&self) -> bool {
        self.is_ours && self.name != FRONT_NAME
    }

    pub fn is_keeper(&self) -> bool {
        self.is_ours && self.name == KEEPER_NAME
    }

    pub fn is_ostler(&self) -> bool {
        self.is_ours
    }
}

/// What the spare list needs beyond a name. It costs more to read than a [`Process`].
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Details {
    pub arguments: Vec<String>,
    pub serves_a_mount: bool,
    pub has_headless_environment: bool,
    /// It is in another process session than its parent, as a daemon is.
    pub is_detached: bool,
}

/// How a command's first process ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exit {
    Code(i32),
    Signal(i32),
}

impl Exit {
    pub fn code(self) -> Option<i32> {
        if let Self::Code(code) = self { Some(code) } else { None }
    }

    pub fn signal(self) -> Option<i32> {
        if let Self::Signal(signal) = self { Some(signal) } else { None }
    }

    pub fn as_shell_code(self) -> i32 {
        match self {
            Self::Code(code) => code,
            Self::Signal(signal) => 128 + signal,
        }
    }
}

/// A process as it is named to a person.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Named {
    pub pid: u32,
    pub name: String,
}

impl From<&Process> for Named {
    fn from(process: &Process) -> Self {
        Self { pid: process.id.pid, name: crate::text::secrets::mask(&process.name).into_owned() }
    }
}

//! Processes as the decisions see them.

use serde::{Deserialize, Serialize};

pub const FRONT_NAME: &str = "ostler";
pub const KEEPER_NAME: &str = "ostler-keeper";
pub const DAEMON_NAME: &str = "ostler-daemon";
pub const WARDEN_NAME: &str = "ostler-warden";
/// A keeper starts out with the name of its front, so that one comes last.
pub const OWN_NAMES: [&str; 4] = [KEEPER_NAME, DAEMON_NAME, WARDEN_NAME, FRONT_NAME];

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

/// A live process at the moment it was read.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Process {
    pub id: ProcessId,
    pub parent: u32,
    pub group: u32,
    pub name: String,
    pub is_stopped: bool,
    pub has_terminal: bool,
    pub resident_bytes: u64,
    /// Its own processor time and that of the children it has waited for.
    pub cpu_time: std::time::Duration,
}

impl Process {
    /// These leave by themselves, and others depend on them until they do.
    pub fn is_ostler_service(&self) -> bool {
        [KEEPER_NAME, DAEMON_NAME, WARDEN_NAME].contains(&self.name.as_str())
    }

    pub fn is_ostler(&self) -> bool {
        self.name == FRONT_NAME || self.is_ostler_service()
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

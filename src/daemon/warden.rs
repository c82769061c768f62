//! The warden: a process that resumes what the daemon has suspended, should the daemon die.

use std::io::{self, Write};
use std::process::Child;

use ostler_core::model::process::{ProcessId, WARDEN_NAME};
use ostler_os::{detach, process, signal};

/// The daemon's end. Dropping it resumes everything.
pub struct Warden {
    child: Child,
    suspended: Vec<ProcessId>,
}

impl Warden {
    pub fn start() -> io::Result<Self> {
        Ok(Self { child: detach::start_companion(&["daemon", "warden"])?, suspended: Vec::new() })
    }

    /// The warden hears of them first, so there is no moment at which one could be left suspended.
    pub fn suspend(&mut self, processes: &[ProcessId]) -> io::Result<()> {
        let line = serde_json::to_string(processes)? + "\n";
        self.child.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?.write_all(line.as_bytes())?;
        self.suspended.extend(processes);
        signal::send_all(processes.iter().copied(), &[signal::STOP]);
        Ok(())
    }

    pub fn has_suspended(&self, process: ProcessId) -> bool {
        self.suspended.contains(&process)
    }
}

impl Drop for Warden {
    fn drop(&mut self) {
        resume(&self.suspended);
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// Children go first, so that no shell sees its job stopped.
pub fn resume(processes: &[ProcessId]) {
    signal::send_all(processes.iter().rev().copied(), &[signal::CONTINUE]);
}

/// The warden's own end: its input ends when the daemon does.
pub fn keep_watch() {
    process::set_own_name(WARDEN_NAME);
    let lines = io::stdin().lines().map_while(Result::ok);
    let lists = lines.filter_map(|line| serde_json::from_str::<Vec<ProcessId>>(&line).ok());
    resume(&lists.flatten().collect::<Vec<_>>());
}

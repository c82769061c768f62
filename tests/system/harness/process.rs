//! Processes by identity, read without the product's own code.

use std::fs;

use rustix::process::{Pid, PidfdFlags, Signal, pidfd_open, pidfd_send_signal};

use super::wait_until;

/// One process and no other, even after its pid is used again.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Process {
    pub pid: u32,
    start: u64,
}

struct Stat {
    process: Process,
    name: String,
    state: char,
    parent: u32,
    threads: u32,
}

impl Stat {
    fn parse(line: &str) -> Option<Self> {
        let (pid, rest) = line.split_once(" (")?;
        let (name, rest) = rest.rsplit_once(") ")?;
        let fields: Vec<&str> = rest.split(' ').collect();
        Some(Self {
            process: Process { pid: pid.parse().ok()?, start: fields.get(19)?.parse().ok()? },
            name: name.to_owned(),
            state: fields[0].chars().next()?,
            parent: fields[1].parse().ok()?,
            threads: fields[17].parse().ok()?,
        })
    }

    /// A zombie counts as gone, since not every first process collects them promptly.
    fn of_live(pid: u32) -> Option<Self> {
        let stat = Self::parse(&String::from_utf8_lossy(&fs::read(format!("/proc/{pid}/stat")).ok()?))?;
        (!matches!(stat.state, 'Z' | 'X') || stat.threads > 1).then_some(stat)
    }
}

impl Process {
    pub fn with_pid(pid: u32) -> Option<Self> {
        Stat::of_live(pid).map(|stat| stat.process)
    }

    pub(super) fn from_stat(line: &str) -> Option<Self> {
        Stat::parse(line).map(|stat| stat.process)
    }

    pub(super) fn all() -> impl Iterator<Item = Self> {
        let entries = fs::read_dir("/proc").unwrap().flatten();
        entries.filter_map(|entry| Self::with_pid(entry.file_name().to_str()?.parse().ok()?))
    }

    fn stat(&self) -> Option<Stat> {
        Stat::of_live(self.pid).filter(|stat| stat.process == *self)
    }

    pub fn is_alive(&self) -> bool {
        self.stat().is_some()
    }

    pub fn is_stopped(&self) -> bool {
        self.stat().is_some_and(|stat| stat.state == 'T')
    }

    /// Empty once it is gone.
    pub fn name(&self) -> String {
        self.stat().map(|stat| stat.name).unwrap_or_default()
    }

    pub fn parent(&self) -> Option<Self> {
        Self::with_pid(self.stat()?.parent)
    }

    /// A field of its status file.
    #[track_caller]
    pub fn status(&self, field: &str) -> String {
        let status = fs::read_to_string(format!("/proc/{}/status", self.pid)).unwrap();
        status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':')).unwrap().trim().to_owned()
    }

    /// How often it has gone to sleep.
    #[track_caller]
    pub fn wake_ups(&self) -> u64 {
        self.status("voluntary_ctxt_switches").parse().unwrap()
    }

    /// The nearest keeper above it.
    #[track_caller]
    pub fn keeper(&self) -> Self {
        std::iter::successors(self.parent(), Self::parent).find(|it| it.name() == "ostler-keeper").unwrap()
    }

    /// One that is gone is no error.
    pub fn signal(&self, signal: Signal) {
        let handle = pidfd_open(Pid::from_raw(self.pid.cast_signed()).unwrap(), PidfdFlags::empty());
        if let Some(handle) = handle.ok().filter(|_| self.is_alive()) {
            let _ = pidfd_send_signal(handle, signal);
        }
    }

    #[track_caller]
    pub fn kill(&self) {
        self.signal(Signal::KILL);
        self.wait_until_gone();
    }

    #[track_caller]
    pub fn stop(&self) {
        self.signal(Signal::STOP);
        wait_until("a process to stop", || self.is_stopped());
    }

    #[track_caller]
    pub fn wait_until_gone(&self) {
        wait_until(&format!("{} ({}) to end", self.pid, self.name()), || !self.is_alive());
    }
}

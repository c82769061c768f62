//! What a process would do with a signal. A reclaim asks this of every member, so it parses only these few lines.

use super::cgroup::text;
use super::process::path;

pub struct Disposition {
    pub state: char,
    /// Masks of signals. One that is blocked may be read from a descriptor.
    handled: u64,
    ignored: u64,
    is_first_of_namespace: bool,
}

impl Disposition {
    pub fn of(pid: u32) -> Option<Self> {
        let status = text(&path(pid, "status"));
        let value = |name| status.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
        let mask = |name| u64::from_str_radix(value(name)?, 16).ok();
        Some(Self {
            state: value("State:")?.chars().next()?,
            handled: mask("SigCgt:")? | mask("SigBlk:")?,
            ignored: mask("SigIgn:")?,
            is_first_of_namespace: value("NSpid:").and_then(|pids| pids.split_whitespace().last())
                == Some("1"),
        })
    }

    pub fn handles(&self, signal: i32) -> bool {
        self.handled & (1 << (signal - 1)) != 0
    }

    pub fn would_die_of(&self, signal: i32) -> bool {
        (self.handled | self.ignored) & (1 << (signal - 1)) == 0 && !self.is_first_of_namespace
    }
}

//! A fake clock and a fake machine for the tests of this crate.

use std::collections::HashMap;
use std::time::Duration;

use proptest::test_runner::{Config, RngSeed};

use crate::guard::census::Footprint;
use crate::guard::memory::Reading;
use crate::model::lease::{Command, Lease, Resource};
use crate::model::process::{Liveness, Process, ProcessId};
use crate::model::session::Link;
use crate::model::time::Moment;
use crate::tree::survey::World;

pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub fn at(seconds: u64) -> Moment {
    let awake = Duration::from_secs(seconds);
    Moment { wall: jiff::Timestamp::UNIX_EPOCH + awake, awake }
}

/// A higher pid is a younger process.
pub fn id(pid: u32) -> ProcessId {
    ProcessId { pid, start: u64::from(pid), boot: 1, namespace: 1 }
}

pub fn process(pid: u32, parent: u32, name: &str) -> Process {
    Process {
        id: id(pid),
        parent,
        group: pid,
        name: name.to_owned(),
        is_stopped: false,
        has_terminal: false,
        resident_bytes: 0,
        cpu_time: Duration::ZERO,
    }
}

pub fn command_lease(name: &str, keeper: u32, root: u32) -> Lease {
    let command = Command::new(id(keeper), id(root));
    Lease::new(name.to_owned(), "s".to_owned(), name, Resource::Command(Box::new(command)), at(0))
}

pub fn session_lease(keeper: u32, root: u32) -> Lease {
    let mut lease = command_lease("session", keeper, root);
    lease.command_mut().unwrap().holds_session = true;
    lease.terms.lineage = vec![Link { session: "s".into(), holder: Some(id(root)) }];
    lease
}

pub fn reading(total_mib: u64, available_mib: u64) -> Reading {
    Reading {
        total_bytes: total_mib << 20,
        available_bytes: available_mib << 20,
        commit_available_bytes: None,
    }
}

pub fn process_lease(name: &str, root: u32) -> Lease {
    Lease::new(name.to_owned(), "s".to_owned(), name, Resource::Process { root: id(root) }, at(0))
}

#[derive(Default)]
pub struct FakeWorld {
    pub processes: Vec<Process>,
    pub claims: HashMap<u32, Lease>,
    pub unreadable: Vec<u32>,
    /// Among how many processes every page is shared.
    pub sharers: u64,
}

impl FakeWorld {
    /// Rows are pid, parent and name. The name "spared" is on the spare list.
    pub fn of(rows: &[(u32, u32, &str)]) -> Self {
        Self { processes: rows.iter().map(|row| process(row.0, row.1, row.2)).collect(), ..Self::default() }
    }

    pub fn resize(&mut self, pid: u32, mebibytes: u64) {
        self.processes.iter_mut().find(|process| process.id.pid == pid).unwrap().resident_bytes =
            mebibytes << 20;
    }
}

impl World for FakeWorld {
    fn process(&self, id: ProcessId) -> Option<Process> {
        self.processes.iter().find(|process| process.id == id).cloned()
    }

    fn children(&self, parent: ProcessId) -> Vec<Process> {
        self.processes.iter().filter(|process| process.parent == parent.pid).cloned().collect()
    }

    fn liveness(&self, id: ProcessId) -> Liveness {
        match self.process(id) {
            _ if self.unreadable.contains(&id.pid) => Liveness::Unknown,
            Some(_) => Liveness::Alive,
            None => Liveness::Dead,
        }
    }

    fn claim(&self, process: &Process) -> Option<Lease> {
        self.claims.get(&process.id.pid).cloned()
    }

    fn is_on_spare_list(&self, process: &Process) -> bool {
        process.name == "spared"
    }

    fn footprint(&self, process: &Process) -> Footprint {
        let exclusive_bytes = if self.sharers > 1 { 0 } else { process.resident_bytes };
        Footprint { proportional_bytes: process.resident_bytes / self.sharers.max(1), exclusive_bytes }
    }
}

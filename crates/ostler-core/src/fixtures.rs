//! A fake clock and a fake machine for the tests of this crate.

use std::cell::Cell;
use std::collections::HashMap;
use std::time::Duration;

use proptest::test_runner::{Config, RngSeed};

use crate::guard::members::{Footprint, Scale};
use crate::guard::memory::Reading;
use crate::model::lease::{Command, Lease, Resource};
use crate::model::process::{Children, Liveness, OWN_NAMES, Process, ProcessId, Seen, Unreadable};
use crate::model::session::Link;
use crate::model::time::Moment;
use crate::tree::scan::Table;
use crate::tree::senses::{Client, Manner, Senses};
use crate::tree::snapshot::World;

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
        session: 0,
        name: name.to_owned(),
        is_ours: OWN_NAMES.contains(&name),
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
    /// The processes whose records are damaged.
    pub damaged: Vec<u32>,
    /// Pid and parent of each zombie.
    pub ended: Vec<(u32, u32)>,
    pub variables: HashMap<(u32, &'static str), String>,
    pub arguments: HashMap<u32, &'static str>,
    pub elapsed: Duration,
    pub ids_given: Cell<u64>,
    /// Among how many processes every page is shared.
    pub sharers: u64,
    /// The processes of which the system does not say what they share.
    pub unconfirmed: Vec<u32>,
    pub manners: HashMap<u32, Manner>,
    pub sandboxed: Vec<u32>,
    pub writes: HashMap<u32, u64>,
    /// By server.
    pub clients: HashMap<u32, Client>,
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

impl Table for FakeWorld {
    fn everyone(&self) -> Seen<Vec<Process>> {
        self.processes.iter().filter_map(|process| self.process(process.id).transpose()).collect()
    }

    fn pids(&self) -> Seen<Vec<u32>> {
        Ok(self.processes.iter().map(|process| process.id.pid).collect())
    }

    fn with_pid(&self, pid: u32) -> Seen<Option<Process>> {
        match self.unreadable.contains(&pid) {
            true => Err(Unreadable::failed(pid, "no descriptors")),
            false => Ok(self.processes.iter().find(|process| process.id.pid == pid).cloned()),
        }
    }

    fn arguments(&self, process: &Process) -> Seen<Vec<String>> {
        let line = self.arguments.get(&process.id.pid).copied().unwrap_or_default();
        Ok(line.split_whitespace().map(str::to_owned).collect())
    }

    fn is_listed(&self, process: &Process) -> Seen<bool> {
        Ok(process.name.ends_with("spared"))
    }

    fn may_adopt(&self, process: &Process) -> bool {
        process.id.pid == 1
    }

    fn is_this_users(&self, _: &Process) -> Seen<bool> {
        Ok(true)
    }

    fn senses(&self) -> &dyn Senses {
        self
    }
}

impl Senses for FakeWorld {
    fn manner(&self, id: ProcessId) -> Manner {
        self.manners.get(&id.pid).copied().unwrap_or_default()
    }

    fn namespaces(&self, id: ProcessId) -> Option<[u64; 2]> {
        Some([self.sandboxed.contains(&id.pid).into(); 2])
    }

    fn file_writes(&self, id: ProcessId) -> u64 {
        self.writes.get(&id.pid).copied().unwrap_or(0)
    }

    fn clients(&self, id: ProcessId) -> Vec<Client> {
        self.clients.get(&id.pid).cloned().into_iter().collect()
    }
}

impl World for FakeWorld {
    fn process(&self, id: ProcessId) -> Seen<Option<Process>> {
        Ok(self.with_pid(id.pid)?.filter(|process| process.id == id))
    }

    fn children(&self, parent: ProcessId) -> Children {
        let rows = self.processes.iter().map(|it| (it.id.pid, it.parent)).chain(self.ended.iter().copied());
        let pids = rows.filter(|row| row.1 == parent.pid).map(|row| row.0).collect();
        Children::of(parent, Ok(pids), |pid| self.with_pid(pid))
    }

    fn liveness(&self, id: ProcessId) -> Liveness {
        match self.process(id) {
            Ok(Some(_)) => Liveness::Alive,
            Ok(None) => Liveness::Dead,
            Err(_) => Liveness::Unknown,
        }
    }

    fn claim(&self, process: &Process) -> Seen<Option<Lease>> {
        match self.damaged.contains(&process.id.pid) {
            true => Err(Unreadable::failed("a record", "it is damaged")),
            false => Ok(self.claims.get(&process.id.pid).cloned()),
        }
    }

    fn variable(&self, process: &Process, name: &str) -> Seen<Option<String>> {
        Ok(self.variables.get(&(process.id.pid, name)).cloned())
    }

    fn lease(&self, id: &str) -> Seen<Option<Lease>> {
        Ok(self.claims.values().find(|lease| lease.id == id).cloned())
    }

    fn is_on_spare_list(&self, process: &Process) -> Seen<bool> {
        self.is_listed(process)
    }
}

impl Scale for FakeWorld {
    fn unbacked_bytes(&self, process: &Process) -> u64 {
        process.resident_bytes
    }

    fn footprint(&self, process: &Process) -> Footprint {
        if self.unconfirmed.contains(&process.id.pid) {
            return Footprint::Unconfirmed { bytes: process.resident_bytes };
        }
        let exclusive_bytes = if self.sharers > 1 { 0 } else { process.resident_bytes };
        Footprint::Confirmed {
            proportional_bytes: process.resident_bytes / self.sharers.max(1),
            exclusive_bytes,
        }
    }
}

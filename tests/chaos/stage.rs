//! What all agents share.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Mutex;

use crate::checks::comes_true;
use crate::harness::{Process, Running, World};
use crate::journal::Death;
use crate::tally::{Fault, Tally};
use crate::troubles::Excuse;

const SETTINGS: &str = "[leases]\ngrace = \"100ms\"\n[guard]\nrescue_free = \"0\"\n";

pub struct Stage {
    pub world: World,
    pub tally: Tally,
    /// For a trouble of the daemon's.
    pub excuse: Excuse,
    /// Those of this round that only ostler's signals can have caused.
    pub deaths: Mutex<Vec<Death>>,
}

impl Stage {
    pub fn new() -> Self {
        let world = World::with_settings(SETTINGS);
        let mut compile = Command::new("cc");
        compile.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/chaos/tree.c"));
        assert!(compile.arg("-o").arg(world.path("bin/tree")).status().unwrap().success());
        Self { world, tally: Tally::default(), excuse: Excuse::default(), deaths: Mutex::default() }
    }

    pub fn spawn(&self, line: &str) -> Running {
        Running::start(&mut self.world.program(line))
    }

    pub fn state(&self, name: &str) -> PathBuf {
        self.world.path("ostler/state").join(name)
    }

    /// Waits for a process of `tree`. Its file goes, or a long run would leave very many.
    pub fn process(&self, name: &str) -> Process {
        let process = self.world.process(name);
        fs::remove_file(self.world.path(&format!("{name}.pid"))).unwrap();
        process
    }

    pub fn lease_id(&self, name: &str) -> String {
        let file = format!("{name}.lease");
        let id = self.world.read(&file);
        fs::remove_file(self.world.path(&file)).unwrap();
        id
    }

    /// Much cheaper than a look at all of the world's processes.
    pub fn daemons(&self) -> Vec<Process> {
        let binary = self.world.path("bin/ostler");
        let pids = fs::read_dir("/proc").unwrap().flatten();
        let ours = pids.filter(|entry| fs::read_link(entry.path().join("exe")).is_ok_and(|it| it == binary));
        let ours = ours.filter_map(|entry| Process::with_pid(entry.file_name().to_str()?.parse().ok()?));
        ours.filter(|process| process.name() == "ostler-daemon").collect()
    }

    /// While `act` runs, the process can open nothing more.
    pub fn without_descriptors(&self, process: &Process, act: impl FnOnce()) {
        let is_free = |fd: &u32| fs::symlink_metadata(format!("/proc/{}/fd/{fd}", process.pid)).is_err();
        let set_limit = |limit: &str| {
            if process.is_alive() {
                self.world.sh(&format!("prlimit --pid {} --nofile={limit}:", process.pid));
            }
        };
        set_limit(&(3..).find(is_free).unwrap().to_string());
        act();
        set_limit("$(ulimit -Hn)");
    }

    pub fn check_nothing_is_stopped(&self, after: &str) {
        let stopped = || self.world.processes().into_iter().filter(Process::is_stopped).collect::<Vec<_>>();
        if !comes_true(|| stopped().is_empty()) {
            self.tally.blame(Fault::LeftFrozen, format!("{:?}, after {after}", stopped()));
        }
    }
}

//! One test's folder and processes.

use std::env::consts::EXE_SUFFIX;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};

use ostler_core::model::process::ProcessId;
use ostler_os::{process, signal};
use tempfile::TempDir;

pub use crate::harness::*;

pub const SIGN_OF_LIFE: &str = "testing";

pub fn program(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("{name}{EXE_SUFFIX}"))
}

pub fn kill(id: ProcessId) {
    signal::deliver(&[id], &[signal::KILL]).into_iter().for_each(|(_, sent)| sent.unwrap());
    wait_until("a killed process to end", || process::read(id).is_none());
}

impl Ran {
    pub fn of(child: Child) -> Self {
        let Output { status, stdout, stderr } = child.wait_with_output().unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status, stdout, stderr }
    }
}

pub struct World {
    folder: TempDir,
    forces_scan: bool,
}

impl World {
    pub fn new(forces_scan: bool) -> Self {
        let world =
            Self { folder: tempfile::Builder::new().prefix("ostler-").tempdir().unwrap(), forces_scan };
        fs::create_dir(world.path("home")).unwrap();
        world.touch(SIGN_OF_LIFE);
        world.configure("");
        // A command does not wait long for a daemon, and a busy machine is slow to start one.
        world.daemon();
        world
    }

    pub fn is_scanning(&self) -> bool {
        self.forces_scan || cfg!(target_os = "macos")
    }

    /// Sets lines of `[guard]`. Only the guest may write cgroups.
    pub fn configure(&self, guard: &str) {
        self.write_settings("1s", guard);
    }

    /// For an actor that has to answer the request to end, and is then killed all the same.
    pub fn lengthen_grace(&self) {
        self.write_settings("8s", "");
    }

    fn write_settings(&self, grace: &str, guard: &str) {
        let text = format!("[leases]\ngrace = \"{grace}\"\n[guard]\nkernel_cap = {}\n{guard}", cfg!(windows));
        fs::write(self.path("home/config.toml"), text).unwrap();
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn touch(&self, name: &str) {
        fs::write(self.path(name), "").unwrap();
    }

    /// The line is split at spaces. `ostler` is the binary, and `act` is this program as an actor.
    pub fn command(&self, line: &str) -> Command {
        let actor = std::env::current_exe().unwrap().into_os_string();
        let mut words = line.split_whitespace().flat_map(|word| match word {
            "ostler" => vec![env!("CARGO_BIN_EXE_ostler").into()],
            "act" => vec![actor.clone(), "act".into()],
            _ => vec![word.into()],
        });
        let mut command = Command::new(words.next().unwrap());
        command.args(words).current_dir(self.folder.path());
        command.env("OSTLER_HOME", self.path("home")).env("HOME", self.folder.path());
        command.env_remove("OSTLER_SESSION").env_remove("OSTLER_LEASE");
        command.env("OSTLER_CONTAINMENT", if self.forces_scan { "scan" } else { "" });
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Copies the actor under the name of another program.
    pub fn impersonate(&self, name: &str) -> PathBuf {
        let copy = program(self.folder.path(), name);
        fs::copy(std::env::current_exe().unwrap(), &copy).unwrap();
        // Another test may have forked while the copy was open, and it cannot be run until that has passed.
        wait_until("the copy to run", || Command::new(&copy).arg("act").status().is_ok());
        copy
    }

    pub fn spawn(&self, line: &str) -> Child {
        self.command(line).spawn().unwrap()
    }

    pub fn run(&self, line: &str) -> Ran {
        Ran::of(self.spawn(line))
    }

    pub fn ostler(&self, arguments: &str) -> Ran {
        self.run(&format!("ostler {arguments}"))
    }

    #[track_caller]
    pub fn lease(&self, label: &str) -> Value {
        wait_for(label, || self.leases("--all").into_iter().find(|it| it["label"] == label))
    }

    #[track_caller]
    pub fn lease_id(&self, label: &str) -> String {
        id_of(&self.lease(label)).to_owned()
    }

    #[track_caller]
    pub fn daemon(&self) -> ProcessId {
        process::with_pid(self.daemon_pid()).unwrap().id
    }

    /// Waits for the actor that has this name.
    #[track_caller]
    pub fn actor(&self, name: &str) -> Actor {
        let read = || serde_json::from_slice(&fs::read(self.path(&format!("{name}.id"))).ok()?).ok();
        Actor { id: wait_for(name, read), stem: self.path(name) }
    }

    /// Starts an actor outside every session.
    pub fn stranger(&self, name: &str) -> Actor {
        let mut child = self.spawn(&format!("act idle {name}"));
        std::thread::spawn(move || child.wait());
        self.actor(name)
    }

    fn ids_in(&self, folder: &str, extension: &str, read: impl Fn(Value) -> Value) -> Vec<ProcessId> {
        let files = fs::read_dir(self.path(folder)).into_iter().flatten().flatten().map(|entry| entry.path());
        let id = |file: PathBuf| {
            let last = serde_json::from_str(fs::read_to_string(file).ok()?.lines().last()?).ok()?;
            serde_json::from_value(read(last)).ok()
        };
        files.filter(|file| file.extension().is_some_and(|it| it == extension)).filter_map(id).collect()
    }
}

impl Drop for World {
    fn drop(&mut self) {
        self.run("ostler daemon stop");
        let keepers = self.ids_in("home/state/records", "json", |record| record["top"].clone());
        let _ = fs::remove_file(self.path(SIGN_OF_LIFE));
        self.ids_in(".", "id", |id| id).into_iter().chain(keepers).for_each(kill);
    }
}

/// What the test sees of it comes from its files, and not from ostler's own view of processes.
pub struct Actor {
    pub id: ProcessId,
    stem: PathBuf,
}

impl Actor {
    pub fn is_alive(&self) -> bool {
        File::open(self.stem.with_extension("lock")).unwrap().try_lock_shared().is_err()
    }

    #[track_caller]
    pub fn wait_until_gone(&self) {
        wait_until(&format!("{} to end", self.stem.display()), || !self.is_alive());
    }

    pub fn ticks(&self) -> u64 {
        File::open(self.stem.with_extension("ticks")).unwrap().metadata().unwrap().len()
    }

    #[track_caller]
    pub fn wait_for_ticks(&self, count: u64) {
        let goal = self.ticks() + count;
        wait_until(&format!("{} to run", self.stem.display()), || self.ticks() >= goal);
    }

    #[track_caller]
    pub fn keeper(&self) -> ProcessId {
        process::ancestry(self.id).into_iter().find(|it| it.name == "ostler-keeper").unwrap().id
    }
}

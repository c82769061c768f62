//! A home of its own for each measurement, and the processes in it.

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

const SESSION: &str = "bench";

/// A child that ends with this value.
pub struct Owned(pub Child);

impl Drop for Owned {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Its session is held by this process, so nothing outlives even a benchmark that is killed.
pub struct Stage {
    pub home: TempDir,
    pub binary: String,
}

impl Stage {
    pub fn new() -> Self {
        Self::of(std::env::var("OSTLER_BIN").unwrap_or_else(|_| env!("CARGO_BIN_EXE_ostler").to_owned()))
    }

    pub fn of(binary: String) -> Self {
        let stage = Self { home: TempDir::new().unwrap(), binary };
        std::fs::write(stage.home.path().join("config.toml"), "[guard]\nkernel_cap = false\n").unwrap();
        stage.json(&["start", "--holder", &std::process::id().to_string(), "--", "true"]);
        stage
    }

    pub fn command(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command
            .args(arguments)
            .current_dir(&self.home)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        // Cargo's library path would slow down the start of every program.
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("OSTLER_SESSION", SESSION);
        command.envs(["HOME", "OSTLER_HOME", "TMPDIR"].map(|name| (name, self.home.path())));
        command
    }

    pub fn ostler(&self, arguments: &[&str]) -> Command {
        self.command(&self.binary, arguments)
    }

    pub fn json(&self, arguments: &[&str]) -> Value {
        let output = self.ostler(&["--json"]).args(arguments).stdout(Stdio::piped()).output().unwrap();
        let document: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert!(document.get("error").is_none(), "{arguments:?}: {document}");
        document
    }

    pub fn daemon_pid(&self) -> u32 {
        self.json(&["status"])["daemon_pid"].as_u64().unwrap().try_into().unwrap()
    }

    /// The processes of a lease, once it has so many.
    pub fn pids_of(&self, label: &str, count: usize) -> Vec<u32> {
        let deadline = Instant::now() + Duration::from_secs(60);
        loop {
            let list = self.json(&["list"]);
            let leases = list["leases"].as_array().unwrap();
            let pids = leases.iter().find(|lease| lease["label"] == label).map(|lease| lease["pids"].clone());
            let pids: Vec<u32> = pids.map(|pids| serde_json::from_value(pids).unwrap()).unwrap_or_default();
            if pids.len() >= count {
                return pids;
            }
            assert!(Instant::now() < deadline, "{label} never had {count} processes");
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        let _ = [&["end", SESSION], &["daemon", "stop"]].map(|arguments| self.ostler(arguments).status());
    }
}

//! Claude Code's shell prefix: a lease for each command, after the host's own permission check.

use std::env;
use std::ffi::OsString;
use std::process::ExitCode;

use ostler_core::agents::{Agent, claude};
use ostler_core::failure::Result;

use super::seat::Seat;
use crate::cli::arguments::{CommandLine, Exec, LeaseOptions, OwnerOptions};
use crate::cli::launch;

pub fn run(script: OsString) -> Result<ExitCode> {
    let label = claude::command_in(&script.to_string_lossy());
    // Claude Code sets it to the shell that it wrote the script for.
    let words = vec![env::var_os("SHELL").unwrap_or_else(|| "bash".into()), "-c".into(), script];
    // In its sandbox the host is out of sight, and everything ends with the command anyway.
    let is_claude =
        |seat: &Seat| env::var("CLAUDE_PID").ok().is_none_or(|pid| pid == seat.host.id.pid.to_string());
    let Some(seat) = Seat::find(Agent::Claude, None, None).ok().filter(is_claude) else {
        return Ok(launch::run_unkept(words, None));
    };
    launch::exec(Exec {
        service: false,
        owner: OwnerOptions { session: Some(seat.session), holder: Some(seat.host.id.pid), parent: None },
        lease: LeaseOptions { label, ttl: None, pin: false },
        limits: Default::default(),
        lease_id: None,
        quiet: true,
        command: CommandLine { words },
    })
}

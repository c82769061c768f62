//! A lease for each command of Claude Code, after the host's own permission check.
//!
//! Claude Code puts what start hooks have left in its session's folder before each command. Our line
//! there asks whether to lease the command, and if so has the shell start over under a keeper.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use ostler_core::agents::{Agent, claude};
use ostler_core::failure::Result;
use ostler_os::process;

use super::seat::Seat;
use crate::cli::arguments::{CommandLine, Exec, LeaseOptions, OwnerOptions};
use crate::cli::{launch, output};
use crate::hosts::binary;
use crate::hosts::change::Change;

/// Leaves our line for this session's commands.
pub fn prepare(seat: &Seat) -> Result<()> {
    // On Windows a script would lose backslashes on its way to a second shell.
    let Some(offered) = env::var_os("CLAUDE_ENV_FILE").map(PathBuf::from).filter(|_| cfg!(unix)) else {
        return Ok(());
    };
    let binary = binary::stable_path()?;
    let name = offered.file_name().and_then(|name| claude::first_script_beside(name.to_str()?));
    let (Some(name), Some(line)) =
        (name, binary.to_str().and_then(|it| claude::lease_line(it, &seat.session)))
    else {
        return Ok(());
    };
    let mut script = Change::read(offered.with_file_name(name))?;
    let found = script.before.clone().unwrap_or_default();
    script.after = Some(line + &claude::without_lease_line(&found).unwrap_or(found));
    script.make()
}

/// Answers our line. On any doubt the shell goes on by itself.
pub fn offer_lease(session: &str) -> ExitCode {
    // In its sandbox the host is out of sight. A line that is left from an earlier launch names another session.
    let is_seated = Seat::find(Agent::Claude, None, None).is_ok_and(|seat| seat.session == session);
    let caller = process::own().ok().and_then(|own| process::with_pid(own.parent));
    let arguments = caller.map(|caller| process::arguments(caller.id)).unwrap_or_default();
    let is_safe = is_seated && claude::can_start_over(&arguments, &shell().to_string_lossy());
    output::print(if is_safe { b"yes\n" } else { b"no\n" });
    ExitCode::SUCCESS
}

pub fn run(script: OsString) -> Result<ExitCode> {
    let script = claude::without_lease_line(&script.to_string_lossy()).map_or(script, OsString::from);
    let label = claude::command_in(&script.to_string_lossy());
    let words = vec![shell(), "-c".into(), script];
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

/// Claude Code sets it to the shell that it wrote the script for.
fn shell() -> OsString {
    env::var_os("SHELL").unwrap_or_else(|| "bash".into())
}

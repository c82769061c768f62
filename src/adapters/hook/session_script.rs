//! A lease for each command of Claude Code, after the host's own permission check.
//!
//! Claude Code puts what start hooks have left in its session's folder before each command. Our line
//! there asks whether to lease the command, and if so has the shell start over under a keeper.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use ostler_core::hosts::start_up::Shell;
use ostler_core::hosts::{claude, zshenv};
use ostler_core::model::failure::Result;
use ostler_os::process;

use super::caller::Caller;
use super::seam::{self, parent};
use crate::cli::output;
use crate::machine::shell;
use crate::setup::binary;
use crate::setup::change::Change;

/// Leaves our line for this session's commands.
pub fn prepare(caller: &Caller) -> Result<()> {
    // On Windows a script would lose backslashes on its way to a second shell.
    let Some(offered) = env::var_os("CLAUDE_ENV_FILE").map(PathBuf::from).filter(|_| cfg!(unix)) else {
        return Ok(());
    };
    let binary = binary::stable_path()?;
    let name = offered.file_name().and_then(|name| claude::first_script_beside(name.to_str()?));
    let (Some(name), Some(line)) =
        (name, binary.to_str().and_then(|it| claude::lease_line(it, &caller.session)))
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
    let is_in_session =
        Caller::find(&claude::PROFILE, None, None).is_ok_and(|caller| caller.session == session);
    let arguments = parent().map(process::arguments).unwrap_or_default();
    let is_safe = is_in_session
        && claude::can_start_over(&arguments, hidden_script().as_deref(), &shell::path().to_string_lossy())
        && !shell::runs_early_code();
    output::print(if is_safe { b"yes\n" } else { b"no\n" });
    ExitCode::SUCCESS
}

/// Gives the calling shell its script back, without our line. If this fails, the shell goes on by itself.
pub fn print_hidden_script() -> ExitCode {
    let script = hidden_script().and_then(|script| claude::without_lease_line(&script));
    if script.is_some_and(|it| output::print(it.as_bytes())) { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn hidden_script() -> Option<String> {
    process::variable(parent()?, claude::HIDDEN_SCRIPT)
}

pub fn run(script: OsString) -> Result<ExitCode> {
    let script = claude::without_lease_line(&script.to_string_lossy()).map_or(script, OsString::from);
    let is_hidden = claude::hides_its_script(&script.to_string_lossy());
    let hidden = env::var(claude::HIDDEN_SCRIPT).ok().filter(|_| is_hidden);
    seam::run(&claude::PROFILE, None, second_shell(script), hidden)
}

/// It skips the start-up file that the first shell has run, and inherits what that exported. Claude Code sets
/// `SHELL` to the one that it wrote the script for.
fn second_shell(script: OsString) -> Vec<OsString> {
    if shell::kind() == Some(Shell::Bash) {
        // With a socket for its input and no shell above it, bash runs `.bashrc` even for `-c`.
        return vec![shell::path(), "--norc".into(), "-c".into(), script];
    }
    let files: Vec<String> = shell::own_zshenv().filter(|_| shell::kind() == Some(Shell::Zsh)).collect();
    if files.is_empty() || !files.iter().all(|text| zshenv::only_exports(text)) {
        return vec![shell::path(), "-c".into(), script];
    }
    let mut restored = OsString::from("setopt rcs; ");
    restored.push(script);
    vec![shell::path(), "-fc".into(), restored]
}

//! Running a host's shell under a lease, once the host has allowed its command.

use std::env;
use std::ffi::OsString;
use std::io::ErrorKind;
use std::process::ExitCode;

use ostler_core::hosts;
use ostler_core::hosts::calls::{self, Note, Waiter};
use ostler_core::hosts::profile::Profile;
use ostler_core::hosts::start_up::Shell;
use ostler_core::model::failure::Result;
use ostler_core::model::process::ProcessId;
use ostler_os::process;

use super::caller::{Caller, is_launched, named_pid};
use crate::cli::arguments::{CommandLine, Exec, OwnerOptions};
use crate::cli::{launch, output};
use crate::keeper::Role;
use crate::machine::shell;

/// `words` are a shell with its script. That may be `hidden` elsewhere.
pub fn run(
    host: &'static Profile,
    conversation: Option<String>,
    words: Vec<OsString>,
    hidden: Option<String>,
) -> Result<ExitCode> {
    let script = hidden.or_else(|| Some(words.last()?.to_string_lossy().into_owned()));
    let conversation = conversation.or_else(|| env::var(host.variables.conversation?).ok());
    let is_host = |caller: &Caller| named_pid(host).is_none_or(|pid| pid == caller.process.id.pid);
    let (Some(caller), Some(command)) = (
        Caller::find(host, None, conversation.as_deref()).ok().filter(is_host),
        script.as_deref().and_then(host.command_in),
    ) else {
        return Ok(launch::run_unkept(words, None));
    };
    let waiter = calls::waiter_for(&command, &super::calls::notes(&caller));
    // The sandbox of macOS leaves the host in sight. A keeper in it could reach neither the daemon nor a log.
    if super::calls::note(&caller, Note::Leased).is_err_and(|it| it.kind() == ErrorKind::PermissionDenied) {
        return Ok(launch::run_unkept(words, None));
    }
    let options = Exec {
        habits: host.habits,
        owner: OwnerOptions {
            session: Some(caller.session.clone()),
            holder: Some(caller.process.id.pid),
            parent: None,
        },
        unwrapped: Some(command),
        quiet: true,
        command: CommandLine { words },
        ..Exec::default()
    };
    launch::exec_for_host(options, |settings| match waiter {
        Waiter::Nobody => Role::Member,
        Waiter::Subagent => Role::Awaited { window: None },
        Waiter::Model => Role::Awaited { window: settings.agents_wait.filter(|_| caller.can_be_woken()) },
    })
}

/// Answers a start-up file with the option that its shell is to start over with. On any doubt the shell
/// goes on by itself, as in a sandbox, from where the host is out of sight.
pub fn offer_restart(host: &'static Profile) -> ExitCode {
    let arguments = parent().map(process::arguments).unwrap_or_default();
    // Codex's sandbox has a process of the same name, but no launcher above that.
    let is_host =
        |Caller { process: it, .. }| hosts::is_host(&it, &process::arguments(it.id)) && is_launched(&it);
    let option = || {
        let shell =
            Shell::at(arguments.first()?).filter(|it| *it == Shell::Bash || shell::may_zsh_start_twice())?;
        (host.command_in)(arguments.last()?)?;
        shell.option_to_restart(&arguments).filter(|_| Caller::find(host, None, None).is_ok_and(is_host))
    };
    output::print(format!("{}\n", option().unwrap_or("no")).as_bytes());
    ExitCode::SUCCESS
}

pub fn parent() -> Option<ProcessId> {
    Some(process::with_pid(process::own().ok()?.parent)?.id)
}

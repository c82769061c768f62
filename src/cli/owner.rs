//! Working out which session a command is for.

use std::time::Duration;

use ostler_core::hosts;
use ostler_core::model::failure::{Code, Doing, Result};
use ostler_core::model::process::{Process, ProcessId};
use ostler_core::model::session::{self, DEFAULT_SESSION, Owner, SESSION_VARIABLE};
use ostler_core::model::time::Awake;
use ostler_core::protocol::Request;
use ostler_os::{clock, process};

use super::arguments::OwnerOptions;
use crate::ipc::client::{self, Connection};
use crate::state::home::Home;

/// For what has to work whatever is wrong with the daemon.
const BRIEF_PATIENCE: Duration = Duration::from_millis(150);

pub fn inherited() -> Option<String> {
    std::env::var(SESSION_VARIABLE).ok().filter(|session| !session.trim().is_empty())
}

/// The session of a command that names none. Under Codex and Gemini CLI, and under Claude Code where
/// its command has no lease, the environment does not tell, so the daemon is asked.
pub fn current() -> Option<String> {
    current_by(clock::awake() + client::PATIENCE)
}

pub fn current_in_haste() -> Option<String> {
    current_by(clock::awake() + BRIEF_PATIENCE)
}

fn current_by(deadline: Awake) -> Option<String> {
    let variables = || hosts::ALL.iter().map(|host| &host.variables);
    if variables().all(|it| it.marker.and_then(std::env::var_os).is_none()) {
        return inherited();
    }
    let conversation = variables().find_map(|it| std::env::var(it.conversation?).ok());
    let ask = || -> Option<String> {
        let mut daemon = Connection::if_running(&Home::locate().ok()?, deadline)?;
        daemon.ask(&Request::AgentSession { conversation, inherited: inherited() }).ok()?
    };
    ask().or_else(inherited)
}

/// The session of the model that runs this command, unless a person does.
pub fn model(home: &Home) -> Result<Option<String>> {
    client::ask(home, &Request::ModelBehind { named: current() })
}

/// For what may not wait for a daemon. In doubt a pin is a person's, which no model can end.
pub fn is_surely_a_model(home: &Home) -> bool {
    let ask = |mut daemon: Connection| {
        daemon.ask::<Option<String>>(&Request::ModelBehind { named: current_in_haste() }).ok()?
    };
    Connection::if_running(home, clock::awake() + BRIEF_PATIENCE).and_then(ask).is_some()
}

pub fn resolve(options: OwnerOptions) -> Result<Owner> {
    resolve_by(options, clock::awake() + client::PATIENCE)
}

pub fn resolve_by(options: OwnerOptions, deadline: Awake) -> Result<Owner> {
    let session =
        options.session.or_else(|| current_by(deadline)).unwrap_or_else(|| DEFAULT_SESSION.to_owned());
    session::check_id(&session)?;
    let holder = options.holder.map(live_process).transpose()?.map(|holder| holder.id);
    if holder.is_some() && session == DEFAULT_SESSION {
        return Err(Code::Refused.because("session default cannot have a holder; name one with --session"));
    }
    Ok(Owner { session, holder, parent: options.parent, inherited: inherited() })
}

/// The processes above this one, the nearest first.
pub fn ancestors() -> Result<Vec<ProcessId>> {
    let own = process::own().doing("read this process")?.id;
    Ok(process::ancestry(own).iter().skip(1).map(|it| it.id).collect())
}

pub fn live_process(pid: u32) -> Result<Process> {
    process::with_pid(pid).ok_or_else(|| Code::NotFound.because(format!("there is no process {pid}")))
}

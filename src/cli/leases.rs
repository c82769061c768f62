//! The commands that list, change and end leases.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use ostler_core::model::failure::{Code, Doing, Result};
use ostler_core::model::lease::{State, short_id};
use ostler_core::model::process::Named;
use ostler_core::protocol::result::LeaseReport;
use ostler_core::protocol::view::{LeaseView, Leases, Sessions};
use ostler_core::protocol::{Ending, Filter, Request, Target, Until};
use ostler_core::text;

use super::{Context, FAILURE, owner, register, tables};
use crate::say;

/// Who gave an order, as a closed lease will tell it.
pub fn by(command: &str) -> String {
    let from = owner::inherited().map(|session| format!(" in session {session}")).unwrap_or_default();
    format!("`ostler {command}`{from}")
}

fn target(context: &Context, id: String, command: &str) -> Result<Target> {
    Ok(Target { id, force: false, by: by(command), model_session: owner::model(&context.home)? })
}

/// Gives one lease the order of this command.
pub fn order(
    context: &Context,
    id: String,
    command: &str,
    request: impl FnOnce(Target) -> Request,
) -> Result<ExitCode> {
    change(context, &request(target(context, id, command)?))
}

pub fn end(context: &Context, session: String) -> Result<ExitCode> {
    let model_session = owner::model(&context.home)?;
    reclaim(context, &Request::End(Ending { session, by: by("end"), model_session, ..Ending::default() }))
}

pub fn list(context: &Context, filter: Filter) -> Result<ExitCode> {
    let found: Leases = context.ask(&Request::List(filter))?;
    Ok(context.output.show(&found, || tables::leases(&found.leases, "No leases.")))
}

pub fn change(context: &Context, request: &Request) -> Result<ExitCode> {
    let lease: LeaseView = context.ask(request)?;
    if let Some(failure) = &lease.failure {
        return Err(
            Code::ReclaimFailed.because(format!("cannot reclaim lease {}: {failure}", short_id(&lease.id)))
        );
    }
    Ok(context.output.show(&lease, || tables::leases(std::slice::from_ref(&lease), "")))
}

pub fn release(context: &Context, id: String, force: bool) -> Result<ExitCode> {
    let target = Target { force, ..target(context, id, "release")? };
    if !force && target.model_session.is_none() && io::stdin().is_terminal() && io::stderr().is_terminal() {
        ask_if_it_has_an_agent(context, &target.id)?;
    }
    change(context, &Request::Release(target))
}

/// Under the launcher, `list --port` finds a server in the same lease as the agent that started it.
fn ask_if_it_has_an_agent(context: &Context, id: &str) -> Result<()> {
    let LeaseReport { view, .. } = context.ask(&Request::Wait { id: id.to_owned(), until: Until::Now })?;
    let Sessions { sessions } = context.ask(&Request::Sessions {})?;
    let is_holder = |it: &&Named| sessions.iter().any(|session| session.holder_pid == Some(it.pid));
    let Some(agent) = view.processes.iter().find(is_holder) else { return Ok(()) };
    let (id, name) = (short_id(&view.id), text::printable(&agent.name));
    say(format_args!("the agent {name} (pid {}) runs in lease {id}, and would end with it", agent.pid));
    for (port, listener) in
        view.ports.iter().filter_map(|port| Some((port, register::listener_of(*port).ok()?)))
    {
        if listener.pid != agent.pid {
            say(format_args!("to stop only what listens on port {port}, run `kill {}`", listener.pid));
        }
    }
    say("end the agent? [y/N]");
    let answer = io::stdin().lines().next().transpose().doing("read the answer")?.unwrap_or_default();
    let is_yes = ["y", "yes"].contains(&answer.trim().to_lowercase().as_str());
    if is_yes { Ok(()) } else { Err(Code::Refused.because(format!("lease {id} was left as it is"))) }
}

pub fn reclaim(context: &Context, request: &Request) -> Result<ExitCode> {
    let found: Leases = context.ask(request)?;
    context.output.show(&found, || tables::leases(&found.leases, "Nothing to reclaim."));
    let has_failed = found.leases.iter().any(|lease| lease.state == State::Failed);
    Ok(if has_failed { FAILURE.into() } else { ExitCode::SUCCESS })
}

//! What a model may do. The command line, the MCP server and DSH's tools all come here.
//!
//! A refusal tells the model to ask the user, and never how to get round it.

use super::Machine;
use super::known::Known;
use super::registry::Registry;
use crate::hosts;
use crate::model::failure::{Code, Failure, Result};
use crate::model::lease::{Lease, Policy, State, short_id};
use crate::model::process::{Process, Seen};
use crate::model::session::{DEFAULT_SESSION, SESSION_VARIABLE};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Deed {
    /// Pinning or thawing, which ends nothing.
    Keep,
    Unpin,
    /// Releasing, freezing, or setting a deadline.
    Stop,
}

/// The session of the model behind a command, or `None` for a person. `named` is what its environment says,
/// which a multiplexer keeps long after that session has ended.
pub fn model_behind(known: &Known<impl Machine>, caller: Option<u32>, named: Option<&str>) -> Option<String> {
    let is_agents = |session: &&str| {
        *session != DEFAULT_SESSION
            && known.registry.lineage(session).iter().any(|link| link.holder.is_some())
    };
    let line = known.ancestry_of_pid(caller).unwrap_or_default();
    let is_shared = |process: &Process| known.machine.is_listed(process) == Ok(true);
    let leases = line.iter().take_while(|process| !is_shared(process)).filter_map(|it| known.lease_at(it.id));
    let around = leases.take_while(|lease| !lease.is_protected()).map(|lease| lease.session.as_str());
    // Naming another session does not make a model that session's.
    let narrower = |inner, outer| if known.registry.is_within(inner, outer) { inner } else { outer };
    named.into_iter().chain(around).filter(is_agents).reduce(narrower).map(str::to_owned)
}

pub fn check(known: &Known<impl Machine>, model: Option<&str>, deed: Deed, lease: &Lease) -> Result<()> {
    let Some(model) = model.filter(|_| lease.state() != State::Closed) else { return Ok(()) };
    let objection = match objection(known.registry, model, deed, lease) {
        _ if runs_the_agent(known, model, lease) => "is the agent itself".to_owned(),
        Some(objection) => objection,
        None => return Ok(()),
    };
    Err(refusal(&format!("lease {} {objection}", short_id(&lease.id))))
}

/// Why a model may not do this, in words that follow the lease's name.
pub fn objection(registry: &Registry, model: &str, deed: Deed, lease: &Lease) -> Option<String> {
    let is_live = registry.session(&lease.session).is_some();
    Some(match (lease.terms.policy, deed) {
        _ if is_live && !registry.is_within(&lease.session, model) => anothers(&lease.session),
        (_, Deed::Keep) | (Policy::Session, _) => return None,
        (Policy::System, _) => "is a shared program, which others may be using".to_owned(),
        (Policy::Pinned, _) if !lease.terms.is_models_pin => "was pinned by the user".to_owned(),
        (Policy::Pinned, Deed::Unpin) if !is_live => {
            "has outlived its session, so unpinning would end it".to_owned()
        }
        (Policy::Pinned, _) => return None,
    })
}

/// A model may end its own session and that session's children.
pub fn check_session(known: &Known<impl Machine>, model: Option<&str>, session: &str) -> Result<()> {
    let registry = known.registry;
    match model.filter(|model| registry.session(session).is_some() && !registry.is_within(session, model)) {
        Some(_) => Err(refusal(&format!("that {}", anothers(session)))),
        None => Ok(()),
    }
}

/// Whether a process that no lease contains comes from the model's session or its host. `line` is that process
/// and its ancestors.
pub fn has_started(known: &Known<impl Machine>, model: &str, line: &[Process]) -> Seen<bool> {
    let lineage = known.registry.lineage(model);
    let holders = || lineage.iter().filter_map(|link| link.holder);
    if line.iter().any(|process| holders().any(|holder| holder == process.id)) {
        return Ok(true);
    }
    let Some(process) = line.first() else { return Ok(false) };
    let variable = |name: Option<&str>| name.map_or(Ok(None), |name| known.machine.variable(process, name));
    let mut is_marked =
        variable(Some(SESSION_VARIABLE))?.is_some_and(|it| known.registry.is_within(&it, model));
    for host in hosts::ALL {
        let pid = variable(host.variables.own_pid)?.and_then(|pid| pid.parse().ok());
        is_marked |= holders().any(|holder| Some(holder.pid) == pid);
    }
    Ok(is_marked)
}

fn runs_the_agent(known: &Known<impl Machine>, model: &str, lease: &Lease) -> bool {
    let holders = known.registry.lineage(model).into_iter().filter_map(|link| link.holder);
    let mut around = holders.flat_map(|holder| known.ancestry(holder).unwrap_or_default());
    around.any(|process| Some(process.id) == lease.anchor())
}

fn anothers(session: &str) -> String {
    format!("belongs to session {session}, which is live and is not this session or its child")
}

fn refusal(why: &str) -> Failure {
    Code::Refused.because(format!("{why}; leave it as it is, and ask the user"))
}

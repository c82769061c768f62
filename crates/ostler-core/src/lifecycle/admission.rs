//! Letting things in: which session a new one nests in, and whose a process is.

use super::endings::Endings;
use super::known::Known;
use super::{Answer, Caller, Hosts, Machine, Step, authority, deaths, lookup, pins};
use crate::model::event::Subject;
use crate::model::failure::{Code, Result};
use crate::model::lease::{self, Lease, Policy, Resource};
use crate::model::process::{Process, ProcessId, Seen, Unreadable};
use crate::model::session::{DEFAULT_SESSION, Link, Owner, SESSION_VARIABLE};
use crate::protocol::Registration;
use crate::tree::eligibility::{self, Candidate};

pub const MAX_OPEN_LEASES: usize = 10_000;
pub const MAX_OPEN_SESSIONS: usize = 10_000;
/// Each lease carries its session's whole lineage.
pub const MAX_SESSION_DEPTH: usize = 100;

/// A keeper's new lease.
pub fn attach(
    step: &mut Step<impl Machine>,
    hosts: &Hosts,
    endings: &mut Endings,
    caller: Caller,
    mut lease: Lease,
    owner: &Owner,
) -> Result<Answer> {
    let id = lease.id.clone();
    if !lease::is_id(&id) || lookup::lease(step.registry, step.machine, &id).is_some() {
        return Err(Code::Refused.because(format!("{id} cannot be the id of a new lease")));
    }
    // A keeper may be gone before its request is read, and its pid may be a stranger's by now.
    let is_there = lease.keeper().is_none_or(|keeper| !step.known().is_dead(keeper));
    open_session(step, endings, Caller { pid: caller.pid.filter(|_| is_there), ..caller }, owner)?;
    lease.session.clone_from(&owner.session);
    admit(step, hosts, lease)?;
    let terms = step.registry.grant(&id, caller.peer).unwrap_or_default();
    Ok(Answer::Terms { id, terms: Box::new(terms) })
}

pub fn admit(step: &mut Step<impl Machine>, hosts: &Hosts, mut lease: Lease) -> Result<()> {
    if step.registry.leases().len() >= MAX_OPEN_LEASES {
        return Err(
            Code::System.because(format!("the daemon is at its limit of {MAX_OPEN_LEASES} open leases"))
        );
    }
    let holder = step.registry.session(&lease.session).and_then(|session| session.holder);
    lease.terms.keep_closed =
        hosts.all().find(|host| Some(host.process) == holder).and_then(|it| it.keep_closed);
    step.registry.admit(lease);
    Ok(())
}

pub fn open_session(
    step: &mut Step<impl Machine>,
    endings: &mut Endings,
    caller: Caller,
    owner: &Owner,
) -> Result<()> {
    let holder = owner.holder.map(|holder| step.known().localize(holder).unwrap_or(holder));
    let former = step.registry.session(&owner.session).and_then(|session| session.holder);
    if let Some(former) = former.filter(|former| Some(*former) != holder && step.known().is_dead(*former)) {
        deaths::hear(step, endings, &[former]);
    }
    let is_new = step.registry.session(&owner.session).is_none() && owner.session != DEFAULT_SESSION;
    let parent = match &owner.parent {
        _ if !is_new => None,
        Some(parent) => {
            if step.registry.session(parent).is_none() && *parent != owner.session {
                let parent = Owner { session: parent.clone(), parent: None, ..owner.clone() };
                open_session(step, endings, caller, &parent)?;
            }
            Some(parent.clone())
        }
        // A wrong parent would be a wrong kill.
        None => {
            enclosing_session(&step.known(), caller.pid, owner.inherited.as_deref()).unwrap_or_else(|why| {
                step.fault(
                    Subject::session(&owner.session),
                    format!("it was given no parent session: {why}"),
                );
                None
            })
        }
    };
    open(step, &Link { session: owner.session.clone(), holder }, parent.as_deref())
}

/// Opens a session within the limits, or joins the one that is open.
pub fn open(step: &mut Step<impl Machine>, wanted: &Link, parent: Option<&str>) -> Result<()> {
    if step.registry.session(&wanted.session).is_none() {
        let limit = |what| Err(Code::System.because(format!("the daemon is at its limit of {what}")));
        if step.registry.sessions().len() >= MAX_OPEN_SESSIONS {
            return limit(format!("{MAX_OPEN_SESSIONS} open sessions"));
        }
        if parent.is_some_and(|parent| step.registry.lineage(parent).len() >= MAX_SESSION_DEPTH) {
            return limit(format!("{MAX_SESSION_DEPTH} sessions within each other"));
        }
    }
    step.registry.open(wanted, parent, step.now)
}

/// What starts under a pin or a shared program must not end with the session that those came from.
fn enclosing_session(
    known: &Known<impl Machine>,
    caller: Option<u32>,
    inherited: Option<&str>,
) -> Seen<Option<String>> {
    let ancestry = known.ancestry_of_pid(caller)?;
    let container = ancestry.iter().enumerate().find_map(|(depth, it)| Some((depth, known.lease_at(it.id)?)));
    if let Some((depth, lease)) = container {
        known.registry.check_verified(lease)?;
        for between in ancestry[..depth].iter().filter(|process| Some(process.id) != lease.root()) {
            if known.machine.is_listed(between)? {
                return Ok(None);
            }
        }
        return Ok((!lease.is_protected()).then(|| lease.session.clone()));
    }
    let Some(inherited) = inherited else { return Ok(None) };
    for process in &ancestry {
        let session = Unreadable::unless_hidden(known.machine.variable(process, SESSION_VARIABLE))?;
        if session.as_deref() == Some(inherited) && known.machine.is_listed(process)? {
            return Ok(None);
        }
    }
    Ok(Some(inherited.to_owned()))
}

/// Gives a process that is already running a lease, and returns its id.
pub fn register(
    step: &mut Step<impl Machine>,
    hosts: &Hosts,
    endings: &mut Endings,
    caller: Caller,
    wanted: Registration,
) -> Result<String> {
    let pid = wanted.process.pid;
    let in_doubt = |why| Code::System.because(format!("cannot tell whose pid {pid} is: {why}"));
    let process = Unreadable::unless_hidden(step.machine.process(wanted.process)).map_err(in_doubt)?;
    let process = process.ok_or_else(|| Code::NotFound.because(format!("there is no process {pid}")))?;
    open_session(step, endings, caller, &wanted.owner)?;
    authority::check_session(&step.known(), wanted.model_session.as_deref(), &wanted.owner.session)?;
    check_eligibility(&step.known(), caller, &process, &wanted).map_err(in_doubt)??;

    let root = if wanted.pin { pins::top_for(&step.known(), process.id)? } else { process.id };
    let resource = wanted.port.map_or(Resource::Process { root }, |port| Resource::Port { root, port });
    let label = wanted.label.unwrap_or_else(|| step.known().label_of(&process));
    let id = step.machine.new_id();
    let mut lease = Lease::new(id.clone(), wanted.owner.session, &label, resource, step.now);
    lease.origin = wanted.origin;
    (lease.terms.ttl, lease.terms.counts_idle_time) = (wanted.ttl, wanted.counts_idle_time);
    if wanted.pin {
        (lease.terms.policy, lease.terms.is_models_pin) = (Policy::Pinned, wanted.model_session.is_some());
    }
    admit(step, hosts, lease).map(|()| id)
}

fn check_eligibility(
    known: &Known<impl Machine>,
    caller: Caller,
    process: &Process,
    wanted: &Registration,
) -> Seen<Result<()>> {
    let (registry, session) = (known.registry, wanted.owner.session.as_str());
    let ids = |line: Vec<Process>| line.into_iter().map(|process| process.id).collect::<Vec<_>>();
    let holders: Vec<ProcessId> = registry.lineage(session).iter().filter_map(|link| link.holder).collect();
    let mut ancestors = ids(known.ancestry_of_pid(caller.pid)?);
    for holder in &holders {
        ancestors.extend(ids(known.ancestry(*holder)?));
    }
    let (model, above) = (wanted.model_session.as_deref(), known.ancestry(process.id)?);
    let line = ids(above.clone());
    let container = line.iter().find_map(|id| known.lease_at(*id));
    container.map(|lease| registry.check_verified(lease)).transpose()?;

    let is_unrelated =
        |other: &str| !registry.is_within(other, session) && !registry.is_within(session, other);
    let mut unrelated_session = container
        .map(|lease| lease.session.clone())
        .filter(|other| model.is_some() && registry.session(other).is_some() && is_unrelated(other));
    // A holder that the caller runs under says nothing about whose its children are.
    for holder in registry.holders().filter(|holder| !ancestors.contains(holder)) {
        if unrelated_session.is_none()
            && ((model.is_some() && container.is_none() && line.contains(&holder))
                || ids(known.ancestry(holder)?).contains(&process.id))
        {
            unrelated_session = registry.held_by(holder).into_iter().find(|other| is_unrelated(other));
        }
    }
    let mut kept_from_model = None;
    if let Some(model) = model {
        let is_shared = above
            .iter()
            .take_while(|it| !holders.contains(&it.id))
            .any(|it| known.machine.is_listed(it) == Ok(true));
        kept_from_model = match container {
            Some(lease) if lease.is_protected() => {
                authority::objection(registry, model, authority::Deed::Stop, lease)
            }
            _ if is_shared => Some("is part of a shared program".to_owned()),
            None if !authority::has_started(known, model, &above)? => {
                Some("was not started by this session".to_owned())
            }
            _ => None,
        };
    }
    let candidate = Candidate {
        kept_from_model,
        process,
        belongs_to_this_user: known.machine.is_this_users(process)?,
        holders: &holders,
        ancestors: &ancestors,
        container,
        unrelated_session: unrelated_session.as_deref(),
    };
    Ok(eligibility::check(&candidate, wanted.force))
}

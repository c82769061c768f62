//! What each request does to the registry, and what its reply waits for.

use super::authority::{self, Deed};
use super::endings::{self, Endings};
use super::waits::{Undo, Wait, Waits};
use super::{
    Action, Answer, Caller, Host, Hosts, Machine, Step, admission, deaths, hosts, lookup, pins, recovery,
};
use crate::activity::Stall;
use crate::hosts::news::LEFTOVERS_RECEIPT;
use crate::model::failure::{Code, Result};
use crate::model::lease::{self, Lease, short_id};
use crate::model::process::ProcessId;
use crate::model::session::Owner;
use crate::protocol::{Event, Request, Until};

enum Reply {
    Now(Answer),
    Later(Wait),
}

pub fn handle(
    step: &mut Step<impl Machine>,
    hosts: &mut Hosts,
    endings: &mut Endings,
    waits: &mut Waits,
    caller: Caller,
    request: Request,
) {
    let model = request.model_session().map(str::to_owned);
    let answer = match carry_out(step, hosts, endings, caller, request) {
        Ok(Reply::Now(answer)) => Some(Ok(answer)),
        Ok(Reply::Later(wait)) => waits.add(caller, model, wait, step.now.awake).err().map(Err),
        Err(failure) => Some(Err(failure)),
    };
    if let Some(answer) = answer.filter(|_| caller.request.is_some()) {
        step.actions.push(Action::Reply(caller, answer));
    }
}

fn carry_out(
    step: &mut Step<impl Machine>,
    hosts: &mut Hosts,
    endings: &mut Endings,
    caller: Caller,
    request: Request,
) -> Result<Reply> {
    const DONE: Reply = Reply::Now(Answer::Done);
    let (machine, now) = (step.machine, step.now);
    Ok(match request {
        Request::Attach { lease, owner } => {
            Reply::Now(admission::attach(step, hosts, endings, caller, *lease, &owner)?)
        }
        Request::Report { lease } => {
            hear_report(step, endings, caller, *lease);
            DONE
        }
        Request::Found { finding } => {
            step.registry.hear_finding(caller.peer, &finding, now.awake);
            DONE
        }
        Request::Register(wanted) => {
            let pin = wanted.pin;
            let id = admission::register(step, hosts, endings, caller, wanted)?;
            Reply::Later(if pin {
                Wait::Pinned { id, revision: 0, undo: Undo::Forget }
            } else {
                Wait::Confirmed(id)
            })
        }
        Request::Pin(target) => {
            let lease = lookup::target(step.registry, machine, &target, Deed::Keep)?;
            let lease = pins::take_in_runner(step, lease)?;
            // A failure must not take away a pin that it had, or may have had.
            let is_new = !lease.is_protected() && step.registry.check_verified(&lease).is_ok();
            step.registry.pin(&lease, target.model_session.is_some())?;
            recovery::mend_unreadable_record(step, &lease);
            let revision = step.registry.lease(&lease.id).map_or(0, |pinned| pinned.terms.revision);
            let undo = if is_new { Undo::Unpin } else { Undo::Nothing };
            Reply::Later(Wait::Pinned { id: lease.id, revision, undo })
        }
        Request::Unpin(target) => {
            let lease = lookup::target(step.registry, machine, &target, Deed::Unpin)?;
            step.registry.unpin(&lease, &target.by, now)?;
            Reply::Later(Wait::Confirmed(lease.id))
        }
        Request::Renew { target, ttl } => {
            let lease = lookup::target(step.registry, machine, &target, Deed::Stop)?;
            step.registry.renew(&lease, lease::ttl_from(ttl), now)?;
            Reply::Later(Wait::Confirmed(lease.id))
        }
        Request::Release(target) => {
            let lease = lookup::target(step.registry, machine, &target, Deed::Stop)?;
            step.registry.release(&lease, target.force, &target.by)?;
            let has_moved_by_itself =
                lease.command().is_some_and(|it| it.promoted_by.is_some() && !it.is_captured);
            if has_moved_by_itself && target.model_session.as_ref() == Some(&lease.session) {
                step.registry.amend(&lease.id, |terms| terms.is_acknowledged = true);
            }
            Reply::Later(Wait::Released(lease.id))
        }
        // The guard has done these by now.
        Request::Freeze(target) | Request::Thaw(target) => {
            Reply::Later(Wait::Confirmed(lookup::find(step.registry, machine, &target.id)?.id))
        }
        Request::End(ending) => Reply::Later(endings.end_on_request(step, &ending)?),
        Request::Sweep { dry_run, session, model_session, by } => {
            if let Some(session) = &session {
                authority::check_session(&step.known(), model_session.as_deref(), session)?;
                for lease in step.registry.leases_of(session).filter(|lease| !lease.is_protected()) {
                    authority::check(&step.known(), model_session.as_deref(), Deed::Stop, lease)?;
                }
            }
            recovery::compare_records(step);
            let doomed =
                endings::doomed_by_sweep(step, session.as_deref(), by.as_deref().unwrap_or("a sweep"));
            let ids = doomed.iter().map(|(id, _)| id.clone()).collect();
            if dry_run {
                return Ok(Reply::Now(Answer::Leases { ids, model: model_session }));
            }
            doomed.into_iter().for_each(|(id, stop)| step.registry.order_stop(&id, stop));
            Reply::Later(Wait::Concluded { doomed: ids, with_sessions: Vec::new() })
        }
        // A plugin chooses the id, and may ask before the command has got here.
        Request::Wait { id, until: until @ Until::Promotion } => Reply::Later(Wait::Progress(id, until)),
        Request::Wait { id, until } => {
            Reply::Later(Wait::Progress(lookup::find(step.registry, machine, &id)?.id, until))
        }
        Request::Acknowledge { ids } => acknowledge(step, &ids).map(|()| DONE)?,
        Request::Host { owner, keep_closed } => {
            let process = owner.holder.and_then(|holder| step.known().localize(holder));
            let process = process.ok_or_else(|| Code::Usage.because("a host needs a holder"))?;
            admission::open_session(step, endings, caller, &owner)?;
            step.actions.push(Action::Tell(caller.peer, Event::Ready { daemon_pid: machine.own_pid() }));
            hosts.add(step, caller.peer, Host { process, keep_closed });
            DONE
        }
        Request::Open { session, parent } => {
            let holder = Some(hosts.at(caller.peer)?.process);
            admission::open_session(
                step,
                endings,
                caller,
                &Owner { session, holder, parent, inherited: None },
            )?;
            DONE
        }
        Request::Offer(offer) => Reply::Later(Wait::Attached(hosts.at(caller.peer)?.process, offer)),
        Request::Gone { kind, reference, by } => {
            hosts::hear_gone(step, hosts.at(caller.peer)?.process, &kind, reference.as_deref(), by);
            DONE
        }
        Request::Used { kind, session } => {
            hosts::hear_used(step, &kind, &session);
            DONE
        }
        Request::Reclaimed { id, error } => {
            hosts::hear_reclaimed(step, &id, error);
            DONE
        }
        // These change no lease and no session.
        Request::List(_)
        | Request::Overview { .. }
        | Request::Find(_)
        | Request::Sessions {}
        | Request::Notices { .. }
        | Request::Untold { .. }
        | Request::Status {}
        | Request::Gate(_)
        | Request::AgentSession { .. }
        | Request::ModelBehind { .. }
        | Request::Ping {}
        | Request::SeesMe {}
        | Request::Shutdown {}
        | Request::Guard(_)
        | Request::Stats { .. } => DONE,
    })
}

fn hear_report(step: &mut Step<impl Machine>, endings: &mut Endings, caller: Caller, lease: Lease) {
    if lease.terms.stop.is_some() && step.registry.lease(&lease.id).is_some_and(Lease::is_running) {
        // The keeper may have seen a holder die before we did, and the lease must count as its.
        let dead: Vec<ProcessId> = lease.terms.holders().filter(|it| step.known().is_dead(*it)).collect();
        deaths::hear(step, endings, &dead);
    }
    let (id, revision) = (lease.id.clone(), lease.terms.revision);
    let is_new = step.registry.lease(&id).is_none();
    recovery::absorb(step, lease);
    if let Some(lease) = step.registry.lease(&id).filter(|_| is_new).cloned() {
        pins::recover(step, &lease);
    }
    step.registry.connect(&id, caller.peer, revision);
    if let Some((peer, terms)) = step.registry.take_unsent_terms(&id) {
        step.actions.push(Action::Tell(peer, Event::Terms(Box::new(terms))));
    }
}

fn acknowledge(step: &mut Step<impl Machine>, ids: &[String]) -> Result<()> {
    for id in ids.iter().filter_map(|receipt| Stall::lease_in(receipt)) {
        step.registry.amend(id, |terms| terms.is_stall_told = true);
    }
    for id in ids.iter().filter_map(|receipt| receipt.strip_suffix(LEFTOVERS_RECEIPT)) {
        step.registry.amend(id, |terms| terms.are_leftovers_told = true);
    }
    let ids = ids.iter().filter(|id| Stall::lease_in(id).is_none() && !id.ends_with(LEFTOVERS_RECEIPT));
    let leases = ids.map(|id| lookup::find(step.registry, step.machine, id));
    let leases = leases.collect::<Result<Vec<Lease>>>()?;
    if let Some(running) = leases.iter().find(|lease| !lease.has_result()) {
        return Err(Code::Refused
            .because(format!("lease {} has not ended, so it has no notice yet", short_id(&running.id))));
    }
    for lease in leases.into_iter().filter(Lease::has_notice) {
        step.registry.amend_stored(lease, |terms| terms.is_acknowledged = true);
    }
    Ok(())
}

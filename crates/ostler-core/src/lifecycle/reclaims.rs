//! Seeing to it that someone carries out an order to stop, and the reclaims that the daemon does itself.

use std::collections::HashSet;

use super::care::{self, Decision, Reclaimer};
use super::known::Known;
use super::{Action, Hosts, Machine, Step, recovery, remains, settle};
use crate::model::lease::{Lease, Stop};
use crate::model::process::{ProcessId, Unreadable};
use crate::tree::left_alone::LeftAlone;
use crate::tree::scan::snapshot_without_keeper;
use crate::tree::snapshot::{Snapshot, snapshot};

pub fn assign(step: &mut Step<impl Machine>, hosts: &Hosts, id: &str) {
    if let Some(order) = step.registry.lease(id).and_then(|lease| lease.terms.stop.clone()) {
        step.registry.edit_care(id, |care| care.follow(&order));
    }
    let Some((lease, care)) = step.registry.entry(id) else { return };
    let reclaimer = match care::next(lease, care, step.settings.grace, step.now) {
        Decision::Wait => return,
        Decision::Assign(reclaimer) => reclaimer,
        Decision::Conclude(outcome) => return step.registry.conclude(id, outcome),
    };
    let is_first = lease.is_stopping() && matches!(care.reclaimer, Reclaimer::Nobody);
    // A job's command is reclaimed like any other. Its host is only told, so that it reports a kill.
    if matches!(reclaimer, Reclaimer::Host { .. }) || (is_first && lease.command().is_some()) {
        step.actions.extend(hosts.ask_to_close(lease));
    }
    if is_first {
        recovery::wake_keeper(step, id);
    }
    step.registry.edit_care(id, |care| care.reclaimer = reclaimer);
}

/// Takes the next step of a reclaim that is the daemon's own.
pub fn advance_if_due(step: &mut Step<impl Machine>, id: &str) {
    let is_due = |step: &Step<_>| {
        let (lease, care) = step.registry.entry(id)?;
        let Reclaimer::Daemon(reclaim) = &care.reclaimer else { return None };
        (lease.is_stopping() && reclaim.next_look() <= step.now.awake)
            .then(|| (lease.clone(), reclaim.clone()))
    };
    if is_due(step).is_some() {
        recovery::verify(step, id);
        // A look from a keeper that has died unseen would find nothing.
        let keeper = step.registry.entry(id).and_then(|(lease, care)| care.live_keeper(lease));
        if keeper.is_some_and(|keeper| step.known().is_keeper_gone(keeper) == Ok(true)) {
            remains::lose_keeper(step, id, Vec::new());
        }
    }
    let Some((lease, mut reclaim)) = is_due(step) else { return };
    let stop = reclaim.stop().clone();
    let (mut found, met) = look(&step.known(), &lease, &stop);
    withhold_if_in_doubt(&step.known(), &lease, &mut found);
    if found.members.iter().any(|member| Some(member.id) == lease.root()) {
        step.registry.note_stopped(id, &stop);
    }
    let left_alone = LeftAlone::within(&step.known(), &lease, &found);
    step.actions.extend(left_alone.into_iter().map(Action::from));
    if let Some(message) = LeftAlone::unread(&found) {
        step.fault(&lease, message);
    }
    settle::lease_shared_programs(step, &lease, &found);

    let round = reclaim.advance(&step.known(), &lease, &found, step.now);
    if let Some(delay) = round.delay.as_ref().filter(|_| lease.delay.is_none()) {
        step.actions.push(Action::Spared {
            about: (&lease).into(),
            processes: Vec::new(),
            why: delay.why.clone(),
        });
    }
    step.registry.note_delay(id, round.delay);
    for (signal, targets) in round.signals {
        step.actions.push(Action::Signal {
            signal,
            targets,
            about: (&lease).into(),
            cause: signal.cause(&stop),
        });
    }
    let reclaimer = if round.outcome.is_some() { Reclaimer::Nobody } else { Reclaimer::Daemon(reclaim) };
    step.registry.edit_care(id, |care| (care.reclaimer, care.met) = (reclaimer, met));
    if let Some(outcome) = round.outcome {
        if let Some(failure) = &outcome.failure {
            step.fault(&lease, format!("the reclaim failed: {failure}"));
        }
        step.registry.conclude(id, outcome);
    }
}

/// Also gives the processes to start from the next time.
fn look(known: &Known<impl Machine>, lease: &Lease, stop: &Stop) -> (Snapshot, Vec<ProcessId>) {
    let Some((_, care)) = known.registry.entry(&lease.id) else { return Default::default() };
    let mut found = match care.remains() {
        Some(_) => snapshot_without_keeper(known, lease, &care.tops(lease), Some(stop)),
        None => snapshot(known, lease, &care.tops(lease), Some(stop)),
    };
    if let Some(keeper) = care.live_keeper(lease) {
        match known.is_keeper_gone(keeper) {
            Ok(false) => {}
            Ok(true) => found.unreadable.push(Unreadable::failed("its tree", "its keeper has just died")),
            Err(why) => found.unreadable.push(why),
        }
    }
    // A nested keeper comes before its tree, since its lease may yet be pinned.
    let met = [found.entered.clone(), members_or_unseen(known, &found, &care.met)].concat();
    (found, met)
}

/// The members, and those of an earlier look that this one may have missed.
pub fn members_or_unseen(
    known: &Known<impl Machine>,
    found: &Snapshot,
    earlier: &[ProcessId],
) -> Vec<ProcessId> {
    let mut members: Vec<ProcessId> = found.members.iter().map(|member| member.id).collect();
    if found.doubt().is_some() {
        let seen: HashSet<ProcessId> = members.iter().copied().collect();
        members.extend(earlier.iter().filter(|id| !seen.contains(id) && !known.is_dead(**id)));
    }
    members
}

/// Nothing is signalled while the lease may be pinned. Nor while part of a registered tree cannot be read:
/// once its parent has died, nothing would show that it belonged there.
fn withhold_if_in_doubt(known: &Known<impl Machine>, lease: &Lease, found: &mut Snapshot) {
    let may_lose_some =
        lease.keeper().is_none() && found.unreadable.iter().any(|why| matches!(why, Unreadable::Failed(_)));
    match known.registry.check_verified(lease) {
        Err(why) if !found.is_empty() => *found = Snapshot { unreadable: vec![why], ..Snapshot::default() },
        _ if may_lose_some => (found.members, found.awaited) = Default::default(),
        _ => {}
    }
}

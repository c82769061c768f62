//! Finding what happened while no daemon was there, and mending the records.

use std::collections::BTreeMap;
use std::time::Duration;

use super::care::Keeper;
use super::{Action, Machine, Peer, Step, lookup, pins, remains, settle};
use crate::model::event::{Cause, Subject};
use crate::model::lease::{self, Lease, State};
use crate::model::process::ProcessId;
use crate::tree::reclaim::Signal;

/// A dying keeper closes its connection a moment before it lets go of its record.
const LOCK_RELEASE: Duration = Duration::from_millis(100);

/// Takes in every record that no connected keeper speaks for, calls the keepers that have not been heard,
/// and has lost records written anew.
pub fn compare_records(step: &mut Step<impl Machine>) {
    let mut by_lease: BTreeMap<String, Vec<(ProcessId, Lease)>> = BTreeMap::new();
    match step.machine.records() {
        Ok(all) => all.into_iter().for_each(|it| by_lease.entry(it.1.id.clone()).or_default().push(it)),
        Err(why) => step.fault(Subject::NONE, why.to_string()),
    }
    for (id, records) in &by_lease {
        adopt(step, id, records);
    }
    let open = step.registry.leases().filter(|lease| lease.state() != State::Closed);
    for id in open.map(|lease| lease.id.clone()).collect::<Vec<_>>() {
        check_keeper(step, &id);
        mend_records(step, &id, by_lease.get(&id).map_or(&[], Vec::as_slice));
    }
}

fn adopt(step: &mut Step<impl Machine>, id: &str, records: &[(ProcessId, Lease)]) {
    let Some((_, newest)) =
        records.iter().max_by_key(|(top, it)| (it.terms.revision, it.anchor() == Some(*top)))
    else {
        return;
    };
    let is_news = match step.registry.entry(id) {
        Some((_, care)) if care.is_connected() => return,
        // A record is written before the ledger, so it may hold a pin that the ledger missed.
        Some((known, care)) => {
            care.is_unverified
                || care.live_keeper(known).is_some()
                || newest.terms.revision > known.terms.revision
        }
        None => true,
    };
    if is_news {
        absorb(step, newest.clone());
    }
    let Some((lease, care)) = step.registry.entry(id) else {
        return step.actions.extend(records.iter().map(|(top, _)| Action::RemoveRecord(*top)));
    };
    // Only a daemon that has seen the keeper die writes records for other processes.
    let mut known = care.recorded_tops(lease);
    known.sort_unstable();
    let others = records.iter().map(|(top, _)| *top).filter(|top| known.binary_search(top).is_err());
    let others: Vec<ProcessId> = others.collect();
    if lease.keeper().is_some() && !others.is_empty() {
        remains::lose_keeper(step, id, others);
    }
}

/// For a pin, which is confirmed by what its record says.
pub fn mend_unreadable_record(step: &mut Step<impl Machine>, lease: &Lease) {
    if lease.anchor().is_some_and(|top| step.machine.record(top).is_err()) {
        mend_records(step, &lease.id, &[]);
    }
}

fn mend_records(step: &mut Step<impl Machine>, id: &str, found: &[(ProcessId, Lease)]) {
    let Some((lease, care)) = step.registry.entry(id).filter(|(lease, _)| lease.state() != State::Closed)
    else {
        return;
    };
    if let Err(why) = step.registry.check_verified(lease) {
        let about = Subject::from(lease);
        return step.fault(about, why.to_string());
    }
    let found: BTreeMap<ProcessId, u64> = found.iter().map(|(top, it)| (*top, it.terms.revision)).collect();
    let is_behind = |top: &ProcessId| found.get(top).is_none_or(|it| *it < lease.terms.revision);
    match care.live_keeper(lease) {
        Some(keeper) if care.is_connected() && lease.is_protected() && is_behind(&keeper) => {
            let call = call_keeper(step, lease, keeper, Signal::Wake, "its record is lost or behind");
            step.actions.extend(call);
        }
        Some(_) => {}
        None => {
            let (lease, lost) =
                (lease.clone(), care.recorded_tops(lease).into_iter().filter(is_behind).collect());
            settle::write_records(step, &lease, lost);
            if lease.is_protected() {
                pins::tell_keepers_around(step, &lease);
            }
        }
    }
}

/// Takes in another copy of a lease, unless that would bring a closed one back to life.
pub fn absorb(step: &mut Step<impl Machine>, mut lease: Lease) {
    if !lease::is_id(&lease.id) {
        return;
    }
    if step.registry.lease(&lease.id).is_none()
        && let Some(stored) = lookup::lease(step.registry, step.machine, &lease.id)
        && stored.state() == State::Closed
    {
        // Only the keeper can know the exit status.
        if lease.state() != State::Closed || lease.resource == stored.resource {
            return;
        }
        lease = Lease { resource: lease.resource, ..stored };
    }
    step.registry.absorb(lease, step.now);
}

/// Tries again to read the record of a lease that is known from the ledger alone.
pub fn verify(step: &mut Step<impl Machine>, id: &str) {
    let top = step.registry.entry(id).filter(|(_, care)| care.is_unverified).and_then(|(it, _)| it.anchor());
    if let Some(Ok(Some(recorded))) = top.map(|top| step.machine.record(top))
        && recorded.id == id
    {
        absorb(step, recorded);
    }
}

/// A connection has ended, as a keeper's does when it dies.
pub fn miss_keeper(step: &mut Step<impl Machine>, peer: Peer) {
    for id in step.registry.kept_by(peer) {
        let keeper = step.registry.lease(&id).and_then(Lease::keeper);
        let check_at =
            keeper.filter(|it| step.machine.is_foreign(*it)).map(|_| step.now.awake + LOCK_RELEASE);
        step.registry.edit_care(&id, |care| care.keeper = Keeper::Unheard { check_at });
    }
}

pub fn check_keeper_if_due(step: &mut Step<impl Machine>, id: &str) {
    if let Some((_, care)) = step.registry.entry(id)
        && let Keeper::Unheard { check_at: Some(due) } = care.keeper
        && due <= step.now.awake
    {
        step.registry.edit_care(id, |care| care.keeper = Keeper::default());
        check_keeper(step, id);
    }
}

/// Calls a keeper that is not connected. The death of one in another pid namespace shows in its lock.
fn check_keeper(step: &mut Step<impl Machine>, id: &str) {
    let unheard =
        step.registry.entry(id).filter(|(it, care)| it.state() != State::Closed && !care.is_connected());
    let Some(keeper) = unheard.and_then(|(lease, care)| care.live_keeper(lease)) else { return };
    if step.machine.is_foreign(keeper) && step.known().is_keeper_gone(keeper) == Ok(true) {
        remains::lose_keeper(step, id, Vec::new());
    } else {
        wake_keeper(step, id);
    }
}

pub fn wake_keeper(step: &mut Step<impl Machine>, id: &str) {
    let Some((lease, care)) = step.registry.entry(id) else { return };
    let Some(keeper) = care.live_keeper(lease) else { return };
    let signal = match care.is_connected() {
        false => Signal::Wake,
        true if step.machine.process(keeper).ok().flatten().is_some_and(|it| it.is_stopped) => Signal::Resume,
        true => return,
    };
    let why = "this wakes a keeper to take orders, and does not reach its command";
    step.actions.extend(call_keeper(step, lease, keeper, signal, why));
}

/// It answers [`Signal::Wake`] by writing its record anew and connecting.
fn call_keeper(
    step: &Step<impl Machine>,
    lease: &Lease,
    keeper: ProcessId,
    signal: Signal,
    why: &str,
) -> Option<Action> {
    let targets = vec![step.known().localize(keeper)?];
    Some(Action::Signal { signal, targets, about: lease.into(), cause: Cause::unasked(why) })
}

//! Following what is left of a command whose keeper has died.

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use super::care::{Keeper, Remains};
use super::{Machine, Step, reclaims, recovery, settle};
use crate::model::event::Subject;
use crate::model::lease::{Lease, State, Stop};
use crate::model::process::ProcessId;
use crate::tree::scan::snapshot_without_keeper;

/// A look reads every process, so one follows another no sooner than this for each that it found.
const PAUSE_PER_PROCESS: Duration = Duration::from_millis(2);
const PAUSE_IN_DOUBT: Duration = Duration::from_millis(500);

/// The lease's keeper has died, or some of the processes that it left.
pub fn hear_deaths(step: &mut Step<impl Machine>, id: &str, dead: &BTreeSet<ProcessId>) {
    let root = step.registry.lease(id).and_then(Lease::root);
    let (now, mut gone) = (step.now.awake, Vec::new());
    let had_lost_keeper = step.registry.edit_care(id, |care| {
        care.met.retain(|process| !dead.contains(process));
        let Keeper::Dead(remains) = &mut care.keeper else { return false };
        gone.extend(remains.processes.extract_if(.., |process| dead.contains(process)));
        let is_urgent = remains.processes.is_empty() || root.is_some_and(|root| dead.contains(&root));
        remains.look_again = Some(if is_urgent { now } else { remains.rests_until });
        true
    });
    settle::remove_records(step, id, gone);
    if had_lost_keeper == Some(true) { look_if_due(step, id) } else { lose_keeper(step, id, Vec::new()) }
}

/// `recorded` are processes of the lease that an earlier daemon found.
pub fn lose_keeper(step: &mut Step<impl Machine>, id: &str, recorded: Vec<ProcessId>) {
    let keeper = step.registry.entry(id).and_then(|(lease, care)| care.live_keeper(lease));
    let last_word = keeper.map(|keeper| step.machine.record(keeper));
    if let Some(Ok(Some(lease))) = last_word {
        recovery::absorb(step, lease);
    }
    if let Some(lease) = step.registry.lease(id).filter(|it| it.state() != State::Closed)
        && keeper.is_some()
        && recorded.is_empty()
    {
        step.fault(Subject::from(lease), "its keeper has died, so nothing takes its output from here on");
    }
    step.registry.edit_care(id, |care| match &mut care.keeper {
        Keeper::Dead(remains) => remains.processes.extend(recorded),
        keeper => *keeper = Keeper::Dead(Remains { processes: recorded, ..Remains::default() }),
    });
    look(step, id);
    step.registry.note_change(id);
}

pub fn look_if_due(step: &mut Step<impl Machine>, id: &str) {
    let due = step.registry.entry(id).and_then(|(_, care)| care.remains()?.look_again);
    if due.is_some_and(|due| due <= step.now.awake) {
        step.registry.edit_remains(id, |remains| remains.look_again = None);
        look(step, id);
    }
}

fn look(step: &mut Step<impl Machine>, id: &str) {
    let Some((lease, care)) = step.registry.entry(id) else { return };
    if lease.state() == State::Closed || lease.command().is_none() {
        return;
    }
    let (lease, tops, known) = (lease.clone(), care.tops(lease), step.known());
    let before = care.remains().map(|remains| remains.processes.clone()).unwrap_or_default();
    let mut found = snapshot_without_keeper(&known, &lease, &tops, None);
    let mut is_gone = false;
    if found.is_empty() {
        let again = snapshot_without_keeper(&known, &lease, &tops, None);
        (is_gone, found) = (again.confirms(&found), again);
    }
    let processes = reclaims::members_or_unseen(&known, &found, &before);
    let has_root = lease
        .root()
        .map_or(Ok(None), |root| step.machine.process(root))
        .map(|root| root.is_some_and(|root| found.doubt().is_some() || processes.contains(&root.id)));
    let (earlier, later): (HashSet<_>, HashSet<_>) = (before.iter().collect(), processes.iter().collect());
    let new: Vec<ProcessId> = processes.iter().filter(|it| !earlier.contains(it)).copied().collect();
    let left: Vec<ProcessId> = before.iter().filter(|it| !later.contains(it)).copied().collect();

    let now = step.now.awake;
    let is_unsure = found.doubt().is_some() || has_root.is_err() || (processes.is_empty() && !is_gone);
    if let Some(doubt) = found.doubt() {
        step.fault(&lease, format!("not all that its keeper left could be found: {doubt}"));
    }
    settle::remove_records(step, id, left);
    settle::lease_shared_programs(step, &lease, &found);
    if !new.is_empty() {
        step.registry.note_change(id);
    }
    step.registry.edit_remains(id, |remains| {
        remains.rests_until = now + PAUSE_PER_PROCESS * processes.len().try_into().unwrap_or(u32::MAX);
        remains.look_again = is_unsure.then(|| remains.rests_until.max(now + PAUSE_IN_DOUBT));
        remains.processes = processes;
        remains.unrecorded.extend(new);
    });
    step.registry.note_keeper_gone(id, has_root.ok(), step.now);
    if is_gone {
        step.registry.close(id, Stop::exited(), step.now);
    }
}

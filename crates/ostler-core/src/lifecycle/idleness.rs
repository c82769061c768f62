//! The TTL from the settings, which counts only idle time: work, output or a client starts it anew.

use std::time::Duration;

use super::{Machine, Step};
use crate::activity::work::Counters;
use crate::model::lease::Lease;
use crate::model::time::Awake;
use crate::tree::snapshot::snapshot;

/// The system forgets a closed connection after a minute.
const LONGEST_PAUSE: Duration = Duration::from_secs(45);
const LOOKS_PER_TTL: u32 = 8;

#[derive(Debug, Clone, Copy)]
pub struct Watch {
    pub next_look: Awake,
    last: Option<Counters>,
}

/// Keeps a look scheduled for as long as such a TTL runs.
pub fn follow(step: &mut Step<impl Machine>, lease: &Lease) {
    let next_look = pause(lease).map(|pause| step.now.awake + pause);
    step.registry.edit_care(&lease.id, |care| {
        care.idleness = next_look.map(|next_look| care.idleness.unwrap_or(Watch { next_look, last: None }));
    });
}

/// Returns whether the lease has just been seen to be idle, or has no such TTL.
pub fn confirm(step: &mut Step<impl Machine>, id: &str) -> bool {
    let Some((lease, care)) = step.registry.entry(id) else { return false };
    let Some(pause) = pause(lease) else {
        step.registry.edit_care(id, |care| care.idleness = None);
        return true;
    };
    let (found, now) = (snapshot(&step.known(), lease, &care.tops(lease), None), step.now);
    let senses = step.machine.senses();
    let counters = Counters::read(&found, senses, now.awake);
    let is_busy = |last| counters.show_work_since(last);
    let is_due = lease.deadline().is_some_and(|deadline| deadline <= now.awake);
    // Only the last look asks, since one among many would catch an idle server at its timers.
    let is_starved = is_due && found.workload().any(|member| senses.manner(member.id).is_runnable);
    // With nothing to compare with, as after a new daemon's start, it is not known to be idle.
    let is_active = care.idleness.and_then(|watch| watch.last).map_or(is_due, is_busy)
        || is_starved
        || found.doubt().is_some()
        || found.workload().any(|member| senses.was_called_lately(member.id));
    let watch = Watch { next_look: now.awake + pause, last: Some(counters) };
    step.registry.edit_care(id, |care| care.idleness = Some(watch));
    if is_active {
        step.registry.amend(id, |terms| terms.renewed = Some(now));
    }
    !is_active
}

pub fn look_if_due(step: &mut Step<impl Machine>, id: &str) {
    let watch = step.registry.entry(id).and_then(|(_, care)| care.idleness);
    if watch.is_some_and(|watch| watch.next_look <= step.now.awake) {
        confirm(step, id);
    }
}

fn pause(lease: &Lease) -> Option<Duration> {
    lease.root().and(lease.deadline()).filter(|_| lease.terms.counts_idle_time)?;
    Some((lease.terms.ttl? / LOOKS_PER_TTL).clamp(Duration::from_millis(50), LONGEST_PAUSE))
}

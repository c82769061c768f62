//! Letting busy commands give way to the person, and counting how long commands wait for a processor.

pub mod groups;
pub mod looks;
#[cfg(test)]
mod tests;
pub mod waits;

use std::collections::BTreeMap;
use std::time::Duration;

use crate::model::process::ProcessId;
use crate::model::time::Awake;
use groups::Group;

/// With the look that first sees it, a command keeps its priority for about a second.
const BUSY_FOR: Duration = Duration::from_millis(700);
const QUIET_FOR: Duration = Duration::from_secs(2);
/// Busy commands that get less than this part of the processors are starving.
const LEAST_SHARE: u32 = 4;
/// They then have their usual priority for this long, since what they gave way to is no short task.
const RESPITE: Duration = Duration::from_secs(15);
/// Processor time is counted in ticks, of which a starving command gains few.
const STARVING_SPAN: Duration = Duration::from_secs(1);

/// The system's scheduler, as far as it tells of itself.
pub trait Scheduler {
    /// Processes with the same number have one priority between them.
    fn group(&self, id: ProcessId) -> Option<u32>;
    /// By thread, how long each has been ready to run and without a processor.
    fn waits(&self, id: ProcessId) -> Vec<(u32, Duration)>;
}

#[derive(Debug, Default)]
struct Demand {
    cpu_time: Duration,
    busy_since: Option<Awake>,
    last_busy: Awake,
    yields: bool,
    /// Since [`Yielding::span_began`], and only while it yields.
    waited: Duration,
    ran: Duration,
}

/// Decides which groups have a low priority.
#[derive(Debug, Default)]
pub struct Yielding {
    groups: BTreeMap<u32, Demand>,
    looked_at: Awake,
    has_new_group: bool,
    span_began: Awake,
    respite_until: Awake,
}

impl Yielding {
    /// Whether a group may yield after the next look, which then has to know what is spared.
    pub fn has_busy_group(&self) -> bool {
        self.groups.values().any(|demand| demand.yields || demand.busy_since.is_some())
    }

    pub fn yields(&self, group: u32) -> bool {
        self.groups.get(&group).is_some_and(|demand| demand.yields)
    }

    pub fn observe(&mut self, groups: &BTreeMap<u32, Group>, processors: u32, now: Awake) {
        let last_look = std::mem::replace(&mut self.looked_at, now);
        self.groups.retain(|number, _| groups.contains_key(number));
        self.has_new_group = false;
        for (number, group) in groups {
            let Some(demand) = self.groups.get_mut(number) else {
                self.groups.insert(*number, Demand { cpu_time: group.cpu_time, ..Demand::default() });
                self.has_new_group = true;
                continue;
            };
            demand.observe(group, last_look, now);
        }
        let span = now.saturating_sub(self.span_began);
        if span >= STARVING_SPAN {
            if self.are_starving(span * processors) {
                self.respite_until = now + RESPITE;
            }
            self.span_began = now;
            self.groups.values_mut().for_each(|it| (it.ran, it.waited) = Default::default());
        }
        if now < self.respite_until {
            self.groups.values_mut().for_each(|demand| demand.yields = false);
        }
    }

    /// One thread on a large machine also gets a small part of it, but does not wait.
    fn are_starving(&self, capacity: Duration) -> bool {
        let ran: Duration = self.groups.values().map(|demand| demand.ran).sum();
        let waits = |it: &Demand| it.waited > (it.ran * LEAST_SHARE).max(STARVING_SPAN / 2);
        ran * LEAST_SHARE < capacity && self.groups.values().any(waits)
    }

    pub fn is_eager(&self) -> bool {
        self.has_new_group || self.has_busy_group()
    }
}

impl Demand {
    fn observe(&mut self, group: &Group, last_look: Awake, now: Awake) {
        let ran = group.cpu_time.saturating_sub(std::mem::replace(&mut self.cpu_time, group.cpu_time));
        self.ran += ran;
        self.waited += if self.yields { group.waited } else { Duration::ZERO };
        // On a crowded machine a busy command runs little, and waits the rest of the time.
        if 2 * (ran + group.waited) >= now.saturating_sub(last_look) {
            self.yields |= self.busy_since.is_some_and(|since| now >= since + BUSY_FOR);
            (self.busy_since, self.last_busy) = (self.busy_since.or(Some(last_look)), now);
        } else if now >= self.last_busy + if self.yields { QUIET_FOR } else { BUSY_FOR / 2 } {
            (self.busy_since, self.yields) = (None, false);
        }
        self.yields &= group.may_yield();
    }
}

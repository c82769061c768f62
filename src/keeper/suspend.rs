//! Bringing processes that fork and exit without pause to a stand, so that a snapshot of them holds.
//!
//! Each generation falls to the keeper when the one before exits, and is suspended as it arrives. Pins
//! are left out as always. The spare list is too slow to ask here, so nothing is killed before the snapshot.

use std::collections::HashSet;
use std::time::Duration;

use ostler_core::model::event::Cause;
use ostler_core::model::lease::{Lease, Stop};
use ostler_core::model::process::ProcessId;
use ostler_core::model::time::Awake;
use ostler_core::tree::reclaim::{Round, Signal};
use ostler_core::tree::snapshot::snapshot;
use ostler_os::{clock, process, signal};

use super::own_lease::OwnLease;
use crate::state::journal;

const LONGEST: Duration = Duration::from_secs(2);
/// With no new child for this long, the tree stands.
const QUIET: Duration = Duration::from_millis(20);
const PAUSE: Duration = Duration::from_millis(1);
/// How many are taken from one list of children, which is soon out of date.
const BATCH: usize = 8;

#[derive(Default)]
pub struct Suspended(HashSet<ProcessId>);

impl Suspended {
    /// Suspends the keeper's new children until no more come.
    pub fn new_children(own: &mut OwnLease, stop: &Stop) -> Self {
        let mut suspended = Self::default();
        own.collect();
        let mut known: HashSet<u32> = process::own_children().into_iter().collect();
        let (end, mut quiet_at): (Awake, _) = (clock::awake() + LONGEST, clock::awake() + QUIET);
        while clock::awake() < end {
            let latest = process::own_children().into_iter().rev().take(BATCH);
            let new: Vec<u32> = latest.filter(|pid| known.insert(*pid)).collect();
            if !new.is_empty() {
                new.into_iter().for_each(|pid| suspended.add(own, pid, stop));
                quiet_at = clock::awake() + QUIET;
            } else if clock::awake() < quiet_at {
                std::thread::sleep(PAUSE);
            } else {
                break;
            }
            own.collect();
        }
        suspended
    }

    /// The pid of a child stays its own until its exit is collected.
    fn add(&mut self, own: &OwnLease, pid: u32, stop: &Stop) {
        let Some(child) = process::with_pid(pid) else { return };
        let found = snapshot(&own.machine(false), own.lease(), &[child.id], Some(stop));
        let running = found.workload().filter(|it| !it.is_stopped && self.0.insert(it.id)).map(|it| it.id);
        let cause = Cause::unasked("it forks too fast to be looked at while it runs");
        journal::signal(running, &[signal::STOP], own.lease(), cause);
    }

    /// Leaves out those that this round kills or continues anyway.
    pub fn apart_from(mut self, round: &Round) -> Self {
        let sent = round.signals.iter().filter(|(it, _)| matches!(it, Signal::Terminate | Signal::Kill));
        for target in sent.flat_map(|(_, targets)| targets) {
            self.0.remove(target);
        }
        self
    }

    pub fn resume(self, lease: &Lease) {
        journal::signal(self.0, &[signal::CONTINUE], lease, Cause::unasked("it has been looked at"));
    }
}

//! Weighing processes for pacing. What forks share is costly to find out, and a browser is all forks.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::time::Duration;

use ostler_core::guard::members::{self, Footprint, Snapshots};
use ostler_core::model::process::{Process, ProcessId};
use ostler_os::process;

/// Below this, what a fork shares is not worth the cost of finding out.
const WORTH_WEIGHING_BYTES: u64 = 8 << 20;
/// A weight stands until its process has changed its size by so much, or has run for so long.
const STALE_AFTER: (u64, Duration) = (2 << 20, Duration::from_millis(50));

#[derive(Default)]
pub struct Weights {
    known: RefCell<HashMap<ProcessId, (Process, u64)>>,
    weighed_among: HashSet<ProcessId>,
}

impl Weights {
    /// Gives what a process holds, and is told whether it may share that with a fork.
    pub fn scale(&mut self, snapshots: &Snapshots) -> impl Fn(&Process, bool) -> u64 {
        let alive: HashSet<ProcessId> = members::processes(snapshots).iter().map(|it| it.id).collect();
        // A fork or an exit changes the shares of the others.
        if alive != self.weighed_among {
            (self.weighed_among, self.known) = (alive, RefCell::default());
        }
        |process, has_fork| match has_fork && process.resident_bytes >= WORTH_WEIGHING_BYTES {
            true => self.share_of(process),
            false => process::private_bytes(process.id),
        }
    }

    fn share_of(&self, now: &Process) -> u64 {
        let stands = |(then, _): &&(Process, u64)| {
            now.resident_bytes.abs_diff(then.resident_bytes) < STALE_AFTER.0
                && now.cpu_time < then.cpu_time + STALE_AFTER.1
        };
        if let Some((_, bytes)) = self.known.borrow().get(&now.id).filter(stands) {
            return *bytes;
        }
        let (Footprint::Confirmed { proportional_bytes: bytes, .. } | Footprint::Unconfirmed { bytes }) =
            process::footprint(now.id);
        self.known.borrow_mut().insert(now.id, (now.clone(), bytes));
        bytes
    }
}

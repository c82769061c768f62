//! Hearing of the deaths of processes that are not our children.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use ostler_core::model::process::{Liveness, ProcessId};
use ostler_core::model::time::Awake;
use ostler_core::storage::descriptors::Purpose;

use crate::process::{Death, is_foreign, liveness};
use crate::wait::{Interest, Wait};
use crate::{clock, limits};

/// How often a process is looked at while no handle to it can be had.
const POLL_PERIOD: Duration = Duration::from_millis(500);

enum Watch {
    Handle(Death),
    LookAgainAt(Awake),
    Dead,
}

#[derive(Default)]
pub struct Watchlist(BTreeMap<ProcessId, Watch>);

impl Watchlist {
    /// Watches exactly these, apart from any in a pid namespace where we could never see them.
    pub fn set(&mut self, ids: impl IntoIterator<Item = ProcessId>) {
        let wanted: BTreeSet<ProcessId> = ids.into_iter().filter(|id| !is_foreign(*id)).collect();
        self.0.retain(|id, _| wanted.contains(id));
        for id in wanted {
            self.0.entry(id).or_insert_with(|| watch(id));
        }
    }

    /// Adds the handles to a wait, and returns when [`Self::take_dead`] is due without one firing.
    pub fn join<'a, Token: Copy>(&'a self, wait: &mut Wait<'a, Token>, token: Token) -> Option<Awake> {
        let due = self.0.values().filter_map(|watch| match watch {
            Watch::Handle(handle) => {
                wait.on(handle, Interest::Read, token);
                None
            }
            Watch::LookAgainAt(due) => Some(*due),
            Watch::Dead => Some(Awake::ZERO),
        });
        due.min()
    }

    /// The processes that have died. They are watched no longer.
    pub fn take_dead(&mut self) -> Vec<ProcessId> {
        let now = clock::awake();
        let mut wait = Wait::default();
        let mut dead = Vec::new();
        for (id, state) in &mut self.0 {
            if matches!(state, Watch::LookAgainAt(due) if *due <= now) {
                *state = watch(*id);
            }
            match state {
                Watch::Handle(handle) => wait.on(&*handle, Interest::Read, *id),
                Watch::Dead => dead.push(*id),
                Watch::LookAgainAt(_) => {}
            }
        }
        dead.extend(wait.until(Some(Awake::ZERO)));
        self.0.retain(|id, _| !dead.contains(id));
        dead
    }
}

fn watch(id: ProcessId) -> Watch {
    let handle = limits::headroom().allows(Purpose::Lease).then(|| Death::of(id.pid)).flatten();
    match (liveness(id), handle) {
        (Liveness::Dead, _) => Watch::Dead,
        (Liveness::Alive, Some(handle)) => Watch::Handle(handle),
        _ => Watch::LookAgainAt(clock::awake() + POLL_PERIOD),
    }
}

//! The end of a run: the faults stop, the owners leave, and what they owned has to go.

use std::time::Duration;

use ostler_core::lifecycle::Input;
use ostler_core::model::lease::{Lease, State};

use crate::expectations::KnownLease;
use crate::world::{World, tell};
use crate::{daemon, keeper, people};

/// Longer than the wait for a keeper, a grace period and three attempts to kill, several times over.
const ROUNDS: u32 = 60;
const ROUND: Duration = Duration::from_millis(500);

pub fn wind_down(world: &mut World) -> Result<(), String> {
    world.mend_everything();
    come_to_rest(world)?;
    holders_leave(world)?;
    sessions_end(world)?;
    everything_is_released(world)
}

fn come_to_rest(world: &mut World) -> Result<(), String> {
    for _ in 0..ROUNDS {
        daemon::run_everything(world);
        for id in world.keepers.iter().map(|keeper| keeper.id).collect::<Vec<_>>() {
            keeper::run(world, id);
        }
        while world.kernel.tasks.values().any(|task| task.is_dying) {
            world.let_one_die();
        }
        world.kernel.collect_the_dead();
        world.kernel.pass(ROUND);
    }
    world.expected.check()
}

/// The daemon's first look at the records, and the next, which finds the keepers that were not yet heard.
fn start_daemon(world: &mut World) -> Result<(), String> {
    daemon::kill(world);
    daemon::start_if_missing(world);
    come_to_rest(world)?;
    daemon::give(world, Input::Tidy);
    come_to_rest(world)
}

fn check_gone(world: &World, when: &str, must_be_gone: impl Fn(&KnownLease) -> bool) -> Result<(), String> {
    for (place, lease) in world.expected.leases.iter().enumerate() {
        // With no keeper, no record and no ledger, nothing is left to say whose it was.
        let is_forgotten = lease.has_lost_record
            && (world.expected.has_lost_ledger || !world.disk.leases.contains_key(&lease.id))
            && lease.keeper.is_none_or(|keeper| !world.kernel.is_alive(keeper));
        if let Some(task) = world.expected.owned(place, &world.kernel).next()
            && !lease.id.is_empty()
            && !is_forgotten
            && must_be_gone(lease)
        {
            return Err(format!("{} of {} is left {when}", task.id.pid, lease.id));
        }
    }
    Ok(())
}

fn holders_leave(world: &mut World) -> Result<(), String> {
    daemon::kill(world);
    tell!(world, "the holders leave");
    for holder in world.expected.sessions.iter().filter_map(|it| it.holder).collect::<Vec<_>>() {
        world.kernel.exit(holder);
    }
    come_to_rest(world)?;
    check_gone(world, "after its holder has died", |lease| {
        let keeper = world.keepers.iter().find(|keeper| Some(keeper.id) == lease.keeper);
        let is_kept = keeper.is_some_and(|keeper| keeper.state.lease.state() != State::Failed);
        is_kept && lease.is_placed && !lease.holders.is_empty() && !lease.may_be_pinned
    })
}

fn sessions_end(world: &mut World) -> Result<(), String> {
    start_daemon(world)?;
    (0..world.expected.sessions.len()).for_each(|session| people::end_session(world, session));
    come_to_rest(world)?;
    check_gone(world, "after its session has ended, and is not listed as failed", |lease| {
        let listed = world.daemon.as_ref().and_then(|daemon| daemon.lifecycle.registry().lease(&lease.id));
        !lease.may_be_pinned && listed.map(Lease::state) != Some(State::Failed)
    })
}

fn everything_is_released(world: &mut World) -> Result<(), String> {
    // A reclaim that has failed over a damaged record says to delete that.
    world.disk.records.retain(|_, record| record.lease().is_some());
    // A release of one lease may have to wait for that of another within it.
    for _ in 0..3 {
        people::release_all(world);
        come_to_rest(world)?;
    }
    check_gone(world, "after a forced release", |_| true)
}

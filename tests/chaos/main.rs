//! Random work on one daemon while ostler's own processes are killed. See docs/faults.md.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used)]

#[allow(dead_code, unused_imports)]
#[path = "../system/harness/mod.rs"]
mod harness;

mod agent;
mod changes;
mod checks;
mod model;
mod tally;

use std::time::Instant;

use agent::Agent;
use harness::{Process, World};
use tally::{Fault, Tally};

const AGENTS: u64 = 4;

#[test]
fn a_short_run() {
    run(400);
}

#[test]
#[ignore = "it takes minutes"]
fn the_full_run() {
    run(10_000);
}

fn run(operations: u64) {
    let seed = std::env::var("CHAOS_SEED").map_or(1, |seed| seed.parse().expect("CHAOS_SEED is a number"));
    let world = World::with_settings("[leases]\ngrace = \"100ms\"\n[guard]\nrescue_free = \"0\"\n");
    world.write("tree", include_str!("tree.sh"));
    let (tally, began) = (Tally::default(), Instant::now());
    let mut seeds = fastrand::Rng::with_seed(seed);
    let mut agents: Vec<Agent> = (0..AGENTS).map(|n| Agent::new(&world, &tally, n, seeds.fork())).collect();
    std::thread::scope(|scope| {
        for agent in &mut agents {
            scope.spawn(|| (0..operations / AGENTS).for_each(|_| agent.take_a_step()));
        }
    });

    // The death of the daemon has to thaw whatever is frozen now.
    world.daemons().iter().for_each(Process::kill);
    if !checks::comes_true(|| !world.processes().iter().any(Process::is_stopped)) {
        tally.blame(Fault::LeftFrozen, "something is stopped after the daemon's death");
    }
    agents.into_iter().for_each(Agent::leave);
    let left = || world.processes().into_iter().filter(|process| process.name() != "ostler-daemon");
    checks::comes_true(|| left().next().is_none());
    left().for_each(|process| tally.blame(Fault::Leak, format!("{} ({})", process.pid, process.name())));
    world.leases("").iter().for_each(|lease| tally.blame(Fault::Leak, format!("the lease {lease}")));

    println!("seed {seed}, {operations} operations in {:.0?}\n{tally}", began.elapsed());
    assert!(tally.is_clean(), "see the faults above; CHAOS_SEED={seed} makes the same choices");
    for event in ["results checked", "trees seen frozen", "daemons killed", "keepers killed"] {
        assert!(tally.count_of(event) > 0, "the run had no {event}");
    }
}

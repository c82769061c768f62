//! Random work on one daemon while ostler's own processes and files are harmed. See docs/faults.md.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used)]

#[allow(dead_code, unused_imports)]
#[path = "../system/harness/mod.rs"]
mod harness;

mod agent;
mod changes;
mod checks;
mod journal;
mod model;
mod stage;
mod starts;
mod tally;
mod troubles;

use std::time::Instant;

use agent::Agent;
use harness::Process;
use stage::Stage;
use tally::Fault;
use troubles::Trouble;

const AGENTS: usize = 8;
/// Each round has one trouble that befalls all agents.
const OPERATIONS_IN_A_ROUND: usize = 320;
const EVERY_RUN_HAS: [&str; 8] = [
    "results checked",
    "trees seen frozen",
    "daemons killed",
    "keepers killed",
    "keepers out of descriptors",
    "records damaged",
    "quick forks",
    "deaths found in the journal",
];

fn setting(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |it| it.parse().unwrap_or_else(|_| panic!("{name} is no number")))
}

#[test]
fn chaos() {
    let (seed, operations) = (setting("CHAOS_SEED", 1), setting("CHAOS_OPERATIONS", 800));
    let rounds = operations.div_ceil(OPERATIONS_IN_A_ROUND).max(Trouble::ALL.len());
    let steps = operations.div_ceil(rounds * AGENTS);
    let (stage, began) = (Stage::new(), Instant::now());
    let Stage { world, tally, .. } = &stage;
    let mut rng = fastrand::Rng::with_seed(seed as u64);
    let mut agents: Vec<Agent> = (0..AGENTS).map(|number| Agent::new(&stage, number, rng.fork())).collect();
    for (round, trouble) in Trouble::ALL.into_iter().cycle().take(rounds).enumerate() {
        let round_began = Instant::now();
        trouble.befall(&stage, &mut agents, &mut rng, |agent| {
            (0..steps).for_each(|_| agent.take_a_step());
            agent.await_the_doomed();
        });
        journal::check(&stage, round_began);
        if round % 25 == 24 {
            println!("{} operations after {:.0?}", (round + 1) * steps * AGENTS, began.elapsed());
        }
    }

    world.daemons().iter().for_each(Process::kill);
    stage.check_nothing_is_stopped("the last daemon's death");
    agents.into_iter().for_each(Agent::leave);
    let left = || world.processes().into_iter().filter(|process| process.name() != "ostler-daemon");
    checks::comes_true(|| left().next().is_none());
    left().for_each(|process| tally.blame(Fault::Leak, format!("{} ({})", process.pid, process.name())));
    world.leases("").iter().for_each(|lease| tally.blame(Fault::Leak, format!("the lease {lease}")));
    journal::check_few_were_lost(tally);

    println!("seed {seed}, {} operations in {:.0?}\n{tally}", rounds * steps * AGENTS, began.elapsed());
    assert!(tally.is_clean(), "see the faults above; CHAOS_SEED={seed} makes the same choices");
    for event in EVERY_RUN_HAS {
        assert!(tally.count_of(event) > 0, "the run had no {event}");
    }
}

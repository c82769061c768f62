//! Drives the daemon's and the keepers' real decisions on a made-up machine, where everything goes wrong.
//!
//! `SIMULATION_STEPS` makes it longer, and `SIMULATION_SEED` chooses the first run.

mod daemon;
mod disk;
mod ending;
mod expectations;
mod keeper;
mod kernel;
mod people;
mod view;
mod world;

use std::ops::AddAssign;

use world::World;

const QUICK_STEPS: u64 = 200_000;
const STEPS_PER_RUN: u64 = 1000;

/// How often the cases that matter came up.
#[derive(Debug, Default, Clone, Copy)]
pub struct Counts {
    runs: u64,
    steps: u64,
    signals: u64,
    pins: u64,
    closed: u64,
    failed: u64,
    daemons: u64,
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.runs += other.runs;
        self.steps += other.steps;
        self.signals += other.signals;
        self.pins += other.pins;
        self.closed += other.closed;
        self.failed += other.failed;
        self.daemons += other.daemons;
    }
}

fn number(variable: &str) -> Option<u64> {
    std::env::var(variable).ok().map(|text| text.parse().expect("a number"))
}

fn run(seed: u64, tells_history: bool) -> Result<Counts, String> {
    let mut world = World::new(seed, tells_history);
    for _ in 0..STEPS_PER_RUN {
        world.step();
        world.expected.check()?;
    }
    ending::wind_down(&mut world)?;
    Ok(Counts { runs: 1, steps: STEPS_PER_RUN, ..world.expected.counts })
}

#[test]
fn nothing_is_wrongly_signalled_closed_or_left() {
    let first = number("SIMULATION_SEED").unwrap_or(0);
    let runs = number("SIMULATION_STEPS").unwrap_or(QUICK_STEPS).div_ceil(STEPS_PER_RUN);
    let (mut total, mut faults) = (Counts::default(), Vec::new());
    for seed in first..first + runs {
        match run(seed, false) {
            Ok(counts) => total += counts,
            Err(fault) => faults.push((seed, fault)),
        }
    }
    if let Some((seed, _)) = faults.first() {
        let _ = run(*seed, true);
        faults.iter().take(30).for_each(|(seed, fault)| println!("seed {seed}: {fault}"));
        panic!("{} of {runs} runs went wrong; the history of the first is above", faults.len());
    }
    println!("{total:?}");
    let rarest = [total.signals, total.pins, total.closed, total.failed, total.daemons].into_iter().min();
    assert!(runs < 100 || rarest >= Some(runs / 10), "the runs no longer reach every case");
}

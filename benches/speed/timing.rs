//! Timing rivals side by side, and printing figures.

use std::fmt::Display;
use std::process::Command;
use std::time::{Duration, Instant};

pub type Rival<'a> = (&'a str, &'a mut dyn FnMut() -> Duration);

pub fn report(what: impl Display, figure: impl Display) {
    println!("  {:<52} {figure}", what.to_string());
}

pub fn millis(time: Duration) -> String {
    format!("{:.2} ms", time.as_secs_f64() * 1000.0)
}

pub fn mebibytes(bytes: u64) -> String {
    format!("{:.2} MiB", bytes as f64 / f64::from(1 << 20))
}

/// From spawn to exit.
pub fn time(command: &mut Command) -> Duration {
    let began = Instant::now();
    let status = command.status().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(status.success(), "{command:?} ended with {status}");
    began.elapsed()
}

/// Takes turns, so that a change in the machine's load hits all alike. The first is the baseline.
pub fn race(rounds: usize, rivals: &mut [Rival]) {
    let mut times = vec![Vec::new(); rivals.len()];
    for round in 0..rounds {
        let mut order: Vec<usize> = (0..rivals.len()).collect();
        fastrand::Rng::with_seed(round as u64).shuffle(&mut order);
        order.into_iter().for_each(|place| times[place].push(rivals[place].1()));
    }
    times.iter_mut().for_each(|times| times.sort_unstable());
    for ((name, _), own) in rivals.iter().zip(&times) {
        let median = own[rounds / 2];
        report(
            name,
            format_args!("{:>10}  {:.2}×", millis(median), median.div_duration_f64(times[0][rounds / 2])),
        );
    }
}

pub fn spread<T: Ord + Copy>(what: &str, rounds: usize, measure: impl FnMut() -> T, show: fn(T) -> String) {
    let mut figures: Vec<T> = std::iter::repeat_with(measure).take(rounds).collect();
    figures.sort_unstable();
    let (median, worst) = (show(figures[rounds / 2]), show(figures[rounds - 1]));
    report(what, format_args!("{median:>10}  median; {worst} worst of {rounds}"));
}

//! The promises on every system: the real binary, and this program as the commands that it runs.
//!
//! On Linux each test also runs with `scan` forced, which is what macOS always uses.

#![allow(clippy::unwrap_used, clippy::zombie_processes)]

mod actor;
mod commands;
mod guard;
#[allow(dead_code, unused_imports)]
#[path = "../system/harness/portable/mod.rs"]
mod harness;
mod lifecycle;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;
mod world;

use std::time::Duration;

use libtest_mimic::{Arguments, Trial};
use world::World;

/// Only a failing test waits this long, so it can allow for Wine on a very busy machine.
const PATIENCE: Duration = Duration::from_secs(60);

type Test = (&'static str, fn(&World));

/// Lists tests under their own names.
#[macro_export]
macro_rules! tests {
    ($($name:ident),* $(,)?) => {
        pub const TESTS: &[$crate::Test] = &[$((stringify!($name), $name)),*];
    };
}

/// Wine keeps no owners of ports, and no limits or accounts of jobs.
const BEYOND_WINE: [&str; 3] = [
    "a_server_is_promoted_with_its_port",
    "a_job_limit_refuses_what_the_watchdog_could_not_see_coming",
    "peak_memory_comes_from_the_job",
];

fn main() {
    let mut words = std::env::args().skip(1);
    if words.next().as_deref() == Some("act") {
        return actor::act(words.collect());
    }
    let mut tests = [lifecycle::TESTS, commands::TESTS, guard::TESTS].concat();
    #[cfg(unix)]
    tests.extend(unix::TESTS);
    #[cfg(windows)]
    tests.extend(windows::TESTS);
    tests.sort_by_key(|(name, _)| *name);
    let is_wine = std::env::var_os("WINELOADER").is_some();
    let modes: &[bool] = if cfg!(target_os = "linux") { &[false, true] } else { &[false] };
    let trial = |(name, test): Test, forces_scan: bool| {
        let run = move || {
            test(&World::new(forces_scan));
            Ok(())
        };
        let full_name = format!("{}{name}", if forces_scan { "scan::" } else { "" });
        Trial::test(full_name, run).with_ignored_flag(is_wine && BEYOND_WINE.contains(&name))
    };
    let trials = modes.iter().flat_map(|mode| tests.iter().map(|test| trial(*test, *mode))).collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}

//! A private world for each test, and ways to act in it and look at it.

mod host;
mod machine;
pub mod pane;
mod portable;
mod process;
mod release;
mod running;
mod terminal;
mod world;

use std::time::Duration;

pub use portable::*;
pub use process::Process;
pub use release::RELEASES;
pub use running::{Capture, Running};
pub use rustix::process::Signal;
pub use terminal::Terminal;
pub use world::World;

/// Only a failing test waits this long, so it can allow for a very busy machine.
const PATIENCE: Duration = Duration::from_secs(30);

/// Exactly one line, which is a warning and says this.
#[track_caller]
pub fn assert_one_warning(stderr: &str, part: &str) {
    assert!(stderr.starts_with("ostler: warning: ") && stderr.lines().count() == 1, "{stderr:?}");
    assert_contains(stderr, part);
}

/// An explanation of a stop over memory gives its cause, limit and peak, and what to try.
#[track_caller]
pub fn assert_explains(text: &str, cause_and_limit: &str) {
    for part in [cause_and_limit, "peak was", "Try "] {
        assert_contains(text, part);
    }
}

/// Says which of these processes still live.
#[track_caller]
pub fn assert_alive<const N: usize>(processes: [&Process; N], expected: [bool; N]) {
    assert_eq!(processes.map(Process::is_alive), expected, "{processes:?}");
}

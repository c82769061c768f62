//! A private world for each test, and ways to act in it and look at it.

mod host;
mod machine;
pub mod pane;
mod process;
mod release;
mod running;
mod terminal;
mod world;

use std::time::{Duration, Instant};

pub use process::Process;
pub use release::RELEASES;
pub use running::{Capture, Ran, Running};
pub use rustix::process::Signal;
pub use serde_json::{Value, json};
pub use terminal::Terminal;
pub use world::World;

/// Only a failing test waits this long, so it can allow for a very busy machine.
const PATIENCE: Duration = Duration::from_secs(10);

/// Looks until there is something to see.
#[track_caller]
pub fn wait_for<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    let mut pause = Duration::from_millis(1);
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(25));
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}

/// Each field of `expected` is in `document` with the same value.
#[track_caller]
pub fn assert_fields(document: &Value, expected: Value) {
    for (name, value) in expected.as_object().unwrap() {
        assert_eq!(document.get(name), Some(value), "`{name}` of {document:#}");
    }
}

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

#[track_caller]
pub fn id_of(document: &Value) -> &str {
    document["id"].as_str().unwrap()
}

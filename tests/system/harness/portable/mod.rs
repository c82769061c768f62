//! The part of the harness that runs on every system, which `tests/portable` uses too.
//!
//! The module around it provides `PATIENCE`, and a `World` with a method `ostler` that runs the binary.

mod queries;
mod ran;

use std::time::{Duration, Instant};

pub use ran::Ran;
pub use serde_json::{Value, json};

use super::{PATIENCE, World};

/// Looks until there is something to see, or until patience runs out.
pub fn look_for<T>(mut look: impl FnMut() -> Option<T>) -> Option<T> {
    let deadline = Instant::now() + PATIENCE;
    let mut pause = Duration::from_millis(1);
    loop {
        let found = look();
        if found.is_some() || Instant::now() > deadline {
            return found;
        }
        std::thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(25));
    }
}

#[track_caller]
pub fn wait_for<T>(what: &str, look: impl FnMut() -> Option<T>) -> T {
    let Some(found) = look_for(look) else { panic!("gave up waiting for {what}") };
    found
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

#[track_caller]
pub fn id_of(document: &Value) -> &str {
    document["id"].as_str().unwrap()
}

//! The two clocks.

use ostler_core::time::{Awake, Moment};
use rustix::time::{ClockId, clock_gettime};

/// `CLOCK_MONOTONIC` stands still while the machine sleeps, and all processes share it.
pub fn awake() -> Awake {
    clock_gettime(ClockId::Monotonic).try_into().unwrap_or_default()
}

pub fn now() -> Moment {
    Moment::new(std::time::SystemTime::now(), awake())
}

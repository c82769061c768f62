//! The clocks.

use std::time::Duration;

use ostler_core::time::{Awake, Moment};
use rustix::time::{ClockId, clock_gettime};

/// `CLOCK_MONOTONIC` stands still while the machine sleeps, and all processes share it.
pub fn awake() -> Awake {
    clock_gettime(ClockId::Monotonic).try_into().unwrap_or_default()
}

/// The processor time that this process has used. Waiting for a disk or for a turn adds nothing.
pub fn worked() -> Duration {
    clock_gettime(ClockId::ProcessCPUTime).try_into().unwrap_or_default()
}

pub fn now() -> Moment {
    Moment::new(std::time::SystemTime::now(), awake())
}

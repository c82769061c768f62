//! The clocks.

use std::time::Duration;

use ostler_core::model::time::{Awake, Moment};

use crate::native;

/// It stands still while the machine sleeps, and all processes share it.
pub fn awake() -> Awake {
    read(native::AWAKE_CLOCK)
}

/// The processor time that this thread has used. Waiting for a disk or for a turn adds nothing.
pub fn worked() -> Duration {
    read(libc::CLOCK_THREAD_CPUTIME_ID)
}

fn read(clock: libc::clockid_t) -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it only fills in the struct.
    unsafe { libc::clock_gettime(clock, &mut time) };
    Duration::new(time.tv_sec.unsigned_abs() as _, time.tv_nsec.unsigned_abs() as _)
}

pub fn now() -> Moment {
    Moment::new(std::time::SystemTime::now(), awake())
}

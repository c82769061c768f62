//! The clocks.

use std::time::Duration;

use ostler_core::model::time::{Awake, Moment};
use windows_sys::Win32::Foundation::FILETIME;
use windows_sys::Win32::System::WindowsProgramming::QueryUnbiasedInterruptTime;

use super::process;

fn of_ticks(ticks: u64) -> Duration {
    Duration::from_nanos(ticks) * 100
}

pub(super) fn duration_of(time: FILETIME) -> Duration {
    of_ticks(u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime))
}

/// It stands still while the machine sleeps, and all processes share it. It moves in steps of up to 16 ms.
pub fn awake() -> Awake {
    let mut ticks = 0;
    // SAFETY: it only fills in the number.
    unsafe { QueryUnbiasedInterruptTime(&mut ticks) };
    of_ticks(ticks)
}

/// The processor time that this process has used. Waiting for a disk or for a turn adds nothing.
pub fn worked() -> Duration {
    process::own_id().map(process::own_cpu_time).unwrap_or_default()
}

pub fn now() -> Moment {
    Moment::new(std::time::SystemTime::now(), awake())
}

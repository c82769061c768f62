//! The clocks.

use std::time::Duration;

use ostler_core::model::time::{Awake, Moment};
use windows_sys::Win32::Foundation::FILETIME;
use windows_sys::Win32::System::Threading::{GetCurrentThread, GetThreadTimes};
use windows_sys::Win32::System::WindowsProgramming::QueryUnbiasedInterruptTime;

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

/// The processor time that this thread has used. Waiting for a disk or for a turn adds nothing.
pub fn worked() -> Duration {
    let [mut created, mut exited, mut kernel, mut user] = [FILETIME::default(); 4];
    // SAFETY: it only fills in the four times.
    unsafe { GetThreadTimes(GetCurrentThread(), &mut created, &mut exited, &mut kernel, &mut user) };
    duration_of(kernel) + duration_of(user)
}

pub fn now() -> Moment {
    Moment::new(std::time::SystemTime::now(), awake())
}

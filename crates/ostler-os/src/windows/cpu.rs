//! The processors of the machine.

use std::io;
use std::os::windows::io::AsRawHandle;

use ostler_core::guard::meter::Times;
use windows_sys::Win32::Foundation::FILETIME;
use windows_sys::Win32::System::Threading::{
    BELOW_NORMAL_PRIORITY_CLASS, GetPriorityClass, GetProcessAffinityMask, GetSystemTimes,
    IDLE_PRIORITY_CLASS, SetPriorityClass, SetProcessAffinityMask,
};

use super::check;
use super::clock::duration_of;
pub use crate::common::words::Share;

impl Share {
    /// A command runs even where a job around us forbids this.
    pub(super) fn apply(self, process: &impl AsRawHandle) {
        let (process, mut allowed) = (process.as_raw_handle(), 0);
        // SAFETY: these take only a handle and numbers.
        unsafe {
            if self.is_low_priority && GetPriorityClass(process) != IDLE_PRIORITY_CLASS {
                SetPriorityClass(process, BELOW_NORMAL_PRIORITY_CLASS);
            }
            if let Some(cores) = self.cores
                && GetProcessAffinityMask(process, &mut allowed, &mut 0) != 0
            {
                let bits = (0..usize::BITS).map(|core| 1 << core).filter(|bit| allowed & bit != 0);
                SetProcessAffinityMask(process, bits.take(cores.get()).sum());
            }
        }
    }
}

pub fn count() -> u32 {
    std::thread::available_parallelism().map_or(1, |count| count.get() as u32)
}

pub fn read() -> io::Result<Times> {
    let [mut idle, mut kernel, mut user] = [FILETIME::default(); 3];
    // SAFETY: it only fills in the structs.
    check(unsafe { GetSystemTimes(&mut idle, &mut kernel, &mut user) })?;
    // The kernel's time includes the idle time.
    let total = duration_of(kernel) + duration_of(user);
    Ok(Times { busy: total.saturating_sub(duration_of(idle)), total })
}

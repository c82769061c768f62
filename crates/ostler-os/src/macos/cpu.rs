//! The processors of the machine.

use std::io;
use std::time::Duration;

use ostler_core::guard::meter::Times;

use super::kernel;
pub use crate::common::words::Share;

impl Share {
    /// macOS cannot tie a process to processors.
    pub(crate) fn apply(self) {
        self.apply_priority();
    }
}

pub fn count() -> u32 {
    std::thread::available_parallelism().map_or(1, |count| count.get() as u32)
}

pub fn read() -> io::Result<Times> {
    let ticks =
        kernel::about_host::<libc::host_cpu_load_info>(libc::HOST_CPU_LOAD_INFO)?.cpu_ticks.map(u64::from);
    let time = |ticks: u64| Duration::from_millis(ticks * 1000 / rustix::param::clock_ticks_per_second());
    let total = ticks.iter().sum();
    Ok(Times { busy: time(total - ticks[libc::CPU_STATE_IDLE as usize]), total: time(total) })
}

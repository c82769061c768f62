//! The processors of the machine.

use std::io;
use std::time::Duration;

use ostler_core::guard::meter::Times;
use procfs::{CurrentSI, KernelStats};
use rustix::process::{getpid, getsid};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

pub use crate::common::words::Share;
use crate::unix::LOW_PRIORITY;

impl Share {
    /// A command runs even where a sandbox forbids this.
    pub(crate) fn apply(self) {
        self.apply_priority();
        // With autogroups, niceness only ranks the members of one process session.
        if self.is_low_priority && getsid(None) == Ok(getpid()) {
            let _ = std::fs::write("/proc/self/autogroup", LOW_PRIORITY.to_string());
        }
        if let Some((cores, Ok(mut allowed))) = self.cores.map(|cores| (cores, sched_getaffinity(None))) {
            let surplus: Vec<usize> =
                (0..CpuSet::MAX_CPU).filter(|it| allowed.is_set(*it)).skip(cores.get()).collect();
            surplus.into_iter().for_each(|core| allowed.unset(core));
            let _ = sched_setaffinity(None, &allowed);
        }
    }
}

/// As many as [`read`] sums over.
pub fn count() -> u32 {
    KernelStats::current().map_or(1, |all| all.cpu_time.len().max(1) as u32)
}

pub fn read() -> io::Result<Times> {
    let all = KernelStats::current().map_err(io::Error::other)?.total;
    // The time of virtual machines is already part of `user` and `nice`.
    let busy = all.user_ms()
        + all.nice_ms()
        + all.system_ms()
        + [all.irq_ms(), all.softirq_ms(), all.steal_ms()].into_iter().flatten().sum::<u64>();
    let idle = all.idle_ms() + all.iowait_ms().unwrap_or(0);
    Ok(Times { busy: Duration::from_millis(busy), total: Duration::from_millis(busy + idle) })
}

#[cfg(test)]
mod tests {
    #[test]
    fn work_adds_to_both_times() {
        let before = super::read().unwrap();
        let after = std::iter::repeat_with(|| super::read().unwrap())
            .take(1_000_000)
            .find(|now| now.busy > before.busy && now.total > before.total)
            .unwrap();
        assert!(after.busy < after.total);
    }
}

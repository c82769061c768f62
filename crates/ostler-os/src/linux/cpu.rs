//! The processors of the machine.

use std::io;
use std::time::Duration;

use procfs::{CurrentSI, KernelStats};

/// Time since boot, summed over every processor.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Times {
    pub busy: Duration,
    pub total: Duration,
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

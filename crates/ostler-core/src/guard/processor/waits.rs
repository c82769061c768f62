//! How long each command has waited for a processor, and when that is worth saying.
//!
//! The system forgets a thread's waits when it ends, so they are gathered look by look, and come out too low.

use std::collections::HashMap;
use std::time::Duration;

use super::Scheduler;
use crate::guard::members::Snapshots;
use crate::model::process::{Process, ProcessId};
use crate::model::time::Awake;

#[derive(Debug, Default)]
struct Threads {
    cpu_time: Duration,
    waits: HashMap<u32, Duration>,
}

#[derive(Debug, Clone, Copy, Default)]
struct Total {
    at: Awake,
    cpu_time: Duration,
    waited: Duration,
}

#[derive(Debug, Default)]
pub struct Waits {
    by_process: HashMap<ProcessId, Threads>,
    by_lease: HashMap<String, Total>,
}

impl Waits {
    /// Gives for each process the longest wait of any of its threads since the last look.
    pub fn look(
        &mut self,
        scheduler: &impl Scheduler,
        snapshots: &Snapshots,
        processors: u32,
        now: Awake,
    ) -> HashMap<ProcessId, Duration> {
        let (mut earlier, mut waited) = (std::mem::take(self), HashMap::new());
        for (lease, snapshot) in snapshots {
            let (mut longest, mut cpu_time) = (Duration::ZERO, Duration::ZERO);
            for process in snapshot.workload() {
                let mut threads = earlier.by_process.remove(&process.id).unwrap_or_default();
                let wait = threads.catch_up(scheduler, process);
                (longest, cpu_time) = (longest.max(wait), cpu_time + process.cpu_time);
                waited.insert(process.id, wait);
                self.by_process.insert(process.id, threads);
            }
            let began = lease.created.awake;
            let last = earlier.by_lease.remove(&lease.id).unwrap_or(Total { at: began, ..Total::default() });
            // A build that fills the processors by itself waits for nobody else.
            let has_machine =
                cpu_time.saturating_sub(last.cpu_time) * 4 > now.saturating_sub(last.at) * processors * 3;
            let all = if has_machine { last.waited } else { last.waited + longest };
            let total = Total { at: now, cpu_time, waited: all.min(now.saturating_sub(began)) };
            self.by_lease.insert(lease.id.clone(), total);
        }
        waited
    }

    pub fn of(&self, lease: &str) -> Duration {
        self.by_lease.get(lease).map_or(Duration::ZERO, |total| total.waited)
    }
}

impl Threads {
    /// A browser has hundreds of threads, so those of a process that has not run are not read.
    fn catch_up(&mut self, scheduler: &impl Scheduler, process: &Process) -> Duration {
        if std::mem::replace(&mut self.cpu_time, process.cpu_time) == process.cpu_time {
            return Duration::ZERO;
        }
        let earlier = std::mem::replace(&mut self.waits, scheduler.waits(process.id).into_iter().collect());
        let since = |(thread, wait): (&u32, &Duration)| {
            wait.saturating_sub(earlier.get(thread).copied().unwrap_or_default())
        };
        self.waits.iter().map(since).max().unwrap_or_default()
    }
}

/// Less than this explains no failure.
const LEAST_TELLING: Duration = Duration::from_secs(1);

/// Whether a command that took so long may have failed for its wait.
pub fn is_telling(waited: Duration, duration: Duration) -> bool {
    waited >= LEAST_TELLING && waited * 3 >= duration
}

/// Each wait that is stored costs a write, so it has to pass the last by about a quarter.
pub fn is_news(stored_ms: u64, waited_ms: u64) -> bool {
    // A logarithm would make every command load libm.
    let step = |millis: u64| {
        let powers = std::iter::successors(Some(1.25), |power| Some(power * 1.25));
        powers.take_while(|power| *power <= millis.max(250) as f64).count()
    };
    step(waited_ms) > step(stored_ms)
}

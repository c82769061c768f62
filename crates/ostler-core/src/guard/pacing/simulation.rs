//! A machine on a fake clock, on which scripted commands run under the real policy.

use std::time::Duration;

use super::peaks::Peaks;
use super::units::Sample;
use super::{Arrival, Hold, Order, Pacer, Room};
use crate::fixtures::id;
use crate::guard::memory::Reading;
use crate::guard::rules::Rules;
use crate::model::time::Awake;

pub const MIB: u64 = 1 << 20;
const TICK_MS: u64 = 10;
const LONGEST_RUN: Duration = Duration::from_secs(3 * 3600);

/// Sizes are in MiB, and times in milliseconds.
#[derive(Debug, Clone, Copy)]
pub enum Step {
    Resize {
        to: u64,
        over: u64,
    },
    Work(u64),
    Sleep(u64),
    /// Takes the machine's one lock, and keeps it to the end.
    Lock,
}

#[derive(Debug, Clone, Default)]
pub struct Script {
    /// Its text and its directory.
    pub name: (u64, u64),
    pub session: u64,
    pub arrives_ms: u64,
    pub is_server: bool,
    /// The MiB that it shares with the rest of its session.
    pub cap: Option<u64>,
    pub steps: Vec<Step>,
}

impl Script {
    pub fn peak(&self) -> u64 {
        let sizes = self.steps.iter().map(|step| if let Step::Resize { to, .. } = step { *to } else { 0 });
        sizes.max().unwrap_or(0) * MIB
    }

    fn fingerprint(&self) -> u64 {
        self.name.0 << 32 | self.name.1
    }
}

#[derive(Debug, Default)]
pub struct Run {
    pub script: Script,
    pub hold: Option<Hold>,
    pub held: u64,
    pub started: Option<Awake>,
    pub ended: Option<Awake>,
    pub is_lost: bool,
    pub waited: Duration,
    pub suspended: Duration,
    pub warning: Option<String>,
    has_arrived: bool,
    /// The step, the milliseconds spent in it, and what was held before it.
    progress: (usize, u64, u64),
    cpu_time: Duration,
}

impl Run {
    pub fn is_live(&self) -> bool {
        self.has_arrived && self.ended.is_none()
    }

    /// Returns whether the script is at its end.
    fn advance(&mut self, mut take_lock: impl FnMut() -> bool) -> bool {
        let (at, spent, from) = (self.progress.0, self.progress.1 + TICK_MS, self.progress.2);
        let Some(step) = self.script.steps.get(at) else { return true };
        let length = match *step {
            Step::Resize { to, over } => {
                let (done, over) = (spent.min(over.max(1)), over.max(1));
                self.held = (from * (over - done) + to * MIB * done) / over;
                over
            }
            Step::Work(length) | Step::Sleep(length) => length,
            Step::Lock if take_lock() => 0,
            Step::Lock => u64::MAX,
        };
        if matches!(step, Step::Resize { .. } | Step::Work(_)) {
            self.cpu_time += Duration::from_millis(TICK_MS);
        }
        self.progress = if spent >= length { (at + 1, 0, self.held) } else { (at, spent, from) };
        false
    }
}

pub struct Machine {
    total: u64,
    /// What is available when no command runs.
    free: u64,
    peaks: Peaks,
    pacer: Pacer,
    lock: Option<usize>,
    pub runs: Vec<Run>,
    pub now: Awake,
}

impl Machine {
    pub fn new(total_mib: u64, free_mib: u64) -> Self {
        let (peaks, pacer, lock, runs, now) = Default::default();
        Self { total: total_mib * MIB, free: free_mib * MIB, peaks, pacer, lock, runs, now }
    }

    /// As if each had run alone before.
    pub fn knowing(mut self, scripts: &[Script]) -> Self {
        for script in scripts {
            self.peaks.remember(script.fingerprint(), script.peak(), self.room().small);
        }
        self
    }

    fn reading(&self) -> Reading {
        let held: u64 = self.runs.iter().filter(|run| run.is_live()).map(|run| run.held).sum();
        let available_bytes = self.free.saturating_sub(held);
        Reading { total_bytes: self.total, available_bytes, commit_available_bytes: None }
    }

    pub fn room(&self) -> Room {
        Room::new(&self.reading(), &Rules::default())
    }

    fn left_under_cap(&self, script: &Script) -> Option<u64> {
        let own = self.runs.iter().filter(|run| run.is_live() && run.script.session == script.session);
        Some((script.cap? * MIB).saturating_sub(own.map(|run| run.held).sum()))
    }

    fn is_exhausted_for(&self, script: &Script) -> bool {
        self.reading().available_bytes < Rules::default().rescue_free.bytes(self.total)
            || self.left_under_cap(script) == Some(0)
    }

    /// Runs them all to their ends, and gives the time that it took.
    pub fn run(&mut self, scripts: &[Script]) -> Duration {
        self.run_watched(scripts, |_| {})
    }

    /// `watch` sees the machine after each plan.
    pub fn run_watched(&mut self, scripts: &[Script], mut watch: impl FnMut(&Self)) -> Duration {
        self.runs = scripts.iter().map(|script| Run { script: script.clone(), ..Run::default() }).collect();
        (self.pacer, self.now) = Default::default();
        let mut next_look = Awake::ZERO;
        while self.runs.iter().any(|run| run.ended.is_none()) {
            assert!(self.now < LONGEST_RUN, "it never ends: {:#?}", self.runs);
            let has_news = self.let_arrive() | self.tick();
            if has_news || self.now >= next_look {
                self.look();
                watch(self);
                next_look = self.now + self.pacer.pause(Duration::from_secs(1), Duration::ZERO, self.now);
            }
        }
        self.now
    }

    fn let_arrive(&mut self) -> bool {
        let mut has_any = false;
        for at in 0..self.runs.len() {
            let Run { script, has_arrived, .. } = &mut self.runs[at];
            if !*has_arrived && self.now >= Duration::from_millis(script.arrives_ms) {
                (*has_arrived, has_any) = (true, true);
                let arrival = Arrival {
                    id: &at.to_string(),
                    session: &script.session.to_string(),
                    text: &script.name.0.to_string(),
                    expected_bytes: self.peaks.expected(script.fingerprint()),
                    can_wait: true,
                    is_exempt: script.is_server,
                };
                if self.pacer.arrive(arrival, self.now) {
                    self.look();
                }
            }
        }
        has_any
    }

    /// Returns whether a command has ended. One that grows past its cap or the line for a rescue is lost.
    fn tick(&mut self) -> bool {
        let (tick, mut has_any) = (Duration::from_millis(TICK_MS), false);
        for at in 0..self.runs.len() {
            let run = &mut self.runs[at];
            match run.hold {
                _ if !run.is_live() => {}
                Some(Hold::Waiting) => run.waited += tick,
                Some(Hold::Suspended) => run.suspended += tick,
                None => {
                    run.started.get_or_insert(self.now);
                    let before = run.held;
                    let is_done = run.advance(|| *self.lock.get_or_insert(at) == at);
                    let run = &self.runs[at];
                    self.runs[at].is_lost = run.held > before && self.is_exhausted_for(&run.script);
                    if is_done || self.runs[at].is_lost {
                        self.end(at);
                        has_any = true;
                    }
                }
            }
        }
        self.now += tick;
        has_any
    }

    fn end(&mut self, at: usize) {
        let run = &mut self.runs[at];
        run.ended = Some(self.now);
        self.lock.take_if(|holder| *holder == at);
        let reported = if run.is_lost { run.held } else { run.script.peak() };
        if let Some(peak) = self.pacer.finish(&at.to_string(), Some(reported)) {
            self.peaks.remember(run.script.fingerprint(), peak, self.pacer.small());
        }
        self.pacer.forget(&at.to_string());
    }

    fn look(&mut self) {
        let live = self.runs.iter().enumerate().filter(|(_, run)| run.is_live());
        let sample = |(at, run): (usize, &Run)| Sample {
            id: at.to_string(),
            held_bytes: run.held,
            cpu_time: run.cpu_time,
            cap: run.script.cap.zip(self.left_under_cap(&run.script)).map(|(cap, left)| {
                self.room().under_cap(id(run.script.session as u32), cap * MIB, cap * MIB - left)
            }),
        };
        let (samples, room): (Vec<Sample>, _) = (live.map(sample).collect(), self.room());
        self.pacer.observe(&samples, room, self.now);
        for (id, order) in self.pacer.plan(room, self.now) {
            let run = &mut self.runs[id.parse::<usize>().unwrap()];
            match order {
                Order::Hold(pacing) => run.hold = Some(pacing.state),
                Order::Go { warning } => (run.hold, run.warning) = (None, warning),
            }
        }
    }

    pub fn lost(&self) -> usize {
        self.runs.iter().filter(|run| run.is_lost).count()
    }

    /// The commands in the order in which they started.
    pub fn starts(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.runs.len()).collect();
        order.sort_by_key(|at| self.runs[*at].started);
        order
    }
}

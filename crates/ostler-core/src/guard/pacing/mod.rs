//! Letting commands that cannot all fit in memory take turns.
//!
//! Each large command has a claim: the memory that it is still expected to take. One that is known to
//! be large starts once its claim fits beside the others, and one that grows into the claims of older
//! commands is suspended.

mod admission;
pub mod exceptions;
mod growth;
mod job;
pub mod peaks;
mod room;
#[cfg(test)]
mod simulation;
mod suspension;
#[cfg(test)]
mod tests;
pub mod units;

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::model::time::Awake;
pub use job::Arrival;
use job::{Job, Phase};
pub use room::Room;
use room::{LEAST_SMALL, Promises};
use units::Sample;

/// The longest that a command waits to start, and the longest that it is suspended in all.
pub const LONGEST_HOLD: Duration = Duration::from_secs(30 * 60);
/// A command that makes no progress for this long may need a lock that a suspended one holds.
const STALL: Duration = Duration::from_secs(5);
/// After this long without progress, nobody counts on a command to end.
const REST: Duration = Duration::from_secs(60);
/// While a command is held back, the others are looked at this often even if memory stands still.
const HELD_LOOK_PERIOD: Duration = Duration::from_millis(250);
/// Suspending frees nothing, so growth has to be seen before it has taken more than this part of the room.
const LOOKS_PER_ROOM: u64 = 8;

/// Why a command is held back, as `--json` prints it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pacing {
    pub state: Hold,
    pub reason: String,
    /// 1 for the next to go on. Suspended commands come before waiting ones.
    pub place: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Hold {
    Waiting,
    Suspended,
}

impl Hold {
    pub fn name(self) -> &'static str {
        match self {
            Self::Waiting => "waiting",
            Self::Suspended => "suspended",
        }
    }
}

impl Pacing {
    /// What follows "it is".
    pub fn in_words(&self) -> String {
        let state = match self.state {
            Hold::Waiting => "queued for memory and has not started",
            Hold::Suspended => "suspended until memory returns",
        };
        format!("{state}, in place {}: {}", self.place, self.reason)
    }
}

/// What has to change for one command.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Order {
    Hold(Pacing),
    Go { warning: Option<String> },
}

#[derive(Debug, Default)]
pub struct Pacer {
    /// In the order of their arrival.
    jobs: Vec<Job>,
    /// The highest ticket that has been served.
    round: u64,
    next_look: Awake,
    last_room: Option<Room>,
}

impl Pacer {
    pub fn known(&self) -> HashSet<&str> {
        self.jobs.iter().map(|job| job.id.as_str()).collect()
    }

    fn job(&mut self, id: &str) -> Option<&mut Job> {
        self.jobs.iter_mut().find(|job| job.id == id)
    }

    /// Returns whether it is in the queue, so that a plan has to be made before it starts.
    pub fn arrive(&mut self, arrival: Arrival, now: Awake) -> bool {
        let is_queued = arrival.can_wait && arrival.expected_bytes.is_some();
        let mut job = Job::new(arrival, now);
        if is_queued {
            job.ticket = self.next_ticket(&job.session);
            job.phase = Phase::Waiting { since: now, overtaken: 0 };
        }
        self.jobs.push(job);
        is_queued
    }

    /// It was running before anyone watched it, so what it holds when it is first seen is not growth.
    pub fn adopt(&mut self, sample: &Sample) {
        self.job(&sample.id).into_iter().for_each(|job| job.growth.begin_at(sample.held_bytes));
    }

    /// Its first process has ended. Gives the peak to remember, the first time.
    ///
    /// Others that run the same text and are unknown are expected to reach that peak too.
    pub fn finish(&mut self, id: &str, reported_peak: Option<u64>) -> Option<u64> {
        let job = self.job(id).filter(|job| !job.has_ended)?;
        (job.has_ended, job.expected) = (true, None);
        let (peak, text) = (job.growth.credible(reported_peak?), job.text);
        for twin in self.jobs.iter_mut().filter(|job| job.text == text && !job.has_ended) {
            twin.expected.get_or_insert(peak);
        }
        Some(peak)
    }

    pub fn forget(&mut self, id: &str) {
        self.jobs.retain(|job| job.id != id);
    }

    /// From here on it is never held back.
    pub fn exempt(&mut self, id: &str) {
        self.job(id).into_iter().for_each(|job| job.is_exempt = true);
    }

    /// It went on without an order.
    pub fn note_running(&mut self, id: &str, now: Awake) {
        if let Some(job) = self.job(id) {
            job.run(now);
            job.told = None;
        }
    }

    pub fn is_holding(&self, id: &str) -> bool {
        self.jobs.iter().any(|job| job.id == id && job.told.is_some())
    }

    fn holds_any(&self) -> bool {
        self.jobs.iter().any(|job| job.phase != Phase::Running)
    }

    /// A command that is not among the samples is a part of another, or an agent.
    pub fn observe<'a>(&mut self, samples: impl IntoIterator<Item = &'a Sample>, room: Room, now: Awake) {
        (self.next_look, self.last_room) = (now + HELD_LOOK_PERIOD, Some(room));
        let samples: HashMap<&str, &Sample> =
            samples.into_iter().map(|sample| (sample.id.as_str(), sample)).collect();
        for job in &mut self.jobs {
            job.observe(samples.get(job.id.as_str()).copied(), room, now);
        }
    }

    /// The commands for which it now matters whether they are servers, which is costly to find out.
    pub fn at_stake(&self, machine: Room) -> Vec<&str> {
        let mut claims = Promises::default();
        self.jobs.iter().for_each(|job| claims.add(job, machine, job.claim(machine)));
        let is_tight = |room: Room| claims.of(room).saturating_add(room.small) > room.spare;
        let running = self.jobs.iter().filter(|job| job.phase == Phase::Running && !job.is_exempt);
        let at_stake = running.filter(|job| job.is_large(machine) && job.rooms(machine).any(is_tight));
        at_stake.map(|job| job.id.as_str()).collect()
    }

    /// Decides who runs, and gives what differs from the last plan.
    pub fn plan(&mut self, room: Room, now: Awake) -> Vec<(String, Order)> {
        let mut line = self.take_turns(room, now);
        line.extend(self.admit(room, now));
        let mut orders = Vec::new();
        for (index, job) in self.jobs.iter_mut().enumerate() {
            let pacing = line.iter().position(|held| *held == index).and_then(|at| job.pacing(at + 1));
            let warning = job.warning.take();
            if pacing != job.told || warning.is_some() {
                job.told.clone_from(&pacing);
                orders.push((job.id.clone(), pacing.map_or(Order::Go { warning }, Order::Hold)));
            }
        }
        orders
    }

    pub fn is_look_due(&self, now: Awake) -> bool {
        let under_cap = |job: &&Job| job.cap.is_some_and(Room::is_under_keeper) && job.is_active(STALL, now);
        self.jobs.iter().filter(under_cap).count() >= 2 || (self.holds_any() && now >= self.next_look)
    }

    /// Whether a command has made progress of late, so that its size is worth following closely.
    pub fn is_any_at_work(&self, now: Awake) -> bool {
        self.jobs.iter().any(|job| job.is_active(STALL, now))
    }

    /// Memory has come back. Returns whether anyone is held back, so that a look is now due.
    pub fn hasten(&mut self) -> bool {
        self.next_look = Awake::ZERO;
        self.holds_any()
    }

    /// The size from which a command is large on this machine.
    pub fn small(&self) -> u64 {
        self.last_room.map_or(LEAST_SMALL, |room| room.small)
    }

    /// How long it is safe not to read the machine's memory, after a look that cost `work`.
    pub fn pause(&self, longest: Duration, work: Duration, now: Awake) -> Duration {
        let longest = if self.holds_any() { longest.min(HELD_LOOK_PERIOD) } else { longest };
        let at_work =
            || self.jobs.iter().filter(|job| job.phase == Phase::Running && job.is_active(REST, now));
        let Some(machine) = self.last_room.filter(|_| at_work().count() >= 2) else { return longest };
        let rooms = at_work().flat_map(|job| job.rooms(machine));
        let step = rooms.map(|room| (room.spare / LOOKS_PER_ROOM).max(room.small)).min();
        // Growth cannot last, so it is followed closely whatever that costs.
        let grows = at_work().any(|job| job.growth.is_growing);
        super::pause(
            step.unwrap_or(u64::MAX),
            longest,
            if grows { work / super::REST_PER_WORK } else { work },
        )
    }
}

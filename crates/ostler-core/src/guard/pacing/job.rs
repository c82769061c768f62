//! One command, as pacing sees it.

use std::hash::Hasher;
use std::time::Duration;

use super::growth::Growth;
use super::units::Sample;
use super::{Hold, Pacing, REST, Room};
use crate::model::time::Awake;
use crate::text;

const STEPS_PER_SMALL: u64 = 16;

pub struct Arrival<'a> {
    pub id: &'a str,
    pub session: &'a str,
    pub text: &'a str,
    /// Its peak in earlier runs, if that was large.
    pub expected_bytes: Option<u64>,
    /// It has not started yet.
    pub can_wait: bool,
    pub is_exempt: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Waiting { since: Awake, overtaken: u32 },
    Running,
    Suspended { since: Awake },
}

#[derive(Debug)]
pub struct Job {
    pub id: String,
    pub session: String,
    /// The same for the same text, in whatever directory.
    pub text: u64,
    pub expected: Option<u64>,
    pub growth: Growth,
    /// The room under the tightest cap around it.
    pub cap: Option<Room>,
    pub phase: Phase,
    pub ticket: u64,
    /// Since when it has had a claim without a break. This is its age, so one that allocates late is young.
    pub claims_since: Option<Awake>,
    /// It started with room set aside for all of its expected peak.
    pub is_assured: bool,
    pub is_exempt: bool,
    /// It is a command in its own right: not a part of another, and not an agent.
    pub is_counted: bool,
    pub has_ended: bool,
    pub suspended_for: Duration,
    pub told: Option<Pacing>,
    pub warning: Option<String>,
}

impl Job {
    pub fn new(arrival: Arrival, now: Awake) -> Self {
        let mut hasher = fnv::FnvHasher::default();
        hasher.write(arrival.text.as_bytes());
        Self {
            id: arrival.id.to_owned(),
            session: arrival.session.to_owned(),
            text: hasher.finish(),
            expected: arrival.expected_bytes,
            growth: Growth::new(now),
            cap: None,
            phase: Phase::Running,
            ticket: 0,
            claims_since: None,
            is_assured: false,
            is_exempt: arrival.is_exempt,
            is_counted: true,
            has_ended: false,
            suspended_for: Duration::ZERO,
            told: None,
            warning: None,
        }
    }

    pub fn observe(&mut self, sample: Option<&Sample>, room: Room, now: Awake) {
        (self.is_counted, self.cap) = (sample.is_some(), sample.and_then(|sample| sample.cap));
        if self.phase != Phase::Running {
            self.growth.skip_to(now);
        }
        if let Some(sample) = sample {
            self.growth.observe(sample, self.small(room) / STEPS_PER_SMALL, now);
            // What holds much and rests for long is a server of some kind, even with no port.
            self.is_exempt |= self.growth.held >= self.small(room) && !self.is_active(REST, now);
        }
    }

    pub fn run(&mut self, now: Awake) {
        if let Phase::Suspended { since } = self.phase {
            self.suspended_for += now.saturating_sub(since);
        }
        if std::mem::replace(&mut self.phase, Phase::Running) != Phase::Running {
            self.growth.skip_to(now);
        }
    }

    /// It has to fit in each of these.
    pub fn rooms(&self, machine: Room) -> impl Iterator<Item = Room> + use<> {
        [machine].into_iter().chain(self.cap)
    }

    /// The size from which it is large in one of its rooms.
    pub fn small(&self, room: Room) -> u64 {
        self.cap.map_or(room.small, |cap| cap.small.min(room.small))
    }

    pub fn has_started(&self) -> bool {
        !matches!(self.phase, Phase::Waiting { .. })
    }

    /// Its expected peak, unless it has clearly outgrown that.
    pub fn known_peak(&self) -> Option<u64> {
        self.expected.filter(|peak| self.growth.highest <= peak.saturating_add(peak / 8))
    }

    pub fn is_large(&self, room: Room) -> bool {
        self.is_counted && self.growth.highest.max(self.expected.unwrap_or(0)) >= self.small(room)
    }

    /// The memory that it is still expected to take.
    pub fn claim(&self, room: Room) -> u64 {
        let peak = self.known_peak().unwrap_or_else(|| self.growth.guess());
        if self.is_large(room) { peak.saturating_sub(self.growth.held) } else { 0 }
    }

    /// Whether it has made progress within `span`. One that is held back would have.
    pub fn is_active(&self, span: Duration, now: Awake) -> bool {
        self.is_counted && now < self.growth.progressed_at + span
    }

    /// Whether waiting for it is likely to bring memory back.
    pub fn is_worth_waiting_for(&self, span: Duration, room: Room, now: Awake) -> bool {
        let will_end = !self.is_exempt || self.expected.is_some();
        will_end && self.has_started() && self.is_large(room) && self.is_active(span, now)
    }

    pub fn pacing(&self, place: usize) -> Option<Pacing> {
        let state = match self.phase {
            Phase::Running => return None,
            Phase::Waiting { .. } => Hold::Waiting,
            Phase::Suspended { .. } => Hold::Suspended,
        };
        let reason = match self.known_peak().map(text::size) {
            Some(peak) => format!("it is expected to need {peak}, and other commands need the memory first"),
            None => "it was growing beside other commands, and they may not all fit".to_owned(),
        };
        Some(Pacing { state, reason, place })
    }
}

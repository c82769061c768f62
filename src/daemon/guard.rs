//! Sampling memory, grading it for everyone and for each host, and answering the gate.

use std::collections::HashMap;
use std::time::Duration;

use ostler_core::guard::gate::{self, Action, Ruling, ToolCall};
use ostler_core::guard::grade::{self, Grader};
use ostler_core::guard::memory::Reading;
use ostler_core::guard::rescue;
use ostler_core::guard::rules::{Overrides, Rules};
use ostler_core::model::failure::{Doing, Result};
use ostler_core::model::lease::{Lease, State};
use ostler_core::model::time::Awake;
use ostler_core::protocol::Event;
use ostler_core::protocol::view::Pressure;
use ostler_os::memory::Gauge;
use ostler_os::{clock, resident};

use super::Daemon;
use super::peers::{Asker, PeerKey};
use super::pending::Answer;
use super::requests::value;

/// The grade and the counts under one set of rules.
#[derive(Default)]
struct Judge {
    overrides: Overrides,
    rules: Rules,
    grader: Grader,
    denied_calls: u64,
    delayed_calls: u64,
}

#[derive(Default)]
pub struct Guard {
    gauge: Gauge,
    common: Judge,
    by_host: HashMap<PeerKey, Judge>,
    next_sample: Awake,
    is_resident: bool,
}

impl Guard {
    pub fn adopt_rules(&mut self, rules: &Rules) {
        for judge in self.by_host.values_mut().chain([&mut self.common]) {
            judge.rules = rules.with(&judge.overrides);
            judge.grader.start_over();
        }
        self.next_sample = Awake::ZERO;
    }

    pub fn sample_by(&mut self, due: Awake) {
        self.next_sample = self.next_sample.min(due);
    }

    pub fn forget(&mut self, peer: PeerKey) {
        self.by_host.remove(&peer);
    }

    fn judge_of(&self, peer: PeerKey) -> &Judge {
        self.by_host.get(&peer).unwrap_or(&self.common)
    }

    fn count(&mut self, peer: PeerKey, action: Action) {
        for judge in self.by_host.get_mut(&peer).into_iter().chain([&mut self.common]) {
            judge.denied_calls += u64::from(action == Action::Deny);
            judge.delayed_calls += u64::from(action == Action::Delay);
        }
    }
}

impl Daemon {
    /// With nothing to govern and nobody to tell, the daemon sleeps.
    pub(super) fn next_sample(&self) -> Option<Awake> {
        let has_processes = |lease: &Lease| lease.state() == State::Active && lease.root().is_some();
        (!self.guard.by_host.is_empty() || self.registry.leases().any(has_processes))
            .then_some(self.guard.next_sample)
    }

    pub(super) fn sample_if_due(&mut self) {
        let now = clock::awake();
        if now < self.guard.next_sample || self.next_sample().is_none() {
            return;
        }
        let began = clock::worked();
        let hosts = self.guard.by_host.values().map(|judge| judge.rules.sample_interval);
        let mut pause = hosts.fold(self.settings.guard.sample_interval, Duration::min);
        if let Ok(reading) = self.sample() {
            self.watch_processes(&reading);
            pause = self.rescue.pause((&reading, now), &self.settings.guard, pause, clock::worked() - began);
            pause = self.pacer.pause(pause, clock::worked() - began, now);
            if !self.guard.is_resident && rescue::is_near(&reading, &self.settings.guard) {
                resident::lock_program();
                self.guard.is_resident = true;
            }
        }
        self.guard.next_sample = clock::awake() + pause;
    }

    pub(super) fn sample(&mut self) -> Result<Reading> {
        let (reading, now) = (self.guard.gauge.read().doing("read the machine's memory")?, clock::awake());
        self.guard.common.grader.observe(&reading, &self.guard.common.rules, now);
        for (peer, Judge { grader, rules, .. }) in &mut self.guard.by_host {
            let before = grader.grade;
            grader.observe(&reading, rules, now);
            if grader.grade != before {
                self.peers.tell(*peer, &Event::Grade { grade: grader.grade });
            }
        }
        Ok(reading)
    }

    pub(super) fn guard_host(&mut self, asker: Asker, overrides: Overrides) -> Result<Answer> {
        let rules = self.settings.guard.with(&overrides);
        self.guard.by_host.insert(asker.peer, Judge { overrides, rules, ..Judge::default() });
        self.guard.next_sample = Awake::ZERO;
        self.sample()?;
        value(serde_json::json!({ "grade": self.guard.judge_of(asker.peer).grader.grade }))
    }

    pub(super) fn gate(&mut self, asker: Asker, call: &ToolCall) -> Ruling {
        let Ok(reading) = self.sample() else { return Ruling::default() };
        let Judge { grader, rules, .. } = self.guard.judge_of(asker.peer);
        let ruling = gate::rule(call, grader.grade, rules, || {
            let is_its_own = |lease: &&Lease| {
                let is_within = |session| self.registry.is_within(&lease.session, session);
                lease.command().is_none_or(|it| !it.holds_session)
                    && call.session.as_deref().is_none_or(is_within)
            };
            let leases = self.describe(self.registry.leases().filter(is_its_own));
            gate::denial(call, &grade::summary(grader.grade, &reading, rules), leases)
        });
        self.guard.count(asker.peer, ruling.action);
        ruling
    }

    pub(super) fn pressure(&mut self, asker: Asker, cpu_percent: Option<f64>) -> Result<Pressure> {
        let reading = self.sample()?;
        let Judge { grader, rules, denied_calls, delayed_calls, .. } = self.guard.judge_of(asker.peer);
        let frozen = self.snapshots(self.registry.leases().filter(|lease| lease.terms.frozen.is_some()));
        Ok(Pressure {
            grade: grader.grade,
            raw_grade: grader.raw,
            summary: grade::summary(grader.grade, &reading, rules),
            total_bytes: reading.total_bytes,
            available_bytes: reading.available_bytes,
            commit_available_bytes: reading.commit_available_bytes,
            denied_calls: *denied_calls,
            delayed_calls: *delayed_calls,
            samples: grader.samples,
            frozen_pids: frozen
                .flat_map(|(_, it)| it.workload().map(|one| one.id.pid).collect::<Vec<_>>())
                .collect(),
            cpu_percent,
        })
    }
}

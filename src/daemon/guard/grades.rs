//! Sampling memory, grading it for everyone and for each host, and answering the gate.

use std::collections::HashMap;
use std::time::Duration;

use ostler_core::guard::gate::{self, Action, Ruling, ToolCall};
use ostler_core::guard::grade::{self, Grade, Grader};
use ostler_core::guard::memory::Reading;
use ostler_core::guard::rules::{Overrides, Rules};
use ostler_core::lifecycle::Peer;
use ostler_core::model::failure::{Doing, Result};
use ostler_core::model::lease::Lease;
use ostler_core::protocol::Event;
use ostler_core::protocol::view::Pressure;
use ostler_os::clock;
use ostler_os::memory::Gauge;

use super::Context;
use crate::daemon::peers::Peers;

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
pub struct Grades {
    gauge: Gauge,
    common: Judge,
    by_host: HashMap<Peer, Judge>,
}

impl Grades {
    pub fn adopt_rules(&mut self, rules: &Rules) {
        for judge in self.by_host.values_mut().chain([&mut self.common]) {
            judge.rules = rules.with(&judge.overrides);
            judge.grader.start_over();
        }
    }

    pub fn has_hosts(&self) -> bool {
        !self.by_host.is_empty()
    }

    pub fn interval(&self, rules: &Rules) -> Duration {
        self.by_host
            .values()
            .map(|judge| judge.rules.sample_interval)
            .fold(rules.sample_interval, Duration::min)
    }

    pub fn forget(&mut self, peer: Peer) {
        self.by_host.remove(&peer);
    }

    fn judge_of(&self, peer: Peer) -> &Judge {
        self.by_host.get(&peer).unwrap_or(&self.common)
    }

    fn count(&mut self, peer: Peer, action: Action) {
        for judge in self.by_host.get_mut(&peer).into_iter().chain([&mut self.common]) {
            judge.denied_calls += u64::from(action == Action::Deny);
            judge.delayed_calls += u64::from(action == Action::Delay);
        }
    }

    pub fn sample(&mut self, peers: &mut Peers) -> Result<Reading> {
        let (reading, now) = (self.gauge.read().doing("read the machine's memory")?, clock::awake());
        self.common.grader.observe(&reading, &self.common.rules, now);
        for (peer, Judge { grader, rules, .. }) in &mut self.by_host {
            let before = grader.grade;
            grader.observe(&reading, rules, now);
            if grader.grade != before {
                peers.tell(*peer, &Event::Grade { grade: grader.grade });
            }
        }
        Ok(reading)
    }

    pub fn add_host(&mut self, cx: &mut Context, peer: Peer, overrides: Overrides) -> Result<Grade> {
        let rules = cx.settings.guard.with(&overrides);
        self.by_host.insert(peer, Judge { overrides, rules, ..Judge::default() });
        self.sample(cx.peers)?;
        Ok(self.judge_of(peer).grader.grade)
    }

    pub fn gate(&mut self, cx: &mut Context, peer: Peer, call: &ToolCall) -> Ruling {
        let Ok(reading) = self.sample(cx.peers) else { return Ruling::default() };
        let Judge { grader, rules, .. } = self.judge_of(peer);
        let ruling = gate::rule(call, grader.grade, rules, || {
            let is_its_own = |lease: &&Lease| {
                let is_within = |session| cx.registry.is_within(&lease.session, session);
                lease.command().is_none_or(|it| !it.holds_session)
                    && call.session.as_deref().is_none_or(is_within)
            };
            let leases = cx.trees().describe(None, cx.registry.leases().filter(is_its_own));
            gate::denial(call, &grade::summary(grader.grade, &reading, rules), leases)
        });
        self.count(peer, ruling.action);
        ruling
    }

    pub fn pressure(&mut self, cx: &mut Context, peer: Peer) -> Result<Pressure> {
        let reading = self.sample(cx.peers)?;
        let Judge { grader, rules, denied_calls, delayed_calls, .. } = self.judge_of(peer);
        let frozen = cx.trees().snapshots(cx.registry.leases().filter(|lease| lease.terms.frozen.is_some()));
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
            cpu_percent: None,
        })
    }
}

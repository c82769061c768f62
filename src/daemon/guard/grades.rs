//! Grading memory for each caller by the limits around that caller, and answering the gate.

use std::collections::{HashMap, VecDeque};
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
use ostler_os::memory::{Gauge, Group};
use ostler_os::{clock, process};

use super::Context;
use crate::daemon::peers::Peers;

/// The grades of so many limits are followed. One that was dropped starts anew from its next reading.
const MAX_LIMITS: usize = 16;

/// The grade within one cgroup.
#[derive(Default)]
struct Grading {
    group: Group,
    grader: Grader,
}

impl Grading {
    fn observe(&mut self, machine: Reading, rules: &Rules) -> Reading {
        let reading =
            self.group.limits(&machine).into_iter().map(|it| it.enclosure).fold(machine, Reading::within);
        self.grader.observe(&reading, rules, clock::awake());
        reading
    }
}

#[derive(Default)]
struct Counts {
    denied_calls: u64,
    delayed_calls: u64,
}

/// A host with rules of its own.
struct Host {
    overrides: Overrides,
    rules: Rules,
    grading: Grading,
    counts: Counts,
}

impl Host {
    fn observe(&mut self, machine: Reading, peer: Peer, peers: &mut Peers) -> Reading {
        let before = self.grading.grader.grade;
        let reading = self.grading.observe(machine, &self.rules);
        if self.grading.grader.grade != before {
            peers.tell(peer, &Event::Grade { grade: self.grading.grader.grade });
        }
        reading
    }
}

#[derive(Default)]
pub struct Grades {
    gauge: Gauge,
    rules: Rules,
    /// By the innermost limit, the one that was last asked about first.
    by_limit: VecDeque<(Option<u64>, Grading)>,
    hosts: HashMap<Peer, Host>,
    counts: Counts,
}

impl Grades {
    pub fn adopt_rules(&mut self, rules: &Rules) {
        self.rules.clone_from(rules);
        self.by_limit.iter_mut().for_each(|(_, grading)| grading.grader.start_over());
        for host in self.hosts.values_mut() {
            host.rules = rules.with(&host.overrides);
            host.grading.grader.start_over();
        }
    }

    pub fn has_hosts(&self) -> bool {
        !self.hosts.is_empty()
    }

    pub fn interval(&self) -> Duration {
        self.hosts.values().map(|it| it.rules.sample_interval).fold(self.rules.sample_interval, Duration::min)
    }

    pub fn forget(&mut self, peer: Peer) {
        self.hosts.remove(&peer);
    }

    pub fn sample(&mut self, machine: Reading, peers: &mut Peers) {
        for (_, grading) in &mut self.by_limit {
            grading.observe(machine, &self.rules);
        }
        for (peer, host) in &mut self.hosts {
            host.observe(machine, *peer, peers);
        }
    }

    pub fn add_host(&mut self, cx: &mut Context, peer: Peer, overrides: Overrides) -> Result<Grade> {
        let group = cx.peers.pid(peer).map(|pid| self.gauge.group_of(pid)).unwrap_or_default();
        let (rules, grading) = (self.rules.with(&overrides), Grading { group, ..Grading::default() });
        self.hosts.insert(peer, Host { overrides, rules, grading, counts: Counts::default() });
        Ok(self.read(cx, peer, None)?.1.grade)
    }

    /// A reading for a caller, with the grade and the rules that apply to it. A session that is named goes by
    /// the limits around its holder, if there are any.
    fn read(
        &mut self,
        cx: &mut Context,
        peer: Peer,
        session: Option<&str>,
    ) -> Result<(Reading, &Grader, &Rules)> {
        let machine = self.gauge.machine().doing("read the machine's memory")?;
        if let Some(host) = self.hosts.get_mut(&peer) {
            return Ok((host.observe(machine, peer, cx.peers), &host.grading.grader, &host.rules));
        }
        let holder = session.and_then(|id| cx.registry.lineage(id).into_iter().find_map(|link| link.holder));
        let pids = holder.and_then(process::localize).map(|it| it.pid).into_iter().chain(cx.peers.pid(peer));
        let mut groups = pids.map(|pid| self.gauge.group_of(pid));
        let limited = groups.find_map(|group| Some((Some(group.limits(&machine).first()?.id), group)));
        let (limit, group) = limited.unwrap_or_default();

        let known = self.by_limit.iter().position(|(known, _)| *known == limit);
        let grader = known.and_then(|at| self.by_limit.remove(at)).unwrap_or_default().1.grader;
        let mut grading = Grading { group, grader };
        let reading = grading.observe(machine, &self.rules);
        self.by_limit.truncate(MAX_LIMITS - 1);
        self.by_limit.push_front((limit, grading));
        Ok((reading, &self.by_limit[0].1.grader, &self.rules))
    }

    pub fn gate(&mut self, cx: &mut Context, peer: Peer, call: &ToolCall) -> Ruling {
        let session = call.session.as_deref();
        let Ok((reading, grader, rules)) = self.read(cx, peer, session) else { return Ruling::default() };
        let ruling = gate::rule(call, grader.grade, rules, || {
            let is_its_own = |lease: &&Lease| {
                let is_within = |session| cx.registry.is_within(&lease.session, session);
                lease.command().is_none_or(|it| !it.holds_session) && session.is_none_or(is_within)
            };
            let leases = cx.trees().describe(None, cx.registry.leases().filter(is_its_own));
            gate::denial(call, &grade::summary(grader.grade, &reading, rules), leases)
        });
        for counts in self.hosts.get_mut(&peer).map(|it| &mut it.counts).into_iter().chain([&mut self.counts])
        {
            counts.denied_calls += u64::from(ruling.action == Action::Deny);
            counts.delayed_calls += u64::from(ruling.action == Action::Delay);
        }
        ruling
    }

    pub fn pressure(&mut self, cx: &mut Context, peer: Peer) -> Result<Pressure> {
        let &Counts { denied_calls, delayed_calls } =
            self.hosts.get(&peer).map_or(&self.counts, |it| &it.counts);
        let (reading, grader, rules) = self.read(cx, peer, None)?;
        let frozen = cx.snapshots(|lease| lease.terms.frozen.is_some());
        Ok(Pressure {
            grade: grader.grade,
            raw_grade: grader.raw,
            summary: grade::summary(grader.grade, &reading, rules),
            total_bytes: reading.total_bytes,
            available_bytes: reading.available_bytes,
            commit_available_bytes: reading.commit_available_bytes,
            denied_calls,
            delayed_calls,
            samples: grader.samples,
            frozen_pids: frozen.iter().flat_map(|(_, it)| it.workload()).map(|it| it.id.pid).collect(),
            cpu_percent: None,
        })
    }
}

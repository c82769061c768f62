//! A watch on a fake clock. What processes wait for is tested on real ones, in `tests/system/activity`.

use std::time::Duration;

use super::watch::{Constants, Watch};
use super::{Activity, Finding, Pulse};
use crate::fixtures::{at, command_lease, process};
use crate::model::lease::Lease;
use crate::tree::senses::NoSenses;
use crate::tree::snapshot::Snapshot;

const STALL_AFTER: Duration = Duration::from_secs(120);
const MACHINE: Constants = Constants { processors: 4, ephemeral_ports: 32768..=60999 };

struct Rig {
    watch: Watch,
    lease: Lease,
    found: Snapshot,
    ports: Vec<u16>,
    answer: Finding,
    seconds: u64,
    questions: u32,
}

impl Rig {
    fn new(answer: Finding) -> Self {
        let found = Snapshot { members: vec![process(11, 10, "job")], ..Snapshot::default() };
        let lease = Lease { created: at(0), ..command_lease("3fk9", 10, 11) };
        Self { watch: Watch::default(), lease, found, ports: Vec::new(), answer, seconds: 0, questions: 0 }
    }

    /// With a look every five seconds, before each of which the job uses so many milliseconds.
    fn pass(&mut self, seconds: u64, used: u64) -> Pulse {
        for _ in 0..seconds / 5 {
            self.seconds += 5;
            self.found.members[0].cpu_time += Duration::from_millis(used);
            let now = at(self.seconds);
            self.watch.look((&self.lease, &self.found), &NoSenses, || self.ports.clone(), &MACHINE, now);
            if self.watch.take_question(&self.lease, STALL_AFTER, now.awake) {
                self.questions += 1;
                self.watch.hear(self.answer.clone(), now.awake);
            }
        }
        self.watch.pulse(
            (&self.lease, &self.found),
            &self.ports,
            &MACHINE,
            STALL_AFTER,
            at(self.seconds).awake,
        )
    }
}

fn blocked(on: &str) -> Finding {
    Finding::Blocked(on.to_owned())
}

#[test]
fn a_command_has_a_share_of_the_processors_before_any_look() {
    let mut rig = Rig::new(Finding::Nothing);
    (rig.seconds, rig.found.members[0].cpu_time) = (2, Duration::from_secs(2));
    let pulse = rig.pass(0, 0);
    assert_eq!((pulse.cpu_percent, pulse.activity), (Some(25.0), Some(Activity::Working)));
}

#[test]
fn a_new_daemon_knows_nothing_of_an_old_lease_until_its_second_look() {
    let mut rig = Rig { seconds: 3600, ..Rig::new(Finding::Nothing) };
    assert_eq!([rig.pass(0, 0), rig.pass(5, 0)], [Pulse::default(), Pulse::default()]);
    assert_eq!(rig.pass(5, 0).activity, Some(Activity::Idle));
}

#[test]
fn a_keeper_is_asked_once_about_a_sleeper_and_ever_less_about_timers() {
    let [mut sleeper, mut timers] = [Finding::Nothing, Finding::Nothing].map(Rig::new);
    assert_eq!((sleeper.pass(3600, 0).quiet_ms, sleeper.questions), (Some(3_600_000), 1));
    assert_eq!(timers.pass(3600, 10).activity, Some(Activity::Idle));
    assert!((50..75).contains(&timers.questions), "{}", timers.questions);
}

#[test]
fn a_stall_takes_one_cause_for_the_whole_time_and_work_ends_it() {
    let mut rig = Rig::new(blocked("one holder"));
    assert!(!rig.pass(100, 0).stalled);
    rig.answer = blocked("the next holder");
    assert!(!rig.pass(140, 0).stalled);
    assert!(rig.pass(5, 0).stalled);
    let pulse = rig.pass(5, 500);
    assert_eq!((pulse.activity, pulse.stalled, pulse.waiting_for), (Some(Activity::Working), false, None));
}

#[test]
fn what_is_frozen_an_agent_and_a_hosts_helper_are_never_stalled() {
    let mut rigs = ["stopped"; 3].map(blocked).map(Rig::new);
    rigs[0].lease.terms.frozen = Some(at(0));
    rigs[1].lease.command_mut().unwrap().holds_session = true;
    rigs[2].lease.command_mut().unwrap().is_service = true;
    for mut rig in rigs {
        let pulse = rig.pass(600, 0);
        assert_eq!((pulse.activity, pulse.stalled, rig.questions), (Some(Activity::Idle), false, 0));
    }
}

#[test]
fn the_ephemeral_port_of_a_busy_test_suite_is_neither_served_nor_lost() {
    let mut rig = Rig { ports: vec![40_000], ..Rig::new(Finding::Nothing) };
    assert_eq!(rig.pass(10, 500).activity, Some(Activity::Working));
    rig.ports = vec![3000];
    assert_eq!(rig.pass(5, 500).lost_ports, []);
    rig.ports.clear();
    let lost = rig.pass(10, 500).lost_ports;
    assert_eq!(Vec::from_iter(lost.iter().map(|it| (it.port, it.at))), [(3000, at(20).wall)]);
}

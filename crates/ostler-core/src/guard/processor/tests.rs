//! The policy on a fake clock and a made-up scheduler.

use std::cell::Cell;
use std::collections::HashSet;

use super::looks::Looks;
use super::waits::Waits;
use super::*;
use crate::fixtures::{command_lease, id, process, process_lease, session_lease};
use crate::guard::meter::Times;
use crate::model::lease::{Lease, Policy, Stop};
use crate::tree::snapshot::Snapshot;

const LOOK: Duration = Duration::from_millis(250);

/// Groups on two processors. Each is given as the percentages of a look in which it runs and waits.
#[derive(Default)]
struct Machine {
    yielding: Yielding,
    cpu_times: [Duration; 2],
    now: Awake,
}

impl Machine {
    fn pass(&mut self, millis: u64, shares: [(u32, u32); 2]) -> [bool; 2] {
        for _ in 0..millis / 250 {
            self.now += LOOK;
            let groups = [0, 1].map(|at| {
                self.cpu_times[at] += LOOK * shares[at].0 / 100;
                let (cpu_time, waited) = (self.cpu_times[at], LOOK * shares[at].1 / 100);
                (at as u32, Group { cpu_time, waited, is_a_commands: true, ..Group::default() })
            });
            self.yielding.observe(&groups.into(), 2, self.now);
        }
        [0, 1].map(|group| self.yielding.yields(group))
    }
}

#[test]
fn a_group_yields_after_a_second_of_work_and_until_it_has_rested() {
    let mut machine = Machine::default();
    assert_eq!(machine.pass(750, [(100, 0), (20, 0)]), [false, false]);
    assert_eq!(machine.pass(250, [(100, 0), (20, 0)]), [true, false]);
    assert_eq!(machine.pass(1500, [(0, 0), (20, 0)]), [true, false]);
    assert_eq!(machine.pass(500, [(0, 0), (20, 0)]), [false, false]);
}

#[test]
fn one_that_mostly_waits_is_busy_and_short_bursts_are_not() {
    let mut machine = Machine::default();
    assert_eq!(machine.pass(5000, [(10, 90), (100, 0)]), [true, true]);
    let mut machine = Machine::default();
    for _ in 0..10 {
        assert_eq!(machine.pass(500, [(100, 0); 2]), [false; 2]);
        assert_eq!(machine.pass(500, [(0, 0); 2]), [false; 2]);
    }
}

#[test]
fn starving_groups_get_a_respite_and_then_yield_again() {
    let mut machine = Machine::default();
    assert_eq!(machine.pass(2000, [(100, 0); 2]), [true; 2]);
    assert_eq!(machine.pass(1000, [(2, 98); 2]), [false; 2]);
    assert_eq!(machine.pass(14_750, [(2, 98); 2]), [false; 2]);
    assert_eq!(machine.pass(250, [(50, 50); 2]), [true; 2]);
}

/// The group of a process is the tens of its pid. Each process has two threads, of which one waits half as long.
#[derive(Default)]
struct ByTens {
    wait: Cell<Duration>,
}

impl Scheduler for ByTens {
    fn group(&self, id: ProcessId) -> Option<u32> {
        Some(id.pid / 10 * 10)
    }

    fn waits(&self, _: ProcessId) -> Vec<(u32, Duration)> {
        vec![(1, self.wait.get()), (2, self.wait.get() / 2)]
    }
}

fn with(lease: Lease, members: &[(u32, &str)]) -> (Lease, Snapshot) {
    let members = members.iter().map(|(pid, name)| process(*pid, 1, name)).collect();
    (lease, Snapshot { members, ..Snapshot::default() })
}

fn fronted(front: u32, mut lease: Lease) -> Lease {
    lease.command_mut().unwrap().front = Some(id(front));
    lease
}

fn may_yield(snapshots: Vec<(Lease, Snapshot)>) -> Vec<u32> {
    let (holders, waited) = (HashSet::from([id(90)]), Default::default());
    let groups = groups::groups(&ByTens::default(), &snapshots, &holders, &waited, &(32_768..=60_999));
    groups.into_iter().filter(|(_, group)| group.may_yield()).map(|(number, _)| number).collect()
}

#[test]
fn a_group_that_a_command_shares_with_its_caller_never_yields() {
    let job =
        |front, root| with(fronted(front, command_lease("job", 5, root)), &[(root, "make"), (30, "cc")]);
    assert_eq!(may_yield(vec![job(11, 20)]), [20, 30]);
    assert_eq!(may_yield(vec![job(11, 12)]), [30]);
    assert_eq!(may_yield(vec![job(10, 12)]), [10, 30]);
    assert_eq!(may_yield(vec![with(command_lease("job", 5, 12), &[(12, "make")])]), [0; 0]);
    assert_eq!(may_yield(vec![with(process_lease("registered", 20), &[(20, "make")])]), [0; 0]);
}

#[test]
fn an_agent_keeps_its_priority_and_what_it_runs_in_other_groups_yields() {
    let members = [(90, "node"), (91, "git"), (100, "make"), (110, "codex")];
    assert_eq!(may_yield(vec![with(fronted(11, session_lease(5, 90)), &members)]), [100]);
}

#[test]
fn what_someone_waits_for_or_keeps_has_its_priority() {
    let changes: [fn(&mut (Lease, Snapshot)); 7] = [
        |(lease, _)| lease.terms.policy = Policy::Pinned,
        |(lease, _)| lease.terms.stop = Some(Stop::expired()),
        |(lease, _)| lease.command_mut().unwrap().is_service = true,
        |(lease, _)| lease.command_mut().unwrap().note_ports(&[3000]),
        |(_, found)| found.spared.push(process(21, 20, "spared")),
        |(_, found)| found.pinned.push(process(21, 20, "server")),
        |(_, found)| found.silent.push(id(40)),
    ];
    let mut job = with(command_lease("job", 5, 20), &[(20, "make")]);
    job.0.command_mut().unwrap().note_ports(&[40_000]);
    assert_eq!(may_yield(vec![job.clone()]), [20]);
    for change in changes {
        let mut changed = job.clone();
        change(&mut changed);
        assert_eq!(may_yield(vec![changed]), [0; 0]);
    }
}

#[test]
fn a_wait_is_that_of_the_longest_thread_unless_the_command_fills_the_machine_itself() {
    let (scheduler, mut waits, ms) = (ByTens::default(), Waits::default(), Duration::from_millis);
    let mut look = |now, cpu_time, wait| {
        let mut job = with(command_lease("job", 5, 20), &[(20, "make"), (21, "cc")]);
        job.1.members.iter_mut().for_each(|member| member.cpu_time = ms(cpu_time) / 2);
        scheduler.wait.set(ms(wait));
        waits.look(&scheduler, &vec![job], 2, ms(now));
        waits.of("job").as_millis()
    };
    assert_eq!([look(1000, 400, 800), look(2000, 2300, 1500), look(3000, 2400, 2400)], [800, 800, 1700]);
    assert_eq!(look(4000, 2500, 9000), 4000);
}

#[test]
fn an_idle_machine_costs_no_look_and_a_new_command_gets_one_soon() {
    let (mut looks, ms) = (Looks::default(), Duration::from_millis);
    let take = |looks: &mut Looks, now, busy| {
        looks.take(|| Times { busy: ms(busy), total: ms(2 * now) }, 2, ms(now))
    };
    assert_eq!([take(&mut looks, 1000, 400), take(&mut looks, 2000, 1000)], [false, true]);
    looks.note(false, ms(2), ms(2000));
    assert_eq!((looks.wake_at(), take(&mut looks, 3000, 3000)), (None, false));
    looks.expect_work(ms(3000));
    assert_eq!((looks.wake_at(), take(&mut looks, 3250, 3000)), (Some(ms(3250)), true));
}

use std::time::Duration;

use super::rig::*;
use crate::lifecycle::{Action, Input};
use crate::model::lease::{Policy, State};
use crate::model::session::LEASE_VARIABLE;
use crate::protocol::Request;
use crate::tree::reclaim::Signal;
use crate::tree::senses::Manner;

type Mishap = fn(&mut Rig);

fn with_command(rows: &[(u32, u32, &str)]) -> (Rig, String) {
    let mut rig = Rig::new(&[&[(10, 1, KEEPER), (11, 10, "sh")], rows].concat());
    let command = rig.attach(10, owner("s", None));
    (rig, command)
}

#[test]
fn a_process_that_waits_for_a_processor_is_not_idle() {
    let mut rig = Rig::new(&[(20, 1, "starved"), (30, 1, "asleep")]);
    rig.world.manners.insert(20, Manner { is_runnable: true, ..Manner::default() });
    for pid in [20, 30] {
        let mut request = registration(owner("s", None), pid, false);
        if let Request::Register(it) = &mut request {
            (it.ttl, it.counts_idle_time) = (Some(Duration::from_secs(60)), true);
        }
        rig.ask(request).unwrap().unwrap();
    }
    rig.pass(200_000);
    assert_eq!(rig.signalled(Signal::Terminate), [30]);
}

#[test]
fn the_daemon_steps_in_once_a_keeper_is_stuck_out_of_reach_or_dead() {
    let grace = u64::try_from(Rig::new(&[]).settings.grace.as_millis()).unwrap();
    let cases: [(Mishap, u64); 2] = [(|_| {}, grace + 2500), (|rig| rig.step(Input::Disconnected(10)), 500)];
    for (mishap, patience) in cases {
        let (mut rig, _) = with_command(&[]);
        mishap(&mut rig);
        rig.ask(end("s"));
        rig.pass(patience - 1);
        assert!(rig.signalled(Signal::Terminate).is_empty());
        rig.pass(1);
        assert_eq!(rig.signalled(Signal::Terminate), [11]);
    }
    let (mut rig, _) = with_command(&[]);
    rig.ask(end("s"));
    rig.kill(10);
    rig.pass(0);
    assert_eq!(rig.signalled(Signal::Terminate), [11]);
}

#[test]
fn a_keeper_that_dies_unheard_during_the_daemons_reclaim_does_not_take_its_tree_out_of_sight() {
    let (mut rig, command) = with_command(&[]);
    rig.ask(end("s"));
    rig.remove(10);
    rig.pass(60_000);
    assert_eq!((rig.signalled(Signal::Kill), rig.state(&command)), (vec![11], State::Failed));
}

#[test]
fn a_dead_keeper_leaves_its_descendants_and_what_is_marked_but_no_shared_program() {
    let (mut rig, command) =
        with_command(&[(12, 11, "x"), (13, 10, "x"), (14, 11, "spared"), (15, 1, "stranger")]);
    rig.world.variables.insert((13, LEASE_VARIABLE), command.clone());
    rig.kill(10);
    assert_eq!(rig.world.claims[&14].terms.policy, Policy::System);
    rig.kill(11);
    assert_eq!(rig.state(&command), State::Active);
    rig.ask(end("s"));
    rig.pass(0);
    assert_eq!(rig.signalled(Signal::Terminate), [12, 13]);
}

#[test]
fn a_death_among_what_a_keeper_left_rewrites_no_record() {
    let rows: Vec<_> = (100..200).map(|pid| (pid, 11, "x")).collect();
    let (mut rig, command) = with_command(&rows);
    rig.kill(10);
    rig.actions.clear();
    for pid in 100..200 {
        rig.kill(pid);
        rig.pass(1);
    }
    assert!(!rig.actions.iter().any(|action| matches!(action, Action::WriteRecord { .. })));
    rig.kill(11);
    assert_eq!(rig.state(&command), State::Closed);
}

#[test]
fn what_a_dead_keeper_left_is_not_gone_while_it_cannot_be_read() {
    let (mut rig, command) = with_command(&[]);
    rig.world.unreadable.push(11);
    rig.kill(10);
    rig.pass(5000);
    assert!(rig.state(&command) == State::Active && !rig.lease(&command).has_result());
    rig.world.unreadable.clear();
    rig.remove(11);
    rig.pass(500);
    assert_eq!(rig.state(&command), State::Closed);
}

#[test]
fn a_reclaim_that_cannot_read_fails_and_the_next_one_finds_what_it_had_met() {
    let mut rig = Rig::new(&[(20, 1, "x"), (21, 20, "x")]);
    let lease = rig.register(owner("s", None), 20);
    rig.ask(Request::Release(target(&lease)));
    rig.pass(0);
    rig.remove(20);
    rig.world.unreadable.push(21);
    rig.pass(60_000);
    rig.kill(20);
    assert_eq!(rig.state(&lease), State::Failed);

    rig.world.unreadable.clear();
    rig.actions.clear();
    rig.ask(Request::Release(target(&lease)));
    rig.pass(0);
    assert_eq!(rig.signalled(Signal::Terminate), [21]);
}

#[test]
fn a_registered_process_is_left_while_ending_it_would_lose_a_child() {
    let mut rig = Rig::new(&[(20, 1, "x"), (21, 20, "x")]);
    let lease = rig.register(owner("s", None), 20);
    rig.world.unreadable.push(21);
    rig.ask(Request::Release(target(&lease)));
    rig.pass(100);
    assert!(rig.signalled(Signal::Terminate).is_empty());
    rig.world.unreadable.clear();
    rig.pass(100);
    assert_eq!(rig.signalled(Signal::Terminate), [20, 21]);
}

use super::*;
use crate::fixtures::{FakeWorld, at, command_lease, id, process_lease};
use crate::model::lease::Reason;
use crate::model::process::KEEPER_NAME;
use crate::model::session::Link;
use crate::tree::reclaim::Signal;
use crate::tree::snapshot::snapshot;

/// The keeper is 10, and its first process 11.
fn keeper() -> KeeperState {
    KeeperState::new(command_lease("l", 10, 11))
}

fn ended() -> KeeperState {
    let mut keeper = keeper();
    keeper.root_ended(Exit::Code(0), at(0));
    keeper
}

fn tree(rows: &[(u32, u32, &str)]) -> FakeWorld {
    FakeWorld::of(&[&[(10, 1, KEEPER_NAME)], rows].concat())
}

fn terms(revision: u64, policy: Policy) -> Terms {
    let lineage = vec![Link { session: "other".into(), holder: Some(id(5)) }];
    Terms { revision, policy, lineage, ..Terms::default() }
}

fn is_over(keeper: &KeeperState, world: &FakeWorld) -> bool {
    keeper.is_over(true, || snapshot(world, &keeper.lease, &[id(10)], None), at(1)).is_some()
}

/// Reclaims until there is an outcome, and gives the pids that were killed.
fn reclaim(keeper: &mut KeeperState, world: &mut FakeWorld) -> Vec<u32> {
    let mut killed = Vec::new();
    for second in 0..10 {
        let found = snapshot(world, &keeper.lease, &[id(10)], keeper.order());
        let round = keeper.reclaim(world, &found, Duration::ZERO, at(second));
        let kills = round.signals.into_iter().filter(|(signal, _)| *signal == Signal::Kill);
        killed.extend(kills.flat_map(|(_, targets)| targets).map(|target| target.pid));
        world.processes.retain(|process| !killed.contains(&process.id.pid));
        if let Some(outcome) = round.outcome {
            keeper.conclude(outcome);
        }
    }
    killed
}

#[test]
fn newer_terms_bring_their_session_and_older_ones_are_ignored() {
    let mut keeper = keeper();
    keeper.lease.terms.log_limit = Some(7);
    assert!(keeper.take_terms(terms(2, Policy::Session)));
    assert!(!keeper.take_terms(terms(1, Policy::Pinned)));
    assert_eq!((keeper.lease.session.as_str(), keeper.lease.terms.log_limit), ("other", Some(7)));
    assert_eq!(keeper.holders().collect::<Vec<_>>(), [id(5)]);
}

#[test]
fn a_pin_holds_against_a_later_stop_but_not_an_earlier_one() {
    let (mut early, mut late) = (keeper(), keeper());
    early.take_terms(terms(1, Policy::Pinned));
    assert!(!early.stop(Stop::expired()) && early.holders().next().is_none());
    assert!(late.stop(Stop::expired()));
    late.take_terms(terms(1, Policy::Pinned));
    assert_eq!((early.order(), late.order()), (None, Some(&Stop::expired())));
}

#[test]
fn a_deadline_waits_while_the_settings_are_in_doubt() {
    let mut keeper = ended();
    keeper.lease.terms.ttl = Some(Duration::from_secs(10));
    let tries = [(9, false), (10, true), (11, false), (15, false)];
    assert_eq!(tries.map(|(now, doubt)| keeper.expire(at(now).awake, doubt)), [false, false, false, true]);
}

#[test]
fn a_command_is_over_once_only_what_looks_after_itself_is_left() {
    assert!(!is_over(&keeper(), &tree(&[])));
    assert!(is_over(&ended(), &tree(&[(12, 10, "spared")])));
    let mut world = tree(&[(12, 10, "server")]);
    assert!(!is_over(&ended(), &world));
    world.claims.insert(12, process_lease("registered", 12));
    assert!(!is_over(&ended(), &world));
}

#[test]
fn a_command_is_not_over_while_a_child_cannot_be_read() {
    let mut world = tree(&[(12, 10, "server")]);
    world.unreadable.push(12);
    assert!(!is_over(&ended(), &world));
}

#[test]
fn a_command_is_not_over_while_each_look_finds_another_child_dead() {
    let mut pids = 12..;
    let look = || Snapshot { ended: pids.next().into_iter().collect(), ..Snapshot::default() };
    assert_eq!(ended().is_over(true, look, at(1)), None);
}

#[test]
fn a_reclaim_leaves_out_a_pin_that_only_its_terms_know() {
    let (mut keeper, mut world) = (keeper(), tree(&[(11, 10, "sh"), (12, 10, "pinned"), (13, 12, "child")]));
    keeper.take_terms(Terms { pins: vec![id(12)], ..terms(1, Policy::Session) });
    keeper.stop(Stop::holder_gone(id(5)));
    assert_eq!((reclaim(&mut keeper, &mut world), keeper.lease.state()), (vec![11], State::Closed));
    assert_eq!(keeper.lease.command().unwrap().stopped, Some(Stop::holder_gone(id(5))));
}

#[test]
fn a_reclaim_that_cannot_read_fails_and_a_new_order_tries_again() {
    let (mut keeper, mut world) = (keeper(), tree(&[(11, 10, "sh")]));
    world.unreadable.push(10);
    keeper.stop(Stop::expired());
    assert_eq!((reclaim(&mut keeper, &mut world), keeper.lease.state()), (vec![], State::Failed));
    world.unreadable.clear();
    keeper.take_terms(Terms { stop: Some(Reason::Release.by("test")), ..terms(1, Policy::Session) });
    assert_eq!((reclaim(&mut keeper, &mut world), keeper.lease.state()), (vec![11], State::Closed));
}

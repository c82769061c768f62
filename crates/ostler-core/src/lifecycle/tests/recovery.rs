use super::rig::*;
use crate::fixtures::command_lease;
use crate::lifecycle::Input;
use crate::model::lease::{Lease, State};
use crate::protocol::{Request, Target};
use crate::tree::reclaim::Signal;

/// The ledger is from before process 20 was pinned.
fn after_restart(is_pinned: bool, damage: impl FnOnce(&mut Rig)) -> (Rig, String) {
    let mut rig = Rig::new(&[(20, 1, "x")]);
    let lease = rig.register(owner("s", None), 20);
    let ledger = rig.ledger();
    if is_pinned {
        rig.ask(Request::Pin(target(&lease))).unwrap().unwrap();
    }
    damage(&mut rig);
    rig.restart(ledger);
    rig.ask(end("s"));
    (rig, lease)
}

#[test]
fn a_record_with_newer_terms_outranks_the_ledger() {
    let (rig, lease) = after_restart(true, |_| {});
    assert!(rig.lease(&lease).is_running());
}

#[test]
fn without_its_record_only_a_forced_release_ends_a_lease() {
    let damages: [fn(&mut Rig); 2] = [|rig| rig.world.damaged.push(20), |rig| rig.world.claims.clear()];
    for damage in damages {
        let (mut rig, lease) = after_restart(true, damage);
        rig.pass(60_000);
        assert_eq!(rig.state(&lease), State::Failed);
        assert_eq!([Signal::Terminate, Signal::Kill].map(|it| rig.signalled(it).len()), [0, 0]);
        rig.ask(Request::Release(Target { force: true, ..target(&lease) }));
        rig.pass(0);
        assert_eq!(rig.signalled(Signal::Terminate), [20]);
    }
}

#[test]
fn a_record_that_can_be_read_again_decides_even_after_another_restart() {
    for is_pinned in [false, true] {
        let (mut rig, lease) = after_restart(is_pinned, |rig| rig.world.damaged.push(20));
        rig.restart(rig.ledger());
        rig.world.damaged.clear();
        rig.pass(100);
        assert_eq!(rig.lease(&lease).is_running(), is_pinned);
        assert_eq!(rig.signalled(Signal::Terminate).is_empty(), is_pinned);
    }
}

#[test]
fn a_record_that_is_lost_under_a_live_daemon_is_written_anew() {
    let mut rig = Rig::new(&[(20, 1, "x")]);
    let lease = rig.register(owner("s", None), 20);
    rig.world.claims.clear();
    rig.step(Input::Tidy);
    assert_eq!(rig.world.claims[&20], rig.lease(&lease));
}

#[test]
fn a_keeper_that_gave_up_waiting_is_sent_its_terms_again() {
    let mut rig = Rig::new(&[(5, 1, "host"), (10, 1, KEEPER), (11, 10, "x")]);
    let command = rig.attach(10, owner("s", Some(5)));
    rig.report(command_lease(&command, 10, 11));
    assert_eq!(rig.confirm(&command).holders().count(), 1);
}

#[test]
fn an_order_to_stop_outlasts_newer_terms_that_the_ledger_had_missed() {
    let mut rig = Rig::new(&[(10, 1, KEEPER), (11, 10, "x")]);
    let command = rig.attach(10, owner("s", None));
    let mut keepers: Lease = rig.lease(&command);
    keepers.terms.revision += 5;
    rig.restart(rig.ledger());
    rig.ask(end("s"));
    rig.report(keepers);
    assert!(rig.confirm(&command).stop.is_some());
}

#[test]
fn a_new_daemon_finds_what_a_dead_keeper_left_by_the_records() {
    let mut rig = Rig::new(&[(10, 1, KEEPER), (11, 10, "sh"), (12, 11, "unmarked")]);
    let command = rig.attach(10, owner("s", None));
    rig.kill(10);
    rig.remove(11);
    rig.restart(Default::default());
    rig.ask(Request::Release(target(&command)));
    rig.pass(0);
    assert_eq!(rig.signalled(Signal::Terminate), [12]);
}

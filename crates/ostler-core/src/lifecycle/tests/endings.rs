use std::time::Duration;

use super::rig::*;
use crate::fixtures::id;
use crate::lifecycle::Answer;
use crate::model::lease::{Reason, State};
use crate::model::session::Owner;
use crate::protocol::{Ending, Request};

#[test]
fn what_had_ended_by_itself_is_not_put_down_to_its_session_whichever_death_is_heard_first() {
    let mut rig = Rig::new(&[(5, 1, "host"), (20, 1, "x"), (30, 1, "x")]);
    let [ended, running] = [20, 30].map(|pid| rig.register(owner("s", Some(5)), pid));
    rig.remove(20);
    rig.kill(5);
    assert_eq!(rig.lease(&ended).outcome.unwrap().stop.reason, Reason::Exited);
    assert_eq!(rig.lease(&running).terms.stop.unwrap().reason, Reason::SessionEnd);
}

#[test]
fn the_end_of_a_holders_session_leaves_a_later_one_of_the_same_id() {
    let mut rig = Rig::new(&[(5, 1, "host"), (6, 1, "host"), (20, 1, "x"), (30, 1, "x")]);
    let earlier = rig.register(owner("s", Some(5)), 20);
    rig.remove(5);
    let later = rig.register(owner("s", Some(6)), 30);
    rig.ask(Request::End(Ending { session: "s".to_owned(), holder: Some(id(5)), ..Ending::default() }));
    assert!(rig.lease(&earlier).is_stopping() && rig.lease(&later).is_running());
}

#[test]
fn a_subagent_hands_over_what_listens_or_cannot_be_read() {
    let mut rig = Rig::new(&[(20, 1, "server"), (30, 1, "x"), (40, 1, "x")]);
    let child = Owner { parent: Some("parent".to_owned()), ..owner("child", None) };
    let leases = [20, 30, 40].map(|pid| rig.register(child.clone(), pid));
    rig.world.unreadable.push(40);
    rig.ask(Request::End(Ending { session: "child".to_owned(), hands_over: true, ..Ending::default() }));
    assert_eq!(leases.each_ref().map(|it| rig.lease(it).session), ["parent", "child", "parent"]);
    assert_eq!(leases.map(|it| rig.lease(&it).is_stopping()), [false, true, false]);
}

#[test]
fn a_sweep_takes_what_is_overdue_or_named_and_never_a_pin() {
    let mut rig = Rig::new(&[(20, 1, "x"), (30, 1, "x"), (40, 1, "x"), (50, 1, "x")]);
    let [named, pinned] = [20, 30].map(|pid| rig.register(owner("named", None), pid));
    let [overdue, other] = [40, 50].map(|pid| rig.register(owner("other", None), pid));
    rig.ask(Request::Pin(target(&pinned)));
    rig.ask(Request::Renew { target: super::rig::target(&overdue), ttl: Duration::from_secs(1) });
    rig.world.elapsed = Duration::from_secs(2);
    let sweep = |dry_run| Request::Sweep {
        dry_run,
        session: Some("named".to_owned()),
        model_session: None,
        by: None,
    };
    let doomed = Answer::Leases { ids: vec![named.clone(), overdue.clone()], model: None };
    assert_eq!(rig.ask(sweep(true)), Some(Ok(doomed)));
    assert!(rig.lease(&named).is_running());

    assert_eq!(rig.ask(sweep(false)), None);
    let reasons =
        [&named, &pinned, &overdue, &other].map(|it| rig.lease(it).terms.stop.map(|stop| stop.reason));
    assert_eq!(reasons, [Some(Reason::Release), None, Some(Reason::Ttl), None]);
    [20, 40].into_iter().for_each(|pid| rig.remove(pid));
    rig.pass(10);
    assert!(rig.reply().is_some() && rig.state(&named) == State::Closed);
}

#[test]
fn a_second_end_waits_for_what_the_first_began_in_a_child_session() {
    let mut rig = Rig::new(&[(20, 1, "x")]);
    let lease = rig.register(Owner { parent: Some("parent".to_owned()), ..owner("child", None) }, 20);
    rig.ask(end("parent"));
    rig.restart(rig.ledger());
    assert_eq!(rig.ask(end("parent")), None);
    rig.remove(20);
    rig.pass(100);
    assert!(rig.reply().unwrap().is_ok() && rig.state(&lease) == State::Closed);
}

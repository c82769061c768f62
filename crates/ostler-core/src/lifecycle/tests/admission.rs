use super::rig::*;
use crate::lifecycle::Caller;
use crate::lifecycle::admission::{MAX_OPEN_SESSIONS, MAX_SESSION_DEPTH};
use crate::lifecycle::waits::{MAX_WAITS, Wait, Waits};
use crate::model::session::{Owner, SESSION_VARIABLE};
use crate::protocol::{Request, Until};

/// Keeper 10 of session `outer` runs 11. Beneath that, `between` has started keeper 20.
fn parent_of_inner(between: &str, change: impl FnOnce(&mut Rig, &str)) -> Option<String> {
    let mut rig = Rig::new(&[(10, 1, KEEPER), (11, 10, "sh"), (12, 11, between), (20, 12, KEEPER)]);
    let outer = rig.attach(10, owner("outer", None));
    change(&mut rig, &outer);
    rig.attach(20, owner("inner", None));
    rig.registry().session("inner").unwrap().parent.clone()
}

#[test]
fn a_session_nests_in_the_lease_around_it_unless_that_is_pinned_shared_or_unknown() {
    assert_eq!(parent_of_inner("sh", |_, _| {}).as_deref(), Some("outer"));
    assert_eq!(parent_of_inner("spared", |_, _| {}), None);
    assert_eq!(parent_of_inner("sh", |rig, outer| drop(rig.ask(Request::Pin(target(outer))))), None);
    assert_eq!(parent_of_inner("sh", |rig, _| rig.world.unreadable.push(12)), None);
}

#[test]
fn an_inherited_session_is_the_parent_unless_a_shared_program_passed_it_on() {
    for (name, parent) in [("sh", Some("outer")), ("spared", None)] {
        let mut rig = Rig::new(&[(10, 1, KEEPER), (12, 1, name), (20, 12, KEEPER)]);
        rig.attach(10, owner("outer", None));
        rig.world.variables.insert((12, SESSION_VARIABLE), "outer".to_owned());
        rig.attach(20, Owner { inherited: Some("outer".to_owned()), ..owner("inner", None) });
        assert_eq!(rig.registry().session("inner").unwrap().parent.as_deref(), parent);
    }
}

#[test]
fn another_sessions_agent_or_a_process_of_nobody_knows_whom_is_not_registered() {
    let rows =
        [(4, 1, "terminal"), (5, 4, "host"), (6, 5, "x"), (10, 1, KEEPER), (11, 10, "x"), (30, 1, "x")];
    let mut rig = Rig::new(&rows);
    rig.attach(10, owner("theirs", Some(5)));
    let refusal =
        |rig: &mut Rig, pid| rig.ask(registration(owner("ours", None), pid, false)).unwrap().unwrap_err();
    for pid in [4, 5] {
        assert!(refusal(&mut rig, pid).message.contains("belongs to session theirs"), "{pid}");
    }
    rig.world.unreadable.push(10);
    assert!(refusal(&mut rig, 11).message.contains("cannot tell whose"));
    rig.register(owner("ours", None), 30);
}

#[test]
fn sessions_have_limits_of_number_and_depth() {
    let mut rig = Rig::new(&[(5, 1, "host")]);
    rig.ask_from(5, Request::Host { owner: owner("0", Some(5)), keep_closed: None });
    let mut open = |session: usize, parent: usize| {
        rig.ask_from(5, Request::Open { session: session.to_string(), parent: Some(parent.to_string()) })
            .unwrap()
    };
    assert!((1..MAX_SESSION_DEPTH).all(|session| open(session, session - 1).is_ok()));
    assert!(
        open(MAX_SESSION_DEPTH, MAX_SESSION_DEPTH - 1).unwrap_err().message.contains("within each other")
    );
    assert!((MAX_SESSION_DEPTH..MAX_OPEN_SESSIONS).all(|session| open(session, 0).is_ok()));
    assert!(open(MAX_OPEN_SESSIONS, 0).unwrap_err().message.contains("open sessions"));
    assert!(open(7, 0).is_ok());
}

#[test]
fn waits_for_commands_have_a_limit_and_do_not_crowd_out_a_release() {
    let mut waits = Waits::default();
    let caller = Caller { peer: 1, request: Some(1), pid: None };
    let mut add = |wait| waits.add(caller, None, wait, std::time::Duration::ZERO).is_ok();
    let for_result = || Wait::Progress(String::new(), Until::Result);
    assert!((0..MAX_WAITS).all(|_| add(for_result())));
    assert!(!add(for_result()));
    assert!(add(Wait::Released(String::new())));
}

use super::rig::{KEEPER, Rig, owner, registration, target};
use crate::protocol::{Ending, Registration, Request, Target};

/// The agents 5 and 6 hold the sessions `a` and `b`, and `a` has one command.
fn two_agents() -> (Rig, String) {
    let rows = [
        (5, 1, "agent"),
        (6, 1, "agent"),
        (10, 5, KEEPER),
        (11, 10, "job"),
        (20, 6, KEEPER),
        (21, 20, "job"),
    ];
    let mut rig = Rig::new(&[&rows[..], &[(30, 1, "users")]].concat());
    rig.attach(20, owner("b", Some(6)));
    let lease = rig.attach(10, owner("a", Some(5)));
    (rig, lease)
}

fn by(model: &str, lease: &str) -> Target {
    Target { model_session: Some(model.to_owned()), force: true, ..target(lease) }
}

/// Empty unless it is refused.
fn refusal(rig: &mut Rig, request: Request) -> String {
    rig.ask(request).and_then(Result::err).map(|failure| failure.message).unwrap_or_default()
}

#[test]
fn a_model_leaves_another_live_session_alone_and_is_taught_no_way_round() {
    let (mut rig, lease) = two_agents();
    let ending = Ending { session: "a".into(), model_session: Some("b".into()), ..Ending::default() };
    let renew = Request::Renew { target: by("b", &lease), ttl: std::time::Duration::from_secs(1) };
    for request in [Request::Release(by("b", &lease)), Request::End(ending), renew] {
        let refusal = refusal(&mut rig, request);
        assert!(refusal.contains("ask the user") && !refusal.contains("force"), "{refusal}");
    }
    assert!(rig.lease(&lease).is_running());
}

#[test]
fn a_pin_that_a_person_has_repeated_is_theirs() {
    let (mut rig, lease) = two_agents();
    for pin in [by("a", &lease), target(&lease), by("a", &lease)] {
        rig.ask(Request::Pin(pin));
    }
    rig.confirm(&lease);
    assert!(refusal(&mut rig, Request::Release(by("a", &lease))).contains("pinned by the user"));
}

#[test]
fn a_models_pin_of_an_ended_session_takes_force_and_not_an_unpin() {
    let (mut rig, lease) = two_agents();
    rig.ask(Request::Pin(by("a", &lease)));
    rig.confirm(&lease);
    rig.kill(5);
    assert!(refusal(&mut rig, Request::Unpin(by("b", &lease))).contains("outlived its session"));
    assert_eq!(refusal(&mut rig, Request::Release(by("b", &lease))), "");
    assert!(rig.lease(&lease).is_stopping());
}

#[test]
fn only_a_person_registers_what_the_session_has_not_started() {
    let (mut rig, _) = two_agents();
    for pid in [11, 30] {
        let Request::Register(wanted) = registration(owner("b", Some(6)), pid, false) else { unreachable!() };
        let as_model = Registration { model_session: Some("b".into()), ..wanted.clone() };
        assert!(refusal(&mut rig, Request::Register(as_model)).starts_with("cannot register"));
        assert_eq!(refusal(&mut rig, Request::Register(wanted)), "");
    }
}

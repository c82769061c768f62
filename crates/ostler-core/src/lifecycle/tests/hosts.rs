use super::rig::*;
use crate::lifecycle::Answer;
use crate::model::lease::{Reason, State};
use crate::protocol::{Event, Offer, Request};

fn offer(rig: &mut Rig, command: Option<&str>) -> Option<String> {
    let (session, kind, label) = ("s".to_owned(), "job".to_owned(), String::new());
    let offer = Offer {
        is_ttl_hard: false,
        session,
        kind,
        reference: Some("7".to_owned()),
        label,
        ttl: None,
        command: command.map(Into::into),
    };
    let Answer::Lease { id, .. } = rig.ask_from(5, Request::Offer(offer))?.unwrap() else {
        panic!("no lease")
    };
    Some(id)
}

fn with_host() -> Rig {
    let mut rig = Rig::new(&[(5, 1, "host"), (10, 5, KEEPER), (11, 10, "x")]);
    rig.ask_from(5, Request::Host { owner: owner("s", Some(5)), keep_closed: None });
    rig
}

fn times_asked(rig: &mut Rig) -> usize {
    rig.told(5).iter().filter(|event| matches!(event, Event::Reclaim { .. })).count()
}

#[test]
fn a_host_is_asked_three_times_and_its_last_complaint_is_the_failure() {
    let mut rig = with_host();
    let job = offer(&mut rig, None).unwrap();
    assert_eq!(offer(&mut rig, None).as_ref(), Some(&job));
    rig.ask(Request::Release(target(&job)));
    for _ in 0..3 {
        assert_eq!((times_asked(&mut rig), rig.state(&job)), (1, State::Active));
        rig.ask_from(5, Request::Reclaimed { id: job.clone(), error: Some("busy".to_owned()) });
        rig.pass(250);
    }
    assert!(rig.lease(&job).outcome.unwrap().failure.unwrap().ends_with("3 attempts: busy"));

    rig.ask(Request::Release(target(&job)));
    rig.ask_from(5, Request::Reclaimed { id: job.clone(), error: None });
    assert_eq!((times_asked(&mut rig), rig.state(&job)), (1, State::Closed));
}

#[test]
fn what_a_host_holds_ends_with_it() {
    let mut rig = with_host();
    let job = offer(&mut rig, None).unwrap();
    rig.kill(5);
    assert_eq!(
        rig.lease(&job).outcome.map(|it| (it.stop.reason, it.failure)),
        Some((Reason::SessionEnd, None))
    );
}

#[test]
fn a_job_waits_for_its_command_and_a_pin_holds_when_the_host_ends_it() {
    for is_pinned in [false, true] {
        let mut rig = with_host();
        assert_eq!(offer(&mut rig, Some("k00000000010")), None);
        let command = rig.attach(10, owner("s", Some(5)));
        assert_eq!((rig.lease(&command).kind(), rig.registry().leases().len()), ("job", 1));
        if is_pinned {
            rig.ask(Request::Pin(target(&command)));
        }
        rig.ask_from(
            5,
            Request::Gone { kind: "job".to_owned(), reference: None, by: Some("a tool".to_owned()) },
        );
        assert_eq!(rig.lease(&command).is_running(), is_pinned);
    }
}

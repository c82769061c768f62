use std::time::Duration;

use super::Registry;
use crate::fixtures::{at, command_lease, id, process_lease};
use crate::model::lease::{Lease, Outcome, Policy, Reason, State};
use crate::model::session::Link;
use crate::model::time::Moment;

const HALF_HOUR: Duration = Duration::from_secs(1800);

fn link(session: &str, holder: Option<u32>) -> Link {
    Link { session: session.to_owned(), holder: holder.map(id) }
}

/// Session `host`, held by pid 5, has children `a` and `b`; each owns a lease of its own name.
fn family() -> Registry {
    let mut registry = Registry::default();
    for (session, holder) in [("host", Some(5)), ("a", None), ("b", None)] {
        registry.open(&link(session, holder), Some("host"), at(0)).unwrap();
        let mut lease = Lease { session: session.to_owned(), ..process_lease(session, 9) };
        lease.terms.ttl = Some(HALF_HOUR);
        registry.admit(lease);
    }
    registry
}

fn get(registry: &Registry, id: &str) -> Lease {
    registry.lease(id).unwrap().clone()
}

#[test]
fn a_session_ends_its_descendants_and_nothing_else() {
    let stop = Reason::SessionEnd.by("test");
    assert_eq!(family().end("a", &stop), ["a"]);
    assert_eq!(family().end("host", &stop), ["a", "b", "host"]);
}

#[test]
fn a_pin_outlives_its_session_until_it_is_unpinned() {
    let mut registry = family();
    registry.pin(&get(&registry, "a"), false).unwrap();
    assert_eq!(registry.end("host", &Reason::SessionEnd.by("test")), ["b", "host"]);
    assert!(registry.release(&get(&registry, "a"), false, "test").is_err());
    registry.unpin(&get(&registry, "a"), "test", at(1)).unwrap();
    assert!(get(&registry, "a").is_stopping());
}

#[test]
fn a_session_has_one_holder_and_default_has_none() {
    let mut registry = family();
    assert!(registry.open(&link("host", Some(6)), None, at(0)).is_err());
    assert!(registry.open(&link("default", Some(6)), None, at(0)).is_err());
    registry.open(&link("default", None), Some("host"), at(0)).unwrap();
    assert_eq!(registry.session("default").unwrap().parent, None);
    registry.open(&link("a", Some(6)), None, at(0)).unwrap();
    assert_eq!(get(&registry, "a").terms.holders().collect::<Vec<_>>(), [id(6), id(5)]);
}

#[test]
fn a_jump_of_the_wall_clock_expires_nothing() {
    let registry = family();
    let after_sleep = Moment { wall: at(8 * 3600).wall, awake: at(1).awake };
    assert!(registry.due(after_sleep).is_empty());
    assert_eq!(get(&registry, "a").expires_at(after_sleep), Some(at(8 * 3600 + 1799).wall));
    assert_eq!(registry.due(at(1800)).len(), 3);
}

#[test]
fn deadlines_follow_every_change() {
    let mut registry = family();
    registry.pin(&get(&registry, "a"), false).unwrap();
    registry.renew(&get(&registry, "b"), Some(HALF_HOUR), at(60)).unwrap();
    assert_eq!(registry.due(at(1800)), ["host"]);
    registry.conclude("host", Outcome::closed(Reason::Release.by("test"), at(1)));
    assert_eq!(registry.next_deadline(), Some(at(1860).awake));
    registry.insert(get(&registry, "a"));
    registry.evict("b");
    assert_eq!(registry.next_deadline(), None);
}

#[test]
fn open_logs_count_with_the_room_that_they_have_taken() {
    let mut registry = Registry::default();
    for (name, room) in [("silent", Some(0)), ("grown", Some(10)), ("older keeper", None)] {
        let mut lease = command_lease(name, 10, 11);
        (lease.terms.log_limit, lease.command_mut().unwrap().log_room) = (Some(100), room);
        registry.insert(lease);
    }
    assert_eq!(registry.reserved_for_logs(), 110);
    registry.conclude("grown", Outcome::closed(Reason::Release.by("test"), at(1)));
    assert_eq!(registry.reserved_for_logs(), 100);
}

#[test]
fn a_command_has_no_deadline_until_it_is_in_the_background() {
    let mut lease = command_lease("c", 10, 11);
    (lease.terms.ttl, lease.terms.renewed) = (Some(HALF_HOUR), Some(at(5)));
    assert_eq!(lease.deadline(), None);
    lease.command_mut().unwrap().background_since = Some(at(100));
    assert_eq!(lease.deadline(), Some(at(1900).awake));
}

#[test]
fn a_record_restores_a_lease_with_its_pin_and_sessions() {
    let mut original = family();
    original.pin(&get(&original, "a"), false).unwrap();
    let mut registry = Registry::default();
    registry.absorb(get(&original, "a"), at(9));
    assert_eq!(get(&registry, "a").terms.policy, Policy::Pinned);
    assert_eq!(registry.lineage("a"), [link("a", None), link("host", Some(5))]);
}

#[test]
fn a_record_with_another_holder_does_not_join_the_live_session() {
    let mut registry = family();
    let mut stray = Lease { session: "host".to_owned(), ..command_lease("stray", 10, 11) };
    stray.terms.lineage = vec![link("host", Some(6))];
    registry.absorb(stray, at(1));
    assert!(!registry.end("host", &Reason::SessionEnd.by("test")).contains(&"stray".to_owned()));
    assert_eq!(registry.held_by(id(6)), ["host@6"]);
}

#[test]
fn an_old_report_undoes_neither_a_pin_nor_a_retry() {
    let mut registry = family();
    let (before_pin, mut failed) = (get(&registry, "a"), get(&registry, "b"));
    registry.pin(&before_pin, false).unwrap();
    registry.absorb(before_pin, at(1));
    assert_eq!(get(&registry, "a").terms.policy, Policy::Pinned);

    failed.outcome = Some(Outcome::failed(Reason::Ttl.by("test"), "stuck", at(1)));
    registry.absorb(failed.clone(), at(1));
    assert_eq!(get(&registry, "b").state(), State::Failed);
    registry.release(&failed, false, "test").unwrap();
    registry.absorb(failed, at(2));
    assert!(get(&registry, "b").is_stopping());
}

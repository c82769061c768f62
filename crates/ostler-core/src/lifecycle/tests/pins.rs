use super::rig::*;
use crate::fixtures::id;
use crate::protocol::{Event, Request};

fn with_command() -> (Rig, String) {
    let mut rig = Rig::new(&[(10, 1, KEEPER), (11, 10, "sh"), (12, 11, "x")]);
    let command = rig.attach(10, owner("s", None));
    (rig, command)
}

#[test]
fn a_pin_is_confirmed_only_once_its_keeper_and_its_record_have_it() {
    for is_disk_full in [false, true] {
        let (mut rig, command) = with_command();
        rig.is_disk_full = is_disk_full;
        assert_eq!(rig.ask(Request::Pin(target(&command))), None);
        rig.confirm(&command);
        assert_eq!(rig.reply().unwrap().is_err(), is_disk_full);
        assert_eq!(rig.lease(&command).is_protected(), !is_disk_full);
    }
}

#[test]
fn a_pin_that_its_keeper_never_hears_of_fails() {
    let (mut rig, command) = with_command();
    rig.ask(Request::Pin(target(&command)));
    rig.pass(2000);
    assert!(rig.reply().unwrap().unwrap_err().message.contains("does not answer"));
    assert!(!rig.lease(&command).is_protected());
}

#[test]
fn a_keeper_that_can_write_no_record_at_all_can_hold_a_pin() {
    let (mut rig, command) = with_command();
    rig.world.claims.clear();
    rig.is_disk_full = true;
    rig.ask(Request::Pin(target(&command)));
    rig.confirm(&command);
    assert!(rig.reply().unwrap().is_ok());
}

#[test]
fn the_keeper_around_a_registered_pin_knows_of_it_for_as_long_as_it_lasts() {
    let (mut rig, command) = with_command();
    assert_eq!(rig.ask(registration(owner("s", None), 12, true)), None);
    assert_eq!(rig.confirm(&command).pins, [id(12)]);
    assert!(rig.reply().unwrap().is_ok());
    let pin = rig.world.claims[&12].id.clone();
    rig.ask(Request::Unpin(target(&pin)));
    assert_eq!(rig.confirm(&command).pins, []);
}

#[test]
fn a_registration_whose_pin_cannot_be_recorded_leaves_nothing() {
    let (mut rig, command) = with_command();
    rig.is_disk_full = true;
    assert!(rig.ask(registration(owner("s", None), 12, true)).unwrap().is_err());
    assert_eq!((rig.registry().leases().len(), rig.lease(&command).terms.pins), (1, vec![]));
}

#[test]
fn a_pin_on_what_the_holder_started_itself_comes_with_a_warning() {
    for (parent, warnings) in [(5, 1), (1, 0)] {
        let mut rig = Rig::new(&[(5, 1, "host"), (20, parent, "x")]);
        rig.ask_from(5, registration(owner("s", Some(5)), 20, true)).unwrap().unwrap();
        assert_eq!(rig.told(5).iter().filter(|it| matches!(it, Event::Warning { .. })).count(), warnings);
    }
}

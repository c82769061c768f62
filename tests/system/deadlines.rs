//! TTLs, and the pruning of what has closed.

use jiff::{SignedDuration, Timestamp};

use crate::harness::*;

fn hours_left(lease: &Value) -> i64 {
    let deadline: Timestamp = lease["expires_at"].as_str().unwrap().parse().unwrap();
    (Timestamp::now().duration_until(deadline) + SignedDuration::from_mins(30)).as_hours()
}

#[test]
fn each_kind_of_lease_ends_at_its_deadline_unasked() {
    let world = World::new();
    let (process, lasting) = (world.start_idle("process"), world.leave_idle("", "lasting"));
    world.ok(
        "ostler exec --ttl 200ms --label command -- sh -c 'idle command >/dev/null 2>&1 & await command.pid'",
    );
    world.json(&format!("register --ttl 200ms --label process --pid {}", process.pid));
    world.json("register --ttl 200ms --label custom --on-release 'echo >cleaned'");
    world.process("command").wait_until_gone();
    process.wait_until_gone();
    world.read("cleaned");
    for label in ["command", "process", "custom"] {
        assert_eq!(world.lease(label, "closed")["close_reason"], "ttl");
    }
    assert!(lasting.is_alive());
}

#[test]
fn a_foreground_command_has_no_deadline() {
    let world = World::new();
    let ran =
        world.ok("ostler exec --ttl 1ms -- sh -c 'sleep 0.1; ostler sweep >/dev/null; ostler list --json'");
    assert_fields(&ran.json()["leases"][0], json!({"state": "active", "expires_at": null}));
}

#[test]
fn a_keeper_keeps_a_deadline_with_no_daemon() {
    let world = World::new();
    world.ok(
        "ostler exec --ttl 100ms -- sh -c 'idle left >/dev/null 2>&1 & await left.pid; ostler daemon stop'",
    );
    world.process("left").wait_until_gone();
    assert_eq!(world.daemons(), []);
    assert_eq!(world.leases("--all")[0]["close_reason"], "ttl");
}

#[test]
fn deadlines_come_from_the_settings_and_zero_means_none() {
    let world = World::new();
    world.leave_idle("", "command");
    assert_eq!(hours_left(&world.lease("command", "active")), 6);
    assert_eq!(hours_left(&world.json("register --on-release true")), 4);
    world.configure("[leases]\ncommand_ttl = \"9h\"\ndefault_ttl = \"0s\"\n");
    world.leave_idle("", "longer");
    assert_eq!(hours_left(&world.lease("longer", "active")), 9);
    assert_eq!(world.json("register --on-release true")["expires_at"], Value::Null);
}

#[test]
fn renew_moves_the_deadline_either_way() {
    let world = World::new();
    let renewed = world.leave_idle("", "renewed");
    let lease = world.lease("renewed", "active");
    let renew = |ttl| world.json(&format!("renew {} --ttl {ttl}", id_of(&lease)));
    assert_eq!(hours_left(&renew("2d")), 48);
    assert_eq!(renew("0s")["expires_at"], Value::Null);
    assert!(renewed.is_alive());
    renew("50ms");
    renewed.wait_until_gone();
    assert_eq!(world.lease("renewed", "closed")["close_reason"], "ttl");
    assert_eq!(world.error(&format!("renew {} --ttl 1h", id_of(&lease)), 1)["code"], "refused");
}

#[test]
fn a_renewal_holds_past_the_old_deadline_with_no_daemon() {
    let world = World::new();
    let call = |name: &str, then: &str| {
        let script = format!("idle {name} >/dev/null 2>&1 & await {name}.pid; {then}");
        world.ok(&format!("ostler exec --ttl 100ms -- sh -c '{script}'"));
        world.process(name)
    };
    let renewed = call("renewed", "ostler renew $OSTLER_LEASE --ttl 1h");
    call("control", "ostler daemon stop").wait_until_gone();
    assert!(renewed.is_alive());
}

#[test]
fn a_dry_run_lists_what_is_due_and_a_sweep_waits_for_it() {
    let world = World::with_settings("[leases]\ngrace = \"1h\"\n");
    world.leave_idle("", "lasting");
    assert_eq!(world.json("sweep --dry-run")["leases"], json!([]));
    world.ok("ostler exec --ttl 1ms --label due -- sh -c 'witness due >/dev/null 2>&1 & await due.pid'");
    world.read("due.signals");
    let due = world.json("sweep --dry-run")["leases"].clone();
    assert_eq!(due.as_array().unwrap().len(), 1);
    assert_fields(&due[0], json!({"label": "due", "state": "active"}));
    let sweep = world.spawn("ostler sweep");
    world.process("due").kill();
    sweep.finish().exits(0);
    assert_eq!(world.leases("").len(), 1);
}

#[test]
fn old_closed_leases_go_with_their_logs_and_open_ones_stay() {
    let world = World::new();
    let log = |label: &str| {
        let script = format!("(await speak; echo {label}; exec idle {label}) &");
        world.ok(&format!("ostler exec --label {label} -- sh -c '{script}'"));
        format!("ostler/state/logs/{}.log", id_of(&world.lease(label, "active")))
    };
    let (closed, open) = (log("closed"), log("open"));
    world.write("speak", "\n");
    assert_eq!([world.read(&closed), world.read(&open)], ["closed", "open"]);
    world.process("closed").kill();
    world.lease("closed", "closed");
    world.ok("ostler sweep");
    assert!(world.path(&closed).exists());

    world.configure("[leases]\nkeep_closed = \"1ms\"\n");
    world.ok("ostler sweep");
    let left = world.leases("--all");
    assert!(left.len() == 1 && left[0]["label"] == "open", "{left:#?}");
    assert_eq!([world.path(&closed).exists(), world.path(&open).exists()], [false, true]);
}

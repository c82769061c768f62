//! A pin holds against every enclosing session, and only a forced release ends it.

use crate::harness::*;

/// Leaves pinned work in each way, and one process that is not pinned.
const PIN: &str = r#"
    ostler exec --pin --label leftover -- sh -c 'idle leftover &'
    ostler exec --pin --label foreground -- sh -c 'idle child & exec idle foreground' &
    ostler exec --label later -- sh -c 'idle later & ostler pin $OSTLER_LEASE'
    sh -c 'idle descendant & exec idle registered' &
    ostler register --pid "$(pid registered)" --pin --label registered
    await child.pid foreground.pid descendant.pid
    idle loose &
    exec idle host
"#;

fn assert_pins_hold(end: fn(&World)) {
    let world = World::new();
    world.write("pin", PIN);
    let launched = world.spawn("exec ostler run --session outer -- ostler run --session inner -- sh pin");
    let (host, loose) = (world.process("host"), world.process("loose"));
    let pinned = ["leftover", "foreground", "child", "later", "registered", "descendant"];
    let pinned = pinned.map(|name| world.process(name));
    end(&world);
    launched.finish();
    loose.wait_until_gone();
    world.ok("ostler sweep");
    assert!(!host.is_alive());
    assert_alive(pinned.each_ref(), [true; 6]);

    let leases = world.leases("");
    assert_eq!(leases.len(), 4, "{leases:#?}");
    for lease in &leases {
        assert_fields(lease, json!({"policy": "pinned", "expires_at": null}));
        world.json(&format!("release {} --force", id_of(lease)));
    }
    assert_alive(pinned.each_ref(), [false; 6]);
    world.wait_until_empty();
}

#[test]
fn pins_outlive_a_killed_host() {
    assert_pins_hold(|world| world.process("host").kill());
}

#[test]
fn pins_outlive_a_host_that_is_killed_with_the_daemon() {
    assert_pins_hold(|world| {
        world.daemon().kill();
        world.process("host").kill();
    });
}

#[test]
fn pins_outlive_the_end_of_the_outermost_session() {
    assert_pins_hold(|world| drop(world.ok("ostler end outer")));
}

#[test]
fn pins_outlive_a_killed_launcher() {
    assert_pins_hold(|world| world.process("host").keeper().keeper().parent().unwrap().kill());
}

#[test]
fn pins_outlive_a_session_whose_keepers_were_killed() {
    assert_pins_hold(|world| {
        let inner = world.process("host").keeper();
        inner.keeper().kill();
        inner.kill();
        world.process("host").kill();
    });
}

#[test]
fn pins_and_nesting_hold_when_there_never_was_a_daemon() {
    let world = World::new();
    world.ok("mkdir -p ostler/state/daemon.lock");
    world.write(
        "host",
        "ostler exec --pin -- sh -c 'idle pinned &'
        ostler exec --session child -- sh -c 'idle loose &'
        await pinned.pid loose.pid",
    );
    assert_contains(&world.ok("ostler run -- sh host").stderr, "without the daemon");
    assert_alive([&world.process("pinned"), &world.process("loose")], [true, false]);

    world.ok("rmdir ostler/state/daemon.lock");
    assert_fields(&world.leases("")[0], json!({"policy": "pinned", "pids": [world.process("pinned").pid]}));
}

#[test]
fn a_pin_holds_when_its_caller_ignores_term() {
    let world = World::with_short_grace();
    world.ok("ostler run -- sh -c 'trap \"\" TERM; ostler exec --pin -- witness pinned & await pinned.pid'");
    assert!(!world.signals("pinned").contains(&"TERM".to_owned()));
}

#[test]
fn pinned_output_goes_to_a_log_once_its_caller_has_gone() {
    let world = World::new();
    world.write("talk", "echo >$1.ready; await speak; echo $1 out; echo $1 err >&2; exec idle $1");
    world.write(
        "host",
        "ostler exec --pin -- sh talk command &
        sh talk process & ostler register --pin --pid $!
        await command.ready process.ready",
    );
    assert_contains(&world.ok("ostler run -- sh host").stderr, "kept pinned lease");
    world.write("speak", "\n");
    assert_alive([&world.process("command"), &world.process("process")], [true; 2]);
    wait_until("all of it to be logged", || {
        world.sh("cat ostler/state/logs/* | sort").stdout
            == "command err\ncommand out\nprocess err\nprocess out\n"
    });
}

#[test]
fn a_session_opened_under_a_pin_does_not_end_with_the_pins_session() {
    let world = World::new();
    world.ok(
        "ostler run -- sh -c 'ostler exec --pin -- ostler run --session own -- idle agent & await agent.pid'",
    );
    world.ok("ostler sweep");
    assert!(world.process("agent").is_alive());
    assert_fields(&world.json("sessions")["sessions"][0], json!({"id": "own", "parent": null}));
}

#[test]
fn a_pinned_lease_is_released_only_with_force() {
    let world = World::new();
    let pinned = world.leave_idle("--pin", "pinned");
    let lease = world.lease("pinned", "active");
    assert_eq!(world.error(&format!("release {}", id_of(&lease)), 1)["code"], "refused");
    world.ok("ostler sweep && ostler end default");
    pinned.keeper().signal(Signal::TERM);
    world.json(&format!("renew {} --ttl 1ms", id_of(&lease)));
    world.ok("ostler sweep");
    assert!(pinned.is_alive());
    world.json(&format!("release {} --force", id_of(&lease)));
    assert!(!pinned.is_alive());
}

#[test]
fn unpinning_gives_a_lease_back_to_its_session_or_ends_it() {
    let world = World::new();
    let [early, late] = ["early", "late"].map(|name| world.leave_idle("--session s --pin", name));
    let unpin = |label| world.json(&format!("unpin {}", id_of(&world.lease(label, "active"))));
    assert_fields(&unpin("early"), json!({"policy": "session", "state": "active"}));
    world.ok("ostler end s");
    assert_alive([&early, &late], [false, true]);
    assert_fields(&unpin("late"), json!({"state": "closed", "close_reason": "session_end"}));
    assert!(!late.is_alive());
}

#[test]
fn a_pin_outranks_a_ledger_that_missed_it() {
    let world = World::new();
    let process = world.start_idle("process");
    let registered = world.json(&format!("register --session s --pid {}", process.pid));
    let command = world.leave_idle("--session s", "command");
    world.ok("ostler daemon stop && mkdir old && cp ostler/state/ledger.db* old");
    for lease in [registered, world.lease("command", "active")] {
        world.json(&format!("pin {}", id_of(&lease)));
    }
    world.ok("ostler daemon stop && rm ostler/state/ledger.db* && cp old/* ostler/state && ostler end s");
    assert_alive([&process, &command], [true; 2]);
}

#[test]
fn pin_warns_when_it_cannot_be_recorded() {
    let world = World::new();
    world.ok("ostler exec -- sh -c 'idle inside >/dev/null 2>&1 &' && chmod 500 ostler/state/records");
    let ran = world.ok("ostler register --pin --pid $(pid inside)");
    world.ok("chmod 700 ostler/state/records");
    assert_one_warning(&ran.stderr, "may not hold");
}

#[test]
fn pin_warns_of_a_sandboxs_pid_namespace() {
    let world = World::new();
    world.daemon();
    let ran = world.ok("bwrap --dev-bind / / --unshare-pid --proc /proc --die-with-parent \
        ostler exec -- sh -c 'ostler pin $OSTLER_LEASE'");
    assert_one_warning(&ran.stderr, "pid namespace");
}

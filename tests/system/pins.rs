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
fn a_registration_whose_pin_cannot_be_recorded_fails_and_takes_no_lease() {
    let world = World::new();
    let process = world.start_idle("process");
    world.ok("ostler exec --session s -- true && chmod 500 ostler/state/records");
    let ran = world.sh(&format!("ostler register --session s --pin --pid {}", process.pid));
    world.ok("chmod 700 ostler/state/records");
    assert_contains(&ran.exits(1).stderr, "cannot be pinned");
    assert_eq!(world.leases("").len(), 0);
    world.ok("ostler end s");
    assert!(process.is_alive());
}

#[test]
fn a_pin_on_a_full_disk_fails_and_can_be_made_once_there_is_room() {
    let world = World::new();
    world.write(
        "script",
        r#"mount -t tmpfs -o size=1m small ostler || exit
        ostler exec --session s -- sh -c 'echo $OSTLER_LEASE >id; idle server >/dev/null 2>&1 & await server.pid'
        cat /dev/zero >ostler/ballast 2>/dev/null
        # The record's last page has room for a few more lines.
        for _ in 1 2 3 4 5 6; do ostler renew $(cat id) --ttl 1h >/dev/null 2>&1; done
        ostler pin $(cat id) 2>pin.said; echo $? >pin.code
        ostler list --json >listed
        rm ostler/ballast
        ostler pin $(cat id) && ostler end s"#,
    );
    world.ok("unshare --map-root-user --mount sh script");
    assert_eq!(world.read("pin.code"), "1");
    assert_contains(&world.read("pin.said"), "cannot be pinned");
    let listed: Value = serde_json::from_str(&world.read("listed")).unwrap();
    assert_eq!(listed["leases"][0]["policy"], "session");
    assert!(world.process("server").is_alive());
}

#[test]
fn a_pin_that_its_keeper_does_not_confirm_fails() {
    let world = World::new();
    let server = world.leave_idle("--session s", "server");
    server.keeper().stop();
    let error = world.error(&format!("pin {}", id_of(&world.lease("server", "active"))), 1);
    assert_contains(error["message"].as_str().unwrap(), "its keeper does not answer");
    assert_eq!(world.lease("server", "active")["policy"], "session");
}

#[test]
fn a_pin_holds_against_the_keeper_around_it_when_its_record_is_deleted_or_damaged() {
    let damages = ["rm $record", "echo noise >$record"];
    let worlds = damages.map(|damage| {
        let world = World::new();
        world.write(
            "host",
            "exec >/dev/null 2>&1; ostler exec --pin -- sh -c 'idle command &'
            idle registered & ostler register --pin --pid $(pid registered); exec idle host",
        );
        let launched = world.spawn("exec ostler run -- sh host");
        world.process("host");
        let pinned = "grep -l '\"pinned\"' ostler/state/records/*";
        world.ok(&format!("for record in $({pinned}); do {damage}; done"));
        (world, launched)
    });
    for (world, launched) in worlds {
        world.daemon().kill();
        world.process("host").kill();
        launched.finish();
        assert_alive([&world.process("command"), &world.process("registered")], [true; 2]);
    }
}

#[test]
fn a_record_that_cannot_be_read_counts_as_a_pin_that_the_ledger_missed() {
    let world = World::new();
    let process = world.start_idle("process");
    let registered = world.json(&format!("register --session s --pid {}", process.pid));
    world.ok("ostler daemon stop && mkdir old && cp ostler/state/ledger.db* old");
    world.json(&format!("pin {}", id_of(&registered)));
    world.ok("ostler daemon stop && rm ostler/state/ledger.db* && cp old/* ostler/state
        for record in ostler/state/records/*; do echo noise >$record; done");
    world.sh("ostler end s").exits(1);
    assert!(process.is_alive());
    assert_contains(&world.ok("ostler events").stdout, "it may hold a pin");
    world.ok(&format!("ostler release --force {}", id_of(&registered)));
    assert!(!process.is_alive());
}

#[test]
fn pin_fails_in_a_sandboxs_pid_namespace() {
    let world = World::new();
    world.daemon();
    let ran = world.sh("bwrap --dev-bind / / --unshare-pid --proc /proc --die-with-parent \
        ostler exec -- sh -c 'ostler pin $OSTLER_LEASE'");
    assert_contains(&ran.exits(1).stderr, "pid namespace");
}

#[test]
fn a_pin_whose_keeper_is_killed_holds_against_the_keeper_around_it_with_no_daemon() {
    // Its front adopts it, if that is still there.
    for command in ["sh -c 'idle pinned >/dev/null 2>&1 &';", "idle pinned &"] {
        let world = World::with_short_grace();
        let holder = world.start_idle("holder");
        let script = format!("ostler exec --pin -- {command} exec idle other");
        world.start_job(&format!("--session s --holder {}", holder.pid), "job", &script);
        let (pinned, other) = (world.process("pinned"), world.process("other"));
        let outer = other.keeper();
        world.daemon().kill();
        pinned.keeper().kill();
        holder.kill();
        outer.wait_until_gone();
        assert_alive([&pinned, &other], [true, false]);
    }
}

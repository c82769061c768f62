//! The journal says what ostler spared or refused, and why.

use crate::harness::*;

/// Sends the daemon one request so many times, as a plugin might, and gives the replies.
fn ask(world: &World, request: &Value, times: usize) -> String {
    world.write("requests", format!("{request}\n").repeat(times));
    let last = format!("{{ grep -m {times} '\"id\":1,'; echo >heard; }}");
    world.ok(&format!("{{ cat requests; await heard; }} | socat - UNIX:ostler/state/socket | {last}")).stdout
}

#[test]
fn a_pin_that_outlives_its_session_is_told() {
    let world = World::new();
    let id = world.start_job("--session s --pin", "job", "exec sleep 300");
    world.ok("ostler end s");
    let job = world.process("job");
    assert!(job.is_alive());
    assert_fields(
        &world.event("spared", Some(job.pid), "it is pinned"),
        json!({"lease": id, "session": "s"}),
    );
}

#[test]
fn a_keeper_with_no_daemon_tells_of_the_pin_and_the_shared_program_in_its_tree() {
    let world = World::new();
    world.ok("cp /bin/sleep bin/sccache");
    let holder = world.start_idle("holder");
    let script = "setsid mark cache sccache 300 & ostler exec --pin -- idle pinned & wait";
    world.start_job(&format!("--session s --holder {}", holder.pid), "job", script);
    let (job, cache, pinned) = (world.process("job"), world.process("cache"), world.process("pinned"));
    let keeper = job.keeper();
    wait_until("the shared program to start", || cache.name() == "sccache");
    world.daemon().kill();
    holder.kill();
    job.wait_until_gone();
    for (process, why) in [(&pinned, "\"it is pinned\""), (&cache, "spare list")] {
        assert_fields(&world.event("spared", Some(process.pid), why), json!({"part_pid": keeper.pid}));
    }
    assert_alive([&pinned, &cache], [true; 2]);
}

#[test]
fn a_pinned_command_whose_front_is_killed_is_told() {
    let world = World::new();
    let front = world.spawn("exec ostler exec --pin -- idle job");
    let job = world.process("job");
    front.process().kill();
    world.event("spared", Some(job.pid), "pinned");
    assert!(job.is_alive());
}

#[test]
fn the_front_of_a_pin_whose_keeper_was_killed_passes_no_term_on() {
    let world = World::with_short_grace();
    world.start_job("--session s", "job", "ostler exec --pin -- witness pinned & wait");
    let pinned = world.process("pinned");
    pinned.keeper().kill();
    world.ok("ostler end s");
    assert!(!world.process("job").is_alive());
    assert!(!world.signals("pinned").contains(&"TERM".to_owned()));
    world.event("spared", Some(pinned.pid), "SIGTERM was not passed on");
}

#[test]
fn what_is_left_alone_because_it_cannot_be_read_is_told() {
    let world = World::with_short_grace();
    let holder = world.start_idle("holder");
    world.start_job(&format!("--session s --holder {}", holder.pid), "job", "idle inner & wait");
    let inner = world.process("inner");
    world.json(&format!("register --session s --pid {}", inner.pid));
    world.daemon().kill();
    world.ok(&format!("chmod 0 ostler/state/records/*-{}-*", inner.pid));
    holder.kill();
    world.event("fault", None, "what could not be read is left alone");
    world.event("fault", None, "the reclaim failed");
    assert!(inner.is_alive());
}

#[test]
fn a_refused_order_is_told_and_a_mistyped_id_is_not() {
    let world = World::new();
    let id = world.start_job("--session s --pin", "job", "exec sleep 300");
    world.error("release zzzzzz", 1);
    for (order, what) in [
        (format!("release {}", &id[..6]), format!("to release lease {}", &id[..6])),
        ("register --session s --pid 1".to_owned(), "to register pid 1".to_owned()),
    ] {
        let message = world.error(&order, 1)["message"].clone();
        assert_fields(&world.event("refused", None, &what), json!({"session": "s", "detail": message}));
    }
    assert_eq!(world.events("").iter().filter(|event| event["kind"] == "refused").count(), 2);
}

#[test]
fn the_gates_denial_is_told_but_its_grounds_not_to_another_session() {
    let world = World::with_settings(
        "[guard]\nwarn_free = \"2PiB\"\ncritical_free = \"1PiB\"\nrescue_free = \"0\"\n",
    );
    world.json("gate read --session s");
    world.sh("ostler gate bash --session s --command 'TOKEN=hunter2 make'").exits(1);
    let event = world.event("refused", None, "bash (RESOURCE_GUARD_DENIED)");
    assert_eq!(world.events(""), std::slice::from_ref(&event));
    for (session, detail) in [("s", &event["detail"]), ("other", &Value::Null)] {
        let seen = world.ok(&format!("OSTLER_SESSION={session} ostler events --json")).json();
        assert_eq!(&seen["events"][0]["detail"], detail);
    }
    assert!(event["detail"].is_string());
    world.sh("grep -r hunter2 ostler/state").exits(1);
}

#[test]
fn a_refused_broad_kill_is_told() {
    let world = World::new();
    let name = format!("zq{:010x}", fastrand::u64(..1 << 40));
    world.spawn(&format!("cp /bin/sleep bin/{name}; mark stranger {name} 300"));
    wait_until("the program to start", || world.process("stranger").name() == name);
    world.sh(&format!("ostler gate bash --session s --command 'pkill {name}'")).exits(1);
    let detail = world.event("refused", None, "BROAD_KILL_REFUSED")["detail"].to_string();
    assert_contains(&detail, &format!("(pid {})", world.process("stranger").pid));
}

#[test]
fn credentials_are_masked() {
    let world = World::new();
    let id = world.start_job("--session s", "job", "exec sleep 300");
    ask(
        &world,
        &json!({"id": 1, "method": "release", "params": {"id": id, "by": "PGPASSWORD=hunter2 psql"}}),
        1,
    );
    world.event("signal", Some(world.process("job").pid), "PGPASSWORD=***");
    world.sh("grep -r hunter2 ostler/state/journal").exits(1);
}

#[test]
fn a_storm_of_refusals_is_bounded_and_pushes_out_nothing_else() {
    let world = World::new();
    let (pin, other) =
        (world.leave_idle("--session s --pin", "pin"), world.leave_idle("--session t", "other"));
    world.ok("ostler end t");
    world.error("register --session t --pid 1", 1);
    world.event("refused", None, "to register pid 1");
    let release =
        json!({"id": 1, "method": "release", "params": {"id": id_of(&world.lease("pin", "active"))}});
    // As if it had been raging for a while.
    world.ok("cd ostler/state/journal; truncate -s 900K refused.jsonl overflow.jsonl; truncate -s 1M overflow.old.jsonl");
    assert_eq!(ask(&world, &release, 2000).matches("refused").count(), 2000);
    world.ok("ostler daemon stop");
    world.event("signal", Some(other.pid), "SIGTERM");
    world.event("refused", None, "to register pid 1");
    let size = |name: &str| {
        world.path(&format!("ostler/state/journal/{name}.jsonl")).metadata().map_or(0, |it| it.len())
    };
    assert!(size("refused.old") == 0 && size("overflow") + size("overflow.old") < 1800 << 10);
    assert!(pin.is_alive());
}

#[test]
fn the_death_of_a_keeper_is_told_and_a_pins_leftover_is_named() {
    let world = World::new();
    let (pinned, other) = (world.leave_idle("--session s --pin", "pinned"), world.leave_idle("", "other"));
    other.keeper().kill();
    world.event("fault", None, "its keeper has died");
    world.ok("ostler end s");
    world.event("spared", Some(pinned.pid), "it is pinned");
}

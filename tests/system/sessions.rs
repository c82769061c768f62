//! Sessions, their holders and their nesting: what ends together, and what does not.

use crate::harness::*;

fn sessions(world: &World) -> Vec<Value> {
    world.json("sessions")["sessions"].as_array().unwrap().clone()
}

#[test]
fn ending_two_child_sessions_leaves_the_third_and_the_host() {
    let world = World::new();
    world.write(
        "host",
        r#"for name in a b c; do ostler exec --session $name -- sh -c "idle $name >/dev/null 2>&1 &"; done
        exec idle host"#,
    );
    let launched = world.spawn("exec ostler run --session host -- sh host");
    let [host, a, b, c] = ["host", "a", "b", "c"].map(|name| world.process(name));
    world.ok("ostler end a && ostler end b");
    assert_alive([&host, &a, &b, &c], [true, false, false, true]);
    let open = sessions(&world);
    assert_eq!(open.len(), 2);
    assert_fields(&open[0], json!({"id": "c", "parent": "host"}));
    assert_fields(&open[1], json!({"id": "host", "parent": null, "holder_pid": host.pid}));

    world.ok("ostler end host");
    assert_alive([&host, &c], [false, false]);
    launched.finish();
}

#[test]
fn a_run_inside_a_run_ends_with_it_but_not_the_other_way_round() {
    let world = World::new();
    world.write("inner", "setsid idle $1-leftover & exec idle $1");
    let script =
        "for name in one two; do ostler run --session $name -- sh inner $name & done; exec idle outer";
    let launched = world.spawn(&format!("exec ostler run --session outer -- sh -c '{script}'"));
    let [outer, one, first, two, second] =
        ["outer", "one", "one-leftover", "two", "two-leftover"].map(|name| world.process(name));
    assert_fields(&sessions(&world)[0], json!({"id": "one", "parent": "outer"}));
    one.kill();
    first.wait_until_gone();
    assert_alive([&outer, &two, &second], [true; 3]);
    outer.kill();
    launched.finish();
    assert_alive([&two, &second], [false; 2]);
}

#[test]
fn the_end_of_one_run_leaves_another_alone() {
    let world = World::new();
    let start =
        |name| world.spawn(&format!("exec ostler run -- sh -c 'idle {name} & exec idle {name}-host'"));
    let (first, _second) = (start("one"), start("two"));
    let [one, two] = ["one", "two"].map(|name| world.process(name));
    world.process("one-host").kill();
    first.finish();
    assert_alive([&one, &two, &world.process("two-host")], [false, true, true]);
}

#[test]
fn work_for_another_holders_session_outlives_the_run_that_started_it() {
    let world = World::new();
    let holder = world.start_idle("holder");
    let own = world.leave_idle(&format!("--session other --holder {}", holder.pid), "own");
    world.ok(
        "ostler run -- ostler exec --session other -- sh -c 'idle guest >/dev/null 2>&1 & await guest.pid'",
    );
    let guest = world.process("guest");
    assert_alive([&own, &guest], [true; 2]);
    holder.kill();
    world.wait_until_empty();
}

#[test]
fn work_for_a_session_with_no_holder_outlives_the_run_that_started_it() {
    let world = World::new();
    world.ok("ostler exec --session shared -- true");
    world.write(
        "host",
        r#"for name in shared default; do ostler exec --session $name -- sh -c "idle $name >/dev/null 2>&1 &"; done
        idle own & await shared.pid default.pid own.pid"#,
    );
    world.ok("ostler run -- sh host");
    assert_alive(
        ["shared", "default", "own"].map(|name| world.process(name)).each_ref(),
        [true, true, false],
    );
}

#[test]
fn a_second_holder_is_refused_and_its_command_never_runs() {
    let world = World::new();
    let (first, second) = (world.start_idle("first"), world.start_idle("second"));
    let sleeper = world.leave_idle(&format!("--session s --holder {}", first.pid), "sleeper");
    for command in [format!("exec --session s --holder {}", second.pid), "run --session s".to_owned()] {
        let ran = world.sh(&format!("ostler {command} -- touch ran")).exits(125);
        assert_contains(&ran.stderr, &format!("already held by pid {}", first.pid));
    }
    second.kill();
    world.ok("ostler sweep");
    assert!(sleeper.is_alive() && !world.path("ran").exists());
}

#[test]
fn the_default_session_never_has_a_holder() {
    let world = World::new();
    world.sh("ostler exec --holder $$ -- touch ran").exits(125);
    world.sh("ostler run --session default -- touch ran").exits(125);
    assert!(!world.path("ran").exists());
    world.ok("ostler run -- ostler exec --session default -- true");
    assert_fields(&sessions(&world)[0], json!({"id": "default", "parent": null, "holder_pid": null}));
}

#[test]
fn an_ended_id_opens_again_and_owes_nothing_to_its_former_holder() {
    let world = World::new();
    let (former, latter) = (world.start_idle("former"), world.start_idle("latter"));
    world.leave_idle(&format!("--session s --holder {}", former.pid), "old");
    world.ok("ostler end s");
    let new = world.leave_idle(&format!("--session s --holder {}", latter.pid), "new");
    former.kill();
    world.ok("ostler sweep");
    assert_alive([&world.process("old"), &new], [false, true]);
}

#[test]
fn a_holder_that_cannot_be_read_for_a_while_keeps_its_session() {
    let world = World::new();
    let holder = world.start_idle("holder");
    world.write(
        "script",
        r#"set -e
        ostler exec --session s --holder $1 -- sh -c 'idle before >/dev/null 2>&1 &'
        mount -t tmpfs hidden /proc/$1
        ostler exec --session s -- sh -c 'idle during >/dev/null 2>&1 &'
        ostler daemon stop
        ostler sweep
        echo >hidden
        await reveal
        umount /proc/$1"#,
    );
    let script = world.spawn(&format!("unshare --map-root-user --mount sh script {}", holder.pid));
    world.read("hidden");
    world.ok("ostler sweep");
    assert_fields(&sessions(&world)[0], json!({"id": "s", "holder_pid": holder.pid, "lease_count": 2}));
    world.write("reveal", "\n");
    script.finish().exits(0);
    assert_alive([&world.process("before"), &world.process("during")], [true; 2]);
    holder.kill();
    world.wait_until_empty();
}

#[test]
fn a_stopped_holder_keeps_its_session_and_a_zombie_does_not() {
    let world = World::new();
    world.spawn("idle holder & exec idle negligent-parent");
    let (holder, _) = (world.process("holder"), world.process("negligent-parent"));
    let sleeper = world.leave_idle(&format!("--session s --holder {}", holder.pid), "sleeper");
    holder.stop();
    world.ok("ostler sweep");
    assert!(sleeper.is_alive());
    holder.kill();
    sleeper.wait_until_gone();
}

#[test]
fn a_command_knows_its_session_and_lease() {
    let world = World::new();
    let said =
        world.ok("ostler exec --session s --label asks -- printenv OSTLER_SESSION OSTLER_LEASE").stdout;
    assert_eq!(said, format!("s\n{}\n", id_of(&world.lease("asks", "closed"))));
    assert_eq!(world.ok("ostler exec -- printenv OSTLER_SESSION").stdout, "default\n");
    assert_eq!(world.ok("ostler run --session r -- ostler exec -- printenv OSTLER_SESSION").stdout, "r\n");
}

#[test]
fn a_command_in_its_own_pid_namespace_is_listed_and_reclaimed() {
    let world = World::new();
    world.daemon();
    let sandbox = "bwrap --dev-bind / / --unshare-pid --proc /proc";
    let running = world.spawn(&format!("{sandbox} ostler exec --session s --label boxed -- idle boxed"));
    world.read("boxed.pid");
    let pid = world.lease("boxed", "active")["pids"][0].as_u64().unwrap();
    let boxed = Process::with_pid(pid as u32).unwrap();
    assert!(world.processes().contains(&boxed));
    world.ok("ostler end s");
    assert!(!boxed.is_alive());
    running.finish().exits(143);
}

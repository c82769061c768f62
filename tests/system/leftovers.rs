//! Nothing is left behind, however it was started and however its session ends.

use std::net::TcpListener;

use crate::harness::*;

const ESCAPES: [&str; 9] =
    ["plain", "nohup", "setsid", "bare", "twice", "stubborn", "stopped", "timed", "server"];

/// Starts a process in each way that is known to outlive an agent.
const ESCAPE: &str = r#"
    idle plain &
    nohup idle nohup >/dev/null 2>&1 &
    setsid idle setsid &
    setsid mark bare env -i sleep 300 &
    (setsid sh -c 'idle twice &' &)
    stubborn stubborn &
    idle stopped &
    timeout 300 idle timed &
    mark server serve server &
"#;

/// `launcher` runs a mock host, whose `tool` runs the escapes. `end` gets the host and ends it.
fn assert_nothing_escapes(launcher: &str, tool: &str, end: fn(&World, &Process)) {
    let world = World::with_short_grace();
    world.write("escape", ESCAPE);
    world.write("host", format!("{tool} sh escape; echo >ready; exec await leave"));
    world.spawn("idle stranger");
    let launched = world.spawn(&format!("exec {launcher} mark host sh host"));
    world.read("ready");
    let escapes = ESCAPES.map(|name| world.process(name));
    let port: u16 = world.read("server.port").parse().unwrap();
    world.process("stopped").stop();
    assert!(escapes.iter().all(Process::is_alive));

    end(&world, &world.process("host"));
    launched.finish();
    if launcher.is_empty() {
        escapes.iter().for_each(Process::wait_until_gone);
    }
    assert_eq!(escapes.iter().find(|process| process.is_alive()), None);
    TcpListener::bind(("127.0.0.1", port)).unwrap();
    assert!(world.process("stranger").is_alive());
    world.process("stranger").kill();
    world.wait_until_empty();
    assert_eq!(world.leases(""), [] as [Value; 0]);
}

/// Under the launcher, as a plugin would do it, and both at once.
fn assert_nothing_escapes_any_host(end: fn(&World, &Process)) {
    let tool = "ostler exec --session chat --holder $$ --";
    for (launcher, tool) in [("ostler run --", ""), ("", tool), ("ostler run --", tool)] {
        assert_nothing_escapes(launcher, tool, end);
    }
}

#[test]
fn nothing_outlives_a_host_that_exits() {
    assert_nothing_escapes_any_host(|world, _| world.write("leave", "\n"));
}

#[test]
fn nothing_outlives_a_host_that_is_terminated() {
    assert_nothing_escapes_any_host(|_, host| host.signal(Signal::TERM));
}

#[test]
fn nothing_outlives_a_host_that_is_killed() {
    assert_nothing_escapes_any_host(|_, host| host.kill());
}

#[test]
fn nothing_outlives_a_host_that_is_killed_with_the_daemon() {
    assert_nothing_escapes_any_host(|world, host| {
        world.daemon().kill();
        host.kill();
    });
}

#[test]
fn a_command_returns_at_once_and_its_leftover_is_leased_and_named() {
    let world = World::new();
    let ran = world.ok("ostler exec -- sh -c 'idle sleeper & echo ok'");
    assert_eq!((ran.stdout.as_str(), ran.stderr.as_str()), ("ok\n", ""));
    let sleeper = world.process("sleeper");
    wait_until("the sleeper to take its name", || sleeper.name() == "sleep");
    let lease = world.lease("idle sleeper & echo ok", "active");
    assert_fields(
        &lease,
        json!({"pids": [sleeper.pid], "processes": [{"pid": sleeper.pid, "name": "sleep"}]}),
    );
    assert_contains(&world.ok("ostler list").stdout, &id_of(&lease)[..6]);
}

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
    let stranger = world.start_idle("stranger");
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
    assert!(stranger.is_alive());
    stranger.kill();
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
    assert_eq!((ran.stdout.as_str(), ran.stderr.lines().count()), ("ok\n", 1));
    let sleeper = world.process("sleeper");
    wait_until("the sleeper to take its name", || sleeper.name() == "sleep");
    let lease = world.lease("idle sleeper & echo ok", "active");
    assert_fields(
        &lease,
        json!({"pids": [sleeper.pid], "processes": [{"pid": sleeper.pid, "name": "sleep"}]}),
    );
    assert_contains(&world.ok("ostler list").stdout, &id_of(&lease)[..6]);
}

#[test]
fn a_helper_and_its_shell_end_with_the_host() {
    let world = World::new();
    world.write("host", "mark wrapper sh -c 'idle helper; true' & exec idle host");
    let launched = world.spawn("exec ostler run -- sh host");
    let (wrapper, helper) = (world.process("wrapper"), world.process("helper"));
    world.process("host").kill();
    assert_contains(&launched.finish().stderr, "reclaimed 2 processes");
    assert_alive([&wrapper, &helper], [false, false]);
}

#[test]
fn run_says_nothing_when_nothing_was_left() {
    let ran = World::new().ok("ostler run -- echo done");
    assert_eq!((ran.stdout.as_str(), ran.stderr.as_str()), ("done\n", ""));
}

#[test]
fn every_process_of_a_headless_chromium_ends() {
    let world = World::new();
    // It gets no name resolution, and so stays on this machine.
    world.write(
        "host",
        "TMPDIR=$HOME setsid chromium --headless --no-sandbox --disable-gpu --no-first-run \
            --disable-background-networking --host-resolver-rules='MAP * ~NOTFOUND' \
            --remote-debugging-port=0 --user-data-dir=profile about:blank >/dev/null 2>&1 &
        exec idle host",
    );
    let launched = world.spawn("exec ostler run -- sh host");
    let is_renderer = |process: &Process| {
        let arguments = std::fs::read(format!("/proc/{}/cmdline", process.pid)).unwrap_or_default();
        String::from_utf8_lossy(&arguments).contains("--type=renderer")
    };
    let mut browser =
        wait_for("a renderer", || Some(world.processes()).filter(|all| all.iter().any(is_renderer)));
    browser.retain(|process| !process.name().starts_with("ostler"));
    world.process("host").kill();
    let said = launched.finish().stderr;
    assert_eq!(browser.iter().find(|process| process.is_alive()), None, "{said}");
    assert!(!said.contains("spared"), "{said}");
    world.wait_until_empty();
}

#[test]
fn two_hundred_processes_end_with_their_holder() {
    let world = World::new();
    let holder = world.start_idle("holder");
    let script = "for _ in $(seq 200); do setsid sleep 300 & done >/dev/null 2>&1";
    world.ok(&format!("ostler exec --session s --holder {} -- sh -c '{script}'", holder.pid));
    assert_eq!(world.leases("")[0]["pids"].as_array().unwrap().len(), 200);
    holder.kill();
    world.wait_until_empty();
}

#[test]
fn a_tree_that_keeps_forking_is_reclaimed() {
    let world = World::with_short_grace();
    world.write("breed", "trap '' TERM; echo >ready; while :; do (setsid sleep 300 &); sleep 0.01; done");
    world.ok("ostler run -- sh -c 'sh breed & await ready'");
    assert_eq!(world.processes().into_iter().find(|process| process.name().starts_with('s')), None);
}

#[test]
fn a_stopped_leftover_is_woken_and_gets_one_term_to_clean_up() {
    let world = World::with_settings("[leases]\ngrace = \"1h\"\n");
    let tool = "ostler exec -- witness foreground & ostler exec -- sh -c 'witness leftover &'";
    world.spawn(&format!("exec ostler run -- bash -c \"witness direct & {tool}; exec idle host\""));
    let names = ["direct", "foreground", "leftover"];
    let witnesses = names.map(|name| world.process(name));
    witnesses[2].stop();
    world.process("host").kill();
    for name in names {
        wait_until(name, || world.read(&format!("{name}.signals")).contains("TERM"));
    }
    // Several more looks at the tree are taken while ostler answers this.
    assert_eq!(world.json("sweep --dry-run")["leases"].as_array().unwrap().len(), 3);
    for name in names {
        assert_eq!(world.signals(name).iter().filter(|signal| *signal == "TERM").count(), 1, "{name}");
    }
}

#[test]
fn a_sandbox_that_is_still_being_taken_down_is_not_named_as_running() {
    let world = World::new();
    // The first process of a pid namespace cannot finish its exit until the second has been waited for.
    let script = "import os, time
gate = os.pipe()
if os.fork() == 0: os.read(gate[0], 1); os._exit(0)
second = os.fork()
if second == 0: time.sleep(300)
os.write(gate[1], b'x')
os.waitid(os.P_PID, second, os.WEXITED | os.WNOWAIT)
print(os.getpid(), flush=True)
time.sleep(300)";
    world.write("parent.py", script);
    world.ok("ostler exec --label job -- sh -c 'unshare --user --pid python3 parent.py >parent 2>&1 &'");
    let parent: u32 = world.read("parent").parse().unwrap();
    assert_eq!(world.lease("job", "active")["pids"], json!([parent]));
}

//! The daemon comes and goes by itself, and keeps its state private.

use std::collections::BTreeSet;

use crate::harness::*;

#[test]
fn fifty_clients_at_once_start_one_daemon() {
    let world = World::new();
    let ran = world.ok("mkfifo gate; exec 3<>gate
        for n in {1..50}; do { read -r -u 3; ostler status --json >$n.json; } & done
        seq 50 >&3; wait; cat *.json");
    let pid = |line| serde_json::from_str::<Value>(line).unwrap()["daemon_pid"].as_u64();
    let pids: Vec<Option<u64>> = ran.stdout.lines().map(pid).collect();
    let daemons = world.daemons();
    assert_eq!(daemons.len(), 1);
    assert_eq!(pids, [Some(daemons[0].pid.into()); 50], "{ran:#?}");
}

#[test]
fn fifty_commands_at_once_each_get_a_lease() {
    let world = World::new();
    world.ok("for n in {1..50}; do ostler exec --label $n -- true & done; wait");
    world.wait_until_empty();
    assert_eq!(world.daemons().len(), 1);
    world.ok("ostler sweep");
    let labels: BTreeSet<String> =
        world.leases("--all").iter().map(|lease| lease["label"].to_string()).collect();
    assert_eq!(labels.len(), 50);
}

#[test]
fn it_leaves_when_idle_and_not_while_it_has_something_to_watch() {
    let world = World::with_settings("[daemon]\nidle_exit = \"100ms\"\n");
    let (holder, process) = (world.start_idle("holder"), world.start_idle("process"));
    world.json(&format!("register --session s --holder {} --pid {} --ttl 0s", holder.pid, process.pid));
    let daemon = world.daemon();
    std::thread::sleep(std::time::Duration::from_millis(400));
    assert!(daemon.is_alive());
    holder.kill();
    daemon.wait_until_gone();
    assert_eq!(world.processes(), []);
    assert!(!world.path("ostler/state/socket").exists());
}

#[test]
fn clients_that_meet_a_leaving_daemon_are_served() {
    let world = World::with_settings("[daemon]\nidle_exit = \"10ms\"\n");
    let ran = world
        .ok("for n in {0..29}; do ostler list >/dev/null || exit; sleep 0.0$((n / 10))$((n % 10)); done");
    assert_eq!(ran.stderr, "");
}

#[test]
fn stopping_it_leaves_commands_running() {
    let world = World::new();
    assert_eq!(world.json("daemon stop")["stopped"], false);
    let sleeper = world.leave_idle("", "sleeper");
    let daemon = world.daemon();
    assert_eq!(world.json("daemon stop")["stopped"], true);
    assert_alive([&daemon, &sleeper], [false, true]);
    assert_eq!(world.lease("sleeper", "active")["pids"], json!([sleeper.pid]));
}

#[test]
fn it_runs_in_the_foreground_and_a_second_is_refused() {
    let world = World::new();
    let running = world.spawn("exec ostler daemon run");
    wait_until("the socket", || world.path("ostler/state/socket").exists());
    assert_eq!(world.daemon(), running.process());
    assert_contains(&world.sh("ostler daemon run").exits(1).stderr, "already running");
    assert_eq!(world.daemon(), running.process());
    running.process().signal(Signal::INT);
    running.finish().exits(0);
}

#[test]
fn its_state_is_private_and_holds_no_environment() {
    let world = World::new();
    world.ok("umask 0; mkdir -m 777 ostler/state; export TOKEN=hunter2
        ostler exec -- sh -c '(await speak; echo logged; exec idle left) &'
        ostler register --on-release true; echo >speak");
    world.process("left");
    wait_until("a log", || world.sh("grep -r logged ostler/state/logs").status.success());
    assert_eq!(world.ok("find ostler/state -perm /077").stdout, "");
    world.sh("grep -r hunter2 ostler/state").exits(1);
}

#[test]
#[ignore = "only root can be another user and still reach the socket"]
fn it_hangs_up_on_another_user() {
    use std::io::Write;
    let world = World::new();
    world.daemon();
    let mut socket = std::os::unix::net::UnixStream::connect(world.path("ostler/state/socket")).unwrap();
    let _ = socket.write_all(b"{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"ping\"}\n");
    assert_eq!(Capture::of(Some(socket)).finish(), "");
}

#[test]
fn without_ostler_home_the_platforms_folders_are_used() {
    let world = World::new();
    world.ok("unset OSTLER_HOME; ostler exec -- true; XDG_STATE_HOME=$HOME/elsewhere ostler list");
    for ledger in [".local/state/ostler/ledger.db", "elsewhere/ostler/ledger.db"] {
        assert!(world.path(ledger).exists(), "{ledger}");
    }
    let script =
        "unset OSTLER_HOME; mkdir -p .config/ostler; echo oops >.config/ostler/config.toml; ostler list";
    assert_contains(&world.sh(script).exits(0).stderr, ".config/ostler/config.toml:1");
}

#[test]
fn a_relative_home_stays_the_same_folder_inside_a_command() {
    let world = World::new();
    let ran = world.ok("OSTLER_HOME=ostler ostler exec -- sh -c 'cd bin; ostler list --json'");
    assert_eq!(ran.json()["leases"].as_array().unwrap().len(), 1);
}

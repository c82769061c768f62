//! A damaged or hostile machine gets a clear message, and stops no command and no reclaim.

use crate::harness::*;

const LEAVES_ONE: &str = "sh -c 'setsid idle left & await left.pid; exit 7'";

/// `run` exits as its command did and reclaims. Gives what else it said.
#[track_caller]
fn assert_run_works(world: &World, prefix: &str) -> String {
    let ran = world.sh(&format!("rm -f left.pid; {prefix} ostler run -- {LEAVES_ONE}")).exits(7);
    assert!(!world.process("left").is_alive());
    assert_contains(&ran.stderr, "reclaimed 1 process");
    ran.stderr.lines().filter(|line| !line.contains("reclaimed 1 process")).collect::<Vec<_>>().join("\n")
}

#[test]
fn a_corrupt_ledger_is_set_aside_and_live_leases_are_found_again() {
    for damage in ["yes garbage | head -c 9000 >ledger.db", "truncate -s 5000 ledger.db"] {
        let world = World::new();
        let (holder, process) = (world.start_idle("holder"), world.start_idle("process"));
        let loose = world.leave_idle(&format!("--session s --holder {}", holder.pid), "loose");
        let pinned = world.leave_idle("--session s --pin", "pinned");
        world.json(&format!("register --session s --pid {}", process.pid));
        let summary = |lease: &Value| ["id", "session", "policy", "pids"].map(|field| lease[field].clone());
        let before: Vec<_> = world.leases("").iter().map(summary).collect();
        world.ok(&format!("ostler daemon stop; cd ostler/state; {damage}; cp ledger.db $HOME/damaged"));

        assert_one_warning(&world.ok("ostler list").stderr, "set aside");
        assert_eq!(world.leases("").iter().map(summary).collect::<Vec<_>>(), before);
        world.ok("cmp damaged ostler/state/ledger.corrupt-*.db");
        assert_contains(&world.ok("ostler doctor").stdout, "ledger.corrupt-");
        holder.kill();
        loose.wait_until_gone();
        process.wait_until_gone();
        assert!(pinned.is_alive());
    }
}

#[test]
fn a_ledger_from_a_newer_release_is_left_as_it_is() {
    let world = World::new();
    world.ok("ostler list; ostler daemon stop; ledger 'PRAGMA user_version = 999'; cp ostler/state/ledger.db newer");
    assert_contains(&world.sh("ostler list").exits(1).stderr, "newer ostler");
    assert_one_warning(&assert_run_works(&world, ""), "newer ostler");
    world.ok("cmp newer ostler/state/ledger.db");
}

#[test]
fn damaged_records_are_passed_over() {
    let world = World::new();
    let sleeper = world.leave_idle("--pin", "sleeper");
    world.ok(r#"ostler daemon stop; cd ostler/state; rm ledger.db*; cd records
        for record in *; do printf '\n{"version":1,"top' >>$record; done
        : >empty.json; head -c 999 /dev/urandom >noise.json; mkdir folder.json"#);
    assert_fields(&world.lease("sleeper", "active"), json!({"policy": "pinned", "pids": [sleeper.pid]}));
}

#[test]
fn a_full_disk_gets_a_warning_and_stops_no_reclaim() {
    for before in ["", "ostler list;"] {
        let world = World::new();
        world.write(
            "script",
            format!(
                r#"mount -t tmpfs -o size=256k small ostler || exit
                {before} cat /dev/zero >ostler/ballast 2>/dev/null
                ostler run -- {LEAVES_ONE} 2>run.said; echo $? >run.code
                ostler exec --session s -- sh -c 'idle leased & await leased.pid'
                ostler end s 2>end.said"#
            ),
        );
        world.ok("unshare --map-root-user --mount sh script");
        assert_eq!(world.read("run.code"), "7");
        assert_contains(&world.read("run.said"), "No space left");
        assert_contains(&world.read("end.said"), "cannot write");
        assert_alive([&world.process("left"), &world.process("leased")], [false; 2]);
    }
}

#[test]
fn an_unwritable_home_gets_a_warning_and_stops_no_reclaim() {
    let world = World::new();
    world.ok("chmod 500 ostler; touch file");
    assert_one_warning(&assert_run_works(&world, ""), "Permission denied");
    assert_one_warning(&assert_run_works(&world, "OSTLER_HOME=file"), "Not a directory");
    assert_contains(&world.sh("ostler list").exits(1).stderr, "ostler/state: Permission denied");
    assert_contains(&world.sh("ostler doctor").exits(1).stdout, "cannot write in");
}

#[test]
fn a_very_long_or_odd_home_path_just_works() {
    let world = World::new();
    for folder in [vec!["x".repeat(200); 2].join("/"), "$'a b?c#%41\\xff中'".to_owned()] {
        let home = format!("export OSTLER_HOME=$HOME/{folder};");
        assert_eq!(assert_run_works(&world, &home), "");
        let ran = world.ok(&format!("{home} ostler daemon stop >/dev/null; ostler list --all --json"));
        assert_eq!((ran.json()["leases"].as_array().unwrap().len(), ran.stderr.as_str()), (1, ""));
    }
}

#[test]
fn a_home_path_past_the_ledgers_or_the_systems_limit_gets_a_warning() {
    let world = World::new();
    for (depth, why) in [(5, "choose a shorter OSTLER_HOME"), (25, "File name too long")] {
        let home = format!("OSTLER_HOME={}", vec!["x".repeat(200); depth].join("/"));
        assert_one_warning(&assert_run_works(&world, &home), why);
    }
}

#[test]
fn a_hung_daemon_gets_a_message_and_stops_no_reclaim() {
    let world = World::new();
    let holder = world.start_idle("holder");
    let leased = world.leave_idle(&format!("--session s --holder {}", holder.pid), "leased");
    let daemon = world.daemon();
    daemon.stop();
    let list = world.spawn("ostler list");
    assert_one_warning(&assert_run_works(&world, ""), "does not answer");
    holder.kill();
    leased.wait_until_gone();
    assert_contains(&list.finish().exits(1).stderr, "ostler daemon stop");
    world.ok("ostler daemon stop");
    assert!(!daemon.is_alive());
    assert_eq!(world.lease("leased", "closed")["close_reason"], "session_end");
}

#[test]
fn a_daemon_that_was_only_slow_catches_up() {
    let world = World::new();
    let holder = world.start_idle("holder");
    world.leave_idle(&format!("--session other --holder {}", holder.pid), "first");
    world.write(
        "agent",
        "mark agent await go; ostler exec --session other --label late -- sh -c 'idle late >/dev/null 2>&1 &'
        echo >started; await leave",
    );
    let (agent, _) = (world.spawn("exec ostler run -- sh agent"), world.process("agent"));
    let daemon = world.daemon();
    daemon.stop();
    world.write("go", "\n");
    world.read("started");
    let late = world.process("late");
    daemon.signal(Signal::CONT);
    assert_eq!(world.lease("late", "active")["pids"], json!([late.pid]));
    // Any request that changes the lease would send its keeper the terms anew, and hide their loss.
    let has_holder =
        format!("grep -q '\"pid\":{},' ostler/state/records/*-{}-*.json", holder.pid, late.keeper().pid);
    wait_until("its keeper to learn of its session's holder", || world.sh(&has_holder).status.success());

    world.write("leave", "\n");
    assert_contains(&agent.finish().exits(0).stderr, "without the daemon");
    assert!(late.is_alive());
    daemon.kill();
    holder.kill();
    late.wait_until_gone();
}

#[test]
fn garbage_sent_to_the_daemon_gets_an_error_and_harms_nothing() {
    let world = World::new();
    let sleeper = world.leave_idle("--session s", "sleeper");
    let daemon = world.daemon();
    world.write(
        "send.py",
        "import socket, sys
peer = socket.socket(socket.AF_UNIX)
peer.connect('ostler/state/socket')
try:
    peer.sendall(sys.stdin.buffer.read())
except OSError:
    pass
print(peer.makefile().readline())",
    );
    for (garbage, complaint) in [
        (b"GET / HTTP/1.1\r\n\r\n".to_vec(), "not JSON-RPC"),
        (b"\xff\x00\xfe\n".to_vec(), "not JSON-RPC"),
        ([b"[".repeat(100_000), b"\n".to_vec()].concat(), "not JSON-RPC"),
        (b"x".repeat(3 << 20), "over the limit"),
        (b"{\"id\":1,\"method\":\"fly\"}\n".to_vec(), "does not understand"),
        (b"{\"id\":1,\"method\":\"end\",\"params\":{\"session\":5}}\n".to_vec(), "does not understand"),
        (b"{\"id\":1,\"method\":\"release\"}\n".to_vec(), "no lease"),
    ] {
        world.write("garbage", garbage);
        assert_contains(&world.ok("python3 -IS send.py <garbage").stdout, complaint);
    }
    assert_alive([&daemon, &sleeper], [true; 2]);
    world.ok("ostler end s");
    assert!(!sleeper.is_alive());
}

#[test]
fn garbage_from_what_listens_on_the_socket_gets_a_message() {
    let world = World::new();
    world.write(
        "babble.py",
        "import socket
listener = socket.create_server('ostler/state/socket', family=socket.AF_UNIX)
print(flush=True)
peers = []
while True:
    peers.append(listener.accept()[0])
    peers[-1].sendall(b'220 hello\\n')",
    );
    world.spawn("mkdir ostler/state; python3 -IS babble.py >ready");
    world.read("ready");
    assert_contains(&world.sh("ostler list").exits(1).stderr, "not JSON-RPC");
    assert_one_warning(&assert_run_works(&world, ""), "not JSON-RPC");
}

#[test]
fn a_stale_file_in_place_of_the_socket_is_replaced() {
    let world = World::new();
    assert_eq!(assert_run_works(&world, "mkdir ostler/state; echo junk >ostler/state/socket;"), "");
}

#[test]
fn in_a_sandbox_that_blocks_the_socket_a_command_runs_there_with_one_warning() {
    let world = World::new();
    let sandboxed = |mounts: &str| {
        let sandbox = format!("bwrap --ro-bind / / --dev /dev --unshare-all --proc /proc {mounts}");
        let ran = world.sh(&format!("{sandbox} ostler exec -- sh -c 'touch escaped 2>/dev/null; exit 7'"));
        assert_one_warning(&ran.exits(7).stderr, "without the daemon");
        assert!(!world.path("escaped").exists());
    };
    sandboxed("");
    world.ok("ostler list; install -m 0 /dev/null blocked");
    sandboxed("--ro-bind blocked $OSTLER_HOME/state/socket");
}

#[test]
fn with_no_view_of_the_processes_a_command_still_runs() {
    let ran = World::new().sh("bwrap --dev-bind / / --tmpfs /proc ostler exec -- sh -c 'exit 7'");
    assert_one_warning(&ran.exits(7).stderr, "not reclaimed");
}

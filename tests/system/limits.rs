//! Up to each fixed limit all works, and past it comes a refusal.

use crate::harness::*;

/// A daemon at a limit turns `start` away, and `exec` runs its command without it.
#[track_caller]
fn assert_is_full(world: &World, limit: &str) {
    assert_contains(&world.sh("ostler start -- touch refused").exits(125).stderr, limit);
    assert!(!world.path("refused").exists());
    assert_one_warning(&world.sh("ostler exec -- sh -c 'exit 7'").exits(7).stderr, limit);
}

#[test]
fn a_label_is_shortened_past_500_characters() {
    let world = World::new();
    for (length, kept) in [(500, "中".repeat(500)), (40_000, "中".repeat(499) + "…")] {
        world.write("label", "中".repeat(length));
        assert_eq!(world.json(r#"start --label "$(cat label)" -- true"#)["label"], kept);
    }
}

#[test]
fn a_sessions_name_is_refused_past_200_bytes() {
    let world = World::new();
    world.ok(&format!("ostler exec --session {} -- true", "s".repeat(200)));
    for options in ["--session", "--session s --parent"] {
        let ran = world.sh(&format!("ostler exec {options} {} -- touch refused", "s".repeat(201)));
        assert_contains(&ran.exits(125).stderr, "1 to 200 bytes");
    }
    assert!(!world.path("refused").exists());
}

#[test]
fn a_message_is_refused_past_one_mebibyte_without_waiting_for_its_end() {
    let world = World::new();
    world.daemon();
    world.write(
        "send.py",
        r#"import socket
for size, end in (2**20 - 1, b"\n"), (2**20 + 1, b""):
    peer = socket.socket(socket.AF_UNIX)
    peer.connect("ostler/state/socket")
    peer.sendall(b'{"id":1,"method":"ping"}'.ljust(size) + end)
    print(peer.makefile().readline(), end="")"#,
    );
    let replies = world.ok("python3 -IS send.py").stdout;
    let (within, past) = replies.split_once('\n').unwrap();
    assert_contains(within, r#""result":true"#);
    assert_contains(past, "over the limit of 1048576 bytes");
}

#[test]
fn a_client_is_refused_past_10_000_connections() {
    let world = World::new();
    let daemon = world.daemon();
    world.write(
        "crowd.py",
        r#"import signal, socket
peers = [socket.socket(socket.AF_UNIX) for _ in range(10_000)]
for peer in peers:
    peer.connect("ostler/state/socket")
peers[-1].sendall(b'{"id":1,"method":"ping"}\n')
print(peers[-1].recv(999).decode(), end="", flush=True)
signal.pause()"#,
    );
    let crowd = world.spawn("ulimit -n 10100 && exec python3 -IS crowd.py >last");
    assert_contains(&world.read("last"), r#""result":true"#);
    assert_contains(&world.sh("ostler list").exits(1).stderr, "limit of 10000 connections");
    assert_is_full(&world, "limit of 10000 connections");
    crowd.process().kill();
    wait_until("room for a client", || world.sh("ostler list").status.success());
    assert_eq!(world.daemon(), daemon);
}

#[test]
fn a_lease_is_refused_past_10_000_open_ones() {
    let world = World::new();
    let holder = world.start_idle("holder");
    world.offer_tabs("s", &holder, 1..2);
    // Copies in the ledger are quicker to make than leases.
    world.write(
        "copy.sql",
        "INSERT INTO leases WITH RECURSIVE counter(n) AS (SELECT 2 UNION SELECT n + 1 FROM counter LIMIT 9998)
        SELECT format('%012d', n), session, closed_at, keep, has_notice,
            json_set(body, '$.id', format('%012d', n))
        FROM counter, leases",
    );
    world.ok(r#"ostler daemon stop; ledger "$(cat copy.sql)"; ledger "INSERT INTO masked VALUES (1)""#);
    wait_until("the daemon to have read them", || world.sh("ostler status").status.success());
    let last = world.leave_idle("--session t", "last");
    assert_eq!(world.json("status")["active_leases"], 10_000);
    assert_contains(&world.offer_tabs("s", &holder, 2..3), "limit of 10000 open leases");
    assert_is_full(&world, "limit of 10000 open leases");
    world.ok("ostler end t");
    assert!(!last.is_alive());
    world.ok("ostler start -- true");
}

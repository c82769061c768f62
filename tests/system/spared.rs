//! What must not be touched: shared programs, and strangers that have a known pid.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use crate::harness::*;

const TMUX: &str = "tmux -S tmux.socket -f /dev/null";

#[test]
fn a_shared_server_finishes_its_request_and_is_listed_as_system() {
    let world = World::new();
    world.ok("cp bin/serve bin/sccache");
    let launched = world
        .spawn("exec ostler run -- sh -c 'setsid mark cache sccache cache & idle loose & exec idle host'");
    let port: u16 = world.read("cache.port").parse().unwrap();
    let mut outsider = TcpStream::connect(("127.0.0.1", port)).unwrap();
    outsider.write_all(b"half a ").unwrap();
    let (cache, loose) = (world.process("cache"), world.process("loose"));
    world.process("host").kill();
    assert_contains(&launched.finish().stderr, "spared 1 process");
    assert!(!loose.is_alive());

    outsider.write_all(b"request\n").unwrap();
    assert_eq!(BufReader::new(outsider).lines().next().unwrap().unwrap(), "half a request");
    let lease = &world.leases("")[0];
    assert_fields(
        lease,
        json!({"policy": "system", "pids": [cache.pid], "ports": [port], "expires_at": null}),
    );
    world.error(&format!("release {}", id_of(lease)), 1);
    world.error(&format!("unpin {}", id_of(lease)), 1);
    assert!(cache.is_alive());
    world.json(&format!("release {} --force", id_of(lease)));
    assert!(!cache.is_alive());
}

#[test]
fn tmux_with_its_panes_and_ssh_agent_go_on_working() {
    let world = World::new();
    let start = format!("{TMUX} new -d \"idle pane\"; ssh-agent -a $HOME/agent.socket; await pane.pid");
    assert_contains(&world.ok(&format!("ostler run -- sh -c '{start}'")).stderr, "spared 2 processes");
    assert!(world.process("pane").is_alive());
    world.ok(&format!("{TMUX} has-session"));
    assert_contains(&world.sh("SSH_AUTH_SOCK=agent.socket ssh-add -l").stdout, "no identities");
    let leases = world.leases("");
    assert!(leases.len() == 2 && leases.iter().all(|lease| lease["policy"] == "system"), "{leases:#?}");
}

#[test]
fn a_shared_program_that_ends_with_the_session_is_not_said_to_be_spared() {
    let world = World::new();
    world.write(
        "script",
        r#"eval "$(ssh-agent -s)"
        stop_agent() { ssh-agent -k; while grep -qs ') [^Z]' "/proc/$SSH_AGENT_PID/stat"; do :; done; exit; }
        (trap stop_agent TERM; idle helper & wait) >/dev/null &
        await helper.pid"#,
    );
    let said = world.ok("ostler run -- sh script").stderr;
    assert!(said.contains("reclaimed") && !said.contains("spared"), "{said}");
}

#[test]
fn what_a_person_detaches_inside_a_spared_tmux_is_spared_too() {
    let world = World::new();
    let launched =
        world.spawn(&format!("exec ostler run -- sh -c '{TMUX} new -d \"idle pane\"; exec idle host'"));
    let host = world.process("host");
    world.ok(&format!("{TMUX} new-window '(setsid idle theirs &); await theirs.pid; exec idle window'"));
    world.process("window");
    host.kill();
    launched.finish();
    assert!(world.process("theirs").is_alive());
}

#[test]
fn what_another_launch_detaches_under_a_shared_codex_daemon_is_spared_too() {
    let world = World::new();
    world.write("bin/codex", "#!/bin/sh\n(CODEX_SESSION_ID=other setsid idle theirs &); idle server; :\n");
    let script = "(setsid codex app-server --managed-daemon &); (setsid idle ours &); await theirs.pid server.pid ours.pid";
    world.ok(&format!("chmod +x bin/codex; ostler run -- sh -c '{script}'"));
    assert_alive([&world.process("theirs"), &world.process("ours")], [true, false]);
}

#[test]
fn an_agent_that_runs_inside_tmux_leaves_nothing() {
    let world = World::new();
    world.write("host", "(setsid idle loose &); await loose.pid");
    world.ok(&format!("{TMUX} new -d 'ostler run -- sh host; exec idle pane'"));
    world.process("pane");
    assert!(!world.process("loose").is_alive());
}

#[test]
fn a_shared_program_in_the_foreground_of_a_tool_call_is_spared() {
    for has_daemon in [true, false] {
        let world = World::new();
        world.ok("cp bin/witness bin/watchman");
        let launched =
            world.spawn("exec ostler run -- sh -c 'ostler exec -- watchman shared & exec idle host'");
        let (host, shared) = (world.process("host"), world.process("shared"));
        if !has_daemon {
            world.daemon().kill();
        }
        // The call's own keeper is then the first to finish.
        let outer = host.keeper();
        outer.stop();
        host.kill();
        let record = format!("ostler/state/records/*-{}-*", shared.keeper().pid);
        wait_until("the call's lease to close", || {
            !world.sh(&format!("tail -n 1 {record} | grep '\"outcome\":null'")).status.success()
        });
        outer.signal(Signal::CONT);
        launched.finish();
        assert!(!world.signals("shared").contains(&"TERM".to_owned()));
    }
}

#[test]
fn the_spare_setting_adds_and_removes_programs() {
    let world = World::with_settings("[leases]\nspare = [\"indexer\", \"!sccache\"]\n");
    world.ok("cp bin/serve bin/indexer && cp bin/serve bin/sccache");
    world.ok("ostler run -- sh -c 'mark added indexer a & mark removed sccache b & await a.port b.port'");
    assert_alive([&world.process("added"), &world.process("removed")], [true, false]);
}

#[test]
fn a_daemon_that_was_started_inside_a_session_outlives_it() {
    let world = World::new();
    let ran = world.ok("ostler run -- sh -c 'ostler daemon stop >/dev/null; ostler status --json'");
    assert_eq!(ran.json()["daemon_pid"], world.daemon().pid);
    assert_eq!(ran.stderr, "");
}

#[test]
fn a_live_pid_with_another_start_time_or_boot_gets_no_signal() {
    for field in ["start", "boot"] {
        let world = World::new();
        world.spawn("exec witness stranger");
        let stranger = world.process("stranger");
        world.json(&format!("register --session s --pid {} --label process", stranger.pid));
        world.ok("ostler exec --session s --label command -- true && ostler daemon stop");
        // Both leases are made to be open, long overdue, and about a former owner of that pid.
        let former = format!(
            "(SELECT json_set(body -> '$.resource.root', '$.{field}', (body ->> '$.resource.root.{field}') - 1)
                FROM leases WHERE body ->> '$.label' = 'process')"
        );
        world.write(
            "edit.sql",
            format!(
                "WITH former(id) AS MATERIALIZED {former} UPDATE leases SET closed_at = NULL, body = json_replace(body,
                    '$.resource.root', json((SELECT id FROM former)),
                    '$.resource.keeper', json((SELECT id FROM former)),
                    '$.outcome', NULL, '$.terms.ttl.secs', 0) RETURNING 'edited'"
            ),
        );
        let edit = r#"rm -f ostler/state/records/* && ledger "$(cat edit.sql)""#;
        assert_eq!(world.ok(edit).stdout, "edited\nedited\n");
        world.ok("ostler sweep && ostler end s");
        for label in ["process", "command"] {
            assert_fields(&world.lease(label, "closed"), json!({"pids": [], "reclaimed": []}));
        }
        assert_eq!(world.signals("stranger"), [""; 0]);
    }
}

#[test]
fn daemon_stop_does_not_signal_a_stranger_with_the_daemons_pid() {
    let world = World::new();
    world.spawn("exec witness stranger");
    world.daemon().kill();
    let pid = world.process("stranger").pid;
    world.ok(&format!(r#"sed -Ei 's/"pid":[0-9]+/"pid":{pid}/' ostler/state/daemon.lock"#));
    assert_eq!(world.json("daemon stop")["stopped"], false);
    assert_eq!(world.signals("stranger"), [""; 0]);
}

#[test]
fn a_scan_leaves_what_a_persons_own_tmux_runs_even_with_the_marker() {
    let world = World::new();
    world.ok(&format!("{TMUX} new -d 'idle pane'"));
    world.process("pane");
    // As an editor's command line hands its environment to the instance that is already open.
    world.write(
        "call",
        format!("{TMUX} new-window -e OSTLER_LEASE=$OSTLER_LEASE 'idle theirs'; idle ours >/dev/null 2>&1 &"),
    );
    world.ok("sleep 0.02; ostler exec --session s -- sh call");
    let (ours, theirs) = (world.process("ours"), world.process("theirs"));
    ours.keeper().kill();
    world.ok("ostler end s");
    assert_alive([&ours, &theirs], [false, true]);
}

//! Credentials in a command line are neither stored nor shown, and a model does not see another conversation's.

use crate::harness::*;

const SHOWN: &str = "ostler list --all; ostler list --all --json; ostler notices; ostler notices --json
    ostler status --json; ostler metrics";

#[track_caller]
fn files_with(world: &World, text: &str) -> String {
    world.sh(&format!("grep -rlD skip -- {text} ostler/state")).stdout
}

/// Every way in which a command line gets to be a lease's text, each with a password that begins `hunter`.
fn start_commands(world: &World) {
    world.sh("ostler start --wait 0s -- sh -c 'await end; true --token hunter1'").exits(124);
    world.write("end", "\n");
    world
        .sh("ostler start --wait 0s --pin -- sh -c 'PGPASSWORD=\"hunter2 中\" idle pinned; true'")
        .exits(124);
    world.ok("ostler exec --label 'curl -u me:hunter3' -- true");
    world.ok("ostler run -- true postgres://app:hunter4@db/app");
    world.ok("ostler register --on-release 'true --password=hunter5'");
    world.spawn("exec mark server sh -c 'sleep 300; true' --api-key hunter6");
    world.process("server");
    wait_until("the server's own name", || world.process("server").name() == "sh");
    world.ok("ostler register --pid $(pid server)");
    world.sh("ostler start --wait 1h --memory 20M -- env TOKEN=hunter7 hog capped 100").exits(137);
    let (session, pid) = ("s", world.process("server").pid);
    let label = "mysql -phunter8";
    let reminder = json!({"session": session, "kind": "custom", "label": label, "reference": json!([session, label]).to_string()});
    world.write("offer", format!("{}\n", json!({"id": 1, "method": "offer", "params": reminder})));
    world.ok(&format!(
        "{{ cat offer; await heard; }} | ostler bridge --session {session} --holder {pid} | {{ grep -m1 result; echo >heard; }}"
    ));
    wait_until("the notice", || !world.notices("").is_empty());
}

#[track_caller]
fn assert_masked(world: &World) {
    let shown = world.ok(SHOWN).stdout;
    assert!(!shown.contains("hunter"), "{shown}");
    for kept in [
        "true --token ***",
        "idle pinned",
        "me:***",
        "app:***@db/app",
        "--password=***",
        "--api-key ***",
        "-p***",
    ] {
        assert_contains(&shown, kept);
    }
    assert_contains(&shown, "hog capped 100`: it went over the memory cap");
    assert_eq!(files_with(world, "hunter"), "");
}

#[test]
fn no_credential_is_stored_or_shown() {
    let world = World::new();
    start_commands(&world);
    assert_masked(&world);
    let missing = world.sh("ostler start -- PGPASSWORD=hunter9 psql; ostler run -- PGPASSWORD=hunter9 psql");
    let dry = world.ok("ostler run --dry-run -- psql --password=hunter9");
    assert!(!format!("{missing:?} {dry:?}").contains("hunter"), "{missing:?} {dry:?}");
    world.ok("ostler daemon stop");
    assert_eq!(files_with(&world, "hunter"), "");
}

#[test]
fn the_command_gets_its_credential_and_is_known_again_with_another() {
    let world = World::new();
    world.write("deploy", "echo \"$2\" >>got; exec sleep 300");
    let start = |words: &str| {
        world.sh(&format!("ostler start --wait 0s --json -- sh deploy {words}")).exits(124).json()
    };
    let first = start("--token abc web");
    assert_eq!(world.read("got"), "abc");
    assert_fields(
        &start("--token 'd e$f' web")["related"][0],
        json!({"id": first["id"], "relation": "same_command"}),
    );
    assert_eq!(start("--token abc api")["related"], json!([]));
}

#[test]
fn what_the_first_release_stored_is_masked_and_nothing_else_is_lost() {
    let world = World::with_first_release("[leases]\nkeep_closed = \"1s\"\n");
    // What it has pruned stays in free pages, and a daemon that is killed leaves its WAL.
    world.ok("for n in {1..20}; do ostler exec -- true --token hunter0; done");
    wait_until("the pruning", || world.leases("--all").is_empty());
    world.configure("");
    start_commands(&world);
    world.sh("ostler start -- 'PGPASSWORD=hunter9 psql'").exits(127);
    assert_contains(&files_with(&world, "hunter9"), "logs/");
    let summary = |lease: &Value| {
        ["id", "session", "kind", "policy", "state", "pids", "created_at", "closed_at"]
            .map(|it| lease[it].clone())
    };
    let state = || (Vec::from_iter(world.leases("--all").iter().map(summary)), world.notices("").len());
    let before = state();
    world.daemon().kill();
    assert_contains(&files_with(&world, "hunter0"), "ledger.db-wal");
    assert_contains(&files_with(&world, "hunter2"), "records/");

    world.upgrade();
    assert_eq!(state(), before);
    wait_until("the files to be clean", || files_with(&world, "hunter").is_empty());
    assert_masked(&world);

    // An old keeper writes its record again for each change, and the record still has to hold its pin.
    let pinned = world.leases("").into_iter().find(|lease| lease["policy"] == "pinned").unwrap();
    world.json(&format!("renew {} --ttl 1h", pinned["id"]));
    assert_eq!(files_with(&world, "hunter"), "");
    world.ok("ostler daemon stop && rm ostler/state/ledger.db");
    assert_fields(
        &world.lease(pinned["label"].as_str().unwrap(), "active"),
        json!({"id": pinned["id"], "policy": "pinned"}),
    );

    // The old release comes back, with a daemon of its own and then as a client of the new one.
    world.ok("ostler daemon stop && old/ostler exec -- true --token hunter10 && old/ostler sweep");
    assert_contains(&files_with(&world, "hunter10"), "ledger");
    world.ok("ostler status && old/ostler exec -- true --token hunter11");
    wait_until("the files to be clean", || files_with(&world, "hunter").is_empty());
    assert_eq!(world.leases("--all").iter().filter(|lease| lease["label"] == "true --token ***").count(), 2);
}

#[test]
fn a_large_ledger_is_masked_while_the_daemon_serves() {
    let world = World::with_first_release("");
    world.ok("ostler exec -- true --token hunter2 && ostler sweep && ostler daemon stop");
    world.write(
        "many.py",
        "import sqlite3
with sqlite3.connect('ostler/state/ledger.db') as ledger:
    id, *columns, body = ledger.execute('SELECT * FROM leases').fetchone()
    rows = ((copy, *columns, body.replace(id, copy)) for copy in map('{:012}'.format, range(1000)))
    ledger.executemany('INSERT INTO leases VALUES (?, ?, ?, ?, ?, ?)', rows)",
    );
    world.ok("python3 many.py");
    world.upgrade();
    assert_eq!(world.json("wait 000000000999")["label"], "true --token ***");
    wait_until("the files to be clean", || files_with(&world, "hunter").is_empty());
    assert_eq!(
        world.leases("--all").iter().filter(|lease| lease["label"] == "true --token ***").count(),
        1001
    );
}

#[test]
fn a_ledger_that_the_first_release_set_aside_is_masked_too() {
    let world = World::with_first_release("");
    world.start_idle("server");
    world.ok("ostler register --pid $(pid server) --label 'serve --token hunter2' && ostler daemon stop
        echo damage | dd of=ostler/state/ledger.db conv=notrunc && ostler list");
    assert_contains(&files_with(&world, "hunter2"), "ledger.corrupt-");
    world.upgrade();
    world.lease("serve --token ***", "active");
    assert_eq!(files_with(&world, "hunter2"), "");
}

#[test]
fn what_is_pruned_is_gone_from_the_disk() {
    let world = World::with_settings("[leases]\nkeep_closed = \"1s\"\n");
    world.ok("ostler exec -- true private-words && ostler sweep");
    assert_contains(&files_with(&world, "private-words"), "ledger");
    wait_until("the pruning", || world.leases("--all").is_empty());
    assert_eq!(files_with(&world, "private-words"), "");
}

/// The answer to one call of a tool, by the model of a session.
fn call(world: &World, session: &str, tool: &str, arguments: Value) -> String {
    let client = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
    let greeting = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client});
    let call = json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": tool, "arguments": arguments}});
    world.write("calls", format!("{greeting}\n{call}\n"));
    let script =
        "rm -f heard; { cat calls; await heard; } | ostler mcp | { grep -m1 '\"id\":2'; echo >heard; }";
    world.ok(&format!("export OSTLER_SESSION={session}; {script}")).stdout
}

#[test]
fn a_model_sees_only_the_program_of_another_conversations_command() {
    let world = World::new();
    let start = |options: &str, script: &str| {
        world.sh(&format!("ostler start --json {options} -- sh -c '{script}'")).json()
    };
    let live = start("--session live --wait 0s", "A=private /bin/sleep 300 # private");
    let ended = start("--session ended", "echo private");
    let pinned = start("--session ended --wait 0s --pin", "sleep 300 # private");
    let childs = start("--session child --parent me", "echo shared");
    world.ok("ostler end ended && ostler end child");

    let listing = call(&world, "me", "lease_list", json!({"all": true}));
    for part in [id_of(&live), id_of(&ended), r#"\"label\":\"sleep\""#, "echo shared"] {
        assert_contains(&listing, part);
    }
    let refusal = call(&world, "me", "job_output", json!({"job_id": ended["id"]}));
    assert_contains(&refusal, "belongs to session ended");
    let changes = [("lease_pin", &pinned), ("lease_release", &ended)].map(|(tool, lease)| {
        let answer = call(&world, "me", tool, json!({"leaseId": lease["id"]}));
        assert_contains(&answer, r#"\"ok\":true"#);
        answer
    });
    let twin = start("--session me --wait 0s --label mine", "A=private /bin/sleep 300 # private");
    assert_eq!(twin["related"][0]["id"], live["id"]);
    let seen = format!("{listing} {refusal} {changes:?} {twin}");
    assert!(!seen.contains("private"), "{seen}");

    assert_contains(&call(&world, "me", "job_output", json!({"job_id": childs["id"]})), "shared");
    assert_contains(&world.ok("ostler list --all").stdout, "echo private");
}

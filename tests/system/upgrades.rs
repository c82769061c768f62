//! A new binary takes over what the last release runs, and opens what it stored.

use std::fs;

use crate::harness::*;

fn daemon_version(world: &World, ostler: &str) -> Value {
    world.ok(&format!("{ostler} status --json")).json()["daemon_version"].clone()
}

/// Upgrades, and has a new client meet the old daemon.
#[track_caller]
fn replace_daemon(world: &World) {
    assert_eq!(daemon_version(world, "ostler"), "0.1.0");
    let old = world.daemon();
    world.upgrade();
    assert_eq!(daemon_version(world, "ostler"), env!("CARGO_PKG_VERSION"));
    old.wait_until_gone();
}

#[test]
fn an_upgrade_stops_and_loses_nothing_and_old_keepers_are_still_governed() {
    let world = World::with_first_release("");
    let holder = world.start_idle("holder");
    let owner = format!("--session s --holder {}", holder.pid);
    let unread = world.start_job(&owner, "unread", "await end; echo 中文; exit 3");
    let job = world.start_job(&owner, "job", "echo before; await go; echo after; exit 9");
    world.write("end", "\n");
    world.lease("unread", "closed");
    let names = ["loose", "released", "renewed", "pinned-later", "unpinned", "pinned", "ended"];
    let options = ["", "", "", "", "--pin", "--pin"].map(|pin| format!("{owner} {pin}"));
    let options = options.iter().map(String::as_str).chain(["--session other"]);
    let running: Vec<Process> =
        options.zip(names).map(|(options, name)| world.leave_idle(options, name)).collect();
    world.json("register --session other --label db --on-release 'echo done >>removed'");
    let summary =
        |lease: &Value| ["id", "session", "policy", "state", "expires_at"].map(|it| lease[it].clone());
    let state =
        || (Vec::from_iter(world.leases("--all").iter().map(summary)), world.notices("")[0]["tail"].clone());
    let before = state();

    replace_daemon(&world);
    assert_eq!(state(), before);
    assert!(running.iter().all(Process::is_alive));
    assert_eq!(world.sh(&format!("ostler wait --json {unread}")).exits(3).json()["output"], "中文\n");
    assert_eq!(world.ok(&format!("ostler logs {job}")).stdout, "before\n");
    world.write("go", "\n");
    assert_eq!(world.sh(&format!("ostler wait --json {job}")).exits(9).json()["output"], "before\nafter\n");

    let id = |name| world.lease(name, "active")["id"].clone();
    world.json(&format!("release {}", id("released")));
    world.json("end other");
    assert_eq!(world.read("removed"), "done");
    world.json(&format!("pin {}", id("pinned-later")));
    world.json(&format!("unpin {}", id("unpinned")));
    world.json(&format!("renew {} --ttl 200ms", id("renewed")));
    let alive = || Vec::from_iter(names.into_iter().filter(|name| world.process(name).is_alive()));

    // The old keepers alone now have to know the terms that the new daemon gave.
    world.daemon().kill();
    world.process("renewed").wait_until_gone();
    assert_eq!(alive(), ["loose", "pinned-later", "unpinned", "pinned"]);
    holder.kill();
    ["loose", "unpinned"].into_iter().for_each(|name| world.process(name).wait_until_gone());
    let pins = ["pinned-later", "pinned"].map(id);
    assert_eq!(alive(), ["pinned-later", "pinned"]);
    pins.iter().for_each(|id| drop(world.json(&format!("release --force {id}"))));
    world.wait_until_empty();
}

#[test]
fn what_a_person_froze_is_frozen_after_an_upgrade() {
    let world = World::with_first_release("");
    let sleeper = world.leave_idle("", "sleeper");
    let id = world.lease("sleeper", "active")["id"].clone();
    world.json(&format!("freeze {id}"));
    replace_daemon(&world);
    assert!(sleeper.is_stopped());
    world.json(&format!("thaw {id}"));
    wait_until("the thaw", || !sleeper.is_stopped());
}

#[test]
fn old_clients_that_were_waiting_go_on_with_the_new_daemon() {
    let world = World::with_first_release("");
    let job = world.start_job("", "job", "echo before; await go; echo after; exit 9");
    let waiter = world.spawn(&format!("exec ostler wait --json {job}"));
    let follower = world.spawn(&format!("exec ostler logs --follow {job}"));
    let agent = world.spawn("exec ostler run -- sh -c 'setsid idle stray & await go; exit 5'");
    let call = json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "lease_list", "arguments": {"all": true}}});
    let client = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
    let greeting = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client});
    let servers = ["ostler", "old/ostler"].map(|ostler| {
        world.spawn(&format!("{{ echo '{greeting}'; await ask; echo '{call}'; await go; }} | {ostler} mcp"))
    });
    let stray = world.process("stray");
    let has_begun = |client: &Running| !client.stdout.text().is_empty();
    wait_until("the clients", || servers.iter().chain([&follower]).all(has_begun));
    wait_until("the waiter's call", || {
        world.sh(&format!("ls -l /proc/{}/fd | grep socket:", waiter.process().pid)).status.success()
    });

    replace_daemon(&world);
    world.write("ask", "\n");
    wait_until("the tools' answers", || servers.iter().all(|server| server.stdout.text().contains(&job)));
    assert!(stray.is_alive());
    world.write("go", "\n");
    assert_eq!(waiter.finish().exits(9).json()["output"], "before\nafter\n");
    assert_eq!(follower.finish().exits(0).stdout, "before\nafter\n");
    assert_contains(&agent.finish().exits(5).stderr, "reclaimed");
    world.wait_until_empty();
}

/// A bridge ends with its daemon, which is how a plugin learns that it has to say everything again.
#[test]
fn a_host_that_starts_its_bridge_again_keeps_its_session_and_its_tabs() {
    let world = World::with_first_release("");
    let (host, pid) = (world.start_idle("host"), world.process("host").pid);
    world.offer_tabs("s", &host, 1..=1);
    let tab = world.lease("tab-1", "active");
    world.spawn(&format!(
        "mkfifo said; exec 3<>said; until old/ostler bridge --session s --holder {pid} <&3 >>events; do :; done"
    ));
    world.read("events");
    replace_daemon(&world);
    let release = world.spawn(&format!("ostler release --json {}", id_of(&tab)));
    wait_until("the request to close it", || world.read("events").contains(id_of(&tab)));
    world.ok(&format!("echo '{}' >said", json!({"method": "reclaimed", "params": {"id": tab["id"]}})));
    assert_fields(&release.finish().exits(0).json(), json!({"state": "closed", "session": "s"}));
}

#[test]
fn two_releases_share_the_newer_daemon() {
    let world = World::with_first_release("");
    let job = world.start_job("", "job", "await go");
    // It starts a daemon again the moment that it loses one.
    let waiter = world.spawn(&format!("exec ostler wait {job}"));
    world.upgrade();
    let crowd = world.ok("for n in {1..8}; do ostler status --json >$n.json & done; wait; cat ?.json");
    let daemon = world.daemon();
    let pid = |line| serde_json::from_str::<Value>(line).unwrap()["daemon_pid"].clone();
    assert_eq!(Vec::from_iter(crowd.stdout.lines().map(pid)), [daemon.pid; 8]);
    for ostler in ["old/ostler", "ostler", "old/ostler"] {
        let ran = world.ok(&format!("{ostler} start --json -- echo {ostler}"));
        assert_eq!((ran.json()["output"].clone(), ran.stderr), (json!(format!("{ostler}\n")), String::new()));
        assert_eq!(daemon_version(&world, ostler), env!("CARGO_PKG_VERSION"));
    }
    assert_eq!(world.daemons(), [daemon]);
    world.write("go", "\n");
    waiter.finish().exits(0);

    // With no daemon there, the old release can still start its own, on what the new one stored.
    let leases = world.leases("--all").len();
    world.ok("ostler daemon stop");
    assert_eq!(daemon_version(&world, "old/ostler"), "0.1.0");
    assert_eq!(world.ok("old/ostler list --all --json").json()["leases"].as_array().unwrap().len(), leases);
    assert_eq!(world.ok("ostler exec -- true").stderr, "");
    assert_eq!(daemon_version(&world, "old/ostler"), env!("CARGO_PKG_VERSION"));
}

#[test]
fn a_client_in_a_sandbox_works_with_the_old_daemon_instead_of_confining_a_new_one() {
    let world = World::with_first_release("");
    let old = world.daemon();
    world.upgrade();
    for options in ["", "--unshare-pid --proc /proc"] {
        let ran = world.ok(&format!("bwrap --dev-bind / / {options} ostler start --json -- echo inside"));
        assert_eq!(ran.json()["output"], "inside\n");
    }
    assert_eq!(world.daemons(), [old]);
}

/// Fields may have been added since. What depends on when or where the state is opened is passed over.
#[track_caller]
fn assert_covers(new: &Value, old: &Value, place: &str) {
    match old {
        Value::Object(fields) => {
            let is_found_dead = old["status"] == "lost" || old["close_reason"] == "exited";
            for (name, value) in fields {
                let is_clocked = is_found_dead && ["closed_at", "duration_ms"].contains(&name.as_str());
                if !is_clocked && !["log_path", "cpu_percent", "message"].contains(&name.as_str()) {
                    assert_covers(&new[name], value, &format!("{place}.{name}"));
                }
            }
        }
        Value::Array(items) => {
            let others = new.as_array().unwrap();
            assert_eq!(others.len(), items.len(), "{place}: {new:#}");
            for item in items {
                let is_it = |other: &&Value| item.get("id").map_or(*other == item, |id| other["id"] == *id);
                assert_covers(others.iter().find(is_it).unwrap_or(&Value::Null), item, place);
            }
        }
        _ => assert_eq!(new, old, "{place}"),
    }
}

#[test]
fn what_each_release_stored_opens_whole() {
    let folders = fs::read_dir(RELEASES).unwrap().map(|entry| entry.unwrap().path());
    let releases: Vec<_> = folders.filter(|path| path.is_dir()).collect();
    assert!(!releases.is_empty());
    for release in releases {
        let world = World::with_settings("[leases]\nkeep_closed = \"876000h\"\n");
        world.ok("mkdir -p ostler/state/{records,logs}");
        for folder in ["state", "state/records", "state/logs"] {
            let files = fs::read_dir(release.join(folder)).unwrap().map(Result::unwrap);
            for file in files.filter(|file| file.path().is_file()) {
                let name = format!("ostler/{folder}/{}", file.file_name().display());
                world.write(&name, fs::read(file.path()).unwrap());
            }
        }
        assert_eq!(world.ok("ostler sweep").stderr, "");
        for line in fs::read_to_string(release.join("answers.tsv")).unwrap().lines() {
            let (command, answer) = line.split_once('\t').unwrap();
            let ran = world.sh(&format!("ostler --json {command}"));
            assert_eq!(ran.stderr, "");
            assert_covers(&ran.json(), &serde_json::from_str(answer).unwrap(), command);
        }
    }
}

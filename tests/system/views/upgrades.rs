//! A new binary takes over what an old one runs, and opens what it stored.

use std::fs;
use std::path::Path;

use crate::harness::*;

const RELEASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/system/releases");

/// As a package manager does it: a new file under the old name.
fn install(world: &World, binary: &Path) {
    let installed = std::process::Command::new("install").arg(binary).arg(world.path("draft")).status();
    assert!(installed.unwrap().success());
    fs::rename(world.path("draft"), world.path("bin/ostler")).unwrap();
}

fn runs_a_replaced_file(process: &Process) -> bool {
    fs::read_link(format!("/proc/{}/exe", process.pid)).unwrap().to_string_lossy().ends_with(" (deleted)")
}

/// `OSTLER_OLD_BIN` names another release to begin with.
#[test]
fn replacing_the_binary_while_commands_run_loses_nothing() {
    let (world, new) = (World::new(), Path::new(env!("CARGO_BIN_EXE_ostler")));
    install(&world, std::env::var_os("OSTLER_OLD_BIN").as_deref().map_or(new, Path::new));
    let holder = world.start_idle("holder");
    let owner = format!("--session s --holder {}", holder.pid);
    let agent = world.spawn("exec ostler run -- mark agent sh -c 'setsid idle stray & await go; exit 5'");
    let job = world.start_job(&owner, "job", "echo before; await go; echo after; exit 9");
    let [loose, released, pinned] =
        ["loose", "released", "pinned"].map(|name| world.leave_idle(&owner, name));
    let [released_id, pinned_id] =
        ["released", "pinned"].map(|name| world.lease(name, "active")["id"].clone());
    let (stray, old_daemon) = (world.process("stray"), world.daemon());

    install(&world, new);
    let newcomer = world.leave_idle(&owner, "newcomer");
    world.json(&format!("freeze {released_id}"));
    assert_contains(&world.ok("ostler metrics").stdout, "ostler_frozen_leases 1");
    assert!(released.is_stopped() && runs_a_replaced_file(&old_daemon));
    assert_eq!(world.daemon(), old_daemon);

    let summary = |lease: &Value| ["id", "session", "policy", "expires_at"].map(|field| lease[field].clone());
    let others = || Vec::from_iter(world.leases("").iter().filter(|it| it["id"] != released_id).map(summary));
    let before = others();
    world.ok("ostler daemon stop");
    assert_eq!(others(), before);
    assert!(!runs_a_replaced_file(&world.daemon()) && runs_a_replaced_file(&pinned.keeper()));
    wait_until("the thaw", || !released.is_stopped());
    world.json(&format!("pin {pinned_id}"));
    assert_eq!(world.json(&format!("release {released_id}"))["reclaimed"][0]["pid"], released.pid);

    world.write("go", "\n");
    let result = world.sh(&format!("ostler wait --json {job}")).exits(9).json();
    assert_eq!(result["output"], "before\nafter\n");
    agent.finish().exits(5);
    assert_alive([&stray, &released, &loose, &newcomer], [false, false, true, true]);

    // The old keepers alone now have to know of the pin that the new daemon gave.
    world.daemon().kill();
    holder.kill();
    [loose, newcomer].iter().for_each(Process::wait_until_gone);
    assert_eq!(world.lease("pinned", "active")["pids"], json!([pinned.pid]));
    world.json(&format!("release --force {pinned_id}"));
    world.wait_until_empty();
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

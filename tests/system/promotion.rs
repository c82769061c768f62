//! When `start` stops waiting, and what it then says.

use std::collections::BTreeMap;
use std::net::TcpStream;

use crate::harness::*;

#[test]
fn a_long_command_moves_to_the_background_when_its_window_ends() {
    let world = World::with_settings("[commands]\nwait = \"300ms\"\n");
    let result = world.sh("ostler start --json -- idle job").exits(124).json();
    assert_fields(&result, json!({"status": "running", "promoted_by": "window", "exit_code": null}));
    assert!(result["duration_ms"].as_u64().unwrap() >= 250 && result["expires_at"].is_string(), "{result:#}");
    assert_eq!(world.leases("")[0]["pids"], json!([world.process("job").pid]));
}

#[test]
fn a_person_is_told_how_to_wait_and_nothing_after_it_runs() {
    let world = World::new();
    let ran = world.sh("ostler start --wait 0s --label job -- idle job && touch deployed").exits(124);
    assert_contains(&ran.stderr, "Nothing will wake you");
    assert_contains(&ran.stderr, &format!("ostler wait {}", &id_of(&world.lease("job", "active"))[..4]));
    assert!(!world.path("deployed").exists());
}

#[test]
fn a_server_that_binds_slowly_returns_once_it_listens_and_is_named_to_the_next() {
    let world = World::new();
    world.write("dev", "echo >began; await bind; exec serve web fixed");
    let start = "ostler start --wait 1h --json -- sh dev";
    let starting = world.spawn(start);
    world.read("began");
    // It rests for longer than a listener has to.
    std::thread::sleep(std::time::Duration::from_millis(1500));
    assert_eq!(starting.stdout.text(), "");
    world.write("bind", "\n");
    let first = starting.finish().exits(124).json();
    let port: u16 = world.read("web.port").parse().unwrap();
    assert_fields(&first, json!({"promoted_by": "listening", "ports": [port], "related": []}));
    TcpStream::connect(("127.0.0.1", port)).unwrap();

    // This one moves on to another port, as many development servers do.
    let twin = world.sh(start).exits(124).json();
    assert_eq!(twin["ports"], json!([world.read("web.port").parse::<u16>().unwrap()]));
    assert_fields(&twin["related"][0], json!({"id": first["id"], "relation": "same_command", "port": port}));

    let refused = world.sh(&format!("ostler start --wait 1h -- serve other {port}")).exits(1);
    assert_contains(&refused.stdout, "Address already in use");
    assert_contains(
        &refused.stderr,
        &format!("Lease {} (sh dev) of session default holds port {port}", id_of(&first)),
    );
}

#[test]
fn the_same_command_in_another_directory_or_one_that_has_ended_is_not_named() {
    let world = World::new();
    let related = |folder: &str| {
        let ran = world.sh(&format!("cd {folder}; ostler start --session s --wait 0s --json -- sleep 300"));
        ran.exits(124).json()["related"].as_array().unwrap().len()
    };
    assert_eq!([related("."), related("bin"), related("bin")], [0, 0, 1]);
    world.ok("ostler end s");
    assert_eq!(related("bin"), 0);
}

#[test]
fn a_script_that_is_still_going_through_its_steps_stays_inline() {
    let world = World::new();
    world.write(
        "suite.py",
        "import subprocess, time\nit = subprocess.Popen(['serve', 'c', 'fixed'])\ntime.sleep(3)\nit.kill()",
    );
    let scripts = [
        "serve a fixed & await a.port; sleep 3; kill $!",
        "serve b fixed & await b.port; exec perl -e \"select undef, undef, undef, 0.5 for 1..6\"",
        "python3 suite.py",
        "timeout 3 serve d fixed; true",
    ];
    let started =
        scripts.map(|script| world.spawn(&format!("ostler start --wait 1h --json -- bash -c '{script}'")));
    for start in started {
        assert_fields(&start.finish().exits(0).json(), json!({"status": "finished", "promoted_by": null}));
    }
}

#[test]
fn a_server_is_the_scripts_step_behind_a_job_and_before_a_filter() {
    let world = World::new();
    let ran = world
        .sh("ostler start --wait 1h --json -- bash -c 'idle watcher & serve web fixed | cat; echo over'");
    assert_eq!(ran.exits(124).json()["promoted_by"], "listening");
}

#[test]
fn a_test_suite_that_opens_a_port_stays_inline() {
    let world = World::new();
    // Only its short-lived children are busy.
    world.write(
        "busy",
        "serve a fixed & await a.port; timeout 3 sh -c 'while :; do seq 200000 >/dev/null; done'; kill $!",
    );
    world.write("ephemeral", "serve b & await b.port; sleep 3; kill $!");
    let started = ["busy", "ephemeral"]
        .map(|suite| world.spawn(&format!("ostler start --wait 1h --json -- sh {suite}")));
    for start in started {
        assert_fields(&start.finish().exits(0).json(), json!({"status": "finished", "promoted_by": null}));
    }
}

/// `ask` starts job N with a window of 40 ms, and prints the first answer. The job's length follows
/// the answers, so that its end stays as near to the window's as this machine allows.
fn assert_each_is_reported_once(ask: &str) {
    const ROUNDS: u64 = 150;
    let world = World::new();
    world.write("job", "echo first $1; sleep $2; echo last $1; exit $1");
    world.daemon();
    let mut reports = BTreeMap::new();
    let mut report = |result: &Value, text: &str| {
        let n = result["exit_code"].as_u64().unwrap();
        assert_eq!(result[text], format!("first {n}\nlast {n}\n"));
        assert_eq!(reports.insert(n, result["id"].clone()), None, "{result:#}");
    };
    let (mut micros, mut step, mut was_inline, mut crossings) = (20_000_u64, 4000, true, 0);
    for n in 1..=ROUNDS {
        let ran = world.sh(&format!("N={n} JOB='sh job {n} {}'; {ask}", micros as f64 / 1e6));
        let result = ran.json();
        let is_inline = result["status"] == "finished";
        if is_inline {
            ran.exits(n as i32);
            report(&result, "output");
        } else {
            assert_fields(&ran.exits(124).json(), json!({"promoted_by": "window", "exit_code": null}));
        }
        if std::mem::replace(&mut was_inline, is_inline) != is_inline {
            (step, crossings) = ((step / 2).max(500), crossings + 1);
        }
        micros = if is_inline { micros + step } else { micros.saturating_sub(step) };
    }
    world.wait_until_empty();
    world.ok("ostler sweep");
    world.notices("").iter().for_each(|notice| report(notice, "tail"));
    assert!(reports.keys().copied().eq(1..=ROUNDS), "{reports:?}");
    assert!(crossings >= 10, "the race was run only {crossings} times");
}

#[test]
fn a_command_that_ends_just_as_its_window_does_is_reported_once() {
    assert_each_is_reported_once("ostler start --wait 40ms --json -- $JOB");
}

#[test]
fn a_plugin_hears_once_of_a_command_that_ends_just_as_its_window_does() {
    assert_each_is_reported_once(
        "id=$(printf %012d $N)
        ostler start --attached --quiet --lease-id $id --wait 40ms -- $JOB &
        ostler wait $id --until-promoted --json",
    );
}

//! Grades, the gate, and what `status` and `doctor` say about the machine.

use std::time::{Duration, Instant};

use crate::harness::*;

const MIB: u64 = 1 << 20;

#[test]
fn the_grade_follows_available_memory_and_lags_behind_one_reading() {
    let world = World::with_made_up_memory("");
    let status = world.json("status");
    assert_fields(
        &status,
        json!({"grade": "normal", "raw_grade": "normal", "total_bytes": 8192 * MIB, "available_bytes": 6144 * MIB}),
    );
    for (available, before, after) in
        [(1000, "normal", "warn"), (500, "warn", "critical"), (2000, "critical", "normal")]
    {
        world.set_available(available);
        assert_fields(&world.json("status"), json!({"grade": before, "raw_grade": after}));
        world.wait_for_grade(after);
    }
}

#[test]
fn the_gate_allows_delays_and_denies_by_the_settings_and_counts_it() {
    let world = World::with_settings("[guard]\nwarn_free = \"0\"\ncritical_free = \"0\"\n");
    assert_fields(&world.json("gate bash"), json!({"action": "allow"}));

    world.configure("[guard]\nwarn_free = \"999T\"\ncritical_free = \"0\"\nwarn_delay = \"700ms\"\n");
    let asked = Instant::now();
    assert_fields(&world.json("gate bash"), json!({"action": "delay", "delay_ms": 700}));
    assert!(asked.elapsed() >= Duration::from_millis(700));

    world.configure("[guard]\ncritical_free = \"100%\"\n");
    let denial = world.sh("ostler gate bash --json && touch ran").exits(1).json();
    assert_fields(&denial, json!({"action": "deny", "code": "RESOURCE_GUARD_DENIED"}));
    assert_contains(denial["reason"].as_str().unwrap(), "is available");
    assert!(!world.path("ran").exists());
    assert_fields(&world.json("status"), json!({"grade": "critical", "denied_calls": 1, "delayed_calls": 1}));
}

#[test]
fn what_relieves_or_reports_pressure_is_never_refused() {
    let world = World::with_settings("[guard]\ncritical_free = \"999T\"\n");
    for call in
        ["read", "job_kill", "lease_release", "bash --command 'kill 12'", "bash --command 'ostler list'"]
    {
        assert_eq!(world.json(&format!("gate {call}"))["action"], "allow", "{call}");
    }
    for call in ["run_command", "job_start", "bash --command 'ps; make'"] {
        world.sh(&format!("ostler gate {call}")).exits(1);
    }
    let sleeper = world.leave_idle("--session s", "sleeper");
    world.ok("ostler list && ostler end s");
    assert!(!sleeper.is_alive());
}

#[test]
fn a_denial_names_the_sessions_largest_leases_first_and_nobody_elses() {
    let world = World::with_settings("[guard]\ncritical_free = \"999T\"\n");
    for (session, name, size) in [("s", "lesser", 1), ("s", "greater", 30), ("other", "foreign", 40)] {
        world.start_job(&format!("--session {session}"), name, &format!("exec hog {name} {size}"));
        world.read(&format!("{name}.full"));
    }
    let reason = world.sh("OSTLER_SESSION=s ostler gate bash").exits(1).stdout;
    assert!(reason.find("(greater, ").unwrap() < reason.find("(lesser, ").unwrap(), "{reason}");
    assert!(!reason.contains("foreign"), "{reason}");
}

#[test]
fn two_hundred_calls_at_once_are_all_counted() {
    let world = World::with_settings("[guard]\ncritical_free = \"999T\"\n");
    let ran = world.ok("for _ in {1..200}; do ostler gate bash & done; wait");
    assert_eq!(ran.stdout.matches("RESOURCE_GUARD_DENIED").count(), 200, "{}", ran.stderr);
    assert_eq!(world.json("status")["denied_calls"], 200);
}

#[test]
fn a_fault_in_the_guard_lets_the_call_through() {
    let world = World::with_made_up_memory("[guard]\ncritical_free = \"999T\"\n");
    world.sh("ostler gate bash").exits(1);
    world.write("meminfo", "garbage\n");
    assert_eq!(world.json("gate bash")["action"], "allow");
    world.sh("ostler run -- sh -c 'exit 7'").exits(7);
    world.set_available(6144);
    world.daemon().stop();
    assert_one_warning(&world.ok("ostler gate bash").stderr, "allowed");
}

#[test]
fn status_says_who_is_eating_the_machine() {
    let world = World::new();
    world.spawn("exec hog stranger 100");
    world.start_job("--session hungry", "eater", "exec hog eater 60");
    world.start_job("--session busy", "spinner", "while :; do :; done");
    world.read("stranger.full");
    world.read("eater.full");
    let (status, busy, hungry) = wait_for("the spinner to stand out", || {
        let status = world.json("status");
        let [busy, hungry] = [0, 1].map(|place| status["sessions"][place].clone());
        (busy["cpu_percent"].as_f64()? > hungry["cpu_percent"].as_f64()?).then_some((status, busy, hungry))
    });
    assert_eq!([&busy["id"], &hungry["id"]], ["busy", "hungry"]);
    let mebibytes = |bytes: &Value| bytes.as_u64().unwrap() / MIB;
    assert!((60..80).contains(&mebibytes(&hungry["memory_bytes"])), "{status:#}");
    assert!((60..90).contains(&mebibytes(&status["agents_bytes"])), "{status:#}");
    assert!(status["agents_cpu_percent"].as_f64().unwrap() <= status["cpu_percent"].as_f64().unwrap());

    let table = world.ok("ostler status").stdout;
    let rows = ["agents", "others", "free", "hungry", "busy"].map(|row| table.find(row).unwrap());
    assert!(rows.is_sorted(), "{table}");
}

#[test]
fn doctor_warns_of_a_threshold_in_the_normal_range_and_its_advice_works() {
    let world = World::with_made_up_memory("");
    assert!(!world.ok("ostler doctor").stdout.contains("warn_free"));
    world.set_available(900);
    world.wait_for_grade("warn");
    let report = world.ok("ostler doctor").stdout;
    let advice: Vec<&str> = report.lines().filter(|line| line.contains("_free = ")).collect();
    assert_contains(&advice.concat(), "warn_free");
    world.configure(&format!("[guard]\n{}\n", advice.join("\n")));
    assert!(!world.ok("ostler doctor").stdout.contains("_free = "));
    world.wait_for_grade("normal");
}

#[test]
fn a_bad_threshold_is_named_and_does_not_close_the_gate() {
    let world = World::with_settings("[guard]\ncritical_free = \"plenty\"\n");
    assert_contains(&world.sh("ostler status").exits(0).stderr, "config.toml:2");
    world.ok("ostler gate read");
}

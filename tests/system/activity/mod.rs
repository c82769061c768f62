//! What a lease is doing, and stalls.

mod corpus;
mod ports;
mod telling;

use crate::harness::*;

const QUICK: &str = "[commands]\nstall_after = \"1s\"\n";

/// Waits for the open lease with this label to have this value in a field.
#[track_caller]
fn lease_with(world: &World, label: &str, field: &str, value: impl Into<Value>) -> Value {
    let value = value.into();
    wait_for(&format!("`{field}` of `{label}` to be {value}"), || {
        std::thread::sleep(std::time::Duration::from_millis(100));
        world.leases("").into_iter().find(|lease| lease["label"] == label && lease[field] == value)
    })
}

#[test]
fn a_first_look_tells_work_from_rest_with_the_default_settings() {
    let world = World::new();
    world.start_job("", "busy", "while :; do :; done");
    world.start_job("", "resting", "exec sleep 300");
    let resting = lease_with(&world, "resting", "activity", "idle");
    assert_fields(&resting, json!({"waiting_for": null, "stalled": false, "lost_ports": []}));
    assert!(resting["quiet_ms"].as_u64().unwrap() >= 500 && resting["cpu_percent"].as_f64().unwrap() < 5.0);
    let busy = wait_for("a share of a processor", || {
        Some(lease_with(&world, "busy", "activity", "working"))
            .filter(|it| it["cpu_percent"].as_f64() > Some(0.0))
    });
    assert_eq!(busy["quiet_ms"], 0, "{busy:#}");
    assert_fields(&world.json("register --on-release true"), json!({"activity": null, "cpu_percent": null}));
}

#[test]
fn a_stall_ends_with_its_cause_and_zero_reports_none() {
    let world = World::with_settings(QUICK);
    world.spawn("exec flock -F lock mark holder sleep 300");
    let holder = world.process("holder");
    world.start_job("", "job", "flock lock true; exec sleep 300");
    lease_with(&world, "job", "stalled", true);
    world.configure("[commands]\nstall_after = \"0s\"\n");
    assert_eq!(lease_with(&world, "job", "stalled", false)["activity"], "blocked");
    world.configure(QUICK);
    lease_with(&world, "job", "stalled", true);
    holder.kill();
    assert_fields(
        &lease_with(&world, "job", "activity", "idle"),
        json!({"stalled": false, "waiting_for": null}),
    );
}

#[test]
fn a_name_in_waiting_for_stays_text_and_loses_its_credential() {
    let world = World::new();
    world.start_job("", "job", "f=$(printf 'a\\033[2J password=hunter2'); mkfifo \"$f\"; cat \"$f\"");
    let lease = lease_with(&world, "job", "activity", "blocked");
    let sentence = lease["waiting_for"].as_str().unwrap();
    assert_contains(sentence, r"a\u{1b}[2J password=");
    assert!(!sentence.contains("hunter2") && lease["stalled"] == false, "{lease:#}");
}

#[test]
fn a_thread_that_wakes_an_event_loop_does_no_work() {
    let world = World::with_settings(QUICK);
    world.spawn("exec flock -F lock mark holder sleep 300");
    world.process("holder");
    // In an idle npm the collector does this every eight seconds.
    let script = r#"setInterval(fs.stat, 500, ".", () => {}); child_process.exec("flock lock true")"#;
    world.write("runner", script);
    world.start_job("", "job", "exec node -e \"$(cat runner)\"");
    lease_with(&world, "job", "stalled", true);
}

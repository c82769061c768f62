//! The end of a background command is news until somebody acknowledges it.

use std::collections::BTreeSet;

use crate::harness::*;

fn ids(notices: &[Value]) -> BTreeSet<String> {
    let ids: BTreeSet<String> = notices.iter().map(|notice| id_of(notice).to_owned()).collect();
    assert_eq!(ids.len(), notices.len(), "{notices:#?}");
    ids
}

#[test]
fn a_notice_says_what_ended_how_and_with_what_last_words() {
    let world = World::new();
    let id = world.start_job(
        "--session s",
        "build",
        "await go; dd if=/dev/zero of=/dev/null bs=24M count=1; seq 100; exit 2",
    );
    assert_eq!(world.notices(""), [] as [Value; 0]);
    assert_eq!(world.error(&format!("notices --ack {id}"), 1)["code"], "refused");
    world.write("go", "\n");
    world.lease("build", "closed");

    let notice = &world.notices("--session s")[0];
    assert_fields(
        notice,
        json!({"id": id, "label": "build", "status": "finished", "exit_code": 2, "stopped_by": null}),
    );
    assert!(notice["tail"].as_str().unwrap().ends_with("\n99\n100\n"), "{notice:#}");
    assert!(notice["duration_ms"].as_u64().unwrap() > 0, "{notice:#}");
    assert!((24 << 20..64 << 20).contains(&notice["peak_memory_bytes"].as_u64().unwrap()), "{notice:#}");
    let shown = world.ok("ostler notices").stdout;
    for part in ["(build) exited with 2 after", "peak memory", "| 100"] {
        assert_contains(&shown, part);
    }
    assert_eq!(world.notices("--session other"), [] as [Value; 0]);
    assert_eq!(world.notices(&format!("--ack {id}")), [] as [Value; 0]);
}

#[test]
fn a_notice_says_why_ostler_stopped_its_command() {
    let world = World::new();
    world.sh("ostler start --wait 0s --ttl 50ms --label job -- sleep 300").exits(124);
    world.lease("job", "closed");
    assert_fields(&world.notices("")[0], json!({"stopped_by": "ttl", "signal": 15}));
    assert_contains(&world.ok("ostler notices").stdout, "Stopped by");
}

#[test]
fn a_job_whose_leftovers_still_run_has_its_notice_once() {
    let world = World::new();
    let id = world.start_job("", "job", "await go; idle left & echo done");
    world.write("go", "\n");
    wait_until("the notice", || world.notices("").len() == 1);
    world.notices(&format!("--ack {id}"));
    world.daemon().kill();
    world.process("left").kill();
    world.lease("job", "closed");
    assert_eq!(world.notices(""), [] as [Value; 0]);
}

#[test]
fn wait_acknowledges_only_a_result_that_it_delivered() {
    let world = World::new();
    let id = world.start_job("", "job", "await go; echo done");
    world.write("go", "\n");
    world.sh(&format!("exec 3> >(true); wait $!; ostler wait {id} >&3; ostler wait {id} --json >/dev/full"));
    assert_eq!(world.notices("").len(), 1);
    world.ok(&format!("ostler wait {id}"));
    assert_eq!(world.notices("").len(), 0);
}

#[test]
fn only_its_own_sessions_wait_takes_a_notice() {
    let world = World::new();
    let id = world.start_job("--session mine --parent above", "job", "await go; echo done");
    world.write("go", "\n");
    for stranger in ["OSTLER_SESSION=other", "OSTLER_SESSION=above", ""] {
        assert_eq!(world.ok(&format!("{stranger} ostler wait {id}")).stdout, "done\n");
        assert_eq!(world.notices("--session mine").len(), 1, "{stranger}");
    }
    world.ok(&format!("OSTLER_SESSION=mine ostler wait {id}"));
    assert_eq!(world.notices("").len(), 0);
}

#[test]
fn twenty_notices_survive_a_client_that_drops_and_a_daemon_that_dies() {
    let world = World::new();
    // Opening a named pipe waits for its other end, so one writer sets them all off.
    world.ok("mkfifo gate");
    let mut owed: BTreeSet<String> = (0..20)
        .map(|n| {
            world.start_job("--session s", &n.to_string(), &format!(": <gate; echo result {n}; exit {n}"))
        })
        .collect();
    world.spawn("exec sleep 300 >gate");
    world.daemon().kill();
    wait_until("every notice", || ids(&world.notices("--session s")) == owed);
    for notice in world.notices("") {
        let n: u8 = notice["label"].as_str().unwrap().parse().unwrap();
        assert_fields(&notice, json!({"exit_code": n, "tail": format!("result {n}\n")}));
    }

    while !owed.is_empty() {
        world.ok("ostler notices --json | head -c 100");
        assert_eq!(ids(&world.notices("--session s")), owed);
        let heard: Vec<String> = (0..4).filter_map(|_| owed.pop_first()).collect();
        let daemon = world.daemon();
        world.notices(&format!("--ack {}", heard.join(" ")));
        daemon.kill();
    }
    assert_eq!(world.notices(""), [] as [Value; 0]);
}

#[test]
fn an_acknowledgement_with_a_wrong_id_loses_nothing() {
    let world = World::new();
    let id = world.start_job("", "job", "await go");
    world.write("go", "\n");
    world.lease("job", "closed");
    assert_eq!(world.error(&format!("notices --ack {id} zzzzzz"), 1)["code"], "not_found");
    assert_eq!(world.notices("").len(), 1);
}

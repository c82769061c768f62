//! What other programs rely on, and what a person reads.

use jiff::Timestamp;

use crate::harness::*;

#[track_caller]
fn assert_is_lease(lease: &Value, state: &str) {
    assert!(
        ["id", "session", "kind", "label", "policy"].iter().all(|field| lease[field].is_string()),
        "{lease:#}"
    );
    assert!(lease["pids"].is_array() && lease["ports"].is_array(), "{lease:#}");
    assert_eq!(lease["state"], state);
    lease["created_at"].as_str().unwrap().parse::<Timestamp>().unwrap();
    if let Some(deadline) = lease.get("expires_at").unwrap().as_str() {
        deadline.parse::<Timestamp>().unwrap();
    }
    assert_eq!(lease.get("close_reason").unwrap().is_string(), state == "closed");
}

#[test]
fn every_command_about_a_lease_prints_the_same_shape() {
    let world = World::new();
    let lease = world.json(&format!("register --session s --pid {}", world.start_idle("process").pid));
    let id = id_of(&lease);
    assert_is_lease(&lease, "active");
    for command in ["pin", "pin", "unpin", "unpin", "renew --ttl 1h"] {
        assert_is_lease(&world.json(&format!("{command} {id}")), "active");
    }
    assert_is_lease(&world.leases("")[0], "active");
    for _ in 0..2 {
        assert_is_lease(&world.json(&format!("release {id}")), "closed");
    }
    assert_is_lease(&world.leases("--all")[0], "closed");
    world.leave_idle("--session s", "command");
    assert_is_lease(&world.json("end s")["leases"][0], "closed");
    assert_eq!(world.json("sweep")["leases"], json!([]));
}

#[test]
fn pids_leave_out_ostlers_own_processes() {
    let world = World::new();
    world.spawn(
        "ostler exec --label outer -- mark shell sh -c 'ostler exec --label inner -- idle inner; true'",
    );
    let (shell, inner) = (world.process("shell"), world.process("inner"));
    assert_eq!(world.lease("outer", "active")["pids"], json!([shell.pid]));
    assert_eq!(world.lease("inner", "active")["pids"], json!([inner.pid]));
}

#[test]
fn sessions_status_and_doctor_report_what_is_so() {
    let world = World::new();
    let holder = world.start_idle("holder");
    world.leave_idle(&format!("--session s --holder {}", holder.pid), "sleeper");
    let session = &world.json("sessions")["sessions"][0];
    assert_fields(session, json!({"id": "s", "parent": null, "holder_pid": holder.pid}));
    assert!(session["memory_bytes"].as_u64().unwrap() > 0);
    let status = world.json("status");
    assert_eq!(status["daemon_pid"], world.daemons()[0].pid);
    assert!(
        (1..=status["total_bytes"].as_u64().unwrap()).contains(&status["available_bytes"].as_u64().unwrap())
    );
    assert!(["subreaper", "cgroup"].contains(&world.json("doctor")["containment"].as_str().unwrap()));
}

#[test]
fn list_filters_by_session_and_state() {
    let world = World::new();
    world.leave_idle("--session a", "one");
    world.leave_idle("--session b", "two");
    world.ok("ostler exec --session a --label done -- true");
    let labels = |options| Value::from_iter(world.leases(options).iter().map(|lease| lease["label"].clone()));
    assert_eq!(labels(""), json!(["one", "two"]));
    assert_eq!(labels("--session a"), json!(["one"]));
    assert_eq!(labels("--session a --all"), json!(["one", "done"]));
    assert_eq!(labels("--session c --all"), json!([]));
}

#[test]
fn a_failure_exits_1_and_bad_usage_2_with_one_document() {
    let world = World::new();
    for (arguments, exit, code) in [
        ("pin zzzzzz", 1, "not_found"),
        ("unpin zzzzzz", 1, "not_found"),
        ("renew zzzzzz --ttl 1h", 1, "not_found"),
        ("release zzzzzz", 1, "not_found"),
        ("end nobody", 1, "not_found"),
        ("pin", 2, "usage"),
        ("renew zzzzzz --ttl soon", 2, "usage"),
        ("list --port 70000", 2, "usage"),
        ("register", 2, "usage"),
        ("register --pid 0 --on-release true", 2, "usage"),
        ("register --on-release ' '", 2, "usage"),
        ("completions no-such-shell", 2, "usage"),
        ("no-such-command", 2, "usage"),
        ("exec", 125, "usage"),
    ] {
        let error = world.error(arguments, exit);
        assert!(error["code"] == code && error["message"].is_string(), "{arguments}: {error}");
        let ran = world.sh(&format!("ostler {arguments}")).exits(exit);
        assert!(ran.stdout.is_empty() && !ran.stderr.is_empty(), "{ran:?}");
    }
}

#[test]
fn a_short_id_is_enough_and_a_tiny_one_is_not() {
    let world = World::new();
    let sleeper = world.leave_idle("", "sleeper");
    let lease = world.lease("sleeper", "active");
    for too_short in ["''", "%", &id_of(&lease)[..1]] {
        let error = world.error(&format!("release {too_short}"), 1);
        assert_eq!(error["code"], "not_found");
        assert_contains(error["message"].as_str().unwrap(), "at least 4 characters");
    }
    assert!(sleeper.is_alive());
    assert_eq!(world.json(&format!("release {}", id_of(&lease)[..4].to_uppercase()))["id"], lease["id"]);
    assert!(!sleeper.is_alive());
}

#[test]
fn the_table_says_what_whose_and_how_long_and_then_who_closed_it() {
    let world = World::new();
    world.ok("ostler exec --session docs --label web --ttl 90m -- sh -c 'serve web >/dev/null 2>&1 &'");
    let port = world.read("web.port");
    let table = world.ok("ostler list").stdout;
    for part in ["AGE", "command", "web", "docs", "MiB", &port, "1h 29m left"] {
        assert_contains(&table, part);
    }
    world.ok(&format!("OSTLER_SESSION=tidy ostler release {}", id_of(&world.lease("web", "active"))));
    assert_contains(
        &world.ok("ostler list --all").stdout,
        "closed by `ostler release` in session tidy (it was released)",
    );
}

#[test]
fn labels_and_names_stay_text() {
    const LABEL: &str = "\x1b]0;title\x07\x1b[2J\u{9b}\u{202e}\r\n'); DROP TABLE leases; -- $(touch ran) 中";
    let world = World::new();
    world.write("label", LABEL);
    let ran = world.ok(r#"odd=$'./\e[31m) S 1'; cp /bin/sleep "$odd"
        ostler run -- sh -c '"$0" 300 & ostler exec --pin --label "$(cat label)" -- sh -c "idle pinned &"' "$odd"
        ostler list --all; ostler status; ostler release "$(cat label)"; ostler end "$(cat label)"; ostler daemon stop"#);
    let shown = ran.stdout + &ran.stderr;
    assert_contains(&shown, r"\u{1b}]0;title");
    assert_contains(&shown, r"reclaimed 1 process (\u{1b}[31m) S 1)");
    assert!(!shown.contains(|it: char| (it.is_control() && it != '\n') || it == '\u{202e}'), "{shown:?}");
    world.lease(LABEL, "active");
    assert!(!world.path("ran").exists());
}

#[test]
fn a_huge_command_line_is_run_and_leased() {
    let world = World::new();
    let ran = world.ok(
        "word=$(printf %0100000d 0); ostler exec -- sh -c 'echo $#' $(for _ in {1..15}; do echo $word; done)",
    );
    assert_eq!((ran.stdout.as_str(), ran.stderr.as_str()), ("14\n", ""));
    assert!(world.leases("--all")[0]["label"].as_str().unwrap().len() < 1000);
}

#[test]
fn every_command_has_help_with_an_example_completions_and_a_manual_page() {
    let world = World::new();
    let help = world.ok("ostler --help").stdout;
    let lines = help.lines().take_while(|line| *line != "Options:").filter(|line| line.starts_with("  "));
    let commands: Vec<&str> = lines.filter_map(|line| line.split_whitespace().next()).collect();
    assert!(commands.contains(&"run") && commands.contains(&"completions"), "{help}");
    let completions = world.ok("ostler completions bash >script && bash -n script && cat script").stdout;
    world.ok("ostler man pages");
    assert_contains(&world.read("pages/ostler-exec.1"), r"\-\-ttl");
    for command in commands {
        assert_contains(&world.ok(&format!("ostler {command} --help")).stdout, "Example");
        assert_contains(&completions, command);
        assert!(world.path(&format!("pages/ostler-{command}.1")).exists(), "{command}");
    }
    assert_eq!(world.daemons(), []);
}

#[test]
fn a_reader_that_has_left_is_no_error() {
    let ran = World::new().ok("exec 3> >(true); wait $!; ostler list >&3 && ostler completions zsh >&3");
    assert_eq!(ran.stderr, "");
}

//! A command runs as it would without ostler, and never blocks the conversation.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::json;

use crate::actor::counted;
use crate::world::{Ran, World, kill, wait_for};

crate::tests![
    streams_and_exit_codes_pass_through,
    a_flood_arrives_whole_and_in_order,
    arguments_arrive_unchanged,
    a_missing_program_exits_with_127,
    a_short_command_answers_inline,
    a_long_command_is_promoted_and_can_be_followed,
    a_follower_leaves_once_it_has_no_reader,
    a_server_is_promoted_with_its_port,
    a_result_survives_a_killed_daemon,
    a_plugin_reaches_the_daemon_through_the_bridge,
    doctor_names_the_containment,
    doctor_names_what_is_absent,
    the_self_test_passes_and_leaves_nothing,
];

pub const AWKWARD: [&str; 9] =
    ["", "two words", "a\"b", r"back\", r#"\"\\"#, "%PATH%", "a&b|c>d", "$HOME", "żółć 马"];

fn streams_and_exit_codes_pass_through(world: &World) {
    let mut child = world
        .command("ostler exec -- act copy - complain oops exit 7")
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(b"typed\n").unwrap();
    let ran = Ran::of(child).exits(7);
    assert_eq!((ran.stdout.as_str(), ran.stderr.as_str()), ("typed\n", "oops\n"));
}

fn a_flood_arrives_whole_and_in_order(world: &World) {
    assert!(world.run("ostler exec -- act count 1000000").exits(0).stdout == counted(1_000_000));
}

fn arguments_arrive_unchanged(world: &World) {
    let ran = Ran::of(world.command("ostler exec -- act words -").args(AWKWARD).spawn().unwrap());
    assert_eq!(ran.exits(0).json(), json!(AWKWARD));
}

fn a_missing_program_exits_with_127(world: &World) {
    assert!(
        world.run("ostler exec -- no-such-program").exits(127).stderr.contains("cannot run no-such-program")
    );
}

fn a_short_command_answers_inline(world: &World) {
    let result =
        world.run("ostler start --json --wait 1m -- act say out complain error exit 5").exits(5).json();
    assert_eq!((&result["output"], &result["promoted_by"]), (&json!("out\nerror\n"), &json!(null)));
}

fn a_long_command_is_promoted_and_can_be_followed(world: &World) {
    let result = world
        .run("ostler start --json --wait 200ms -- act await one say first await two say last")
        .exits(124)
        .json();
    assert_eq!((&result["status"], &result["promoted_by"]), (&json!("running"), &json!("window")));
    let id = result["id"].as_str().unwrap();
    let mut follower = world.spawn(&format!("ostler logs --follow {id}"));
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines().map(Result::unwrap);
    world.touch("one");
    assert_eq!(lines.next().unwrap(), "first");
    world.touch("two");
    assert_eq!(lines.collect::<Vec<_>>(), ["last"]);
    assert_eq!(world.json(&format!("wait {id}"))["output"], "first\nlast\n");
    Ran::of(follower).exits(0);
}

fn a_follower_leaves_once_it_has_no_reader(world: &World) {
    world.run("ostler start --wait 0s --label job -- act say first await more say next idle job").exits(124);
    let mut follower = world.spawn(&format!("ostler logs --follow {}", world.lease_id("job")));
    let first = BufReader::new(follower.stdout.take().unwrap()).lines().next();
    assert_eq!(first.unwrap().unwrap(), "first");
    world.touch("more");
    assert!(wait_for("the follower's end", || follower.try_wait().unwrap()).success());
    assert!(world.actor("job").is_alive());
}

fn a_server_is_promoted_with_its_port(world: &World) {
    // Ports that the system hands out are not taken for a server's.
    let free = || {
        Some(fastrand::u16(20_000..30_000))
            .filter(|port| std::net::TcpListener::bind(("127.0.0.1", *port)).is_ok())
    };
    let port = wait_for("a free port", free);
    let result = world
        .run(&format!("ostler start --json --wait 1m --session s -- act serve {port} idle server"))
        .exits(124)
        .json();
    assert_eq!((&result["promoted_by"], &result["ports"]), (&json!("listening"), &json!([port])));
    assert_eq!(
        world.json(&format!("register --session s --port {port}"))["pids"],
        json!([world.actor("server").id.pid])
    );
    world.json("end s");
    assert!(std::net::TcpStream::connect(("127.0.0.1", port)).is_err());
}

fn a_result_survives_a_killed_daemon(world: &World) {
    let result =
        world.run("ostler start --json --wait 0s -- act mark job await go say done exit 9").exits(124).json();
    let job = world.actor("job");
    kill(world.daemon());
    world.touch("go");
    job.wait_until_gone();
    let result = world.run(&format!("ostler wait --json {}", result["id"].as_str().unwrap())).exits(9).json();
    assert_eq!((&result["status"], &result["output"]), (&json!("finished"), &json!("done\n")));
}

fn a_plugin_reaches_the_daemon_through_the_bridge(world: &World) {
    let line = format!("ostler bridge --session host --holder {}", world.stranger("host").id.pid);
    let mut bridge = world.command(&line).stdin(Stdio::piped()).spawn().unwrap();
    let mut input = bridge.stdin.take().unwrap();
    writeln!(input, "{}", json!({ "id": 1, "method": "sessions" })).unwrap();
    let mut lines = BufReader::new(bridge.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.find(|line| line.contains(r#""id":1"#)).unwrap().contains(r#""id":"host""#));
    drop(input);
    Ran::of(bridge).exits(0);
}

fn doctor_names_the_containment(world: &World) {
    let native = if cfg!(windows) { "job" } else { "subreaper" };
    assert_eq!(world.json("doctor")["containment"], if world.is_scanning() { "scan" } else { native });
}

fn doctor_names_what_is_absent(world: &World) {
    let names_it = world.run("ostler doctor").stdout.contains("`leftovers`");
    assert_eq!(names_it, !world.run("ostler leftovers").status.success());
}

fn the_self_test_passes_and_leaves_nothing(world: &World) {
    let temporary = world.path("temporary");
    std::fs::create_dir(&temporary).unwrap();
    let mut doctor = world.command("ostler doctor --self-test --json --patience 5m");
    let report =
        Ran::of(doctor.env("TMPDIR", &temporary).env("TMP", &temporary).spawn().unwrap()).exits(0).json();
    let passed = report["checks"].as_array().unwrap().iter().filter(|check| check["level"] == "ok");
    let names: Vec<_> = passed.map(|check| &check["name"]).collect();
    assert_eq!(names, ["reclaim", "pin", "stranger", "promotion", "cap", "tidying"]);
    assert_eq!(std::fs::read_dir(temporary).unwrap().count(), 0);
    assert!(world.leases("--all").is_empty());
}

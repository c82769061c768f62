//! How long ostler's commands take.

use std::fs::File;
use std::net::TcpListener;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use serde_json::json;

use crate::pueue::Pueue;
use crate::stage::{Owned, Stage};
use crate::timing::{millis, race, spread, time};

const TRIVIAL: [&str; 3] = ["bash", "-c", "true"];

pub fn exec() {
    let stage = Stage::new();
    let through = |program, options: &[&str]| time(stage.command(program, options).args(TRIVIAL));
    race(
        500,
        &mut [
            ("bash -c true", &mut || time(&mut stage.command("bash", &TRIVIAL[1..]))),
            ("through tini -s", &mut || through("tini", &["-s", "--"])),
            ("through tsp -f", &mut || through("tsp", &["-f", "-n"])),
            ("through ostler exec", &mut || time(stage.ostler(&["exec", "--"]).args(TRIVIAL))),
            ("the same, as `cargo install` builds it", &mut || {
                through(env!("CARGO_BIN_EXE_ostler"), &["exec", "--"])
            }),
        ],
    );
    time(&mut stage.command("tsp", &["-K"]));
    let pueue = Pueue::start(&stage);
    race(
        21,
        &mut [
            ("bash -c true", &mut || time(&mut stage.command("bash", &TRIVIAL[1..]))),
            ("through pueue", &mut || pueue.run("bash -c true")),
        ],
    );
}

pub fn hook() {
    let stage = Stage::new();
    let call = |event: &str, command: &str| {
        let input = stage.home.path().join("input.json");
        let fields =
            json!({"hook_event_name": event, "tool_name": "Bash", "tool_input": {"command": command}});
        std::fs::write(&input, fields.to_string()).unwrap();
        let complaints = stage.home.path().join("stderr");
        let mut hook = stage.ostler(&["hook", "claude"]);
        let taken = time(hook.stdin(File::open(input).unwrap()).stderr(File::create(&complaints).unwrap()));
        // A hook that fails exits with 0 too, and sooner.
        assert_eq!(std::fs::read_to_string(complaints).unwrap(), "");
        taken
    };
    race(
        500,
        &mut [
            ("bash -c true", &mut || time(&mut stage.command("bash", &TRIVIAL[1..]))),
            ("ostler hook, before a command", &mut || call("PreToolUse", "cargo test")),
            ("ostler hook, after a command", &mut || call("PostToolUse", "cargo test")),
            ("ostler hook, before a kill by name", &mut || call("PreToolUse", "pkill -f no-such-program")),
        ],
    );
}

pub fn status() {
    let stage = Stage::new();
    let _strangers: Vec<Owned> =
        (0..450).map(|_| Owned(stage.command("sleep", &["600"]).spawn().unwrap())).collect();
    stage.json(&["start", "--wait", "0s", "--", "sh", "-c", "sleep 600 & sleep 600 & sleep 600"]);
    race(
        100,
        &mut [
            ("ps -e, with 450 unrelated processes", &mut || time(&mut stage.command("ps", &["-e"]))),
            ("ostler status", &mut || time(&mut stage.ostler(&["status"]))),
            ("ostler list", &mut || time(&mut stage.ostler(&["list"]))),
        ],
    );
}

pub fn overview() {
    let stage = Stage::new();
    let _strangers: Vec<Owned> =
        (0..450).map(|_| Owned(stage.command("sleep", &["600"]).spawn().unwrap())).collect();
    (0..1000).for_each(|_| _ = time(&mut stage.ostler(&["exec", "--", "true"])));
    for number in 0..100 {
        let script = match number % 10 {
            0 => "python3 -m http.server -b 127.0.0.1 0; true",
            _ => "exec sleep 600",
        };
        let project = format!("project-{}", number % 7);
        time(&mut stage.command("git", &["init", "-q", &project]));
        stage.json(&["start", "--wait", "0s", "--", "sh", "-c", &format!("cd {project} && {script}")]);
    }
    race(
        100,
        &mut [
            ("ps -e, with 450 unrelated processes and 100 leases", &mut || {
                time(&mut stage.command("ps", &["-e"]))
            }),
            ("ostler", &mut || time(&mut stage.ostler(&[]))),
        ],
    );
}

pub fn scale() {
    let (empty, crowded) = (Stage::new(), Stage::new());
    let exec = |stage: &Stage| time(stage.ostler(&["exec", "--"]).args(TRIVIAL));
    let compare = |leases: &str, list: &[&str]| {
        race(
            200,
            &mut [
                ("exec with no leases", &mut || exec(&empty)),
                (&format!("exec with {leases}"), &mut || exec(&crowded)),
            ],
        );
        spread(&format!("{} with {leases}", list.join(" ")), 11, || time(&mut crowded.ostler(list)), millis);
    };
    for (before, live) in [(0, 100), (100, 1000)] {
        (before..live).for_each(|_| drop(crowded.json(&["start", "--wait", "0s", "--", "sleep", "3600"])));
        compare(&format!("{live} live leases"), &["list"]);
    }
    crowded.json(&["end", "bench"]);
    for (before, closed) in [(1400, 10_000), (10_200, 100_000)] {
        (before..closed).for_each(|_| _ = time(&mut crowded.ostler(&["exec", "--", "true"])));
        compare(&format!("{closed} closed leases"), &["list"]);
    }
}

pub fn server() {
    let stage = Stage::new();
    let start = || {
        let port = (18_000..19_000).find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap();
        let began = Instant::now();
        let result = stage.json(&[
            "start",
            "--",
            "python3",
            "-m",
            "http.server",
            "-b",
            "127.0.0.1",
            &port.to_string(),
        ]);
        assert!(result["promoted_by"] == "listening" && result["ports"][0] == port, "{result}");
        began.elapsed()
    };
    spread("start -- python3 -m http.server", 5, start, millis);
}

pub fn result() {
    let stage = Stage::new();
    let deliver = || {
        let started = stage.json(&["start", "--wait", "0s", "--", "sh", "-c", "sleep 0.1; exec date +%s%N"]);
        let result = stage.json(&["wait", started["id"].as_str().unwrap()]);
        let last_word = Duration::from_nanos(result["output"].as_str().unwrap().trim().parse().unwrap());
        SystemTime::now().duration_since(UNIX_EPOCH + last_word).unwrap()
    };
    spread("from a command's last act to the exit of wait", 50, deliver, millis);
}

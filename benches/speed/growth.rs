//! What ten times the work costs.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::stage::{Owned, Stage};
use crate::timing::{race, time};

pub fn all() {
    let [few, many] = [500, 5000].map(with_closed_logs);
    let exec = |stage: &Stage| time(&mut stage.ostler(&["exec", "--", "true"]));
    race(
        200,
        &mut [
            ("exec with 500 closed logs and 25 jobs", &mut || exec(&few)),
            ("exec with 5,000 closed logs and 25 jobs", &mut || exec(&many)),
        ],
    );
    drop((few, many));
    race(
        5,
        &mut [
            ("daemon's work on 40 deaths under a killed keeper", &mut || deaths(40)),
            ("daemon's work on 400 deaths under a killed keeper", &mut || deaths(400)),
        ],
    );
    race(
        7,
        &mut [
            ("ending 300 sessions of one holder", &mut || endings(300)),
            ("ending 3,000 sessions of one holder", &mut || endings(3000)),
        ],
    );
}

fn with_closed_logs(count: usize) -> Stage {
    let stage = Stage::new();
    for (count, command) in [(count, ["echo", "word"]), (25, ["sleep", "600"])] {
        let wait = if command[0] == "sleep" { "0s" } else { "1m" };
        (0..count).for_each(|_| drop(stage.json(&[&["start", "--wait", wait, "--"][..], &command].concat())));
    }
    stage
}

fn processor_time(pid: u32) -> Duration {
    let figures = std::fs::read_to_string(format!("/proc/{pid}/schedstat")).unwrap();
    Duration::from_nanos(figures.split(' ').next().unwrap().parse().unwrap())
}

/// They are killed one by one, so that the daemon hears of each.
fn deaths(count: usize) -> Duration {
    let stage = Stage::new();
    let script = format!("for i in $(seq {count}); do sleep 600 & done");
    time(&mut stage.ostler(&["exec", "--label", "many", "--", "sh", "-c", &script]));
    let (pids, daemon) = (stage.pids_of("many", count), stage.daemon_pid());
    let kill = |pid: u32| time(&mut stage.command("kill", &["-9", &pid.to_string()]));
    kill(ostler_os::process::with_pid(pids[0]).unwrap().parent);
    while std::fs::read_dir(stage.home.path().join("state/records")).unwrap().count() < count {
        std::thread::sleep(Duration::from_millis(20));
    }
    stage.json(&["sessions"]);
    let before = processor_time(daemon);
    for pid in pids {
        kill(pid);
        std::thread::sleep(Duration::from_millis(5));
    }
    while stage.json(&["list"])["leases"] != json!([]) {}
    processor_time(daemon) - before
}

fn endings(count: usize) -> Duration {
    let stage = Stage::new();
    let holder = Owned(stage.command("sleep", &["600"]).spawn().unwrap());
    let mut bridge = stage.ostler(&["bridge", "--session", "host", "--holder", &holder.0.id().to_string()]);
    let mut bridge = Owned(bridge.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
    let mut lines = BufReader::new(bridge.0.stdout.take().unwrap()).lines();
    for id in 1..=count {
        let open =
            json!({"id": id, "method": "open", "params": {"session": format!("s{id}"), "parent": "host"}});
        bridge.0.stdin.as_mut().unwrap().write_all(format!("{open}\n").as_bytes()).unwrap();
        lines.find(|line| line.as_ref().unwrap().contains("\"result\"")).unwrap().unwrap();
    }
    let began = Instant::now();
    drop(holder);
    while stage.json(&["sessions"])["sessions"].as_array().unwrap().len() > 1 {}
    began.elapsed()
}

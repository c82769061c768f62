//! How fast things are stopped.

use std::time::{Duration, Instant};

use ostler_os::process;

use crate::stage::{Owned, Stage};
use crate::timing::{mebibytes, millis, race, report, spread, time};

pub fn reclaim() {
    let stage = Stage::new();
    let once = |knows_pids: bool| {
        let holder = Owned(stage.command("sleep", &["600"]).spawn().unwrap());
        let pid = holder.0.id().to_string();
        let script = "for i in $(seq 200); do setsid sleep 600 & done";
        time(&mut stage.ostler(&[
            "exec",
            "--session",
            &pid,
            "--holder",
            &pid,
            "--label",
            &pid,
            "--",
            "sh",
            "-c",
            script,
        ]));
        let pids = stage.pids_of(&pid, 200);
        let members: Vec<_> = pids.into_iter().map(|pid| process::with_pid(pid).unwrap().id).collect();
        std::thread::sleep(Duration::from_millis(300));
        let began = Instant::now();
        if knows_pids {
            members.iter().for_each(|member| kill(member.pid));
        } else {
            drop(holder);
        }
        for member in members {
            while process::read(member).is_some() {
                std::thread::sleep(Duration::from_micros(500));
            }
        }
        began.elapsed()
    };
    race(
        21,
        &mut [
            ("200 processes gone after a kill of each pid", &mut || once(true)),
            ("after their holder is killed", &mut || once(false)),
        ],
    );
}

/// Its parent is a keeper that has not collected it, so the pid is still its own.
fn kill(pid: u32) {
    let pid = rustix::process::Pid::from_raw(pid.cast_signed()).unwrap();
    rustix::process::kill_process(pid, rustix::process::Signal::TERM).unwrap();
}

pub fn forks() {
    let stage = Stage::new();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/system/forker.c");
    time(&mut stage.command("cc", &["-o", "forker", source]));
    let start =
        |words: &[&str]| time(stage.ostler(&["exec", "--session", "forks", "--", "./forker"]).args(words));
    let end = || time(&mut stage.ostler(&["end", "forks"]));
    let is_gone = || stage.command("flock", &["--nonblock", "alive", "true"]).status().unwrap().success();
    let has_escaped = |words: &[&str]| {
        start(words);
        end();
        let has_escaped = !is_gone();
        let _ = std::fs::remove_file(stage.home.path().join("alive"));
        has_escaped
    };
    for (what, runs, forks) in [("five quick forks", 10_000, "5"), ("a chain that never rests", 500, "4000")]
    {
        let escapes = (0..runs).filter(|_| has_escaped(&["1", forks, "0", "s"])).count();
        report(format_args!("escapes of {what}"), format_args!("{escapes} of {runs}"));
    }
    let crowd = || {
        // Root has no limit on processes, so the forks are counted too.
        start(&["300", "1000", "5000", "t"]);
        let took = end();
        assert!(is_gone());
        took
    };
    spread("300 that ignore TERM and fork every 5 ms are gone", 7, crowd, millis);
}

pub fn cap() {
    let stage = Stage::new();
    let hog = "import time\nheld = [b'x' * (1 << 20) for _ in range(1024)]\ntime.sleep(10)";
    let once = || {
        let result = stage.json(&["start", "--memory", "256M", "--", "python3", "-c", hog]);
        assert_eq!(result["stopped_by"], "memory_cap");
        // For one process, this is the kernel's own high-water mark.
        result["peak_memory_bytes"].as_u64().unwrap()
    };
    spread("peak of a flat-out hog under a 256 MiB cap", 21, once, mebibytes);
}

//! How fast things are stopped.

use std::time::{Duration, Instant};

use ostler_os::process;

use crate::stage::{Owned, Stage};
use crate::timing::{mebibytes, millis, spread, time};

pub fn reclaim() {
    let stage = Stage::new();
    let once = || {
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
        drop(holder);
        for member in members {
            while process::read(member).is_some() {
                std::thread::sleep(Duration::from_micros(500));
            }
        }
        began.elapsed()
    };
    spread("200 processes gone after their holder is killed", 11, once, millis);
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

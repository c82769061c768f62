//! What ostler's own processes cost while nothing happens.

use std::time::Duration;

use ostler_os::process;

use crate::pueue::Pueue;
use crate::stage::{Owned, Stage};
use crate::timing::{mebibytes, report};

const WINDOW: Duration = Duration::from_secs(30);

fn sum(pid: u32, file: &str, prefix: &str) -> u64 {
    let text = std::fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap();
    let lines = text.lines().filter(|line| line.starts_with(prefix));
    lines.map(|line| line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap()).sum()
}

pub fn idle() {
    let stage = Stage::new();
    let _fronts = [["exec", "--", "sleep", "600"], ["run", "--", "sleep", "601"]]
        .map(|arguments| Owned(stage.ostler(&arguments).spawn().unwrap()));
    let keeper_of = |label| process::with_pid(stage.pids_of(label, 1)[0]).unwrap().parent;
    let daemon = stage.json(&["status"])["daemon_pid"].as_u64().unwrap() as u32;
    let pueue = Pueue::start(&stage);
    let all = [
        ("pueued", pueue.daemon.0.id()),
        ("the daemon", daemon),
        ("a keeper", keeper_of("sleep 600")),
        ("a keeper with run's cap", keeper_of("sleep 601")),
    ];
    let wake_ups = |pid| -> u64 {
        let threads =
            std::fs::read_dir(format!("/proc/{pid}/task")).unwrap().map(|it| it.unwrap().file_name());
        threads
            .map(|thread| sum(pid, &format!("task/{}/status", thread.display()), "voluntary_ctxt_switches"))
            .sum()
    };
    let before = all.map(|(_, pid)| wake_ups(pid));
    std::thread::sleep(WINDOW);
    for ((name, pid), before) in all.into_iter().zip(before) {
        let [resident, private] =
            ["Rss:", "Private_"].map(|prefix| mebibytes(sum(pid, "smaps_rollup", prefix) << 10));
        let rate = (wake_ups(pid).saturating_sub(before)) as f64 / WINDOW.as_secs_f64();
        report(name, format_args!("{resident} resident, {private} private, {rate:.2} wake-ups/s"));
    }
}

//! What ostler's own processes cost while nothing happens.

use std::collections::BTreeMap;
use std::time::Duration;

use ostler_core::model::process::Process;
use ostler_core::tree::senses::Senses;
use ostler_os::process;
use ostler_os::senses::SystemSenses;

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

/// Each agent is a shell under `run`, whose one command is a browser.
pub fn browsers() {
    let stage = Stage::new();
    let _agents = ["first", "second"].map(|name| {
        let options =
            format!("--headless --no-sandbox --remote-debugging-port=0 --user-data-dir={name} about:blank");
        let script = format!("'{}' exec --label {name} -- chromium {options} & wait", stage.binary);
        Owned(stage.ostler(&["run", "--", "sh", "-c", &script]).spawn().unwrap())
    });
    for name in ["first", "second"] {
        stage.pids_of(name, 5);
    }
    std::thread::sleep(WINDOW / 2);
    let home = stage.home.path().to_str();
    let is_ours = |it: &Process| it.is_ostler() && process::variable(it.id, "OSTLER_HOME").as_deref() == home;
    let mut ours: Vec<Process> = process::try_all().unwrap().into_iter().filter(is_ours).collect();
    assert!(ours.len() > 4, "{ours:?}");
    ours.sort_by(|one, other| one.name.cmp(&other.name));
    let worked =
        || ours.iter().map(|it| SystemSenses::default().exact_cpu_time(it.id).unwrap()).collect::<Vec<_>>();
    let before = worked();
    std::thread::sleep(WINDOW);
    let mut shares = BTreeMap::<&str, f64>::new();
    for ((process, after), before) in ours.iter().zip(worked()).zip(before) {
        for name in [&process.name, "all of ostler"] {
            *shares.entry(name).or_default() += 100.0 * (after - before).div_duration_f64(WINDOW);
        }
    }
    shares.into_iter().for_each(|(name, share)| report(name, format_args!("{share:.3}% of a core")));
}

//! Real stalls beside healthy quiet jobs.
//!
//! In the two files, `== NAME` begins a job, which is a script for bash that runs in a folder of its own.
//! These lines may come first:
//!
//! - `outside:` a script that runs under no lease. The job starts once it has written `holder.pid`.
//! - `says:` a part of `waiting_for`, where `*` is any text and `HOLDER` is that pid. A stall without this
//!   line is one that ostler is known to miss.
//! - `is:` the activity that a healthy job comes to.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::QUICK;
use crate::harness::*;

/// Several times what it takes to report a stall.
const WATCHED_FOR: Duration = Duration::from_secs(6);
/// Seventy programs start at once.
const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Default)]
struct Job {
    name: &'static str,
    outside: Option<&'static str>,
    says: Option<&'static str>,
    is: Option<&'static str>,
    script: String,
}

fn jobs_in(text: &'static str) -> Vec<Job> {
    let job = |entry: &'static str| {
        let mut lines = entry.lines();
        let mut job = Job { name: lines.next().unwrap(), ..Job::default() };
        for line in lines {
            match line.split_once(": ") {
                Some(("outside", rest)) => job.outside = Some(rest),
                Some(("says", rest)) => job.says = Some(rest),
                Some(("is", rest)) => job.is = Some(rest),
                _ => job.script += &format!("{line}\n"),
            }
        }
        job
    };
    text.split("\n== ").skip(1).map(job).collect()
}

impl Job {
    fn start(&self, world: &World) {
        let name = self.name;
        world.ok(&format!("mkdir {name}"));
        if let Some(outside) = self.outside {
            world.spawn(&format!("cd {name}; {outside}"));
            world.process(&format!("{name}/holder"));
        }
        world.write(&format!("{name}/job.sh"), &self.script);
        world.sh(&format!("cd {name}; ostler start --wait 0s --label {name} -- bash job.sh")).exits(124);
    }

    fn is_as_expected(&self, world: &World, lease: &Value) -> bool {
        let says = |pattern: &str| {
            let holder = self.outside.map(|_| world.process(&format!("{}/holder", self.name)).pid);
            let pattern = pattern.replace("HOLDER", &holder.unwrap_or_default().to_string());
            let sentence = lease["waiting_for"].as_str().unwrap_or_default();
            let rest = pattern.split('*').try_fold(sentence, |rest, part| Some(rest.split_once(part)?.1));
            rest.is_some() && lease["stalled"] == true && lease["activity"] == "blocked"
        };
        self.says.is_none_or(says) && self.is.is_none_or(|activity| lease["activity"] == activity)
    }
}

#[test]
fn nine_stalls_in_ten_are_found_and_no_healthy_job_is_reported() {
    let world = World::with_settings(QUICK);
    let (stalls, healthy) = (jobs_in(include_str!("stalls.txt")), jobs_in(include_str!("healthy.txt")));
    assert!(stalls.len() >= 20 && healthy.len() >= 20);
    let all = || stalls.iter().chain(&healthy);
    all().for_each(|job| job.start(&world));

    let (began, mut settled) = (Instant::now(), None);
    let mut unmet: BTreeMap<&str, Value> = all().map(|job| (job.name, Value::Null)).collect();
    let found = loop {
        let leases = world.leases("");
        let lease_of = |job: &Job| {
            let lease = leases.iter().find(|lease| lease["label"] == job.name);
            lease.unwrap_or_else(|| panic!("{} has ended: {:#?}", job.name, world.notices("")))
        };
        let is_a_stall = |lease: &Value| stalls.iter().any(|job| lease["label"] == job.name);
        for lease in leases.iter().filter(|lease| !is_a_stall(lease)) {
            assert_eq!(lease["stalled"], false, "a false alarm: {lease:#}");
        }
        unmet.retain(|name, last| {
            let job = all().find(|job| job.name == *name).unwrap();
            *last = json!([lease_of(job)["activity"], lease_of(job)["waiting_for"]]);
            !job.is_as_expected(&world, lease_of(job))
        });
        assert!(unmet.is_empty() || began.elapsed() < PATIENCE, "{unmet:#?}");
        if unmet.is_empty() && settled.get_or_insert_with(Instant::now).elapsed() > WATCHED_FOR {
            all()
                .map(lease_of)
                .for_each(|it| println!("{} {} {}", it["label"], it["activity"], it["waiting_for"]));
            break stalls.iter().filter(|job| job.says.is_some() || lease_of(job)["stalled"] == true).count();
        }
        std::thread::sleep(Duration::from_millis(500));
    };
    println!("{found} of {} stalls were found, and none of {} healthy jobs", stalls.len(), healthy.len());
    assert!(found * 10 >= stalls.len() * 9);
    let signals = world.events("").into_iter().filter(|event| event["kind"] == "signal");
    assert_eq!(
        signals.filter(|event| !event.to_string().contains("STOP")).collect::<Vec<_>>(),
        [Value::Null; 0]
    );
}

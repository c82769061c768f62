//! Why processes do not run, as `/proc` shows it. Nothing here touches their files, so a dead mount
//! cannot hang it.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use ostler_core::activity::sight::{End, Lock, Sight, Wait};
use ostler_core::model::process::Process;

use super::calls::Thread;
use super::ports::Ports;
use super::process::{self, path};
use crate::unix::numbered_entries;

/// A process with more is not looked into.
const MAX_THREADS: usize = 512;

pub struct SystemSight;

impl Sight for SystemSight {
    fn waits(&self, process: &Process) -> Vec<Wait> {
        let pid = process.id.pid;
        let mut threads: Vec<u32> = numbered_entries(path(pid, "task")).take(MAX_THREADS + 1).collect();
        if threads.len() > MAX_THREADS {
            return Vec::new();
        }
        threads.sort_by_key(|thread| *thread != pid);
        let waits = threads.iter().map(|id| Thread { pid, id: *id, siblings: &threads }.wait());
        waits.collect::<Option<_>>().unwrap_or_default()
    }

    fn ends(&self, process: &Process) -> Vec<End> {
        ends_of(process.id.pid)
    }

    fn lock_on(&self, process: &Process, file: &str) -> Option<Lock> {
        let pid = process.id.pid;
        let held = open_files(pid).filter(|(_, name)| name == file).filter_map(|(fd, _)| {
            let details = fs::read_to_string(path(pid, &format!("fdinfo/{fd}"))).ok()?;
            let locks = details.lines().filter(|line| line.starts_with("lock:"));
            locks.map(|line| if line.contains(" WRITE ") { Lock::Exclusive } else { Lock::Shared }).max()
        });
        held.max()
    }

    fn lockers(&self) -> Vec<Process> {
        let locks = fs::read_to_string("/proc/locks").unwrap_or_default();
        let held = locks.lines().filter(|line| !line.contains("->"));
        let mut pids: Vec<u32> =
            held.filter_map(|line| line.split_whitespace().nth(4)?.parse().ok()).collect();
        pids.sort_unstable();
        pids.dedup();
        pids.into_iter().filter_map(process::with_pid).collect()
    }

    fn everyone(&self) -> Vec<Process> {
        process::all()
    }

    fn arguments(&self, process: &Process) -> Vec<String> {
        process::arguments(process.id)
    }

    fn listens(&self, process: &Process) -> bool {
        !Ports::default().of(process.id).is_empty()
    }
}

pub(super) fn ends_of(pid: u32) -> Vec<End> {
    let mut ends = Vec::new();
    for (fd, file) in open_files(pid) {
        // The link's permissions are the mode in which the file was opened.
        let link = path(pid, &format!("fd/{fd}")).symlink_metadata();
        let mode = link.map_or(0, |link| link.permissions().mode());
        let ways = [(false, 0o400), (true, 0o200)].into_iter().filter(|(_, bit)| mode & bit != 0);
        ends.extend(ways.map(|(writes, _)| End { file: file.clone(), writes }));
    }
    ends
}

fn open_files(pid: u32) -> impl Iterator<Item = (u32, String)> {
    numbered_entries(path(pid, "fd")).filter_map(move |fd| Some((fd, link(pid, &format!("fd/{fd}"))?)))
}

pub(super) fn link(pid: u32, name: &str) -> Option<String> {
    Some(fs::read_link(path(pid, name)).ok()?.to_string_lossy().into_owned())
}

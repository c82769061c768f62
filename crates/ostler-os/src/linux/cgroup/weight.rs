//! A low priority where systemd divides the processors among cgroups, which turns autogroups off.
//!
//! A group's processes move to a user scope with the least weight. They cannot move back to a login's scope, so they
//! stay there, and the scope gets the usual weight. Its name has the number of the group.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ostler_core::model::process::ProcessId;

use super::{Location, Version, number, systemd, text, tree};
use crate::system::process;

const MOUNT: &str = "/sys/fs/cgroup";
const PREFIX: &str = "ostler-busy-";
const LEAST: u64 = 1;
const USUAL: u64 = 100;
/// systemd is asked just when the machine is at its busiest.
const PATIENCE: Duration = Duration::from_secs(5);

pub fn is_in_force() -> bool {
    let controllers = || text(&Path::new(MOUNT).join("cgroup.subtree_control"));
    systemd::is_running() && controllers().split_whitespace().any(|name| name == "cpu")
}

fn cgroup_of(pid: u32) -> Option<PathBuf> {
    let list = text(&process::path(pid, "cgroup"));
    Some(Path::new(MOUNT).join(list.lines().find_map(|line| line.strip_prefix("0::/"))?))
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Scope {
    folder: PathBuf,
    pub group: u32,
}

impl Scope {
    pub fn around(pid: u32) -> Option<Self> {
        let folder = cgroup_of(pid)?;
        let group = tree::name(&folder).strip_prefix(PREFIX)?.split('-').next()?.parse().ok()?;
        Some(Self { folder, group })
    }

    pub fn is_low(&self) -> bool {
        number(&self.folder.join("cpu.weight")) == Some(LEAST)
    }

    /// Through systemd, which would otherwise put back the weight that it knows of.
    pub fn set_low(&self, is_low: bool) -> io::Result<()> {
        let weight = if is_low { LEAST } else { USUAL };
        if self.is_low() == is_low { Ok(()) } else { systemd::set_cpu_weight(&self.folder, weight, PATIENCE) }
    }
}

/// Moves those that are still in the cgroup of their keeper. Any other has a place that someone chose for it.
/// Gives `false` if no scope could be had.
pub fn move_to_low_scope(group: u32, processes: &[ProcessId]) -> bool {
    let is_with_keeper = |id: &ProcessId| {
        let keeper = process::ancestry(*id).into_iter().find(|it| it.is_keeper());
        keeper.is_some_and(|keeper| cgroup_of(keeper.id.pid) == cgroup_of(id.pid))
    };
    let mut movable: Vec<ProcessId> = processes.iter().copied().filter(is_with_keeper).collect();
    let Some(first) = movable.first().copied() else { return true };
    let Some(place) = Location::of(Path::new("/"), first.pid) else { return true };
    let slice =
        (place.version == Version::V2).then(|| systemd::slice_for_scope(&place, PATIENCE).ok()).flatten();
    let Some(slice) = slice else { return false };
    let scope = slice.join(format!("{PREFIX}{group}-{}-{}.scope", first.pid, first.start));
    let (weight, tasks) = (LEAST.to_string(), number(&place.folder.join("pids.max")).unwrap_or(u64::MAX));
    let tasks = tasks.to_string();
    let properties: [&[&str]; 3] = [
        &["Description", "s", "ostler busy command"],
        &["CPUWeight", "t", &weight],
        &["TasksMax", "t", &tasks],
    ];
    movable.retain(|id| process::read(*id).is_some() && cgroup_of(id.pid).as_ref() == Some(&place.folder));
    let pids: Vec<u32> = movable.iter().map(|id| id.pid).collect();
    // systemd refuses them all if one has just ended. The first is the least likely to, and the rest can follow later.
    let start = |pids: &[u32]| systemd::start_scope(&scope, pids, &properties, PATIENCE).is_ok();
    pids.is_empty() || start(&pids) || start(&pids[..1])
}

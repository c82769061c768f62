//! From leases and their processes to the commands that take turns.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use super::room::{LEAST_SMALL, Room};
use crate::guard::members::Snapshots;
use crate::guard::memory::Limits;
use crate::guard::rules::Rules;
use crate::model::lease::Lease;
use crate::model::process::{Process, ProcessId};
use crate::tree::snapshot::Snapshot;

/// What a command and all that is nested in it hold, and have done.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Sample {
    pub id: String,
    pub held_bytes: u64,
    pub cpu_time: Duration,
    /// The room under the tightest cap around it.
    pub cap: Option<Room>,
}

/// A command with the processes of every lease within it.
pub struct Unit<'a> {
    pub sample: Sample,
    pub lease: &'a Lease,
    pub processes: Vec<&'a Process>,
}

impl Unit<'_> {
    /// Narrows its room to that of a cgroup which does not hold every command.
    pub fn confine(&mut self, limits: &Limits, rules: &Rules) {
        let rooms = limits.only_around(&self.lease.id).map(|(id, it)| Room::under_limit(id, &it, rules));
        self.sample.cap = rooms.chain(self.sample.cap).min_by_key(|room| room.spare);
    }
}

/// A command within a running one is a part of it, so it never waits for it. An agent takes no turns,
/// and the commands within it each take their own.
///
/// `weigh` gives what a process holds, and is told whether it may share that with a fork.
pub fn units<'a>(
    snapshots: &'a Snapshots,
    holders: &HashSet<ProcessId>,
    machine: Room,
    weigh: impl Fn(&Process, bool) -> u64,
) -> Vec<Unit<'a>> {
    let is_agent =
        |process: &&Process| holders.contains(&process.id) || crate::hosts::has_hosts_name(process);
    let (mut units, mut nested, mut caps) = (Vec::new(), HashSet::new(), HashMap::new());
    for outer @ (lease, _) in snapshots {
        let Some(command) = lease.command() else { continue };
        let parts = if command.ended.is_none() { with_inner(outer, snapshots) } else { vec![outer] };
        let inner = parts[1..].iter().map(|(inner, _)| &inner.id);
        let processes: Vec<&Process> = parts.iter().flat_map(|(_, snapshot)| snapshot.workload()).collect();
        if !command.holds_session && !processes.iter().any(is_agent) {
            nested.extend(inner);
            let sample = Sample {
                id: lease.id.clone(),
                held_bytes: held_by(&processes, &weigh),
                cpu_time: processes.iter().map(|process| process.cpu_time).sum(),
                cap: None,
            };
            units.push(Unit { sample, lease, processes });
        } else if let Some(cap) = command.cap_bytes.filter(|_| parts.len() > 1) {
            let room = machine.under_cap(command.keeper, cap, held_by(&processes, &weigh));
            for id in inner {
                let tightest: &mut Room = caps.entry(id).or_insert(room);
                *tightest = std::cmp::min_by_key(*tightest, room, |room| room.spare);
            }
        }
    }
    units.retain(|unit| !nested.contains(&unit.lease.id));
    for unit in units.iter_mut().filter(|unit| !unit.lease.is_protected()) {
        unit.sample.cap = caps.get(&unit.lease.id).copied();
    }
    units
}

/// What is small even by its resident size costs no further look.
fn held_by(processes: &[&Process], weigh: impl Fn(&Process, bool) -> u64) -> u64 {
    let resident = processes.iter().map(|process| process.resident_bytes).sum();
    if resident < LEAST_SMALL {
        return resident;
    }
    // A fork keeps its parent's name until it runs another program.
    let parents: HashSet<(u32, &str)> = processes.iter().map(|it| (it.parent, it.name.as_str())).collect();
    let selves: HashSet<(u32, &str)> = processes.iter().map(|it| (it.id.pid, it.name.as_str())).collect();
    let has_fork = |it: &Process| {
        parents.contains(&(it.id.pid, it.name.as_str())) || selves.contains(&(it.parent, it.name.as_str()))
    };
    processes.iter().map(|process| weigh(process, has_fork(process))).sum()
}

fn with_inner<'a>(outer: &'a (Lease, Snapshot), snapshots: &'a Snapshots) -> Vec<&'a (Lease, Snapshot)> {
    let mut parts = vec![outer];
    let mut next = 0;
    while let Some((_, snapshot)) = parts.get(next).copied() {
        for kept in &snapshot.kept {
            if parts.iter().all(|(known, _)| known.id != kept.id) {
                parts.extend(snapshots.iter().find(|(lease, _)| lease.id == kept.id));
            }
        }
        next += 1;
    }
    parts
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{FakeWorld, at, command_lease, id, reading, session_lease};
    use crate::model::process::KEEPER_NAME;
    use crate::tree::snapshot::snapshot;

    /// Keeper 10 runs 11, which holds 50 MiB and started keeper 20. Its 21 shares 100 MiB with a fork.
    /// Gives each command's size in MiB, and what is available under its cap.
    fn seen(outer: &Lease, name: &str, holders: &[ProcessId]) -> Vec<(String, u64, Option<u64>)> {
        let mut world = FakeWorld::of(&[
            (10, 1, KEEPER_NAME),
            (11, 10, name),
            (20, 11, KEEPER_NAME),
            (21, 20, "python"),
            (22, 21, "python"),
        ]);
        [(11, 50), (21, 100), (22, 100)].into_iter().for_each(|(pid, size)| world.resize(pid, size));
        world.claims.extend([(10, outer.clone()), (20, command_lease("inner", 20, 21))]);
        let with_snapshot =
            |top| (world.claims[&top].clone(), snapshot(&world, &world.claims[&top], &[id(top)], None));
        let (snapshots, machine) =
            ([20, 10].map(with_snapshot).into(), Room::new(&reading(1024, 800), &Rules::default()));
        let weigh = |process: &Process, has_fork| process.resident_bytes / if has_fork { 2 } else { 1 };
        let in_mib = |Unit { sample, .. }| {
            (sample.id, sample.held_bytes >> 20, sample.cap.map(|it| it.available >> 20))
        };
        units(&snapshots, &holders.iter().copied().collect(), machine, weigh)
            .into_iter()
            .map(in_mib)
            .collect()
    }

    #[test]
    fn a_nested_command_is_a_part_of_the_one_around_it_while_that_runs() {
        let mut outer = command_lease("outer", 10, 11);
        assert_eq!(seen(&outer, "make", &[]), [("outer".into(), 150, None)]);
        outer.command_mut().unwrap().note_end(at(1));
        assert_eq!(seen(&outer, "make", &[]), [("inner".into(), 100, None), ("outer".into(), 50, None)]);
    }

    #[test]
    fn an_agent_takes_no_turns_and_its_commands_do() {
        let outer = command_lease("outer", 10, 11);
        assert_eq!(seen(&outer, "node", &[id(11)]), [("inner".into(), 100, None)]);
        assert_eq!(seen(&outer, "claude", &[]), [("inner".into(), 100, None)]);
    }

    #[test]
    fn an_agents_commands_share_what_it_leaves_of_its_cap() {
        let mut session = session_lease(10, 11);
        session.command_mut().unwrap().cap_bytes = Some(500 << 20);
        assert_eq!(seen(&session, "node", &[]), [("inner".into(), 100, Some(350))]);
    }
}

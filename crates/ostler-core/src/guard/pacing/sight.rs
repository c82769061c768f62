//! From leases and their processes to the commands that take turns.

use std::collections::HashSet;
use std::time::Duration;

use crate::guard::census::{self, Surveys};
use crate::lease::Lease;
use crate::process::{Process, ProcessId};
use crate::survey::Survey;

/// What a command and all that is nested in it hold, and have done.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Sight {
    pub id: String,
    pub held_bytes: u64,
    pub cpu_time: Duration,
}

/// A command with the processes of every lease within it.
pub struct Unit<'a> {
    pub lease: &'a Lease,
    pub processes: Vec<&'a Process>,
}

impl Unit<'_> {
    /// `weigh` is told whether a process may share its memory with a fork.
    pub fn sight(&self, weigh: impl Fn(&Process, bool) -> u64) -> Sight {
        let parents: HashSet<(u32, &str)> =
            self.processes.iter().map(|it| (it.parent, it.name.as_str())).collect();
        let selves: HashSet<(u32, &str)> =
            self.processes.iter().map(|it| (it.id.pid, it.name.as_str())).collect();
        let has_fork = |it: &Process| {
            parents.contains(&(it.id.pid, it.name.as_str()))
                || selves.contains(&(it.parent, it.name.as_str()))
        };
        Sight {
            id: self.lease.id.clone(),
            held_bytes: self.processes.iter().map(|process| weigh(process, has_fork(process))).sum(),
            cpu_time: self.processes.iter().map(|process| process.cpu_time).sum(),
        }
    }
}

/// A command within a running one is a part of it, so it never waits for it. An agent takes no turns,
/// and the commands within it each take their own.
pub fn units<'a>(surveys: &'a Surveys, holders: &[ProcessId]) -> Vec<Unit<'a>> {
    let is_agent = |process: &&Process| holders.contains(&process.id) || census::has_agents_name(process);
    let mut nested = HashSet::new();
    let mut units = Vec::new();
    for outer @ (lease, _) in surveys {
        let Some(command) = lease.command().filter(|command| !command.holds_session) else { continue };
        let parts = if command.ended.is_none() { with_inner(outer, surveys) } else { vec![outer] };
        let processes: Vec<&Process> = parts.iter().flat_map(|(_, survey)| survey.workload()).collect();
        if !processes.iter().any(is_agent) {
            nested.extend(parts.iter().skip(1).map(|(inner, _)| &inner.id));
            units.push(Unit { lease, processes });
        }
    }
    units.retain(|unit| !nested.contains(&unit.lease.id));
    units
}

fn with_inner<'a>(outer: &'a (Lease, Survey), surveys: &'a Surveys) -> Vec<&'a (Lease, Survey)> {
    let mut parts = vec![outer];
    let mut next = 0;
    while let Some((_, survey)) = parts.get(next).copied() {
        for kept in &survey.kept {
            if parts.iter().all(|(known, _)| known.id != kept.id) {
                parts.extend(surveys.iter().find(|(lease, _)| lease.id == kept.id));
            }
        }
        next += 1;
    }
    parts
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{FakeWorld, at, command_lease, id};
    use crate::process::KEEPER_NAME;
    use crate::survey::survey;

    /// Keeper 10 runs 11, which started keeper 20, whose 21 has forked 22. Each holds as many bytes as its pid.
    fn held(outer: &Lease, name: &str, holders: &[ProcessId]) -> Vec<(String, u64)> {
        let mut world = FakeWorld::of(&[
            (10, 1, KEEPER_NAME),
            (11, 10, name),
            (20, 11, KEEPER_NAME),
            (21, 20, "python"),
            (22, 21, "python"),
        ]);
        world.claims.extend([(10, outer.clone()), (20, command_lease("inner", 20, 21))]);
        let surveyed =
            |top| (world.claims[&top].clone(), survey(&world, &world.claims[&top], &[id(top)], None));
        let surveys = [20, 10].map(surveyed).into();
        let weigh = |process: &Process, has_fork| u64::from(process.id.pid) / if has_fork { 2 } else { 1 };
        units(&surveys, holders)
            .iter()
            .map(|unit| unit.sight(weigh))
            .map(|it| (it.id, it.held_bytes))
            .collect()
    }

    #[test]
    fn a_nested_command_is_a_part_of_the_one_around_it_while_that_runs() {
        let mut outer = command_lease("outer", 10, 11);
        assert_eq!(held(&outer, "make", &[]), [("outer".to_owned(), 32)]);
        outer.command_mut().unwrap().note_end(at(1));
        assert_eq!(held(&outer, "make", &[]), [("inner".to_owned(), 21), ("outer".to_owned(), 11)]);
    }

    #[test]
    fn an_agent_takes_no_turns_and_its_commands_do() {
        let outer = command_lease("outer", 10, 11);
        assert_eq!(held(&outer, "node", &[id(11)]), [("inner".to_owned(), 21)]);
        assert_eq!(held(&outer, "claude", &[]), [("inner".to_owned(), 21)]);
    }
}

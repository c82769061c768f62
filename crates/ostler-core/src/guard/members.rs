//! The governed processes as one forest, with what each really holds and which are agents.

use std::collections::{HashMap, HashSet};

use super::size_history::{Mark, SizeHistory};
use crate::hosts::has_hosts_name;
use crate::model::lease::{Lease, Reason, Resource};
use crate::model::process::{Process, ProcessId};
use crate::tree::snapshot::{Snapshot, World, snapshot};

/// What these start, perhaps through a shell, is the agent proper.
const LAUNCHERS: [&str; 9] = ["npx", "npm", "pnpm", "pnpx", "yarn", "bunx", "uv", "uvx", "mise"];

/// What a process holds that no file backs, in memory or in swap.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Footprint {
    Confirmed {
        /// With each shared page divided among its users.
        proportional_bytes: u64,
        exclusive_bytes: u64,
    },
    /// The system does not say how much of this other processes hold too.
    Unconfirmed { bytes: u64 },
}

/// Measures memory.
pub trait Scale {
    /// Cheap, at the price of counting a shared page in full.
    fn unbacked_bytes(&self, process: &Process) -> u64;
    fn footprint(&self, process: &Process) -> Footprint;
}

/// Leases with their processes. No process is in two.
pub type Snapshots = Vec<(Lease, Snapshot)>;

/// A lease and every lease within its tree, apart from what is pinned or spared.
pub fn with_nested(world: &impl World, lease: &Lease, tops: &[ProcessId]) -> Snapshots {
    let mut found = vec![(lease.clone(), snapshot(world, lease, tops, None))];
    let mut next = 0;
    while let Some((_, outer)) = found.get_mut(next) {
        for inner in std::mem::take(&mut outer.kept).into_iter().filter(is_governed) {
            if found.iter().all(|(known, _)| known.id != inner.id) {
                let snapshot = spendable(world, &inner, inner.anchor().as_slice());
                found.push((inner, snapshot));
            }
        }
        next += 1;
    }
    found
}

/// The processes of a lease that someone else's need for memory may end.
pub fn spendable(world: &impl World, lease: &Lease, tops: &[ProcessId]) -> Snapshot {
    snapshot(world, lease, tops, Some(&Reason::MemoryPressure.by("")))
}

pub fn is_governed(lease: &Lease) -> bool {
    !lease.is_protected()
        && lease.outcome.is_none()
        && !matches!(lease.resource, Resource::Custom { .. } | Resource::Hosted)
}

pub fn processes(snapshots: &Snapshots) -> Vec<&Process> {
    snapshots.iter().flat_map(|(_, snapshot)| snapshot.workload()).collect()
}

#[derive(Debug)]
pub struct Member<'a> {
    pub process: &'a Process,
    pub lease: &'a Lease,
    /// Its place among the members. ostler's own processes in between are skipped.
    pub parent: Option<usize>,
    pub bytes: u64,
    pub growth: u64,
    pub is_agent: bool,
}

/// `holders` adds to those that the leases themselves name.
pub(super) fn weigh<'a>(
    world: &impl World,
    scale: &impl Scale,
    snapshots: &'a Snapshots,
    holders: &[ProcessId],
    history: &SizeHistory,
    since: Option<&Mark>,
) -> Vec<Member<'a>> {
    let mut members = Vec::new();
    let mut skipped = HashMap::new();
    let mut holders: HashSet<ProcessId> = holders.iter().copied().collect();
    let mut places = HashMap::new();
    for (lease, snapshot) in snapshots {
        holders.extend(lease.terms.holders());
        let keeper = lease.keeper().and_then(|keeper| world.process(keeper).ok()?);
        let fronts = snapshot.members.iter().filter(|process| process.is_ostler());
        skipped.extend(fronts.chain(&keeper).map(|process| (process.id.pid, process.parent)));
        for process in snapshot.workload() {
            if places.contains_key(&process.id.pid) {
                continue;
            }
            places.insert(process.id.pid, members.len());
            members.push(Member { process, lease, parent: None, bytes: 0, growth: 0, is_agent: false });
        }
    }
    count_memory(&mut members, scale, history, since);
    for member in &mut members {
        let line = std::iter::successors(Some(member.process.parent), |pid| skipped.get(pid).copied());
        member.parent = line.take(skipped.len() + 1).find_map(|pid| places.get(&pid).copied());
    }
    for place in 0..members.len() {
        if is_agent(&members, place, &holders) {
            for place in lineage(&members, place).collect::<Vec<_>>() {
                members[place].is_agent = true;
            }
        }
    }
    members
}

/// Never comes to more than they really hold. Those that are unconfirmed may all share their pages, with each
/// other and with the rest, so together they count as the largest of them.
fn count_memory(members: &mut [Member], scale: &impl Scale, history: &SizeHistory, since: Option<&Mark>) {
    let (mut shared, mut unconfirmed) = (0, Vec::new());
    for member in members {
        let id = member.process.id;
        // A fork seems to grow by all that its parent holds.
        let growth = since.map_or(0, |mark| history.growth(id, mark));
        match scale.footprint(member.process) {
            Footprint::Confirmed { proportional_bytes, exclusive_bytes } => {
                (member.bytes, member.growth) = (proportional_bytes, growth.min(exclusive_bytes));
                shared += proportional_bytes.saturating_sub(exclusive_bytes);
            }
            Footprint::Unconfirmed { bytes } => {
                unconfirmed.push((member, bytes, growth.min(history.growth_in_view(id))));
            }
        }
    }
    if let Some((member, bytes, growth)) =
        unconfirmed.iter_mut().max_by_key(|(_, bytes, growth)| (*growth, *bytes))
    {
        (member.bytes, member.growth) = (*growth.min(bytes), *growth);
    }
    let grown: u64 = unconfirmed.iter().map(|(member, ..)| member.bytes).sum();
    if let Some((member, bytes, _)) = unconfirmed.iter_mut().max_by_key(|(_, bytes, _)| *bytes) {
        member.bytes += bytes.saturating_sub(shared + grown);
    }
}

/// A member, its parent, and so on.
pub fn lineage(members: &[Member], place: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(place), |place| members[*place].parent).take(members.len())
}

/// An agent that has not told us of itself is known by its name or its launcher's.
fn is_agent(members: &[Member], place: usize, holders: &HashSet<ProcessId>) -> bool {
    let name = |place: usize| members[place].process.name.split(' ').next().unwrap_or_default();
    let is_holder = |place: usize| holders.contains(&members[place].process.id);
    let is_in_session_lease = members[place].lease.command().is_some_and(|command| command.holds_session);
    let is_launched = || {
        let mut above = lineage(members, place).skip(1).skip_while(|it| name(*it) == "sh" && !is_holder(*it));
        above.next().is_some_and(|launcher| is_holder(launcher) && LAUNCHERS.contains(&name(launcher)))
    };
    is_holder(place) || (is_in_session_lease && (has_hosts_name(members[place].process) || is_launched()))
}

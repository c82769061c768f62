//! Choosing what to stop: a whole command, or else leaves, and an agent last.

use serde::{Deserialize, Serialize};

use super::members::{Member, lineage};
use crate::model::lease::{Lease, Stop};
use crate::model::process::{Named, ProcessId};
use crate::text;

/// Growth counts once it is this share of all the growth.
const TELLING_SHARE: u64 = 4;
/// A process holds the memory if it has this share of what the largest has.
const HOLDING_SHARE: u64 = 4;

#[derive(Debug)]
pub struct Victim<'a> {
    pub lease: &'a Lease,
    /// The one process, where it is not the whole lease.
    pub part: Option<Named>,
    /// Parents come first, so that none lives to act on the death of its child.
    pub processes: Vec<ProcessId>,
    /// Those of them that hold little of the memory. They keep their grace period, as `git` needs to drop its lock.
    pub bystanders: Vec<ProcessId>,
    pub bytes: u64,
    pub is_agent: bool,
}

impl Victim<'_> {
    pub fn name(&self) -> String {
        match &self.part {
            Some(Named { pid, name }) => format!("{} (pid {pid})", text::printable(name)),
            None => format!("`{}`", text::shorten(&text::printable(&self.lease.label), 60)),
        }
    }

    /// Those that are killed at once.
    pub fn holders(&self) -> impl Iterator<Item = ProcessId> {
        self.processes.iter().copied().filter(|id| !self.bystanders.contains(id))
    }

    pub fn memory_stop(&self, stop: Stop) -> MemoryStop {
        MemoryStop {
            stop,
            is_for_whole_lease: self.part.is_none(),
            peak_bytes: self.bytes,
            asked: self.bystanders.clone(),
        }
    }
}

/// What a victim's keeper is told just before the kill.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct MemoryStop {
    pub stop: Stop,
    pub is_for_whole_lease: bool,
    pub peak_bytes: u64,
    /// Those that get their TERM with the kill.
    #[serde(default)]
    pub asked: Vec<ProcessId>,
}

/// What has to go, among the members that `is_eligible` accepts, to free `needed_bytes`.
pub fn choose<'a>(
    members: &[Member<'a>],
    is_eligible: impl Fn(usize) -> bool,
    needed_bytes: u64,
) -> Vec<Victim<'a>> {
    let mut living: Vec<usize> = (0..members.len()).filter(|place| is_eligible(*place)).collect();
    let all_growth = living.iter().map(|place| members[*place].growth).sum();
    let mut victims: Vec<Victim> = Vec::new();
    while victims.iter().map(|victim| victim.bytes).sum::<u64>() < needed_bytes {
        let tools: Vec<usize> = living.iter().copied().filter(|place| !members[*place].is_agent).collect();
        let Some(leaf) = heaviest_leaf(members, &tools, all_growth) else {
            // Nothing else would help, so nothing else is touched.
            let agent = living.iter().max_by_key(|place| members[**place].bytes + members[**place].growth);
            return agent.map_or(victims, |agent| vec![single(&members[*agent])]);
        };
        let victim = whole_lease(members, members[leaf].lease).unwrap_or_else(|| single(&members[leaf]));
        living.retain(|place| !victim.processes.contains(&members[*place].process.id));
        victims.push(victim);
    }
    victims
}

/// Goes down by the branch that has grown most of late, or failing that by the largest.
fn heaviest_leaf(members: &[Member], among: &[usize], all_growth: u64) -> Option<usize> {
    let mut branches = vec![None::<(u64, u64)>; members.len()];
    for member in among {
        for place in lineage(members, *member) {
            let (growth, bytes) = branches[place].unwrap_or_default();
            branches[place] = Some((growth + members[*member].growth, bytes + members[*member].bytes));
        }
    }
    let heaviest_child = |parent: Option<usize>| {
        let children = (0..members.len()).filter(|place| members[*place].parent == parent);
        let weighed = children.filter_map(|place| {
            let (growth, bytes) = branches[place]?;
            let telling = if growth * TELLING_SHARE >= all_growth { growth } else { 0 };
            Some((telling, bytes, members[place].process.id.start, place))
        });
        weighed.max().map(|(.., place)| place)
    };
    std::iter::successors(heaviest_child(None), |place| heaviest_child(Some(*place))).last()
}

fn whole_lease<'a>(members: &[Member<'a>], lease: &'a Lease) -> Option<Victim<'a>> {
    let own = || members.iter().filter(|member| member.lease.id == lease.id);
    let has_agent =
        lease.command().is_some_and(|command| command.holds_session) || own().any(|it| it.is_agent);
    let weight = |member: &Member| member.bytes + member.growth;
    let least = own().map(weight).max().unwrap_or(0) / HOLDING_SHARE;
    (!has_agent).then(|| Victim {
        bystanders: own().filter(|member| weight(member) < least).map(|member| member.process.id).collect(),
        lease,
        part: None,
        processes: own().map(|member| member.process.id).collect(),
        bytes: own().map(|member| member.bytes).sum(),
        is_agent: false,
    })
}

fn single<'a>(member: &Member<'a>) -> Victim<'a> {
    Victim {
        lease: member.lease,
        part: Some(member.process.into()),
        processes: vec![member.process.id],
        bystanders: Vec::new(),
        bytes: member.bytes,
        is_agent: member.is_agent,
    }
}

//! Who is above and beneath whom among the members of a snapshot.

use std::collections::{HashMap, HashSet};

use crate::model::process::{Process, ProcessId};

pub struct Kin<'a> {
    members: &'a [Process],
    by_pid: HashMap<u32, &'a Process>,
}

impl<'a> Kin<'a> {
    /// Parents come before their children.
    pub fn of(members: &'a [Process]) -> Self {
        Self { members, by_pid: members.iter().map(|member| (member.id.pid, member)).collect() }
    }

    /// The member, its parent, and so on.
    pub fn line(&self, member: &'a Process) -> impl Iterator<Item = &'a Process> {
        let parent = |child: &&Process| self.by_pid.get(&child.parent).copied();
        std::iter::successors(Some(member), parent).take(self.members.len().max(1))
    }

    pub fn top(&self, member: &'a Process) -> ProcessId {
        self.line(member).last().unwrap_or(member).id
    }

    /// These members with their descendants.
    pub fn beneath(&self, is_top: impl Fn(&Process) -> bool) -> Vec<&'a Process> {
        let mut pids = HashSet::new();
        let is_in = |it: &&Process| (pids.contains(&it.parent) || is_top(it)) && pids.insert(it.id.pid);
        self.members.iter().filter(is_in).collect()
    }
}

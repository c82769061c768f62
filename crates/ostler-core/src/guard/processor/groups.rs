//! From leases and their processes to the groups that have one priority, and which of those may yield.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::RangeInclusive;
use std::time::Duration;

use super::Scheduler;
use crate::guard::members::Snapshots;
use crate::hosts::has_hosts_name;
use crate::model::lease::Lease;
use crate::model::process::{Process, ProcessId};

#[derive(Debug, Default)]
pub struct Group {
    /// Parents come first.
    pub members: Vec<ProcessId>,
    pub cpu_time: Duration,
    /// The longest wait of any of its threads since the last look.
    pub waited: Duration,
    /// It began within a command, so it holds nothing of the person's.
    pub is_a_commands: bool,
    pub(super) has_exempt_member: bool,
}

impl Group {
    pub fn may_yield(&self) -> bool {
        self.is_a_commands && !self.has_exempt_member
    }
}

/// Someone waits for its answers or its end, or has asked to keep it.
pub fn keeps_priority(lease: &Lease, ephemeral_ports: &RangeInclusive<u16>) -> bool {
    let is_job = lease.command().is_some_and(|command| {
        !command.is_service && command.seen_ports.iter().all(|port| ephemeral_ports.contains(port))
    });
    !is_job || lease.is_protected() || !lease.is_running()
}

/// `waited` is what [`super::waits::Waits::look`] gave.
pub fn groups(
    scheduler: &impl Scheduler,
    snapshots: &Snapshots,
    holders: &HashSet<ProcessId>,
    waited: &HashMap<ProcessId, Duration>,
    ephemeral_ports: &RangeInclusive<u16>,
) -> BTreeMap<u32, Group> {
    let mut groups = BTreeMap::<u32, Group>::new();
    let is_agent = |process: &Process| holders.contains(&process.id) || has_hosts_name(process);
    for (lease, snapshot) in snapshots {
        let is_exempt = keeps_priority(lease, ephemeral_ports) || snapshot.doubt().is_some();
        let is_its_own = own_groups(scheduler, lease);
        for process in snapshot.workload() {
            let Some(number) = scheduler.group(process.id) else { continue };
            let group = groups.entry(number).or_default();
            group.members.push(process.id);
            group.cpu_time += process.cpu_time;
            group.waited = group.waited.max(waited.get(&process.id).copied().unwrap_or_default());
            group.is_a_commands |= is_its_own(number, process);
            group.has_exempt_member |= is_exempt || is_agent(process);
        }
        for number in snapshot.spared.iter().chain(&snapshot.pinned).filter_map(|it| scheduler.group(it.id)) {
            groups.entry(number).or_default().has_exempt_member = true;
        }
    }
    groups
}

/// On a terminal a command stays in its caller's group. That is its own only if the front began it, as when a host
/// makes a terminal for the command. Once the front has gone, only the first process's own is sure. A terminal that
/// the command opens may be one that the person types in, as in an editor.
fn own_groups(scheduler: &impl Scheduler, lease: &Lease) -> impl Fn(u32, &Process) -> bool {
    let (root, front) = (lease.root(), lease.command().and_then(|command| command.front));
    let callers = front.and_then(|front| scheduler.group(front));
    move |number, member| {
        [root, front].into_iter().flatten().any(|leader| leader.pid == number)
            || (callers.is_some_and(|callers| callers != number) && !member.has_terminal)
    }
}

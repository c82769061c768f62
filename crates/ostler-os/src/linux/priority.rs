//! Lowering the priority of a process session, by a means that can be undone with no privilege.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::time::{Duration, Instant};

use ostler_core::guard::processor::Scheduler;
use ostler_core::model::process::ProcessId;

use super::autogroup::{Autogroup, LOWEST};
use super::cgroup::text;
use super::cgroup::weight::{self, Scope};
use super::process::{self, path};
use crate::unix::numbered_entries;

pub const CAN_BE_LOWERED: bool = true;
/// How long until systemd is asked for a scope again. It may only have been slow.
const AFTER_A_REFUSAL: Duration = Duration::from_secs(30);

/// Use a new one for each look.
pub struct SystemScheduler {
    has_scopes: bool,
}

impl Default for SystemScheduler {
    fn default() -> Self {
        Self { has_scopes: weight::is_in_force() }
    }
}

impl SystemScheduler {
    /// A process that begins a new session leaves an autogroup, but not a scope.
    fn group_of(&self, pid: u32) -> Option<u32> {
        let scope = self.has_scopes.then(|| Scope::around(pid)).flatten();
        scope.map(|scope| scope.group).or_else(|| process::session(pid))
    }
}

impl Scheduler for SystemScheduler {
    fn group(&self, id: ProcessId) -> Option<u32> {
        self.group_of(process::read(id)?.id.pid).filter(|group| *group != 0)
    }

    fn waits(&self, id: ProcessId) -> Vec<(u32, Duration)> {
        let of_thread = |thread| {
            let times = text(&path(id.pid, &format!("task/{thread}/schedstat")));
            Some((thread, Duration::from_nanos(times.split(' ').nth(1)?.parse().ok()?)))
        };
        numbered_entries(path(id.pid, "task")).filter_map(of_thread).collect()
    }
}

pub fn is_lowered(id: ProcessId) -> bool {
    Scope::around(id.pid).is_some_and(|scope| scope.is_low())
        || Autogroup::of(id).is_some_and(|group| group.niceness == LOWEST)
}

/// That of one group. Its calls may wait for systemd or the kernel for seconds.
pub struct Priority {
    group: u32,
    /// As it was before. It stays open, since its process may later forbid being inspected.
    lowered: Option<Autogroup>,
    refused_at: Option<Instant>,
}

impl Priority {
    pub fn of(group: u32) -> Self {
        Self { group, lowered: None, refused_at: None }
    }

    /// It does only what is still to do, so call it again with the members that the group has then.
    pub fn lower(&mut self, members: &[ProcessId]) {
        let scheduler = SystemScheduler::default();
        let mut members = members.iter().copied().filter(|id| scheduler.group(*id) == Some(self.group));
        if scheduler.has_scopes {
            let (mut scopes, mut outside) = (BTreeSet::new(), Vec::new());
            for member in members {
                match Scope::around(member.pid) {
                    Some(scope) => _ = scopes.insert(scope),
                    None => outside.push(member),
                }
            }
            scopes.iter().for_each(|scope| _ = scope.set_low(true));
            if self.refused_at.is_none_or(|at| at.elapsed() >= AFTER_A_REFUSAL) {
                self.refused_at = (!weight::move_to_low_scope(self.group, &outside)).then(Instant::now);
            }
        } else if let Some(group) = members.find_map(Autogroup::of)
            // A niceness below 0 took a privilege, and could not be given back.
            && (0..LOWEST).contains(&group.niceness)
        {
            let _ = group.set(LOWEST);
            self.lowered = Some(group);
        }
    }

    /// Finds the members anew, since those that stay may all be young. Gives `false` if it has to be tried again.
    pub fn restore(&self) -> bool {
        let (scheduler, Ok(pids)) = (SystemScheduler::default(), process::pids()) else { return false };
        let mut members = pids.into_iter().filter(|pid| scheduler.group_of(*pid) == Some(self.group));
        if scheduler.has_scopes {
            return members.filter_map(Scope::around).all(|scope| scope.set_low(false).is_ok());
        }
        let usual = self.lowered.as_ref().map_or(0, |it| it.niceness);
        members.all(|pid| {
            let set = process::with_pid(pid).and_then(|member| match Autogroup::of(member.id) {
                Some(group) => (group.niceness == LOWEST).then(|| group.set(usual)),
                None => self.lowered.as_ref().filter(|it| it.process == member.id).map(|it| it.set(usual)),
            });
            !matches!(set, Some(Err(error)) if error.kind() == ErrorKind::WouldBlock)
        })
    }
}

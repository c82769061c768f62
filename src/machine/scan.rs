//! Finding a command's processes where the system keeps no account of them: by the marker in
//! their environment, and by their ancestry.

use ostler_core::model::process::{Process, ProcessId};
use ostler_core::model::session::LEASE_VARIABLE;
use ostler_core::tree::spare::SpareList;
use ostler_os::process;

pub struct Scan<'a> {
    pub lease: &'a str,
    /// Nothing that is older can be the command's.
    pub keeper: ProcessId,
    pub spare: &'a SpareList,
}

impl Scan<'_> {
    fn is_younger(&self, process: &Process) -> bool {
        process.id.start >= self.keeper.start
    }

    fn is_spared(&self, process: &Process) -> bool {
        self.spare.matches(process, &process::details(process))
    }

    /// Those that carry the marker, or are in the command's own process group.
    pub fn marked(&self, group: Option<u32>) -> Vec<ProcessId> {
        let is_marked = |process: &Process| {
            Some(process.group) == group
                || process::variable(process.id, LEASE_VARIABLE).as_deref() == Some(self.lease)
        };
        // An older program that adopts no orphans was handed the marker with an environment.
        let is_handed_over = |id: ProcessId| {
            let older = process::ancestry(id).into_iter().find(|ancestor| !self.is_younger(ancestor));
            older.is_some_and(|older| !process::may_adopt(&older) || self.is_spared(&older))
        };
        let marked =
            process::all().into_iter().filter(|it| self.is_younger(it) && is_marked(it)).map(|it| it.id);
        marked.filter(|id| process::belongs_to_this_user(*id) && !is_handed_over(*id)).collect()
    }

    /// The candidates that are beneath no other. A marker says nothing beneath a shared program
    /// or another lease.
    pub fn tops(
        &self,
        mut candidates: Vec<ProcessId>,
        is_claimed: impl Fn(&Process) -> bool,
    ) -> Vec<ProcessId> {
        candidates.sort_unstable();
        candidates.dedup();
        let shields =
            |it: &Process| candidates.binary_search(&it.id).is_ok() || is_claimed(it) || self.is_spared(it);
        let is_top = |id: &ProcessId| {
            !process::ancestry(*id).iter().skip(1).take_while(|it| self.is_younger(it)).any(shields)
        };
        candidates.iter().copied().filter(is_top).collect()
    }
}

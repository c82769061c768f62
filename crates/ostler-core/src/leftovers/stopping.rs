//! Stopping the leftovers that a person has named, with the steps of any reclaim, and no others.

use std::collections::HashSet;
use std::time::Duration;

use super::Survey;
use crate::model::lease::{Lease, Reason, Resource};
use crate::model::process::{Process, ProcessId, Unreadable};
use crate::model::time::{Awake, Moment};
use crate::tree::reclaim::{Reclaim, Round, Signal};
use crate::tree::scan::Table;
use crate::tree::snapshot::Snapshot;

pub struct Stopping {
    /// Parents come before their children.
    named: Vec<ProcessId>,
    /// Every leftover at the start. A later child may be a clean-up, whose writing is worth waiting for.
    earlier: HashSet<ProcessId>,
    suspended: HashSet<ProcessId>,
    reclaim: Reclaim,
    /// A reclaim wants one. It is stored nowhere.
    lease: Lease,
}

impl Stopping {
    /// A pid that the survey does not list is left out.
    pub fn new(survey: &Survey, pids: &[u32], grace: Duration, now: Moment) -> Self {
        let all = || survey.left.iter().flat_map(|left| &left.members).map(|member| member.id);
        Self {
            named: all().filter(|id| pids.contains(&id.pid)).collect(),
            earlier: all().collect(),
            suspended: HashSet::new(),
            reclaim: Reclaim::new(Reason::Release.by("a person"), grace, now.awake),
            lease: Lease::new(String::new(), String::new(), "", Resource::Hosted, now),
        }
    }

    pub fn next_look(&self) -> Awake {
        self.reclaim.next_look()
    }

    /// Whether one is suspended, and would stay so if nobody took the next steps.
    pub fn is_holding(&self) -> bool {
        !self.suspended.is_empty()
    }

    pub fn advance(&mut self, table: &impl Table, now: Moment) -> Round {
        let found = self.look(table);
        let mut round = self.reclaim.advance(table, &self.lease, &found, now);
        for (signal, targets) in &mut round.signals {
            targets.retain(|target| self.named.contains(target));
            match signal {
                Signal::Suspend => self.suspended.extend(targets.iter()),
                Signal::TerminateLater => {}
                _ => self.suspended.retain(|id| !targets.contains(id)),
            }
        }
        let is_awaited =
            |id: &ProcessId| round.outcome.is_none() && found.members.iter().any(|it| it.id == *id);
        let let_go: Vec<_> = self.suspended.extract_if(|id| !is_awaited(id)).collect();
        round.signals.push((Signal::Resume, let_go));
        round.signals.retain(|(_, targets)| !targets.is_empty());
        round
    }

    fn look(&self, table: &impl Table) -> Snapshot {
        let mut found = Snapshot::default();
        for id in &self.named {
            match table.process(*id).and_then(|it| it.map(|it| unless_leased(table, it)).transpose()) {
                Ok(process) => found.members.extend(process),
                Err(why) => found.unreadable.push(why),
            }
        }
        let mut place = 0;
        while let Some(parent) = found.members.get(place).map(|member| member.id) {
            let children = table.children(parent).alive;
            found.members.extend(children.into_iter().filter(|child| !self.earlier.contains(&child.id)));
            place += 1;
        }
        found
    }
}

/// Someone may have pinned it, or something above it, since the survey.
fn unless_leased(table: &impl Table, process: Process) -> Result<Process, Unreadable> {
    let mut next = Some(process.clone());
    while let Some(current) = next.filter(|it| it.id.pid != 1) {
        if table.claim(&current)?.is_some() {
            return Err(Unreadable::Failed(format!("pid {} has been given a lease", current.id.pid)));
        }
        next = Unreadable::unless_hidden(table.with_pid(current.parent))?
            .filter(|it| it.id.start <= current.id.start);
    }
    Ok(process)
}

//! Finding a command's processes where the system keeps no account of them: by the marker in
//! their environment, by their process sessions, and by their ancestry.

use std::collections::HashSet;
use std::path::Path;

use crate::model::lease::{Lease, State, Stop};
use crate::model::process::{Named, Process, ProcessId, Seen, Unreadable};
use crate::model::session::LEASE_VARIABLE;
use crate::text;
use crate::tree::process_sessions::ProcessSessions;
use crate::tree::senses::{NoSenses, Senses};
use crate::tree::snapshot::{Snapshot, World, snapshot};

/// On a busy machine, every list of the processes has new ones.
const MAX_LISTS: u32 = 20;

/// The whole machine, beyond the trees that a snapshot shows.
pub trait Table: World {
    /// Every live process that is not hidden from us.
    fn everyone(&self) -> Seen<Vec<Process>>;
    /// Much quicker, and with the pids of the dead and the hidden where the system lists those.
    fn pids(&self) -> Seen<Vec<u32>>;
    fn with_pid(&self, pid: u32) -> Seen<Option<Process>>;
    fn arguments(&self, process: &Process) -> Seen<Vec<String>>;
    /// Whether the spare list names this very program.
    fn is_listed(&self, process: &Process) -> Seen<bool>;
    /// Whether orphans may fall to it.
    fn may_adopt(&self, process: &Process) -> bool;
    fn is_this_users(&self, process: &Process) -> Seen<bool>;
    fn senses(&self) -> &dyn Senses {
        &NoSenses
    }

    /// Node calls each of its processes `MainThread`, which tells a person nothing.
    fn named(&self, process: &Process) -> Named {
        let arguments = if process.name == "MainThread" { self.arguments(process).ok() } else { None };
        let program =
            arguments.and_then(|words| Some(Path::new(words.first()?).file_name()?.to_str()?.to_owned()));
        program.map_or_else(|| process.into(), |name| Named { pid: process.id.pid, name: text::label(&name) })
    }
}

pub struct Scan<'a, T> {
    pub table: &'a T,
    pub lease: &'a str,
    /// Nothing that is older can be the command's.
    pub keeper: ProcessId,
}

impl<T: Table> Scan<'_, T> {
    fn is_younger(&self, process: &Process) -> bool {
        // Start times are coarse, so its front and the keeper around it, which adopt its tree, may have the same.
        let is_around = || process.id != self.keeper && process.is_ostler();
        process.id.boot == self.keeper.boot
            && (process.id.start > self.keeper.start
                || (process.id.start == self.keeper.start && !is_around()))
    }

    /// Its parent and so on, up to and with the first that is older than the keeper.
    fn ancestors(&self, process: &Process) -> Seen<Vec<Process>> {
        let mut line: Vec<Process> = Vec::new();
        loop {
            let child = line.last().unwrap_or(process);
            if !self.is_younger(child) {
                return Ok(line);
            }
            // A parent that is younger than its child is a stranger with a reused pid.
            match Unreadable::unless_hidden(self.table.with_pid(child.parent))? {
                Some(parent) if parent.id.start <= child.id.start && !line.contains(&parent) => {
                    line.push(parent)
                }
                _ => return Ok(line),
            }
        }
    }

    /// Whether it is a shared program, or lies beneath one that the command may have started.
    pub(super) fn is_within_shared(&self, process: &Process) -> Seen<bool> {
        for it in self.ancestors(process)?.iter().filter(|it| self.is_younger(it)).chain([process]) {
            if self.table.is_listed(it)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// An older program that adopts no orphans was handed the marker with an environment.
    fn was_handed_marker(&self, process: &Process) -> Seen<bool> {
        match self.ancestors(process)?.pop().filter(|last| !self.is_younger(last)) {
            Some(older) => Ok(!self.table.may_adopt(&older) || self.table.is_listed(&older)?),
            None => Ok(false),
        }
    }

    /// Those that carry the marker, or are in the command's own process group or one of its process sessions.
    pub fn marked(&self, group: Option<u32>, sessions: &ProcessSessions) -> Seen<Vec<Process>> {
        let mut listed: HashSet<u32> = self.table.pids()?.into_iter().collect();
        let mut marked = self.marked_among(self.table.everyone()?, group, sessions)?;
        // One that forks and exits before it is read has left a child, which the next list has.
        for _ in 0..MAX_LISTS {
            let mut new = self.table.pids()?;
            new.retain(|pid| listed.insert(*pid));
            if new.is_empty() {
                break;
            }
            let read = |pid| Unreadable::unless_hidden(self.table.with_pid(pid)).transpose();
            let new = new.into_iter().filter_map(read).collect::<Seen<_>>()?;
            marked.extend(self.marked_among(new, group, sessions)?);
        }
        Ok(marked)
    }

    fn marked_among(
        &self,
        processes: Vec<Process>,
        group: Option<u32>,
        sessions: &ProcessSessions,
    ) -> Seen<Vec<Process>> {
        let mut marked = Vec::new();
        for process in processes.into_iter().filter(|it| self.is_younger(it)) {
            let is_marked = Some(process.group) == group
                || match self.table.variable(&process, LEASE_VARIABLE)? {
                    Some(marker) => marker == self.lease,
                    None => sessions.have(&process),
                };
            if is_marked && self.table.is_this_users(&process)? && !self.was_handed_marker(&process)? {
                marked.push(process);
            }
        }
        Ok(marked)
    }

    /// The candidates that are beneath no other. A marker says nothing beneath a shared program
    /// or another lease.
    pub fn tops(
        &self,
        mut candidates: Vec<Process>,
        is_claimed: impl Fn(&Process) -> Seen<bool>,
    ) -> Seen<Vec<ProcessId>> {
        candidates.sort_unstable_by_key(|it| it.id);
        candidates.dedup_by_key(|it| it.id);
        let is_candidate = |id| candidates.binary_search_by_key(&id, |it| it.id).is_ok();
        let mut tops = Vec::new();
        'candidates: for candidate in &candidates {
            for above in self.ancestors(candidate)?.iter().filter(|it| self.is_younger(it)) {
                if is_candidate(above.id) || is_claimed(above)? || self.table.is_listed(above)? {
                    continue 'candidates;
                }
            }
            tops.push(candidate.id);
        }
        Ok(tops)
    }
}

/// What is left of a command whose keeper has died: its first process, the `known` ones that were
/// seen before, and those that carry its marker.
pub fn snapshot_without_keeper(
    table: &impl Table,
    lease: &Lease,
    known: &[ProcessId],
    stop: Option<&Stop>,
) -> Snapshot {
    let Some(command) = lease.command() else { return Snapshot::default() };
    let scan = Scan { table, lease: &lease.id, keeper: command.keeper };
    let is_anothers = |above: &Process| {
        Ok(table.claim(above)?.is_some_and(|claim| claim.id != lease.id && claim.state() != State::Closed))
    };
    let mut doubts = Snapshot::default();
    let mut candidates = doubts.note(scan.marked(None, &ProcessSessions::default())).unwrap_or_default();
    for id in known.iter().chain(&command.orphans).chain([&command.root]) {
        candidates.extend(doubts.note(table.process(*id)).flatten());
    }
    let tops = doubts.note(scan.tops(candidates, is_anothers)).unwrap_or_default();
    let mut found = snapshot(table, lease, &tops, stop);
    found.unreadable.extend(doubts.unreadable);
    // A top may have forked and ended before the walk came to it.
    found.ended.extend(tops.iter().map(|top| top.pid));
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{FakeWorld, command_lease, id, process_lease};

    /// The keeper was 10, and the first process 11.
    fn left(world: &FakeWorld, known: &[ProcessId]) -> (Vec<u32>, bool) {
        let found = snapshot_without_keeper(world, &command_lease("l", 10, 11), known, None);
        (found.members.iter().map(|member| member.id.pid).collect(), found.unreadable.is_empty())
    }

    fn marking(rows: &[(u32, u32, &str)], marked: &[u32]) -> FakeWorld {
        let mut world = FakeWorld::of(&[&[(1, 0, "init")], rows].concat());
        world.variables = marked.iter().map(|pid| ((*pid, LEASE_VARIABLE), "l".to_owned())).collect();
        world
    }

    #[test]
    fn the_first_process_the_known_and_the_marked_are_found_with_their_children() {
        let rows =
            [(11, 1, "sh"), (12, 1, "known"), (13, 1, "marked"), (14, 13, "child"), (15, 1, "stranger")];
        assert_eq!(left(&marking(&rows, &[13]), &[id(12)]), (vec![11, 12, 13, 14], true));
    }

    #[test]
    fn a_marker_counts_for_nothing_on_what_is_older_or_was_started_by_an_older_program() {
        assert_eq!(left(&marking(&[(5, 1, "old"), (6, 1, "server"), (20, 6, "x")], &[5, 20]), &[]).0, [0; 0]);
    }

    #[test]
    fn a_marker_counts_for_nothing_beneath_a_shared_program_or_another_lease() {
        let mut world = marking(&[(20, 1, "spared"), (21, 20, "x"), (30, 1, "sh"), (31, 30, "x")], &[21, 31]);
        assert_eq!(left(&world, &[]).0, [31]);
        world.claims.insert(30, process_lease("other", 30));
        assert_eq!(left(&world, &[]).0, [0; 0]);
    }

    #[test]
    fn a_front_that_started_in_the_keepers_own_tick_hides_nothing_that_it_has_adopted() {
        let mut world = marking(&[(9, 1, "ostler"), (11, 9, "sh")], &[11]);
        world.processes[1].id.start = id(10).start;
        world.claims.insert(9, command_lease("around", 5, 6));
        assert_eq!(left(&world, &[]).0, [11]);
    }

    #[test]
    fn a_failed_read_leaves_the_tree_in_doubt() {
        let mut world = marking(&[(20, 1, "x")], &[20]);
        world.unreadable.push(20);
        assert_eq!(left(&world, &[]), (vec![], false));
    }
}

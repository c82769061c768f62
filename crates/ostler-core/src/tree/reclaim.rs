//! The steps of a reclaim: ask, wait, kill, check.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use crate::model::lease::{Outcome, Stop};
use crate::model::process::{Named, Process, ProcessId};
use crate::model::time::{Awake, Moment};
use crate::text;
use crate::tree::survey::Survey;
use crate::tree::wrappers;

pub const ATTEMPTS: u32 = 3;
/// How long a killed process gets to disappear before the attempt counts as failed.
pub const CHECK_PERIOD: Duration = Duration::from_secs(1);
const FIRST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(50);
const MAX_NAMED: usize = 1000;

#[derive(Debug)]
pub struct Reclaim {
    stop: Stop,
    kill_from: Awake,
    give_up_at: Awake,
    next_look: Awake,
    pause: Duration,
    was_empty: bool,
    asked: HashSet<ProcessId>,
    /// Those that are suspended and not yet asked. `None` until they have been looked for.
    wrappers: Option<Vec<ProcessId>>,
    met: BTreeMap<ProcessId, Named>,
}

#[derive(Debug, PartialEq)]
pub enum Step {
    /// Ask these to end, and wake them so that they can.
    Terminate(Vec<ProcessId>),
    Kill(Vec<ProcessId>),
    Finish(Outcome),
}

impl Reclaim {
    pub fn new(stop: Stop, grace: Duration, now: Awake) -> Self {
        // A runaway would spend a grace period allocating.
        let kill_from = if stop.reason.is_memory() { now } else { now.saturating_add(grace) };
        Self {
            stop,
            kill_from,
            give_up_at: kill_from.saturating_add(CHECK_PERIOD * ATTEMPTS),
            next_look: now,
            pause: FIRST_PAUSE,
            was_empty: false,
            asked: HashSet::new(),
            wrappers: None,
            met: BTreeMap::new(),
        }
    }

    /// These have had their TERM from someone else.
    pub fn after_asking(mut self, asked: &[ProcessId]) -> Self {
        self.asked.extend(asked);
        self
    }

    pub fn stop(&self) -> &Stop {
        &self.stop
    }

    /// When the tree should be surveyed again.
    pub fn next_look(&self) -> Awake {
        self.next_look
    }

    /// Gives the [`wrappers`] to suspend before each step, since a thaw may wake them. Each is asked once
    /// nothing is left beneath it. Merely asking it later would not do: a sandbox ends with its first command.
    pub fn hold_back(&mut self, now: Awake, find: impl FnOnce() -> Vec<ProcessId>) -> Vec<ProcessId> {
        if now >= self.kill_from {
            return Vec::new();
        }
        self.wrappers.get_or_insert_with(find).clone()
    }

    pub fn step(&mut self, survey: &Survey, now: Moment) -> Step {
        if survey.is_empty() {
            // A process that changes parents during a walk can be missed by it, so look twice.
            if std::mem::replace(&mut self.was_empty, true) {
                return self.finish(None, now);
            }
            self.next_look = now.awake;
            return Step::Terminate(Vec::new());
        }
        self.was_empty = false;
        let remaining = || survey.members.iter().chain(&survey.awaited);
        let room = MAX_NAMED.saturating_sub(self.met.len());
        self.met
            .extend(remaining().filter(|one| !one.is_ostler()).take(room).map(|one| (one.id, one.into())));

        if now.awake >= self.give_up_at && remaining().all(|process| self.asked.contains(&process.id)) {
            let survivors = text::processes(&remaining().map(Named::from).collect::<Vec<_>>());
            return self.finish(Some(format!("{survivors} outlived {ATTEMPTS} attempts to kill")), now);
        }
        self.next_look = now.awake + self.pause;
        self.pause = (self.pause * 2).min(LONGEST_PAUSE);
        if now.awake < self.kill_from {
            self.next_look = self.next_look.min(self.kill_from);
            return Step::Terminate(self.newly_asked(&survey.members));
        }
        self.asked.extend(remaining().map(|process| process.id));
        Step::Kill(remaining().map(|process| process.id).collect())
    }

    /// After the first round only orphans are asked: a child of a process that is ending may be its clean-up.
    fn newly_asked(&mut self, members: &[Process]) -> Vec<ProcessId> {
        let ending: HashSet<u32> = members
            .iter()
            .filter(|member| self.asked.contains(&member.id))
            .map(|member| member.id.pid)
            .collect();
        let mut excused = ending;
        let mut asked = Vec::new();
        let held = self.wrappers.take().unwrap_or_default();
        let needed = self.wrappers.insert(wrappers::still_needed(&held, members));
        for member in members.iter().filter(|member| !needed.contains(&member.id)) {
            if excused.contains(&member.parent) && !held.contains(&member.id) {
                excused.insert(member.id.pid);
            } else if self.asked.insert(member.id) {
                asked.push(member.id);
            }
        }
        asked
    }

    fn finish(&mut self, failure: Option<String>, now: Moment) -> Step {
        let reclaimed = if failure.is_none() { self.met.values().cloned().collect() } else { Vec::new() };
        Step::Finish(Outcome { at: now.wall, stop: self.stop.clone(), failure, reclaimed })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{at, id, process};
    use crate::model::lease::Reason;

    fn reclaim() -> Reclaim {
        Reclaim::new(Reason::Release.by("test"), Duration::from_secs(2), at(0).awake)
    }

    fn tree(rows: &[(u32, u32)]) -> Survey {
        Survey {
            members: rows.iter().map(|row| process(row.0, row.1, "work")).collect(),
            ..Survey::default()
        }
    }

    #[test]
    fn asks_once_then_kills_after_the_grace_period() {
        let (mut reclaim, tree) = (reclaim(), tree(&[(5, 1), (6, 5)]));
        assert_eq!(reclaim.step(&tree, at(0)), Step::Terminate(vec![id(5), id(6)]));
        assert_eq!(reclaim.step(&tree, at(1)), Step::Terminate(vec![]));
        assert_eq!(reclaim.step(&tree, at(2)), Step::Kill(vec![id(5), id(6)]));
    }

    #[test]
    fn a_clean_up_child_is_left_to_work_until_it_is_orphaned() {
        let mut reclaim = reclaim();
        reclaim.step(&tree(&[(5, 1)]), at(0));
        assert_eq!(reclaim.step(&tree(&[(5, 1), (7, 5), (8, 7)]), at(1)), Step::Terminate(vec![]));
        assert_eq!(reclaim.step(&tree(&[(7, 1), (8, 7)]), at(1)), Step::Terminate(vec![id(7), id(8)]));
    }

    #[test]
    fn a_wrapper_is_asked_once_nothing_is_left_beneath_it() {
        let (mut reclaim, all) = (reclaim(), tree(&[(4, 1), (5, 4), (6, 5), (7, 6)]));
        assert_eq!(reclaim.hold_back(at(0).awake, || vec![id(5), id(6)]), [id(5), id(6)]);
        assert_eq!(reclaim.step(&all, at(0)), Step::Terminate(vec![id(4), id(7)]));
        assert_eq!(reclaim.hold_back(at(1).awake, Vec::new), [id(5), id(6)]);
        assert_eq!(reclaim.step(&all, at(1)), Step::Terminate(vec![]));
        assert_eq!(
            reclaim.step(&tree(&[(4, 1), (5, 4), (6, 5)]), at(1)),
            Step::Terminate(vec![id(5), id(6)])
        );
    }

    #[test]
    fn closes_only_after_two_empty_looks_in_a_row() {
        let mut reclaim = reclaim();
        for survey in [tree(&[]), tree(&[(5, 1)]), tree(&[])] {
            assert!(matches!(reclaim.step(&survey, at(0)), Step::Terminate(_)));
        }
        let Step::Finish(outcome) = reclaim.step(&tree(&[]), at(0)) else { panic!("not finished") };
        assert_eq!((outcome.failure, outcome.reclaimed.len()), (None, 1));
    }

    #[test]
    fn fails_after_three_checks() {
        let (mut reclaim, tree) = (reclaim(), tree(&[(5, 1)]));
        for second in 2..5 {
            assert_eq!(reclaim.step(&tree, at(second)), Step::Kill(vec![id(5)]));
        }
        let Step::Finish(outcome) = reclaim.step(&tree, at(5)) else { panic!("not finished") };
        assert_eq!(outcome.failure.unwrap(), "1 process (work) outlived 3 attempts to kill");
    }
}

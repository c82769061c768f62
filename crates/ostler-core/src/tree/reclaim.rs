//! The steps of a reclaim: ask, wait, kill, check.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use crate::model::event::Cause;
use crate::model::lease::{Outcome, Stop};
use crate::model::process::{Named, Process, ProcessId};
use crate::model::time::{Awake, Moment};
use crate::text;
use crate::tree::snapshot::Snapshot;
use crate::tree::wrappers;

pub const ATTEMPTS: u32 = 3;
/// How long a killed process gets to disappear before the attempt counts as failed.
pub const CHECK_PERIOD: Duration = Duration::from_secs(1);
const FIRST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(50);
/// How long a silent keeper has to speak by itself, and then between two calls.
const WAKE_PAUSE: Duration = Duration::from_millis(250);
/// How many rounds past the last check may still find new processes, before the reclaim counts as outrun.
const MAX_LATE_ROUNDS: u32 = 100;
const MAX_NAMED: usize = 1000;

#[derive(Debug, Clone)]
pub struct Reclaim {
    stop: Stop,
    kill_from: Awake,
    give_up_at: Awake,
    next_look: Awake,
    pause: Duration,
    next_wake: Awake,
    /// The latest snapshot, if it was empty.
    empty: Option<Box<Snapshot>>,
    late_rounds: u32,
    asked: HashSet<ProcessId>,
    /// Those that are suspended and not yet asked. `None` until they have been looked for.
    wrappers: Option<Vec<ProcessId>>,
    met: BTreeMap<ProcessId, Named>,
}

#[derive(Debug, PartialEq)]
enum Step {
    /// Ask these to end, and wake them so that they can.
    Terminate(Vec<ProcessId>),
    Kill(Vec<ProcessId>),
    Finish(Outcome),
}

/// What a reclaim does to a process.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Signal {
    /// Holds back a wrapper.
    Suspend,
    /// Continues one that is stopped.
    Resume,
    /// Continues a silent keeper and nudges it.
    Wake,
    /// Asks it to end, and continues it so that it can.
    Terminate,
    Kill,
}

impl Signal {
    /// Why it is sent in a reclaim for this stop.
    pub fn cause(self, stop: &Stop) -> Cause {
        match self {
            Self::Suspend => Cause::unasked("its sandbox has to outlast what is in it"),
            Self::Wake => Cause::unasked("it has not answered"),
            Self::Resume | Self::Terminate | Self::Kill => stop.into(),
        }
    }
}

/// What follows from one snapshot.
#[derive(Debug, Default, PartialEq)]
pub struct Round {
    /// To be sent in this order.
    pub signals: Vec<(Signal, Vec<ProcessId>)>,
    pub outcome: Option<Outcome>,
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
            next_wake: now + WAKE_PAUSE,
            empty: None,
            late_rounds: 0,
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

    /// When the tree should be looked at again.
    pub fn next_look(&self) -> Awake {
        self.next_look
    }

    /// Takes the next step. `wrappers` finds the members that TERM would end with a sandbox beneath them.
    pub fn advance(
        &mut self,
        snapshot: &Snapshot,
        now: Moment,
        wrappers: impl FnOnce() -> Vec<ProcessId>,
    ) -> Round {
        let mut signals = vec![
            (Signal::Suspend, self.hold_back(now.awake, wrappers)),
            (Signal::Wake, self.keepers_to_wake(snapshot, now.awake)),
        ];
        match self.step(snapshot, now) {
            Step::Terminate(targets) => signals.push((Signal::Terminate, targets)),
            Step::Kill(targets) => signals.push((Signal::Kill, targets)),
            Step::Finish(outcome) => return Round { signals: Vec::new(), outcome: Some(outcome) },
        }
        signals.retain(|(_, targets)| !targets.is_empty());
        Round { signals, outcome: None }
    }

    /// When the grace period is over.
    pub fn kill_from(&self) -> Awake {
        self.kill_from
    }

    /// Gives the [`wrappers`] to suspend before each step, since a thaw may wake them. Each is asked once
    /// nothing is left beneath it. Merely asking it later would not do: a sandbox ends with its first command.
    fn hold_back(&mut self, now: Awake, find: impl FnOnce() -> Vec<ProcessId>) -> Vec<ProcessId> {
        if now >= self.kill_from {
            return Vec::new();
        }
        self.wrappers.get_or_insert_with(find).clone()
    }

    /// The silent keepers to continue and nudge, which makes them write their records anew.
    fn keepers_to_wake(&mut self, snapshot: &Snapshot, now: Awake) -> Vec<ProcessId> {
        if now < self.next_wake || snapshot.silent.is_empty() {
            return Vec::new();
        }
        self.next_wake = now + WAKE_PAUSE;
        snapshot.silent.clone()
    }

    fn step(&mut self, snapshot: &Snapshot, now: Moment) -> Step {
        let earlier =
            std::mem::replace(&mut self.empty, snapshot.is_empty().then(|| Box::new(snapshot.clone())));
        if earlier.is_some_and(|earlier| snapshot.confirms(&earlier)) {
            return self.finish(None, now);
        }
        self.late_rounds += u32::from(now.awake >= self.give_up_at);
        if self.late_rounds > MAX_LATE_ROUNDS {
            return self.finish(Some("its processes fork faster than they can be stopped".to_owned()), now);
        }
        if snapshot.is_empty() {
            (self.next_look, self.pause) = (now.awake, FIRST_PAUSE);
            return Step::Terminate(Vec::new());
        }
        let awaited = if snapshot.silent.is_empty() { snapshot.awaited.as_slice() } else { &[] };
        let remaining = || snapshot.members.iter().chain(awaited);
        let room = MAX_NAMED.saturating_sub(self.met.len());
        self.met
            .extend(remaining().filter(|one| !one.is_ostler()).take(room).map(|one| (one.id, one.into())));

        if now.awake >= self.give_up_at && remaining().all(|process| self.asked.contains(&process.id)) {
            let survivors = text::processes(&remaining().map(Named::from).collect::<Vec<_>>());
            let failure = match snapshot.doubt() {
                Some(doubt) if remaining().next().is_none() => {
                    format!("a part of it was left alone: {doubt}")
                }
                _ => format!("{survivors} outlived {ATTEMPTS} attempts to kill"),
            };
            return self.finish(Some(failure), now);
        }
        self.next_look = now.awake + self.pause;
        self.pause = (self.pause * 2).min(LONGEST_PAUSE);
        if now.awake < self.kill_from {
            self.next_look = self.next_look.min(self.kill_from);
            return Step::Terminate(self.newly_asked(&snapshot.members));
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

    fn tree(rows: &[(u32, u32)]) -> Snapshot {
        Snapshot {
            members: rows.iter().map(|row| process(row.0, row.1, "work")).collect(),
            ..Snapshot::default()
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
        for snapshot in [tree(&[]), tree(&[(5, 1)]), tree(&[])] {
            assert!(matches!(reclaim.step(&snapshot, at(0)), Step::Terminate(_)));
        }
        let Step::Finish(outcome) = reclaim.step(&tree(&[]), at(0)) else { panic!("not finished") };
        assert_eq!((outcome.failure, outcome.reclaimed.len()), (None, 1));
    }

    #[test]
    fn a_death_between_two_empty_looks_takes_another_look() {
        let (mut reclaim, ended) = (reclaim(), |pid| Snapshot { ended: vec![pid], ..Snapshot::default() });
        for pid in [5, 6, 7] {
            assert_eq!(reclaim.step(&ended(pid), at(0)), Step::Terminate(vec![]));
        }
        assert!(matches!(reclaim.step(&ended(7), at(0)), Step::Finish(Outcome { failure: None, .. })));
    }

    #[test]
    fn fails_in_the_end_if_every_round_finds_new_processes() {
        let (mut reclaim, changing) =
            (reclaim(), |pid| Snapshot { ended: vec![pid], ..tree(&[(pid + 1, 1)]) });
        for pid in 0..MAX_LATE_ROUNDS {
            assert_eq!(reclaim.step(&changing(10 + pid), at(5)), Step::Kill(vec![id(11 + pid)]));
        }
        let Step::Finish(outcome) = reclaim.step(&changing(900), at(5)) else { panic!("not finished") };
        assert!(outcome.failure.unwrap().contains("fork faster"));
    }

    #[test]
    fn doubt_kills_only_what_is_certain_and_then_fails() {
        let awaited = tree(&[(7, 6)]).members;
        let (mut reclaim, mut found) =
            (reclaim(), Snapshot { silent: vec![id(6)], awaited, ..tree(&[(5, 1)]) });
        assert_eq!(reclaim.keepers_to_wake(&found, at(0).awake), []);
        assert_eq!(reclaim.keepers_to_wake(&found, at(2).awake), [id(6)]);
        assert_eq!(reclaim.step(&found, at(2)), Step::Kill(vec![id(5)]));
        found.members.clear();
        assert_eq!(reclaim.step(&found, at(3)), Step::Kill(vec![]));
        let Step::Finish(outcome) = reclaim.step(&found, at(5)) else { panic!("not finished") };
        assert!(outcome.failure.unwrap().contains("keeper 6"));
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

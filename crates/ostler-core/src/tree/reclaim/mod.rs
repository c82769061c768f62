//! The steps of a reclaim: ask, wait, kill, check.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use crate::model::event::Cause;
use crate::model::lease::{Delay, Lease, Outcome, Stop};
use crate::model::process::{Named, Process, ProcessId};
use crate::model::time::{Awake, Moment};
use crate::text;
use crate::tree::asking::Asking;
use crate::tree::lingering::{Lingering, Staying};
use crate::tree::saving::Saving;
use crate::tree::scan::Table;
use crate::tree::snapshot::Snapshot;

pub const ATTEMPTS: u32 = 3;
/// How long a killed process gets to disappear before the attempt counts as failed.
pub const CHECK_PERIOD: Duration = Duration::from_secs(1);
/// How long processes may wait for their runners. It is added to the grace period.
pub const LONGEST_HOLD: Duration = Duration::from_secs(1);
/// Past our own grace period, a nested keeper has this long to end its tree, or to say why it has not.
const FOR_NESTED_KEEPERS: Duration = Duration::from_secs(2);
const FIRST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(50);
const LINGERING_PAUSE: Duration = Duration::from_secs(1);
/// How long a silent keeper has to speak by itself, and then between two calls.
const WAKE_PAUSE: Duration = Duration::from_millis(250);
/// How many rounds past the last check may still find new processes, before the reclaim counts as outrun.
const MAX_LATE_ROUNDS: u32 = 100;
const MAX_NAMED: usize = 1000;

#[derive(Debug, Clone)]
pub struct Reclaim {
    stop: Stop,
    grace: Duration,
    /// When the grace period began. It begins anew for what has lingered.
    began: Awake,
    kill_from: Awake,
    give_up_at: Awake,
    next_look: Awake,
    pause: Duration,
    next_wake: Awake,
    /// The latest snapshot, if it was empty.
    empty: Option<Box<Snapshot>>,
    late_rounds: u32,
    asking: Asking,
    saving: Saving,
    lingering: Lingering,
    lingerers: HashSet<ProcessId>,
    met: BTreeMap<ProcessId, Named>,
}

/// What a reclaim does to a process.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Signal {
    /// Holds back a wrapper, or what is beneath a runner.
    Suspend,
    /// Continues one that is stopped.
    Resume,
    /// Continues a silent keeper and nudges it.
    Wake,
    /// Asks it to end, and continues it so that it can.
    Terminate,
    /// Asks one that is suspended, and leaves it so.
    TerminateLater,
    Kill,
}

impl Signal {
    /// Why it is sent in a reclaim for this stop.
    pub fn cause(self, stop: &Stop) -> Cause {
        match self {
            Self::Suspend => Cause::unasked("it has to wait for its turn to be asked to end"),
            Self::Wake => Cause::unasked("it has not answered"),
            Self::Resume => Cause::unasked("it need not wait any longer"),
            Self::Terminate | Self::TerminateLater | Self::Kill => stop.into(),
        }
    }
}

/// What follows from one snapshot.
#[derive(Debug, Default, PartialEq)]
pub struct Round {
    /// To be sent in this order.
    pub signals: Vec<(Signal, Vec<ProcessId>)>,
    /// Set while all that is left has a reason to stay.
    pub delay: Option<Delay>,
    pub outcome: Option<Outcome>,
}

impl Reclaim {
    pub fn new(stop: Stop, grace: Duration, now: Awake) -> Self {
        let kill_from = now.saturating_add(grace);
        Self {
            stop,
            grace,
            began: now,
            kill_from,
            give_up_at: kill_from.saturating_add(CHECK_PERIOD * ATTEMPTS),
            next_look: now,
            pause: FIRST_PAUSE,
            next_wake: now + WAKE_PAUSE,
            empty: None,
            late_rounds: 0,
            asking: Asking::default(),
            saving: Saving::default(),
            lingering: Lingering::default(),
            lingerers: HashSet::new(),
            met: BTreeMap::new(),
        }
    }

    /// These have had their TERM from someone else.
    pub fn after_asking(mut self, asked: &[ProcessId]) -> Self {
        self.asking.note_asked(asked.iter().copied(), self.began);
        self
    }

    pub fn stop(&self) -> &Stop {
        &self.stop
    }

    /// Takes in the lease's order, since a release may take the place of the end of its session.
    pub fn follow(&mut self, order: &Stop) {
        if self.stop != *order {
            (self.stop, self.next_look) = (order.clone(), Awake::ZERO);
        }
    }

    /// When the tree should be looked at again.
    pub fn next_look(&self) -> Awake {
        self.next_look
    }

    /// Whether this member lingers.
    pub fn spares(&self, member: ProcessId) -> bool {
        self.lingerers.contains(&member)
    }

    /// When the grace period is over.
    pub fn kill_from(&self) -> Awake {
        self.kill_from
    }

    /// Takes the next step.
    pub fn advance(&mut self, table: &impl Table, lease: &Lease, found: &Snapshot, now: Moment) -> Round {
        let lingering = self.lingering.look(table, lease, &self.stop, found, now.awake);
        let (staying, members): (Vec<_>, Vec<_>) =
            found.members.iter().cloned().partition(|member| lingering.processes.contains(&member.id));
        let has_returned = members.iter().any(|member| self.lingerers.contains(&member.id));
        if has_returned || (members.is_empty() && found.awaited.is_empty() && !staying.is_empty()) {
            (self.began, self.pause, self.late_rounds) = (now.awake, FIRST_PAUSE, 0);
            self.put_off_kill(now.awake.saturating_add(self.grace));
        }
        self.lingerers = lingering.processes;
        let rest = Snapshot { members, ..found.clone() };
        if let Some(why) = lingering.why.as_ref().filter(|_| rest.is_empty()) {
            (self.empty, self.next_look) = (None, now.awake + LINGERING_PAUSE);
            let resume = self.asking.let_go(table.senses(), &[], false, now.awake);
            let signals = Vec::from_iter((!resume.is_empty()).then_some((Signal::Resume, resume)));
            return Round { signals, delay: Some(self.delay(why, false, &[])), outcome: None };
        }
        let mut round = self.step(table, &rest, now);
        if round.outcome.is_none() && now.awake >= self.next_wake && !found.silent.is_empty() {
            // This makes them write their records anew.
            self.next_wake = now.awake + WAKE_PAUSE;
            round.signals.push((Signal::Wake, found.silent.clone()));
        }
        round.signals.retain(|(_, targets)| !targets.is_empty());
        round
    }

    fn put_off_kill(&mut self, until: Awake) {
        (self.kill_from, self.give_up_at) = (until, until.saturating_add(CHECK_PERIOD * ATTEMPTS));
    }

    fn step(&mut self, table: &impl Table, found: &Snapshot, now: Moment) -> Round {
        let earlier = std::mem::replace(&mut self.empty, found.is_empty().then(|| Box::new(found.clone())));
        if earlier.is_some_and(|earlier| found.confirms(&earlier)) {
            return self.finish(None, now);
        }
        self.late_rounds += u32::from(now.awake >= self.give_up_at);
        if self.late_rounds > MAX_LATE_ROUNDS {
            return self.finish(Some("its processes fork faster than they can be stopped".to_owned()), now);
        }
        let awaited = if found.silent.is_empty() { found.awaited.as_slice() } else { &[] };
        let remaining = || found.members.iter().chain(awaited);
        if now.awake >= self.give_up_at
            && !found.is_empty()
            && remaining().all(|it| self.asking.has_asked(it.id))
        {
            let survivors = text::processes(&remaining().map(Named::from).collect::<Vec<_>>());
            let failure = match found.doubt() {
                Some(doubt) if remaining().next().is_none() => {
                    format!("a part of it was left alone: {doubt}")
                }
                _ => format!("{survivors} outlived {ATTEMPTS} attempts to kill"),
            };
            return self.finish(Some(failure), now);
        }
        (self.next_look, self.pause) = match found.is_empty() {
            true => (now.awake, FIRST_PAUSE),
            false => (now.awake + self.pause, (self.pause * 2).min(LONGEST_PAUSE)),
        };
        // Most are gone after their first TERM, and are not worth a read.
        let (handles_term, answered) =
            (|id| self.asking.handles_term(id), self.began.saturating_add(self.grace / 4));
        let watched =
            if now.awake > self.began.saturating_add(self.grace / 8) { &found.members[..] } else { &[] };
        let saving = self.saving.look(table, watched, handles_term, (self.began, answered), now.awake);
        let round = match now.awake < self.kill_from || self.asking.is_holding() {
            true => self.ask(table, &found.members, now.awake),
            false => self.kill(&found.members, awaited, saving, now.awake),
        };
        // The helpers of a clean-up get no signal, and end by themselves.
        let signalled = found.members.iter().filter(|member| self.asking.has_asked(member.id)).chain(awaited);
        for process in signalled.filter(|process| !process.is_ostler()) {
            if self.met.len() < MAX_NAMED {
                self.met.entry(process.id).or_insert_with(|| table.named(process));
            }
        }
        round
    }

    fn ask(&mut self, table: &impl Table, members: &[Process], now: Awake) -> Round {
        if self.asking.is_holding() {
            self.put_off_kill(now.saturating_add(self.grace));
        }
        self.next_look = self.next_look.min(self.kill_from);
        let may_hold = now < self.began + LONGEST_HOLD.min(self.grace / 2);
        let mut signals = self.asking.next(table.senses(), members, may_hold, now);
        signals.push((Signal::Resume, self.asking.let_go(table.senses(), members, may_hold, now)));
        Round { signals, ..Round::default() }
    }

    fn kill(&mut self, members: &[Process], awaited: &[Process], saving: Staying, now: Awake) -> Round {
        let (savers, mut doomed): (Vec<_>, Vec<_>) =
            members.iter().partition(|it| saving.processes.contains(&it.id));
        if !savers.is_empty() {
            self.give_up_at = now + CHECK_PERIOD * ATTEMPTS;
        }
        let is_all = doomed.is_empty() && awaited.is_empty();
        let delay = saving.why.filter(|_| is_all).map(|why| self.delay(&why, true, &savers));
        doomed.extend(awaited.iter().filter(|_| now >= self.kill_from + FOR_NESTED_KEEPERS));
        let doomed: Vec<ProcessId> = doomed.iter().map(|process| process.id).collect();
        self.asking.note_asked(doomed.iter().copied(), now);
        Round { signals: vec![(Signal::Kill, doomed)], delay, outcome: None }
    }

    fn delay(&self, why: &str, is_saving: bool, alive: &[&Process]) -> Delay {
        let gone = self.met.iter().filter(|(id, _)| alive.iter().all(|process| process.id != **id));
        Delay { why: why.to_owned(), is_saving, reclaimed: gone.map(|(_, named)| named.clone()).collect() }
    }

    fn finish(&self, failure: Option<String>, now: Moment) -> Round {
        let reclaimed = if failure.is_none() { self.met.values().cloned().collect() } else { Vec::new() };
        Round {
            outcome: Some(Outcome { at: now.wall, stop: self.stop.clone(), failure, reclaimed }),
            ..Round::default()
        }
    }
}

#[cfg(test)]
mod tests;

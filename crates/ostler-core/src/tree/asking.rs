//! Giving each process one TERM, in an order that lets it use that.
//!
//! A runner passes its own TERM on, and a second one makes some programs skip their clean-up. So a process
//! beneath a runner is suspended until the runner has had its turn: pending signals merge into one.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use crate::model::process::{Process, ProcessId};
use crate::model::time::Awake;
use crate::tree::kin::Kin;
use crate::tree::reclaim::Signal;
use crate::tree::senses::Senses;
use crate::tree::wrappers;

/// A runner that rests this long after its TERM has passed on all that it will.
const RUNNERS_TURN: Duration = Duration::from_millis(300);

#[derive(Debug, Clone, Default)]
pub struct Asking {
    /// Since when each has been able to act on its TERM.
    asked: HashMap<ProcessId, Awake>,
    /// As they were when first met, since a handler may put itself away.
    handles_term: HashMap<ProcessId, bool>,
    /// Those that wait for the runner above them, and that runner.
    held: HashMap<ProcessId, ProcessId>,
    /// Those that are suspended until nothing is left beneath them. `None` until they have been looked for.
    wrappers: Option<Vec<ProcessId>>,
}

impl Asking {
    pub fn note_asked(&mut self, processes: impl IntoIterator<Item = ProcessId>, now: Awake) {
        processes.into_iter().for_each(|id| _ = self.asked.entry(id).or_insert(now));
    }

    pub fn has_asked(&self, id: ProcessId) -> bool {
        self.asked.contains_key(&id)
    }

    pub fn handles_term(&self, id: ProcessId) -> bool {
        self.handles_term.get(&id) == Some(&true)
    }

    pub fn is_holding(&self) -> bool {
        !self.held.is_empty()
    }

    /// Those that are held and may go on: their runners have had their turns, or they have turned out to stay.
    pub fn let_go(
        &mut self,
        senses: &dyn Senses,
        members: &[Process],
        may_hold: bool,
        now: Awake,
    ) -> Vec<ProcessId> {
        let present: HashSet<ProcessId> = members.iter().map(|member| member.id).collect();
        let is_its_turn = |runner: &ProcessId| {
            let is_busy = |asked: &Awake| now < *asked + RUNNERS_TURN || senses.manner(*runner).is_runnable;
            present.contains(runner)
                && (self.held.contains_key(runner) || self.asked.get(runner).is_none_or(is_busy))
        };
        let may_go = |(id, runner): &(&ProcessId, &ProcessId)| {
            !present.contains(id) || (self.has_asked(**id) && !(may_hold && is_its_turn(runner)))
        };
        let free: Vec<ProcessId> = self.held.iter().filter(may_go).map(|(id, _)| *id).collect();
        for id in &free {
            self.held.remove(id);
            self.asked.entry(*id).and_modify(|since| *since = now);
        }
        free
    }

    pub fn next(
        &mut self,
        senses: &dyn Senses,
        members: &[Process],
        may_hold: bool,
        now: Awake,
    ) -> Vec<(Signal, Vec<ProcessId>)> {
        let would_die = |id| senses.manner(id).would_die_of_term;
        let wrappers = self
            .wrappers
            .take()
            .unwrap_or_else(|| wrappers::among(members, |id| senses.namespaces(id), would_die));
        // Suspended anew in each round, since a thaw may wake them. Merely asking one later would not do: a
        // sandbox ends with its first command.
        let mut suspended = wrappers::still_needed(&wrappers, members);
        let due = self.unasked(members, &wrappers, &suspended);
        let kin = Kin::of(members);
        self.wrappers = Some(wrappers);
        for member in &due {
            let handles_term = || !member.is_ostler() && senses.manner(member.id).handles_term;
            if *self.handles_term.entry(member.id).or_insert_with(handles_term)
                && may_hold
                && let Some(runner) = kin.line(member).skip(1).find(|above| self.handles_term(above.id))
                && self.held.insert(member.id, runner.id).is_none()
            {
                suspended.push(member.id);
            }
        }
        // One that has yet to stop would take a TERM first.
        if may_hold && due.iter().any(|member| self.held.contains_key(&member.id) && !member.is_stopped) {
            return vec![(Signal::Suspend, suspended)];
        }
        let (waiting, free): (Vec<_>, Vec<_>) =
            due.iter().map(|it| it.id).partition(|id| self.held.contains_key(id));
        self.note_asked(due.iter().map(|member| member.id), now);
        vec![(Signal::Suspend, suspended), (Signal::TerminateLater, waiting), (Signal::Terminate, free)]
    }

    /// After the first round only orphans are asked: a child of a process that is ending may be its clean-up.
    fn unasked<'a>(
        &self,
        members: &'a [Process],
        wrappers: &[ProcessId],
        needed: &[ProcessId],
    ) -> Vec<&'a Process> {
        let mut excused: HashSet<u32> =
            members.iter().filter(|it| self.has_asked(it.id)).map(|it| it.id.pid).collect();
        let is_due = |member: &&Process| {
            let is_excused = excused.contains(&member.parent) && !wrappers.contains(&member.id);
            excused.extend(is_excused.then_some(member.id.pid));
            !is_excused
        };
        members
            .iter()
            .filter(|it| !self.has_asked(it.id) && !needed.contains(&it.id))
            .filter(is_due)
            .collect()
    }
}

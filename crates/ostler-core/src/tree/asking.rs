//! Giving each process one TERM, in an order that lets it use that.
//!
//! A runner passes its own TERM on, and a second one makes some programs skip their clean-up. So a process
//! beneath a runner is suspended until the runner has had its turn: pending signals merge into one.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use crate::model::process::{Process, ProcessId};
use crate::model::time::Awake;
use crate::tree::kin::Kin;
use crate::tree::senses::Senses;
use crate::tree::wrappers;

/// A runner that rests this long after its TERM has passed on all that it will.
const RUNNERS_TURN: Duration = Duration::from_millis(300);

#[derive(Debug, Clone, Default)]
pub struct Asking {
    /// When each had its TERM.
    asked: HashMap<ProcessId, Awake>,
    /// As they were when first met, since a handler may put itself away.
    handles_term: HashMap<ProcessId, bool>,
    /// Those that wait for the runner above them, and that runner.
    held: HashMap<ProcessId, ProcessId>,
    /// Those that are suspended until nothing is left beneath them. `None` until they have been looked for.
    wrappers: Option<Vec<ProcessId>>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Requests {
    pub suspend: Vec<ProcessId>,
    pub terminate: Vec<ProcessId>,
    /// They were suspended here, and have since turned out to stay.
    pub resume: Vec<ProcessId>,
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

    /// After the first round only orphans are asked: a child of a process that is ending may be its clean-up.
    pub fn next(&mut self, senses: &dyn Senses, members: &[Process], may_hold: bool, now: Awake) -> Requests {
        let present: HashSet<ProcessId> = members.iter().map(|member| member.id).collect();
        let resume = self.held.extract_if(|id, _| !present.contains(id)).map(|(id, _)| id).collect();
        let mut requests = Requests { resume, ..Requests::default() };
        let find =
            || wrappers::among(members, |id| senses.namespaces(id), |id| senses.manner(id).would_die_of_term);
        let wrappers = self.wrappers.take().unwrap_or_else(find);
        // Suspended anew in each round, since a thaw may wake them. Merely asking one later would not do: a
        // sandbox ends with its first command.
        let needed = self.wrappers.insert(wrappers::still_needed(&wrappers, members)).clone();
        requests.suspend.extend(&needed);

        let kin = Kin::of(members);
        let mut excused: HashSet<u32> =
            present.iter().filter(|id| self.has_asked(**id)).map(|id| id.pid).collect();
        for member in members.iter().filter(|member| !needed.contains(&member.id)) {
            let id = member.id;
            let is_new = !self.has_asked(id) && !self.held.contains_key(&id);
            if is_new && excused.contains(&member.parent) && !wrappers.contains(&id) {
                excused.insert(id.pid);
                continue;
            }
            if !self.handles_term.contains_key(&id) {
                self.handles_term.insert(id, !member.is_ostler() && senses.manner(id).handles_term);
            }
            if is_new
                && may_hold
                && self.handles_term(id)
                && let Some(runner) = kin.line(member).skip(1).find(|above| self.handles_term(above.id))
            {
                self.held.insert(id, runner.id);
                requests.suspend.push(id);
            } else if !self.has_asked(id) && !(may_hold && self.must_wait(senses, id, &present, now)) {
                self.held.remove(&id);
                requests.terminate.push(id);
            }
        }
        self.note_asked(requests.terminate.iter().copied(), now);
        requests
    }

    fn must_wait(
        &self,
        senses: &dyn Senses,
        id: ProcessId,
        present: &HashSet<ProcessId>,
        now: Awake,
    ) -> bool {
        let Some(runner) = self.held.get(&id).filter(|runner| present.contains(runner)) else { return false };
        self.asked.get(runner).is_none_or(|asked| {
            !senses.manner(id).has_term_pending
                && (now < *asked + RUNNERS_TURN || senses.manner(*runner).is_runnable)
        })
    }
}

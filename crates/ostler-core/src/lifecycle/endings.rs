//! Ending a session: what is doomed with it, what is handed over, and what a sweep takes.

use std::collections::{BTreeSet, VecDeque};

use super::known::Known;
use super::waits::Wait;
use super::{Action, Machine, Registry, Step, admission, authority, deaths, waits};
use crate::model::failure::{Code, Result};
use crate::model::lease::{Lease, Reason, State, Stop};
use crate::model::process::ProcessId;
use crate::protocol::Ending;
use crate::tree::left_alone::LeftAlone;
use crate::tree::snapshot::snapshot;

const MAX_REMEMBERED: usize = 64;

/// The sessions that ended last, since `run` asks about its own after the daemon has seen the holder die.
#[derive(Debug, Default)]
pub struct Endings(VecDeque<Ended>);

#[derive(Debug)]
struct Ended {
    holder: Option<ProcessId>,
    /// It, and then its descendants.
    sessions: Vec<String>,
    doomed: Vec<String>,
}

impl Endings {
    /// Returns the leases that now have to be reclaimed.
    pub fn end(&mut self, step: &mut Step<impl Machine>, id: &str, stop: &Stop) -> Vec<String> {
        let holder = step.registry.session(id).map(|session| session.holder);
        let sessions = step.registry.with_descendants(id);
        let owned = sessions.iter().flat_map(|session| step.registry.leases_of(session));
        let staying = owned.filter(|lease| lease.is_protected() && lease.is_running());
        let spared: Vec<Action> =
            staying.map(|lease| LeftAlone::lease(&step.known(), lease).into()).collect();
        step.actions.extend(spared);
        let doomed = step.registry.end(id, stop);
        if let Some(holder) = holder {
            self.0.truncate(MAX_REMEMBERED - 1);
            self.0.push_front(Ended { holder, sessions, doomed: doomed.clone() });
        }
        doomed
    }

    pub fn end_on_request(&mut self, step: &mut Step<impl Machine>, ending: &Ending) -> Result<Wait> {
        let (session, stop) = (&ending.session, Reason::SessionEnd.by(&ending.by));
        if let Some(holder) = ending.holder {
            return Ok(self.end_held(step, session, holder, &stop));
        }
        authority::check_session(&step.known(), ending.model_session.as_deref(), session)?;
        if let Some(heir) =
            ending.moves_to.as_ref().filter(|heir| !step.registry.is_within(&heir.session, session))
        {
            admission::open(step, heir, None)?;
            step.registry.move_all(session, &heir.session);
        }
        let parent = step.registry.session(session).and_then(|session| session.parent.clone());
        if let Some(parent) = parent.filter(|_| ending.hands_over) {
            for id in servers_within(&step.known(), session) {
                step.registry.hand_over(&id, &parent);
            }
        }
        let was_ever_open = || {
            step.registry.session(session).is_some()
                || self.0.iter().any(|ended| ended.sessions.contains(session))
                || step.registry.leases_of(session).next().is_some()
                || step.machine.has_stored_session(session)
        };
        // If it has ended already, only their leases still say that its descendants were within it.
        let is_within = |lease: &&Lease| lease.terms.lineage.iter().any(|link| link.session == *session);
        let under_way = step.registry.leases().filter(|lease| lease.is_stopping()).filter(is_within);
        let mut doomed: BTreeSet<String> = under_way.map(|lease| lease.id.clone()).collect();
        if doomed.is_empty() && !was_ever_open() {
            return Err(Code::NotFound
                .because(format!("there is no session {session}; `ostler sessions` lists them")));
        }
        doomed.extend(self.end(step, session, &stop));
        Ok(Wait::Concluded { doomed: doomed.into_iter().collect(), with_sessions: Vec::new() })
    }

    pub fn left_by(&self, registry: &Registry, holder: ProcessId) -> Option<Vec<String>> {
        let ended = || self.0.iter().filter(|ended| ended.holder == Some(holder));
        let mut ids: BTreeSet<&String> = ended().flat_map(|ended| &ended.doomed).collect();
        let is_over =
            registry.held_by(holder).is_empty() && !ids.iter().any(|id| waits::is_awaited(registry, id));
        ids.extend(
            ended().flat_map(|it| &it.sessions).flat_map(|it| registry.leases_of(it)).map(|lease| &lease.id),
        );
        is_over.then(|| ids.into_iter().cloned().collect())
    }

    /// Ends the session that this process held, and never a later one of the same id.
    fn end_held(&mut self, step: &mut Step<impl Machine>, id: &str, holder: ProcessId, stop: &Stop) -> Wait {
        if step.known().is_dead(holder) {
            deaths::hear(step, self, &[holder]);
        }
        if step.registry.session(id).is_some_and(|session| session.holder == Some(holder)) {
            self.end(step, id, stop);
        }
        let is_it = |ended: &&Ended| {
            ended.sessions[0] == id && (ended.holder == Some(holder) || step.machine.is_foreign(holder))
        };
        let (doomed, with_sessions) = match self.0.iter().find(is_it) {
            Some(ended) => (ended.doomed.clone(), ended.sessions.clone()),
            None => (Vec::new(), vec![id.to_owned()]),
        };
        let is_under_way =
            |lease: &&Lease| lease.is_stopping() && lease.terms.holders().any(|it| it == holder);
        let under_way = step.registry.leases().filter(is_under_way).map(|lease| lease.id.clone());
        let doomed: BTreeSet<String> = doomed.into_iter().chain(under_way).collect();
        Wait::Concluded { doomed: doomed.into_iter().collect(), with_sessions }
    }
}

/// The leases of a session and its descendants that listen on a port, or might.
fn servers_within(known: &Known<impl Machine>, session: &str) -> Vec<String> {
    let may_listen = |lease: &&Lease| {
        let found = snapshot(known, lease, &known.registry.tops_of(lease), None);
        !found.unreadable.is_empty() || found.workload().any(|it| known.machine.listens(it) != Ok(false))
    };
    let sessions = known.registry.with_descendants(session);
    let running = sessions.iter().flat_map(|it| known.registry.leases_of(it)).filter(|it| it.is_running());
    running.filter(may_listen).map(|lease| lease.id.clone()).collect()
}

/// What a sweep takes, and why: what is being stopped, what is overdue, and all that `session` may lose.
pub fn doomed_by_sweep(
    step: &mut Step<impl Machine>,
    session: Option<&str>,
    by: &str,
) -> Vec<(String, Stop)> {
    let expired: BTreeSet<String> = step.expired().into_iter().collect();
    let stop_of = |lease: &Lease| {
        let is_named = Some(lease.session.as_str()) == session && !lease.is_protected();
        match expired.contains(&lease.id) {
            true => Some(Stop::expired()),
            false => {
                (is_named || (lease.is_stopping() && lease.delay().is_none())).then(|| Reason::Release.by(by))
            }
        }
    };
    let active = step.registry.leases().filter(|lease| lease.state() == State::Active);
    active.filter_map(|lease| Some((lease.id.clone(), stop_of(lease)?))).collect()
}

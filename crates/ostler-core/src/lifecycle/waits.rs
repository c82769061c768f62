//! Replies that wait: for a keeper, for a record, for a reclaim or for a command.

use std::collections::BTreeSet;
use std::time::Duration;

use super::pins::{self, Hold};
use super::registry::Registry;
use super::{Action, Answer, Caller, Hosts, Machine, Peer, Step, hosts, lookup};
use crate::model::failure::{Code, Result};
use crate::model::lease::{Lease, State, short_id};
use crate::model::process::ProcessId;
use crate::model::time::Awake;
use crate::protocol::{Event, Offer, START_PATIENCE, Until};

/// For the waits on commands, and again for all the others, so that neither crowds the other out.
pub const MAX_WAITS: usize = 10_000;
/// How long a reply waits for a keeper that should be about to speak.
const KEEPER_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub enum Wait {
    /// The lease, once its keeper has the new terms. From then on they hold with no daemon.
    Confirmed(String),
    /// The same once its pin holds. `revision` brought the pin.
    Pinned {
        id: String,
        revision: u64,
        undo: Undo,
    },
    Released(String),
    /// These leases once none is active, and what stays of those sessions.
    Concluded {
        doomed: Vec<String>,
        with_sessions: Vec<String>,
    },
    /// A host's job, once the command behind it is known.
    Attached(ProcessId, Offer),
    Progress(String, Until),
}

/// What becomes of a lease whose pin does not hold.
#[derive(Debug, Clone, Copy)]
pub enum Undo {
    /// It was pinned before.
    Nothing,
    Unpin,
    /// It was registered only to be pinned, so its session must not get it.
    Forget,
}

#[derive(Debug)]
struct Waiting {
    caller: Caller,
    /// The session of the model that asks, if one does.
    model: Option<String>,
    wait: Wait,
    /// Until it has passed.
    patient_until: Option<Awake>,
}

#[derive(Debug, Default)]
pub struct Waits {
    for_commands: Vec<Waiting>,
    others: Vec<Waiting>,
    needs_look: bool,
}

enum Next {
    Stay,
    Then(Wait),
    Reply(Result<Answer>),
}

impl Waits {
    pub fn add(&mut self, caller: Caller, model: Option<String>, wait: Wait, now: Awake) -> Result<()> {
        let (list, patience) = match wait {
            Wait::Progress(_, Until::Promotion) => (&mut self.for_commands, Some(START_PATIENCE)),
            Wait::Progress(..) => (&mut self.for_commands, None),
            Wait::Released(_) | Wait::Concluded { .. } => (&mut self.others, None),
            Wait::Confirmed(_) | Wait::Pinned { .. } | Wait::Attached(..) => {
                (&mut self.others, Some(KEEPER_PATIENCE))
            }
        };
        if list.len() >= MAX_WAITS {
            return Err(
                Code::System.because(format!("the daemon is at its limit of {MAX_WAITS} waiting requests"))
            );
        }
        list.push(Waiting { caller, model, wait, patient_until: patience.map(|patience| now + patience) });
        self.needs_look = true;
        Ok(())
    }

    pub fn forget(&mut self, peer: Peer) {
        for list in [&mut self.for_commands, &mut self.others] {
            list.retain(|waiting| waiting.caller.peer != peer);
        }
    }

    pub fn look_again(&mut self) {
        self.needs_look = !self.for_commands.is_empty() || !self.others.is_empty();
    }

    pub fn needs_look(&self) -> bool {
        self.needs_look
    }

    pub fn next_due(&self) -> Option<Awake> {
        self.for_commands.iter().chain(&self.others).filter_map(|waiting| waiting.patient_until).min()
    }

    pub fn answer(&mut self, step: &mut Step<impl Machine>, hosts: &Hosts) {
        let (now, mut firm_pins) = (step.now.awake, BTreeSet::new());
        self.needs_look = false;
        for list in [&mut self.for_commands, &mut self.others] {
            list.retain_mut(|waiting| {
                // What an earlier answer has changed is acted on first.
                if !step.registry.is_settled() {
                    return true;
                }
                waiting.patient_until = waiting.patient_until.filter(|until| now < *until);
                match next(step, hosts, waiting) {
                    Next::Stay => {}
                    Next::Then(wait) => {
                        if let Wait::Pinned { id, .. } = std::mem::replace(&mut waiting.wait, wait) {
                            firm_pins.insert(id);
                        }
                        (waiting.patient_until, self.needs_look) = (Some(now + KEEPER_PATIENCE), true);
                    }
                    Next::Reply(answer) => {
                        step.actions.push(Action::Reply(waiting.caller, answer));
                        return false;
                    }
                }
                true
            });
        }
        // A pin that one caller has been promised is not undone for another.
        for waiting in &mut self.others {
            if let Wait::Pinned { id, undo, .. } = &mut waiting.wait
                && firm_pins.contains(id)
            {
                *undo = Undo::Nothing;
            }
        }
    }
}

fn next(step: &mut Step<impl Machine>, hosts: &Hosts, waiting: &Waiting) -> Next {
    let (is_late, model) = (waiting.patient_until.is_none(), || waiting.model.clone());
    let is_active = |id: &String| step.registry.lease(id).is_some_and(|lease| lease.state() == State::Active);
    let is_known = |id: &String| lookup::lease(step.registry, step.machine, id).is_some();
    match &waiting.wait {
        Wait::Confirmed(id) if is_active(id) && !is_confirmed(step.registry, id, is_late) => Next::Stay,
        Wait::Released(id) if is_awaited(step.registry, id) => Next::Stay,
        Wait::Confirmed(id) | Wait::Released(id) => {
            Next::Reply(Ok(Answer::Lease { id: id.clone(), model: model() }))
        }
        Wait::Pinned { id, revision, undo } => check_pin(step, waiting, id, *revision, *undo),
        Wait::Concluded { doomed, .. } if doomed.iter().any(|id| is_awaited(step.registry, id)) => Next::Stay,
        Wait::Concluded { doomed, with_sessions } => {
            let staying = with_sessions.iter().flat_map(|session| step.registry.leases_of(session));
            let mut staying: BTreeSet<&String> = staying.map(|lease| &lease.id).collect();
            doomed.iter().for_each(|id| _ = staying.remove(id));
            Next::Reply(Ok(Answer::Leases {
                ids: doomed.iter().chain(staying).cloned().collect(),
                model: model(),
            }))
        }
        Wait::Attached(_, offer) if !is_late && !offer.command.as_ref().is_none_or(is_known) => Next::Stay,
        Wait::Attached(host, offer) => match hosts::take_offer(step, hosts, *host, offer.clone()) {
            Ok(id) => Next::Then(Wait::Confirmed(id)),
            Err(failure) => Next::Reply(Err(failure)),
        },
        Wait::Progress(id, until) => {
            let has_come = step
                .registry
                .lease(id)
                .map_or_else(|| is_late || is_known(id), |it| has_come_to(step, it, *until));
            if has_come { Next::Reply(Ok(Answer::Progress(id.clone()))) } else { Next::Stay }
        }
    }
}

/// Nobody's prompt waits for what lingers or is still saving, nor for a pin that has come in between.
pub fn is_awaited(registry: &Registry, id: &str) -> bool {
    registry.lease(id).is_some_and(|lease| lease.is_stopping() && lease.delay().is_none())
}

/// A lease that is being stopped is shown once it has been.
fn is_confirmed(registry: &Registry, id: &str, is_late: bool) -> bool {
    let has_terms =
        |id: &str| registry.entry(id).is_none_or(|(it, care)| care.has_confirmed(it, it.terms.revision));
    registry.lease(id).is_none_or(|lease| {
        let mut around = registry.tops_of(lease).into_iter().flat_map(|top| registry.told_of_pin(top));
        !is_awaited(registry, id) && (is_late || (has_terms(id) && around.all(|id| has_terms(id))))
    })
}

fn check_pin(step: &mut Step<impl Machine>, waiting: &Waiting, id: &str, revision: u64, undo: Undo) -> Next {
    let failure =
        |code: Code, why: &str| code.because(format!("lease {} cannot be pinned: {why}", short_id(id)));
    let Some(lease) = step.registry.lease(id).filter(|it| it.is_running() && it.is_protected()).cloned()
    else {
        return Next::Reply(Err(failure(Code::Refused, "it was ended or unpinned meanwhile")));
    };
    let why = match pins::hold(&step.known(), &lease, revision) {
        Hold::Firm => {
            if let Some(warning) = pins::weakness(&step.known(), &lease) {
                let warning = Event::Warning { message: warning.to_owned(), request: waiting.caller.request };
                step.actions.push(Action::Tell(waiting.caller.peer, warning));
            }
            return Next::Then(Wait::Confirmed(lease.id));
        }
        Hold::Pending(_) if waiting.patient_until.is_some() => return Next::Stay,
        Hold::Pending(why) | Hold::Failed(why) => why,
    };
    match undo {
        Undo::Nothing => {}
        Undo::Unpin => _ = step.registry.unpin(&lease, "a pin that failed", step.now),
        Undo::Forget => {
            step.registry.evict(id);
            step.actions.extend(lease.anchor().map(Action::RemoveRecord));
            if let Some(top) = lease.anchor() {
                pins::withdraw(step, top);
            }
        }
    }
    step.fault(&lease, format!("it could not be pinned: {why}"));
    Next::Reply(Err(failure(Code::System, &why)))
}

fn has_come_to(step: &Step<impl Machine>, lease: &Lease, until: Until) -> bool {
    match until {
        Until::Now => true,
        Until::Promotion => lease.has_result() || lease.command().is_none_or(|it| it.promoted_by.is_some()),
        Until::Result => lease.has_result() || lease.state() == State::Failed,
        Until::News => {
            has_come_to(step, lease, Until::Result)
                || step.registry.untold_stall(lease, step.settings.stall_after, step.now.awake).is_some()
        }
        Until::Closing => lease.state() != State::Active,
    }
}

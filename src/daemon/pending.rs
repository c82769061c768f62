//! Replies that wait: for the ledger, for a keeper, or for a reclaim.

use std::time::Duration;

use ostler_core::model::failure::Result;
use ostler_core::model::lease::State;
use ostler_core::model::time::Awake;
use ostler_core::protocol::{Offer, Until};
use ostler_os::clock;
use serde_json::Value;

use super::Daemon;
use super::peers::{Asker, Host};
use super::requests::value;
use crate::ipc::client::START_PATIENCE;

/// How long a reply waits for a keeper that should be about to speak.
const KEEPER_PATIENCE: Duration = Duration::from_secs(2);

pub enum Answer {
    /// It has been sent, or none is wanted.
    Given,
    /// It goes out once the changes so far are stored.
    Ready(Value),
    /// The lease, once its keeper has the new terms. From then on they hold with no daemon.
    OnceConfirmed(String),
    OnceReleased(String),
    /// These leases once none is active, and what stays of those sessions.
    OnceConcluded {
        doomed: Vec<String>,
        with_sessions: Vec<String>,
    },
    /// A job's lease, once the command behind it is known.
    OnceAttached(Host, Offer),
    Outlook(String, Until),
}

pub struct Pending {
    pub asker: Asker,
    /// The session of the model that asks, if one does.
    model: Option<String>,
    answer: Answer,
    patient_until: Awake,
    was_late: bool,
}

impl Pending {
    pub fn new(asker: Asker, model: Option<String>, answer: Answer) -> Self {
        let patience = if matches!(answer, Answer::Outlook(..)) { START_PATIENCE } else { KEEPER_PATIENCE };
        Self { asker, model, answer, patient_until: clock::awake() + patience, was_late: false }
    }

    /// A result is in its keeper's record already.
    pub fn needs_ledger(&self) -> bool {
        !matches!(self.answer, Answer::Outlook(..))
    }

    pub fn due(&self) -> Option<Awake> {
        let may_give_up = matches!(
            self.answer,
            Answer::OnceConfirmed(_) | Answer::OnceAttached(..) | Answer::Outlook(_, Until::Promotion)
        );
        Some(self.patient_until).filter(|_| may_give_up && !self.was_late)
    }
}

impl Daemon {
    /// Returns whether that left something new to store or to send.
    pub(super) fn answer_pending(&mut self) -> bool {
        let mut has_more = false;
        for mut pending in std::mem::take(&mut self.pending) {
            pending.was_late = clock::awake() >= pending.patient_until;
            if !self.is_ripe(&pending) {
                self.pending.push(pending);
                continue;
            }
            match self.resolve(pending.model.as_deref(), pending.answer) {
                Ok(Answer::Ready(body)) => {
                    for warning in self.store.take_warnings() {
                        self.peers.warn(pending.asker, warning);
                    }
                    self.peers.reply(pending.asker, Ok(body));
                }
                Ok(answer) => {
                    has_more = true;
                    self.pending.push(Pending::new(pending.asker, pending.model, answer));
                }
                Err(failure) => self.peers.reply(pending.asker, Err(failure)),
            }
        }
        has_more
    }

    fn is_ripe(&mut self, pending: &Pending) -> bool {
        let active = |id: &String| self.registry.lease(id).filter(|lease| lease.state() == State::Active);
        let is_late = pending.was_late;
        match &pending.answer {
            Answer::Given | Answer::Ready(_) => true,
            Answer::OnceConfirmed(id) => active(id).is_none_or(|lease| {
                let has_keeper = lease.keeper().is_some() && !self.strays.contains_key(id);
                !lease.is_stopping() && (is_late || !has_keeper || self.peers.has_confirmed(lease))
            }),
            Answer::Outlook(id, until) => self.has_come_to(id, *until, is_late),
            Answer::OnceReleased(id) => active(id).is_none(),
            Answer::OnceConcluded { doomed, .. } => doomed.iter().all(|id| active(id).is_none()),
            Answer::OnceAttached(_, offer) => {
                is_late || offer.command.as_ref().is_none_or(|id| self.lease(id).is_some())
            }
        }
    }

    fn resolve(&mut self, model: Option<&str>, answer: Answer) -> Result<Answer> {
        match answer {
            Answer::Given => value(true),
            Answer::Ready(_) => Ok(answer),
            Answer::OnceConfirmed(id) | Answer::OnceReleased(id) => value(self.view_of(model, &id)?),
            Answer::OnceConcluded { mut doomed, with_sessions } => {
                let staying = self.registry.leases().filter(|lease| with_sessions.contains(&lease.session));
                let staying: Vec<String> =
                    staying.map(|lease| lease.id.clone()).filter(|id| !doomed.contains(id)).collect();
                doomed.extend(staying);
                value(self.views_of(model, &doomed))
            }
            Answer::Outlook(id, _) => value(self.outlook(&id)?),
            Answer::OnceAttached(host, offer) => self.take_offer(&host, offer),
        }
    }
}

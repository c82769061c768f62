//! Hosts, and the jobs and browser tabs that only they can close.

mod agents;

use std::time::Duration;

use ostler_core::model::failure::{Code, Result};
use ostler_core::model::lease::{Hosted, Lease, Outcome, Reason, Resource, State, Stop};
use ostler_core::model::session::Owner;
use ostler_core::model::time::Awake;
use ostler_core::protocol::{Event, Offer};
use ostler_core::text;
use ostler_core::tree::reclaim::ATTEMPTS;
use ostler_os::{clock, process};

use super::Daemon;
use super::peers::{Asker, Host};
use super::pending::Answer;
use super::requests::value;

const ANSWER_PATIENCE: Duration = Duration::from_secs(5);
const RETRY_PAUSE: Duration = Duration::from_millis(250);
/// A host's kind for a mere reminder, which nothing can close.
const REMINDER: &str = "custom";

/// A request to a host to close something.
pub struct Errand {
    attempts: u32,
    due: Awake,
    complaint: Option<String>,
}

impl Errand {
    pub fn due(&self) -> Awake {
        self.due
    }
}

impl Daemon {
    pub(super) fn greet_host(
        &mut self,
        asker: Asker,
        owner: &Owner,
        keep_closed: Option<Duration>,
    ) -> Result<Answer> {
        let process = owner
            .holder
            .and_then(process::localize)
            .ok_or_else(|| Code::Usage.because("a host needs a holder"))?;
        self.open_session(asker, owner)?;
        self.peers.note_host(asker.peer, Host { process, keep_closed });
        self.next_tidy = self.next_tidy.min(clock::awake() + self.tidy_period());
        self.peers.tell(asker.peer, &Event::Ready { daemon_pid: std::process::id() });
        let owed = self.errands.keys().filter_map(|id| self.registry.lease(id));
        let owed: Vec<Lease> = owed
            .filter(|lease| lease.terms.hosted.as_ref().is_some_and(|it| it.host == process))
            .cloned()
            .collect();
        owed.iter().for_each(|lease| self.ask_host(lease));
        value(true)
    }

    pub(super) fn open_for_host(
        &mut self,
        asker: Asker,
        session: String,
        parent: Option<String>,
    ) -> Result<Answer> {
        let holder = Some(self.peers.host(asker.peer)?.process);
        self.open_session(asker, &Owner { session, holder, parent, inherited: None })?;
        value(true)
    }

    pub(super) fn take_offer(&mut self, host: &Host, offer: Offer) -> Result<Answer> {
        let Offer { session, kind, reference, label, ttl, command } = offer;
        let hosted = Hosted {
            host: host.process,
            kind: text::label(&kind),
            reference: reference
                .map_or_else(crate::new_id, |it| text::secrets::mask_reference(&it).into_owned()),
        };
        let is_same =
            |lease: &&Lease| lease.state() != State::Closed && lease.terms.hosted.as_ref() == Some(&hosted);
        if let Some(lease) = self.registry.leases().find(is_same) {
            return Ok(Answer::OnceConfirmed(lease.id.clone()));
        }
        let now = clock::now();
        if let Some(lease) = command.and_then(|id| self.lease(&id)).filter(|lease| lease.command().is_some())
        {
            let id = lease.id.clone();
            self.registry.insert(lease);
            self.registry.amend(&id, |terms| {
                (terms.hosted, terms.ttl, terms.renewed) = (Some(hosted), ttl, Some(now))
            });
            return Ok(Answer::OnceConfirmed(id));
        }
        if self.registry.session(&session).is_none() {
            self.registry.open(
                &ostler_core::model::session::Link { session: session.clone(), holder: Some(host.process) },
                None,
                now,
            )?;
        }
        let resource = if kind == REMINDER { Resource::Custom { keeper: None } } else { Resource::Hosted };
        let mut lease = Lease::new(crate::new_id(), session, &label, resource, now);
        (lease.terms.hosted, lease.terms.ttl) = (Some(hosted), ttl);
        let id = lease.id.clone();
        self.admit(lease)?;
        Ok(Answer::OnceConfirmed(id))
    }

    pub(super) fn hear_gone(
        &mut self,
        asker: Asker,
        kind: &str,
        reference: Option<&str>,
        by: Option<String>,
    ) -> Result<Answer> {
        let host = self.peers.host(asker.peer)?.process;
        let is_it = |it: &Hosted| {
            it.host == host && it.kind == kind && reference.is_none_or(|reference| it.reference == reference)
        };
        let gone = self.registry.leases().filter(|lease| lease.terms.hosted.as_ref().is_some_and(is_it));
        let release = by.map(|by| Reason::Release.by(by));
        for lease in gone.cloned().collect::<Vec<_>>() {
            match (&lease.resource, &release) {
                (Resource::Hosted, _) => self.close(&lease, release.clone().unwrap_or_else(Stop::exited)),
                // The host ends a job's first process, and whatever else it started must go too.
                (_, Some(release)) if !lease.is_protected() => {
                    self.registry.order_stop(&lease.id, release.clone())
                }
                _ => {}
            }
        }
        value(true)
    }

    /// A job's command is reclaimed by its keeper. Its host is only told, so that it reports a kill.
    pub(super) fn send_errand(&mut self, lease: &Lease) {
        if lease.resource == Resource::Hosted && !self.errands.contains_key(&lease.id) {
            let errand = Errand { attempts: 1, due: clock::awake() + ANSWER_PATIENCE, complaint: None };
            self.errands.insert(lease.id.clone(), errand);
            self.ask_host(lease);
        } else if lease.command().is_some() && !self.takeovers.contains_key(&lease.id) {
            self.ask_host(lease);
        }
    }

    fn ask_host(&mut self, lease: &Lease) {
        let Some(Hosted { host, kind, reference }) = lease.terms.hosted.clone() else { return };
        let peer = self.peers.hosts().filter(|(_, other)| other.process == host).map(|(peer, _)| peer).max();
        if let Some((peer, stop)) = peer.zip(lease.terms.stop.as_ref()) {
            let (id, session) = (lease.id.clone(), lease.session.clone());
            let (reason, by, explanation) = (stop.reason, stop.by.clone(), stop.explain());
            self.peers.tell(peer, &Event::Reclaim { id, kind, reference, session, reason, by, explanation });
        }
    }

    pub(super) fn hear_reclaimed(&mut self, id: &str, error: Option<String>) -> Result<Answer> {
        match (self.errands.get_mut(id), error, self.registry.lease(id).cloned()) {
            (Some(errand), Some(error), _) => {
                (errand.complaint, errand.due) = (Some(text::label(&error)), clock::awake() + RETRY_PAUSE);
            }
            (_, None, Some(lease)) if lease.resource == Resource::Hosted => {
                self.close(&lease, Stop::exited())
            }
            _ => {}
        }
        value(true)
    }

    pub(super) fn continue_errands(&mut self) {
        let now = clock::now();
        let due: Vec<_> = self.errands.extract_if(.., |_, errand| errand.due <= now.awake).collect();
        for (id, Errand { attempts, complaint, .. }) in due {
            let Some(lease) = self.registry.lease(&id).filter(|lease| lease.is_stopping()).cloned() else {
                continue;
            };
            if attempts < ATTEMPTS {
                self.errands.insert(
                    id,
                    Errand { attempts: attempts + 1, due: now.awake + ANSWER_PATIENCE, complaint: None },
                );
                self.ask_host(&lease);
            } else if let Some(stop) = lease.terms.stop {
                let last = complaint.unwrap_or_else(|| "no answer".to_owned());
                let failure = format!("its host did not close it in {ATTEMPTS} attempts: {last}");
                self.registry.conclude(&id, Outcome::failed(stop, failure, now));
            }
        }
    }
}

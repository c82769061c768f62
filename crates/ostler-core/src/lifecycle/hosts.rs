//! Connected hosts, and the jobs and browser tabs that only they can close.

use std::collections::BTreeMap;
use std::time::Duration;

use super::care::Reclaimer;
use super::{Action, Machine, Peer, Step, admission, lookup};
use crate::model::failure::{Code, Result};
use crate::model::lease::{Hosted, Lease, Reason, Resource, State, Stop};
use crate::model::process::ProcessId;
use crate::model::session::Link;
use crate::protocol::{Event, Offer};
use crate::text;
use crate::tree::left_alone::LeftAlone;

const RETRY_PAUSE: Duration = Duration::from_millis(250);
/// A host's kind for a mere reminder, which nothing can close.
const REMINDER: &str = "custom";

#[derive(Debug, Clone, Copy)]
pub struct Host {
    pub process: ProcessId,
    /// Its own choice in place of the setting.
    pub keep_closed: Option<Duration>,
}

#[derive(Debug, Default)]
pub struct Hosts(BTreeMap<Peer, Host>);

impl Hosts {
    pub fn all(&self) -> impl Iterator<Item = &Host> {
        self.0.values()
    }

    pub fn at(&self, peer: Peer) -> Result<Host> {
        self.0.get(&peer).copied().ok_or_else(|| Code::BadMessage.because("only a host may ask that"))
    }

    pub(super) fn forget(&mut self, peer: Peer) {
        self.0.remove(&peer);
    }

    /// A host that comes back is asked again for what it still has to close.
    pub(super) fn add(&mut self, step: &mut Step<impl Machine>, peer: Peer, host: Host) {
        self.0.insert(peer, host);
        let is_owed = |lease: &&Lease| {
            step.registry
                .entry(&lease.id)
                .is_some_and(|(_, it)| matches!(it.reclaimer, Reclaimer::Host { .. }))
        };
        let owed = step.registry.hosted_by(host.process).filter(is_owed);
        step.actions.extend(owed.filter_map(|lease| self.ask_to_close(lease)));
    }

    /// It goes over the host's newest connection.
    pub(super) fn ask_to_close(&self, lease: &Lease) -> Option<Action> {
        let (Hosted { host, kind, reference }, stop) =
            (lease.terms.hosted.clone()?, lease.terms.stop.as_ref()?);
        let (peer, _) = self.0.iter().rfind(|(_, other)| other.process == host)?;
        let (id, session) = (lease.id.clone(), lease.session.clone());
        let (reason, by, explanation) = (stop.reason, stop.by.clone(), stop.explain());
        Some(Action::Tell(*peer, Event::Reclaim { id, kind, reference, session, reason, by, explanation }))
    }
}

/// Returns the id of the lease for a job or a tab. Offering one twice is harmless.
pub fn take_offer(
    step: &mut Step<impl Machine>,
    hosts: &Hosts,
    host: ProcessId,
    offer: Offer,
) -> Result<String> {
    let Offer { session, kind, reference, label, ttl, is_ttl_hard, command } = offer;
    let reference =
        reference.map_or_else(|| step.machine.new_id(), |it| text::secrets::mask_reference(&it).into_owned());
    let (hosted, now) = (Hosted { host, kind: text::label(&kind), reference }, step.now);
    let is_same =
        |lease: &&Lease| lease.state() != State::Closed && lease.terms.hosted.as_ref() == Some(&hosted);
    if let Some(lease) = step.registry.hosted_by(host).find(is_same) {
        return Ok(lease.id.clone());
    }
    let command = command.and_then(|id| lookup::lease(step.registry, step.machine, &id));
    if let Some(lease) = command.filter(|lease| lease.command().is_some()) {
        let id = lease.id.clone();
        step.registry.amend_stored(lease, |terms| {
            (terms.hosted, terms.ttl, terms.renewed) = (Some(hosted), ttl, Some(now));
            terms.counts_idle_time = !is_ttl_hard;
        });
        return Ok(id);
    }
    if step.registry.session(&session).is_none() {
        admission::open(step, &Link { session: session.clone(), holder: Some(host) }, None)?;
    }
    let resource = if kind == REMINDER { Resource::Custom { keeper: None } } else { Resource::Hosted };
    let id = step.machine.new_id();
    let mut lease = Lease::new(id.clone(), session, &label, resource, now);
    (lease.terms.hosted, lease.terms.ttl) = (Some(hosted), ttl);
    lease.terms.counts_idle_time = !is_ttl_hard;
    admission::admit(step, hosts, lease).map(|()| id)
}

/// A job or a tab, or every one of a kind, is no more. `by` is who closed it, if anyone did.
pub fn hear_gone(
    step: &mut Step<impl Machine>,
    host: ProcessId,
    kind: &str,
    reference: Option<&str>,
    by: Option<String>,
) {
    let is_it = |it: &Hosted| it.kind == kind && reference.is_none_or(|reference| it.reference == reference);
    let gone = step.registry.hosted_by(host).filter(|lease| lease.terms.hosted.as_ref().is_some_and(is_it));
    let release = by.map(|by| Reason::Release.by(by));
    for lease in gone.cloned().collect::<Vec<_>>() {
        match release.clone() {
            stop if lease.is_closed_by_host() => {
                step.registry.close(&lease.id, stop.unwrap_or_else(Stop::exited), step.now);
            }
            Some(_) if lease.is_protected() => {
                step.actions.push(LeftAlone::lease(&step.known(), &lease).into())
            }
            // The host ends a job's first process, and whatever else it started must go too.
            Some(stop) => step.registry.order_stop(&lease.id, stop),
            None => {}
        }
    }
}

pub fn hear_used(step: &mut Step<impl Machine>, kind: &str, session: &str) {
    let used = step.registry.leases_of(session).filter(|it| it.kind() == kind && it.terms.counts_idle_time);
    for id in used.map(|lease| lease.id.clone()).collect::<Vec<_>>() {
        step.registry.amend(&id, |terms| terms.renewed = Some(step.now));
    }
}

/// A host's answer when it was asked to close something.
pub fn hear_reclaimed(step: &mut Step<impl Machine>, id: &str, error: Option<String>) {
    let retry_at = step.now.awake + RETRY_PAUSE;
    if let Some(error) = error {
        step.registry.edit_care(id, |care| {
            if let Reclaimer::Host { until, complaint, .. } = &mut care.reclaimer {
                (*until, *complaint) = (retry_at, Some(text::label(&error)));
            }
        });
    } else if step.registry.lease(id).is_some_and(Lease::is_closed_by_host) {
        step.registry.close(id, Stop::exited(), step.now);
    }
}

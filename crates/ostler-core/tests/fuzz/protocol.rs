//! What has to hold for any lines on the socket: they are refused, or can be stored, applied and shown.

use std::time::Duration;

use ostler_core::lifecycle::registry::Registry;
use ostler_core::model::lease::{self, Lease, Reason};
use ostler_core::model::time::Moment;
use ostler_core::protocol::result::Summary;
use ostler_core::protocol::view::{LeaseView, Usage};
use ostler_core::protocol::{Call, Envelope, Event, Request};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub fn check(bytes: &[u8]) {
    let mut registry = Registry::default();
    let mut now = Moment::new(std::time::UNIX_EPOCH, Duration::from_secs(100));
    for line in bytes.split(|byte| *byte == b'\n') {
        let Ok(envelope) = serde_json::from_slice::<Envelope>(line) else { continue };
        let _ = envelope.clone().into_answer::<lease::Terms>();
        read::<Event>(envelope.clone());
        let Some(request) = read(envelope) else { continue };
        now = now.later_by(Duration::from_secs(1));
        apply(&mut registry, request, now);
        registry.due(now);
        for lease in registry.leases() {
            let stored = serde_json::to_vec(lease).unwrap();
            let loaded: Lease = serde_json::from_slice(&stored).expect("what is stored can be loaded");
            assert_eq!(loaded.terms, lease.terms);
            serde_json::to_vec(&LeaseView::new(lease, Usage::default(), now)).unwrap();
            lease.command().map(|command| Summary::new(lease, command, now).in_words());
        }
        for session in registry.sessions() {
            let lineage = registry.lineage(&session.id);
            assert!(
                lineage.iter().skip(1).all(|link| link.session != session.id),
                "a session is its own ancestor"
            );
        }
    }
}

/// What was understood is one line when it is sent on, and is understood again.
fn read<T: Serialize + DeserializeOwned>(envelope: Envelope) -> Option<T> {
    let call: T = envelope.into_call().ok()?;
    let line = serde_json::to_vec(&Call::new(Some(1), &call)).unwrap();
    assert!(!line.contains(&b'\n'));
    serde_json::from_slice::<Envelope>(&line).and_then(Envelope::into_call::<T>).unwrap();
    Some(call)
}

/// The daemon's decisions, without its processes.
fn apply(registry: &mut Registry, request: Request, now: Moment) -> Option<()> {
    let find = |id: &str| registry.leases().find(|lease| lease.id.starts_with(id)).cloned();
    match request {
        Request::Attach { mut lease, owner } => {
            registry.open(&owner.link(), owner.parent.as_deref(), now).ok()?;
            lease.session = owner.session;
            registry.admit(*lease);
        }
        Request::Report { lease } => registry.absorb(*lease, now),
        Request::Host { owner, .. } => registry.open(&owner.link(), owner.parent.as_deref(), now).ok()?,
        Request::Pin(target) => registry.pin(&find(&target.id)?, false).ok()?,
        Request::Unpin(target) => registry.unpin(&find(&target.id)?, &target.by, now).ok()?,
        Request::Renew { target, ttl } => {
            registry.renew(&find(&target.id)?, lease::ttl_from(ttl), now).ok()?
        }
        Request::Freeze(target) => registry.freeze(&find(&target.id)?, now).ok()?,
        Request::Thaw(target) => registry.thaw(&find(&target.id)?.id, now),
        Request::Release(target) => {
            let lease = find(&target.id)?;
            registry.release(&lease, target.force, &target.by).ok()?;
            let is_untouched = registry.lease(&lease.id) == Some(&lease);
            assert!(target.force || !lease.is_protected() || is_untouched, "a pin gave way without force");
        }
        Request::End(ending) => {
            for id in registry.end(&ending.session, &Reason::SessionEnd.by(ending.by)) {
                assert!(!registry.lease(&id)?.is_protected(), "a pin ended with its session");
            }
        }
        _ => {}
    }
    Some(())
}

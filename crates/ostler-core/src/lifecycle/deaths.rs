//! The order in which deaths close leases and end sessions.

use std::collections::BTreeSet;

use super::endings::Endings;
use super::{Machine, Step, remains};
use crate::model::lease::{Reason, Resource, Stop};
use crate::model::process::ProcessId;

/// What ended by itself did so before its session, as far as anyone can tell. Not so a host's tab, which
/// ends with its host.
pub fn hear(step: &mut Step<impl Machine>, endings: &mut Endings, dead: &[ProcessId]) {
    let mut dead: BTreeSet<ProcessId> = dead.iter().copied().collect();
    let mut sessions: Vec<(String, ProcessId)> = dead
        .iter()
        .flat_map(|holder| step.registry.held_by(*holder).into_iter().map(|session| (session, *holder)))
        .collect();
    sessions.sort_by_cached_key(|(session, _)| step.registry.lineage(session).len());
    // News of deaths comes in no order.
    let watched: BTreeSet<ProcessId> = sessions
        .iter()
        .flat_map(|(session, _)| step.registry.with_descendants(session))
        .flat_map(|session| step.registry.leases_of(&session))
        .flat_map(|lease| step.registry.watched_for(&lease.id))
        .collect();
    dead.extend(watched.into_iter().filter(|process| step.known().is_dead(*process)));

    let bereaved: BTreeSet<String> =
        dead.iter().flat_map(|process| step.registry.watchers_of(*process)).cloned().collect();
    let mut hosted = Vec::new();
    for id in bereaved {
        match step.registry.lease(&id).map(|lease| &lease.resource) {
            Some(Resource::Command(_) | Resource::Custom { .. }) => remains::hear_deaths(step, &id, &dead),
            Some(Resource::Process { root } | Resource::Port { root, .. }) => {
                let root = *root;
                close_if_gone(step, &id, root, &dead);
            }
            Some(Resource::Hosted) => hosted.push(id),
            None => {}
        }
    }
    for (session, holder) in sessions {
        if step.registry.session(&session).is_some() {
            endings.end(step, &session, &Stop::holder_gone(holder));
        }
    }
    for id in hosted {
        step.registry.close(&id, Reason::SessionEnd.by("the exit of its host"), step.now);
    }
}

/// What has outlived a reclaim keeps the lease failed, though the registered process has gone.
fn close_if_gone(step: &mut Step<impl Machine>, id: &str, root: ProcessId, dead: &BTreeSet<ProcessId>) {
    let has_survivors = step.registry.edit_care(id, |care| {
        care.met.retain(|process| !dead.contains(process));
        !care.met.is_empty()
    });
    if has_survivors == Some(false) && (dead.contains(&root) || step.known().is_dead(root)) {
        step.registry.close(id, Stop::exited(), step.now);
    }
}

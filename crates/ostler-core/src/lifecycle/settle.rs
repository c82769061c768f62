//! What follows from a change to a lease: for its records, its keeper, and whoever has to reclaim it.

use super::{Action, Hosts, Machine, Step, idleness, pins, reclaims};
use crate::model::lease::{Lease, Policy, Resource, Spared, State};
use crate::model::process::{Named, ProcessId};
use crate::protocol::Event;
use crate::tree::snapshot::Snapshot;

pub fn act_on(step: &mut Step<impl Machine>, hosts: &Hosts, id: &str) {
    let Some(lease) = step.registry.lease(id).cloned() else { return };
    for spared in lease.command().map_or(&[][..], |command| &command.spared) {
        lease_shared_program(step, &lease, spared);
    }
    let outdated = step.registry.take_outdated_records(id);
    write_records(step, &lease, outdated);
    pins::tell_keepers_around(step, &lease);
    reclaims::assign(step, hosts, id);
    idleness::follow(step, &lease);
    if let Some((peer, terms)) = step.registry.take_unsent_terms(id) {
        step.actions.push(Action::Tell(peer, Event::Terms(Box::new(terms))));
    }
    step.actions.push(Action::Changed(lease.id));
}

/// For processes that have no keeper to do it, so that the keepers around them know whose they are.
pub fn write_records(step: &mut Step<impl Machine>, lease: &Lease, tops: Vec<ProcessId>) {
    for top in tops {
        if step.known().lease_at(top).is_none_or(|claim| claim.id == lease.id) {
            step.actions.push(Action::WriteRecord { top, lease: Box::new(lease.clone()) });
        }
    }
}

/// A spared or registered process may have a newer lease, whose record has the same name.
pub fn remove_records(step: &mut Step<impl Machine>, id: &str, tops: Vec<ProcessId>) {
    for top in tops {
        let is_claimed = step.known().lease_at(top).is_some_and(|claim| claim.id != id);
        if !is_claimed && !matches!(step.machine.record(top), Ok(Some(other)) if other.id != id) {
            step.actions.push(Action::RemoveRecord(top));
            pins::withdraw(step, top);
        }
    }
}

pub fn lease_shared_programs(step: &mut Step<impl Machine>, finder: &Lease, found: &Snapshot) {
    for process in &found.spared {
        let spared = Spared { id: process.id, label: step.known().label_of(process) };
        lease_shared_program(step, finder, &spared);
        let processes = vec![Named::from(process)];
        step.actions.push(Action::Spared {
            about: finder.into(),
            processes,
            why: "it is on the spare list".to_owned(),
        });
    }
}

/// Gives a shared program that was found in a lease's tree a lease of its own.
fn lease_shared_program(step: &mut Step<impl Machine>, finder: &Lease, spared: &Spared) {
    let Ok(Some(process)) = step.machine.process(spared.id) else { return };
    let root = process.id;
    if step.known().lease_at(root).is_some_and(|lease| lease.anchor() == Some(root)) {
        return;
    }
    let (id, session) = (step.machine.new_id(), finder.session.clone());
    let mut lease = Lease::new(id, session, &spared.label, Resource::Process { root }, step.now);
    lease.terms.policy = Policy::System;
    step.registry.admit(lease);
}

pub fn retire_if_closed(step: &mut Step<impl Machine>, id: &str) {
    let Some((lease, care)) = step.registry.entry(id).filter(|(lease, _)| lease.state() == State::Closed)
    else {
        return;
    };
    let (lease, mut tops) = (lease.clone(), care.recorded_tops(lease));
    if let Some(keeper) = lease.keeper() {
        tops.retain(|top| *top != keeper);
        step.actions.push(Action::RemoveRecord(keeper));
    }
    remove_records(step, id, tops);
    step.registry.evict(id);
    step.actions.push(Action::Retired(Box::new(lease)));
}

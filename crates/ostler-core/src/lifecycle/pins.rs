//! Making a pin hold against the keepers around it, and telling whether it does.

use std::collections::BTreeSet;

use super::known::Known;
use super::{Action, Machine, Step};
use crate::hosts::{self, has_hosts_name, words, would_name};
use crate::model::failure::{Code, Result};
use crate::model::lease::{Lease, Policy, Resource, State, short_id};
use crate::model::process::{Process, ProcessId, Seen};
use crate::text;
use crate::tree::runners;
use crate::tree::scan::Table;

/// A keeper's report has to fit in one message. Further pins rest on their records alone.
const MAX_PINS_TOLD: usize = 1000;

/// How far a pin has come.
#[derive(Debug, PartialEq)]
pub enum Hold {
    /// It would outlast the daemon.
    Firm,
    /// With why, should it stay so.
    Pending(String),
    Failed(String),
}

/// A pin holds once the lease's keeper has it, and no record would tell a new daemon otherwise.
/// `revision` is that of the terms which brought the pin.
pub fn hold(known: &Known<impl Machine>, lease: &Lease, revision: u64) -> Hold {
    let Some((_, care)) = known.registry.entry(&lease.id) else { return Hold::Firm };
    let keeper = care.live_keeper(lease);
    // On a full disk, both the ledger and the record may show a pin that the keeper has since given up.
    if keeper.is_some() && !care.is_connected() {
        return Hold::Pending("its keeper does not answer".to_owned());
    }
    let is_own = |top: &ProcessId| known.lease_at(*top).is_none_or(|claim| claim.id == lease.id);
    for top in care.recorded_tops(lease).into_iter().filter(is_own) {
        match known.machine.record(top) {
            Ok(Some(it))
                if it.id == lease.id
                    && it.is_protected()
                    && it.is_running()
                    && it.terms.revision >= revision => {}
            _ if !care.has_confirmed(lease, revision) => {
                return Hold::Pending("its keeper does not answer".to_owned());
            }
            // A sandbox may keep it from writing one, and a keeper without a record is left alone.
            Ok(None) if keeper.is_some() => {}
            Ok(_) => return Hold::Failed("its record cannot be written, as on a full disk".to_owned()),
            Err(why) if keeper.is_some() => return Hold::Pending(why.to_string()),
            Err(why) => return Hold::Failed(why.to_string()),
        }
    }
    Hold::Firm
}

/// The process that a pin on this one has to hold: its runner, if it has one. It fails where no pin could hold.
pub fn top_for(known: &Known<impl Machine>, process: ProcessId) -> Result<ProcessId> {
    let refusal = |why: &str| Code::Refused.because(format!("pid {} cannot be pinned: {why}", process.pid));
    let line = known.ancestry(process).map_err(|why| Code::System.because(why.to_string()))?;
    let Some(first) = line.first() else { return Ok(process) };
    let around = line.iter().enumerate().skip(1).find_map(|(at, it)| Some((at, known.lease_at(it.id)?)));
    let within = &line[..around.map_or(line.len(), |(at, _)| at + 1)];
    let is_host = |it: &&Process| {
        hosts::is_host(it, &known.arguments(it).unwrap_or_default())
            || known.registry.held_by(it.id).iter().any(|session| would_name(session, it.id, None))
    };
    let is_shared = |it: &Process| known.is_listed(it) == Ok(true) && !has_hosts_name(it);
    // No keeper in between can save it from the closing of a terminal that the host has given it.
    let owners = if first.has_terminal { &line[..] } else { within };
    if let Some(host) = owners.iter().skip(1).take_while(|it| !is_shared(it)).find(is_host) {
        let why = format!(
            "{} (pid {}) runs it, and ends it on a stop or on exit",
            text::printable(&host.name),
            host.id.pid
        );
        return Err(refusal(&format!("{why}; start it anew with `ostler start --pin`")));
    }
    let top = match around {
        Some((_, lease)) if !lease.is_protected() => runners::highest(known, lease, &Vec::from_iter(within)),
        _ => first,
    };
    if let Some(other) = known.lease_at(top.id).filter(|it| top != first && it.anchor() == Some(top.id)) {
        return Err(refusal(&format!("its runner has lease {}, so pin that", short_id(&other.id))));
    }
    if known.machine.is_in_inner_namespace(top.id) {
        return Err(refusal("it runs in a sandbox's pid namespace, and ends with that sandbox"));
    }
    Ok(top.id)
}

/// Makes a lease that is about to be pinned reach as far as it has to.
pub fn take_in_runner(step: &mut Step<impl Machine>, lease: Lease) -> Result<Lease> {
    let root = lease.root().filter(|_| !lease.is_protected() && (lease.is_running() || lease.lingers()));
    let Some(root) = root.and_then(|root| step.known().localize(root)) else { return Ok(lease) };
    if lease.keeper().is_some() {
        let why = "it runs in a sandbox's pid namespace, and ends with that sandbox";
        let refusal =
            || Code::Refused.because(format!("lease {} cannot be pinned: {why}", short_id(&lease.id)));
        return if step.machine.is_in_inner_namespace(root) { Err(refusal()) } else { Ok(lease) };
    }
    let top = top_for(&step.known(), root)?;
    if top != root {
        step.registry.move_root(&lease.id, top);
        step.actions.push(Action::RemoveRecord(root));
    }
    Ok(step.registry.lease(&lease.id).cloned().unwrap_or(lease))
}

/// What could end a lease whatever its pin.
pub fn weakness(known: &Known<impl Machine>, lease: &Lease) -> Option<&'static str> {
    let root = known.localize(lease.root()?)?;
    let line = known.ancestry(root).ok()?;
    if line.first()?.has_terminal {
        return Some(words::PIN_ON_A_TERMINAL);
    }
    let ancestors: Vec<ProcessId> = line.iter().skip(1).map(|it| it.id).collect();
    let is_loose = ancestors.iter().all(|ancestor| known.lease_at(*ancestor).is_none());
    (is_loose && lease.terms.holders().any(|holder| ancestors.contains(&holder)))
        .then_some("the session's holder started it, and may end it on exit whatever the pin")
}

/// Only its record speaks for a pin that has no keeper, and a record can be lost. So the keepers around
/// it are told too, for as long as it is pinned.
pub fn tell_keepers_around(step: &mut Step<impl Machine>, lease: &Lease) {
    let Some((_, care)) = step.registry.entry(&lease.id) else { return };
    if care.live_keeper(lease).is_some() || care.is_unverified {
        return;
    }
    let is_pin = |lease: &Lease| lease.terms.policy == Policy::Pinned && lease.state() != State::Closed;
    for top in care.recorded_tops(lease) {
        if !step.known().lease_at(top).is_some_and(is_pin) {
            withdraw(step, top);
            continue;
        }
        let told: BTreeSet<String> = step.registry.told_of_pin(top).cloned().collect();
        let around = commands_around(&step.known(), top).unwrap_or_else(|why| {
            step.fault(lease, format!("the keepers around it were not told of its pin: {why}"));
            BTreeSet::new()
        });
        for id in around.difference(&told) {
            if step.registry.lease(id).is_some_and(|around| around.terms.pins.len() < MAX_PINS_TOLD) {
                step.registry.amend(id, |terms| terms.pins.push(top));
            }
        }
    }
}

/// Gives a new lease to each pin that only the keeper around it still knows of.
pub fn recover(step: &mut Step<impl Machine>, around: &Lease) {
    for root in around.terms.pins.iter().copied() {
        let known = step.known();
        if known.lease_at(root).is_none()
            && let (Ok(None), Ok(Some(process))) = (step.machine.record(root), step.machine.process(root))
        {
            let (id, label) = (step.machine.new_id(), known.label_of(&process));
            let mut lease =
                Lease::new(id, around.session.clone(), &label, Resource::Process { root }, step.now);
            lease.terms.policy = Policy::Pinned;
            step.registry.admit(lease);
        }
    }
}

/// Tells the keepers around a process that it is pinned no longer.
pub fn withdraw(step: &mut Step<impl Machine>, top: ProcessId) {
    for id in step.registry.told_of_pin(top).cloned().collect::<Vec<_>>() {
        step.registry.amend(&id, |terms| terms.pins.retain(|pin| *pin != top));
    }
}

fn commands_around(known: &Known<impl Machine>, top: ProcessId) -> Seen<BTreeSet<String>> {
    let line = known.ancestry(top)?;
    let own = known.lease_at(top).map(|lease| &lease.id);
    let around = line.iter().filter_map(|process| known.lease_at(process.id));
    Ok(around.filter(|it| it.command().is_some() && Some(&it.id) != own).map(|it| it.id.clone()).collect())
}

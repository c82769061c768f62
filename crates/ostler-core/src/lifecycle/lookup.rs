//! Finding a lease, be it open or only in the ledger.

use super::Machine;
use super::authority::{self, Deed};
use super::known::Known;
use super::registry::Registry;
use crate::model::failure::{Code, Result};
use crate::model::lease::{Lease, MIN_ID_PREFIX};
use crate::protocol::Target;

pub fn lease(registry: &Registry, machine: &impl Machine, id: &str) -> Option<Lease> {
    let stored = || machine.stored(id).ok()?.into_iter().find(|lease| lease.id == id);
    registry.lease(id).cloned().or_else(stored)
}

/// The lease that a person means by an id or the start of one.
pub fn find(registry: &Registry, machine: &impl Machine, typed: &str) -> Result<Lease> {
    let prefix = typed.trim().to_lowercase();
    if prefix.len() < MIN_ID_PREFIX {
        return Err(Code::NotFound.because(format!(
            "there is no lease `{typed}`; give at least {MIN_ID_PREFIX} characters of an id"
        )));
    }
    let mut found: Vec<Lease> = registry.starting_with(&prefix).take(2).cloned().collect();
    if found.is_empty() {
        found = machine.stored(&prefix).unwrap_or_default();
    }
    match found.pop() {
        Some(lease) if found.is_empty() => Ok(lease),
        Some(_) => Err(Code::Ambiguous
            .because(format!("more than one lease starts with {typed}; `ostler list --json` has whole ids"))),
        None => Err(machine
            .why_missing(typed)
            .unwrap_or_else(|| Code::NotFound.because(format!("there is no lease {typed}")))),
    }
}

/// The lease that someone wants to change, if they may.
pub fn target(registry: &Registry, machine: &impl Machine, target: &Target, deed: Deed) -> Result<Lease> {
    let lease = find(registry, machine, &target.id)?;
    authority::check(&Known { registry, machine }, target.model_session.as_deref(), deed, &lease)?;
    Ok(lease)
}

//! Which of two copies of a lease wins: the daemon's own, or that of a keeper or a record.

use crate::model::lease::{Lease, Policy, State, Terms};

/// `is_unverified`: ours comes from the ledger, and may have been changed since without a new revision.
pub fn merge(ours: &Lease, mut theirs: Lease, is_unverified: bool) -> Lease {
    if let (Some(theirs), Some(ours)) = (theirs.command_mut(), ours.command()) {
        theirs.peak_memory_bytes = theirs.peak_memory_bytes.max(ours.peak_memory_bytes);
        theirs.note_ports(&ours.seen_ports);
        theirs.stopped = theirs.stopped.take().or_else(|| ours.stopped.clone());
    }
    let is_current = theirs.terms.revision >= ours.terms.revision;
    let terms = merge_terms(&ours.terms, &theirs.terms, is_unverified);
    let outcome = match (ours.state(), theirs.state()) {
        (State::Closed, _) => ours.outcome.clone(),
        (_, State::Closed) => theirs.outcome,
        // A failure from before the latest order to try again is old news.
        (_, State::Failed) if is_current => theirs.outcome,
        _ => ours.outcome.clone().filter(|_| terms.stop.is_some()),
    };
    let delay = if is_current { theirs.delay } else { ours.delay.clone() };
    Lease { resource: theirs.resource, terms, outcome, delay, ..ours.clone() }
}

fn merge_terms(ours: &Terms, theirs: &Terms, is_unverified: bool) -> Terms {
    if theirs.revision < ours.revision {
        return ours.clone();
    }
    let mut terms =
        if is_unverified && theirs.revision == ours.revision { ours.clone() } else { theirs.clone() };
    // An order to stop stands, unless it was given in ignorance of a pin.
    let missed_a_pin = theirs.policy != ours.policy && ours.policy == Policy::Session;
    if missed_a_pin {
        return theirs.clone();
    }
    terms.stop = theirs.stop.clone().or_else(|| ours.stop.clone());
    if terms != *theirs {
        terms.revision = terms.revision.saturating_add(1);
    }
    terms
}

//! What a reclaim passes over, and why, for the journal.

use crate::model::event::Subject;
use crate::model::lease::{Lease, Policy};
use crate::model::process::{Named, Process};
use crate::tree::snapshot::{Snapshot, World, snapshot};

#[derive(Debug, PartialEq)]
pub struct LeftAlone {
    pub about: Subject,
    pub processes: Vec<Named>,
    pub why: &'static str,
}

impl LeftAlone {
    /// A whole lease, named by its first process, or else by what that has left.
    pub fn lease(world: &impl World, lease: &Lease) -> Self {
        let why = match lease.terms.policy {
            Policy::Pinned => "it is pinned",
            Policy::System => "it is a shared program",
            Policy::Session => "it has a lease of its own, which says when it ends",
        };
        let root = lease.root().and_then(|root| world.process(root).ok()?);
        let left = || snapshot(world, lease, lease.anchor().as_slice(), None).members;
        let processes = root.map_or_else(left, |root| vec![root]);
        Self { about: lease.into(), processes: processes.iter().map(Named::from).collect(), why }
    }

    /// All that a reclaim of `lease` does not signal in this snapshot.
    pub fn within(world: &impl World, lease: &Lease, found: &Snapshot) -> Vec<Self> {
        let silent: Vec<Process> = found.silent.iter().filter_map(|id| world.process(*id).ok()?).collect();
        let parts = [
            (&found.spared, "it is on the spare list"),
            (&found.pinned, "it is pinned"),
            (&silent, "this keeper has not yet said whether it holds a pin"),
        ];
        let part = |(processes, why): (&Vec<Process>, _)| Self {
            about: lease.into(),
            processes: processes.iter().map(Named::from).collect(),
            why,
        };
        let parts = parts.into_iter().filter(|(processes, _)| !processes.is_empty()).map(part);
        found.kept.iter().map(|kept| Self::lease(world, kept)).chain(parts).collect()
    }

    /// The fault to tell of if a part of the tree could not be read.
    pub fn unread(found: &Snapshot) -> Option<String> {
        found.unreadable.first().map(|why| format!("what could not be read is left alone: {why}"))
    }
}

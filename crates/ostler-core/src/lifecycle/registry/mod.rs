//! The open sessions and leases, and the rules for changing them.
//!
//! The registry only notes what changed. The daemon stores those changes and acts on them.

mod index;
mod leases;
mod sessions;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use crate::model::lease::{Lease, Terms};
use crate::model::session::Session;

#[derive(Debug, Default)]
pub struct Registry {
    sessions: BTreeMap<String, Session>,
    /// Active and failed leases, and closed ones until they are stored.
    leases: BTreeMap<String, Lease>,
    index: index::Index,
    changes: Changes,
}

/// Ids of what was added, changed or removed.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Changes {
    pub sessions: BTreeSet<String>,
    pub leases: BTreeSet<String>,
}

impl Changes {
    pub fn is_empty(&self) -> bool {
        self.sessions.is_empty() && self.leases.is_empty()
    }
}

impl Registry {
    pub fn restore(sessions: Vec<Session>, leases: Vec<Lease>) -> Self {
        let sessions = sessions.into_iter().map(|session| (session.id.clone(), session)).collect();
        let mut registry = Self { sessions, ..Self::default() };
        leases.into_iter().for_each(|lease| registry.insert(lease));
        registry
    }

    pub fn take_changes(&mut self) -> Changes {
        std::mem::take(&mut self.changes)
    }

    /// Changes a lease that is known, and notes it.
    pub fn edit(&mut self, id: &str, change: impl FnOnce(&mut Lease)) {
        if let Some(lease) = self.leases.get_mut(id) {
            self.index.remove(lease);
            change(lease);
            self.index.add(lease);
            self.changes.leases.insert(id.to_owned());
        }
    }

    /// Changes a lease's terms, as a new revision.
    pub fn amend(&mut self, id: &str, change: impl FnOnce(&mut Terms)) {
        self.edit(id, |lease| {
            change(&mut lease.terms);
            lease.terms.revision = lease.terms.revision.saturating_add(1);
        });
    }
}

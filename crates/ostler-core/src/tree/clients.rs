//! Telling whether a server of an ended session is used by something that outlives the session.

use std::collections::HashSet;

use crate::model::lease::Lease;
use crate::model::process::{Liveness, Process, ProcessId};
use crate::tree::scan::Table;
use crate::tree::senses::Client;
use crate::tree::spare;

const MAX_ANCESTORS: usize = 100;

#[derive(Debug, PartialEq, Eq)]
pub struct Outsider {
    pub name: String,
    pub is_browser: bool,
}

/// The session that is ending, as one of its leases sees it.
pub struct Ending<'a, T> {
    pub table: &'a T,
    pub lease: &'a Lease,
    pub members: &'a [Process],
}

impl<T: Table> Ending<'_, T> {
    /// One that is no browser, if there is any. A client within the session counts for those that it serves in turn.
    pub fn outside_client<'a>(&self, servers: impl IntoIterator<Item = &'a Process>) -> Option<Outsider> {
        let mut queue: Vec<ProcessId> = servers.into_iter().map(|server| server.id).collect();
        let (mut seen, mut browser) = (queue.iter().copied().collect::<HashSet<_>>(), None);
        while let Some(server) = queue.pop() {
            for client in self.table.senses().clients(server) {
                let Client::Process(client) = client else {
                    return Some(Outsider { name: "another machine or user".to_owned(), is_browser: false });
                };
                if !seen.insert(client.id) {
                    continue;
                }
                let line = self.ancestry(client);
                let name = self.table.named(&line[0]).in_words();
                if self.ends_too(&line) {
                    queue.push(line[0].id);
                } else if line.iter().take(3).any(spare::is_browser) {
                    browser = Some(Outsider { name, is_browser: true });
                } else {
                    return Some(Outsider { name, is_browser: false });
                }
            }
        }
        browser
    }

    fn ancestry(&self, client: Process) -> Vec<Process> {
        let parent = |child: &Process| self.table.with_pid(child.parent).ok().flatten();
        std::iter::successors(Some(client), parent).take(MAX_ANCESTORS).collect()
    }

    fn ends_too(&self, line: &[Process]) -> bool {
        let client = line[0].id;
        if self.members.iter().any(|it| it.id == client) || self.lease.terms.holders().any(|it| it == client)
        {
            return true;
        }
        for process in line {
            if self.table.is_listed(process) != Ok(false) {
                return false;
            }
            if let Ok(Some(other)) = self.table.claim(process) {
                let is_within = other.terms.lineage.iter().any(|link| link.session == self.lease.session);
                let has_lost_holder =
                    other.terms.holders().any(|it| self.table.liveness(it) == Liveness::Dead);
                return !other.is_protected() && (is_within || has_lost_holder || other.terms.stop.is_some());
            }
        }
        false
    }
}

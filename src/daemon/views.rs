//! Finding leases, and describing them as they are right now.

use std::collections::HashMap;

use ostler_core::model::failure::{Code, Result};
use ostler_core::model::lease::{Lease, MIN_ID_PREFIX, Resource, State};
use ostler_core::model::process::ProcessId;
use ostler_core::protocol::Filter;
use ostler_core::protocol::view::{LeaseView, Leases};
use ostler_core::tree::scan::Table;
use ostler_os::ports::Ports;

use super::Daemon;
use super::peers::Asker;
use super::trees::Trees;
use crate::machine::tree;

const MAX_CLOSED_LISTED: u32 = 10_000;

impl Daemon {
    pub(super) fn trees(&self) -> Trees<'_> {
        Trees { home: &self.home, settings: &self.settings, registry: &self.registry, strays: &self.strays }
    }

    pub(super) fn claims(&self) -> HashMap<ProcessId, &Lease> {
        self.trees().claims()
    }

    pub(super) fn machine_with_spare_list(&self) -> impl Table {
        self.trees().machine_with_spare_list()
    }

    pub(super) fn lease(&mut self, id: &str) -> Option<Lease> {
        let stored =
            || self.store.read(|ledger| ledger.starting_with(id)).into_iter().find(|lease| lease.id == id);
        self.registry.lease(id).cloned().or_else(stored)
    }

    /// The lease that a person means by an id or the start of one.
    pub(super) fn find(&mut self, typed: &str) -> Result<Lease> {
        let prefix = typed.trim().to_lowercase();
        if prefix.len() < MIN_ID_PREFIX {
            return Err(Code::NotFound.because(format!(
                "there is no lease `{typed}`; give at least {MIN_ID_PREFIX} characters of an id"
            )));
        }
        let starts_so = |lease: &&Lease| lease.id.starts_with(&prefix);
        let mut found: Vec<Lease> = self.registry.leases().filter(starts_so).take(2).cloned().collect();
        if found.is_empty() {
            found = self.store.read(|ledger| ledger.starting_with(&prefix));
        }
        match found.pop() {
            Some(lease) if found.is_empty() => Ok(lease),
            Some(_) => Err(Code::Ambiguous.because(format!(
                "more than one lease starts with {typed}; `ostler list --json` has whole ids"
            ))),
            None => Err(self.store.why_missing(typed)),
        }
    }

    pub(super) fn views_of(&mut self, model: Option<&str>, ids: &[String]) -> Leases {
        let leases: Vec<Lease> = ids.iter().filter_map(|id| self.lease(id)).collect();
        Leases { leases: self.trees().describe(model, &leases) }
    }

    pub(super) fn view_of(&mut self, model: Option<&str>, id: &str) -> Result<LeaseView> {
        let lease = self.find(id)?;
        Ok(self.trees().describe(model, [&lease]).remove(0))
    }

    pub(super) fn list(&mut self, asker: Asker, filter: &Filter) -> Result<Leases> {
        if let Some(id) = &filter.id {
            return Ok(self.views_of(filter.asker.as_deref(), std::slice::from_ref(id)));
        }
        let session = filter.session.as_deref();
        let mut closed = Vec::new();
        if filter.with_closed {
            let limit = filter.closed_limit.map_or(MAX_CLOSED_LISTED, |limit| limit.min(MAX_CLOSED_LISTED));
            closed = self.store.read(|ledger| ledger.closed(session, limit));
            if closed.len() >= MAX_CLOSED_LISTED as usize {
                self.peers.warn(asker, format!("only the last {MAX_CLOSED_LISTED} closed leases are listed"));
            }
            closed.retain(|lease| self.registry.lease(&lease.id).is_none());
        }
        let mut leases: Vec<&Lease> = self.registry.leases().chain(&closed).collect();
        leases.retain(|lease| filter.with_closed || lease.state() != State::Closed);
        leases.retain(|lease| session.is_none_or(|session| lease.session == session));
        leases.sort_by_key(|lease| (lease.created.wall, lease.created.awake));
        let mut views = self.trees().describe(filter.asker.as_deref(), leases.iter().copied());
        if let Some(wanted) = filter.port {
            let mut was_named = leases
                .iter()
                .map(|lease| matches!(lease.resource, Resource::Port { port, .. } if port == wanted));
            views.retain(|view| was_named.next() == Some(true) || view.ports.contains(&wanted));
        }
        Ok(Leases { leases: views })
    }

    /// The active leases of a session and its descendants that listen on a port.
    pub(super) fn listening_leases(&self, session: &str) -> Vec<String> {
        let is_running = |lease: &&Lease| lease.state() == State::Active && !lease.is_stopping();
        let leases = self
            .registry
            .leases()
            .filter(is_running)
            .filter(|lease| self.registry.is_within(&lease.session, session));
        let mut ports = Ports::default();
        let listening = self
            .trees()
            .snapshots(leases)
            .filter(|(_, snapshot)| !tree::ports_of(snapshot, &mut ports).is_empty());
        listening.map(|(lease, _)| lease.id.clone()).collect()
    }
}

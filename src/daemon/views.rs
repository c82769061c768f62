//! Finding leases, and describing them as they are right now.

use std::collections::HashMap;

use ostler_core::model::failure::{Code, Result};
use ostler_core::model::lease::{Lease, MIN_ID_PREFIX, Resource, State};
use ostler_core::model::process::{Process, ProcessId};
use ostler_core::protocol::Filter;
use ostler_core::protocol::view::{LeaseView, Leases};
use ostler_core::tree::scan::Table;
use ostler_core::tree::snapshot::{Snapshot, snapshot};
use ostler_os::ports::Ports;
use ostler_os::{clock, process};

use super::Daemon;
use super::peers::Asker;
use crate::machine::tree::{self, Machine};
use crate::state::records;

const MAX_CLOSED_LISTED: u32 = 10_000;

impl Daemon {
    /// By the process at its top, each lease that is not closed.
    pub(super) fn claims(&self) -> HashMap<ProcessId, &Lease> {
        let open = || self.registry.leases().filter(|lease| lease.state() != State::Closed);
        let strays = open().flat_map(|lease| {
            self.strays
                .get(&lease.id)
                .into_iter()
                .flatten()
                .chain(lease.orphans())
                .map(move |stray| (*stray, lease))
        });
        strays.chain(open().filter_map(|lease| Some((process::localize(lease.anchor()?)?, lease)))).collect()
    }

    /// The processes of each of these leases.
    pub(super) fn snapshots<'a>(
        &'a self,
        leases: impl IntoIterator<Item = &'a Lease>,
    ) -> impl Iterator<Item = (&'a Lease, Snapshot)> {
        let claims = self.claims();
        let machine =
            Machine::new(None, move |process: &Process| Ok(claims.get(&process.id).copied().cloned()));
        leases.into_iter().map(move |lease| (lease, snapshot(&machine, lease, &self.tops_of(lease), None)))
    }

    pub(super) fn tops_of(&self, lease: &Lease) -> Vec<ProcessId> {
        match self.strays.get(&lease.id) {
            _ if lease.state() == State::Closed => Vec::new(),
            Some(strays) => strays.clone(),
            None => lease.anchor().into_iter().collect(),
        }
    }

    /// For a look that may end in signals.
    pub(super) fn machine_with_spare_list(&self) -> impl Table {
        let claims = self.claims();
        // A keeper that never reached us has a record all the same, and its pin holds.
        let claim = move |process: &Process| {
            claims
                .get(&process.id)
                .map_or_else(|| records::claim(&self.home, process), |it| Ok(Some((*it).clone())))
        };
        Machine::new(Some(&self.settings.spare), claim)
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
            None => Err(Code::NotFound
                .because(format!("there is no lease {typed}; `ostler list --all` shows the ids"))),
        }
    }

    pub(super) fn describe<'a>(&'a self, leases: impl IntoIterator<Item = &'a Lease>) -> Vec<LeaseView> {
        self.describe_to(None, leases)
    }

    /// `model` is the session of the model that will read it, if one will.
    pub(super) fn describe_to<'a>(
        &'a self,
        model: Option<&str>,
        leases: impl IntoIterator<Item = &'a Lease>,
    ) -> Vec<LeaseView> {
        let (mut ports, now) = (Ports::default(), clock::now());
        self.snapshots(leases)
            .map(|(lease, snapshot)| {
                LeaseView::new(lease, tree::usage(&snapshot, &mut ports), now).shown_to(model, lease)
            })
            .collect()
    }

    pub(super) fn views_of(&mut self, model: Option<&str>, ids: &[String]) -> Leases {
        let leases: Vec<Lease> = ids.iter().filter_map(|id| self.lease(id)).collect();
        Leases { leases: self.describe_to(model, &leases) }
    }

    pub(super) fn view_of(&mut self, model: Option<&str>, id: &str) -> Result<LeaseView> {
        let lease = self.find(id)?;
        Ok(self.describe_to(model, [&lease]).remove(0))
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
        let mut views = self.describe_to(filter.asker.as_deref(), leases.iter().copied());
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
        let listening =
            self.snapshots(leases).filter(|(_, snapshot)| !tree::ports_of(snapshot, &mut ports).is_empty());
        listening.map(|(lease, _)| lease.id.clone()).collect()
    }
}

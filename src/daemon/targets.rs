//! Finding the lease that a TARGET names.

use ostler_core::lifecycle;
use ostler_core::model::failure::{Code, Result};
use ostler_core::model::lease::{Lease, State};
use ostler_core::protocol::view;
use ostler_core::target::{self, Found, Search};
use ostler_os::ports::Ports;

use super::observer::Observer;
use super::store::Store;
use super::trees::Trees;

pub fn find(trees: Trees, store: &mut Store, search: &Search) -> Result<Found> {
    let typed = search.typed.trim();
    let Some(port) = target::port_in(typed) else { return by_name(trees, store, search) };
    let mut found = listening(trees, port)?;
    if found.iter().any(|it| may_read(search, &it.lease)) {
        found.retain(|it| may_read(search, &it.lease));
    }
    let past = || last_on_port(trees, store, port).filter(|_| search.looks_back);
    target::only(typed, found)?
        .or_else(past)
        .ok_or_else(|| Code::NotFound.because(format!("no lease listens on port {port}")))
}

fn may_read(search: &Search, lease: &Lease) -> bool {
    search.model_session.as_deref().is_none_or(|model| view::may_read(model, lease))
}

fn open<'a>(trees: Trees<'a>) -> impl Iterator<Item = &'a Lease> {
    trees.registry.leases().filter(|lease| lease.state() != State::Closed)
}

fn by_name(trees: Trees, store: &mut Store, search: &Search) -> Result<Found> {
    let typed = search.typed.trim();
    let has_label = |lease: &Lease| !typed.is_empty() && lease.label == typed && may_read(search, lease);
    let fitting = open(trees).filter(|lease| target::starts_id(typed, lease) || has_label(lease));
    if let Some(found) = target::only(typed, fitting.cloned().map(Found::from).collect())? {
        return Ok(found);
    }
    let by_id = lifecycle::find(trees.registry, &Observer::new(trees.home, trees.settings, store), typed);
    let found = by_id.or_else(|failure| {
        let mut closed = closed(trees, store, &format!("\"label\":{}", serde_json::Value::from(typed)));
        closed.retain(|lease| failure.code == Code::NotFound && has_label(lease));
        target::latest_run(typed, closed)?.ok_or(failure)
    });
    found.map(Found::from)
}

fn listening(trees: Trees, port: u16) -> Result<Vec<Found>> {
    let (mut ports, mut found, table) = (Ports::default(), Vec::new(), trees.machine_with_spare_list());
    for (lease, tree) in trees.snapshots(open(trees)) {
        let listeners: Vec<_> = tree.workload().filter(|it| ports.of(it.id).contains(&port)).collect();
        if !listeners.is_empty() {
            let is_named = lease.port() == Some(port);
            let part = if is_named { None } else { target::part(&table, lease, &tree, &listeners)? };
            let reloader = part.and_then(|_| target::reloader(&table, lease, &tree, listeners[0]));
            found.push(Found { part, reloader, ..lease.clone().into() });
        }
    }
    Ok(found)
}

fn last_on_port(trees: Trees, store: &mut Store, port: u16) -> Option<Found> {
    let closed = closed(trees, store, "\"seen_ports\":");
    let had_it = |lease: &&Lease| lease.command().is_some_and(|command| command.seen_ports.contains(&port));
    let lease = open(trees).chain(&closed).filter(had_it).max_by_key(|lease| lease.created.wall)?;
    Some(Found { is_past: true, ..lease.clone().into() })
}

/// The newest first. Those that have yet to be stored come whether they have the text or not.
fn closed(trees: Trees, store: &mut Store, text: &str) -> Vec<Lease> {
    let stored = store.read(|ledger| ledger.closed_with(text));
    trees.registry.closed().cloned().chain(stored).collect()
}

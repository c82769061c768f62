//! Describing leases as they are right now.

use std::cmp::Reverse;

use ostler_core::hosts::news::{self, Untold};
use ostler_core::lifecycle::{self, Answer};
use ostler_core::model::failure::{Doing, Result};
use ostler_core::model::lease::{Lease, State};
use ostler_core::protocol::Filter;
use ostler_core::protocol::result::LeaseReport;
use ostler_core::protocol::view::{self, LeaseView, Leases, Overview};
use ostler_os::{clock, signal};
use serde_json::{Value, to_value};

use super::branches;
use super::observer::Observer;
use super::replies::Reply;
use super::store::Store;
use super::trees::Trees;

const MAX_CLOSED_LISTED: u32 = 10_000;
const MAX_NOTICES: u32 = 200;
const MAX_TWINS: usize = 5;

pub struct Views<'a> {
    pub trees: Trees<'a>,
    pub store: &'a mut Store,
}

impl Views<'_> {
    pub fn render(&mut self, reply: Reply) -> Result<Value> {
        let body = match reply {
            Reply::Ready(body) => Ok(body),
            Reply::Answer(Answer::Done) => to_value(true),
            Reply::Answer(Answer::Terms { terms, .. }) => to_value(terms),
            Reply::Answer(Answer::Lease { id, model }) => {
                let lease = self.find(&id)?;
                to_value(describe(self.trees, model.as_deref(), [&lease]).pop())
            }
            Reply::Answer(Answer::Leases { ids, model }) => to_value(self.leases(model.as_deref(), &ids)),
            Reply::Answer(Answer::Progress(id)) => to_value(self.progress(&id)?),
        };
        body.doing("write a reply")
    }

    fn find(&mut self, id: &str) -> Result<Lease> {
        let Trees { home, settings, registry } = self.trees;
        lifecycle::find(registry, &Observer::new(home, settings, self.store), id)
    }

    pub fn leases(&mut self, model: Option<&str>, ids: &[String]) -> Leases {
        let Trees { home, settings, registry } = self.trees;
        let observer = Observer::new(home, settings, self.store);
        let leases: Vec<Lease> =
            ids.iter().filter_map(|id| lifecycle::lease(registry, &observer, id)).collect();
        Leases { leases: describe(self.trees, model, &leases) }
    }

    /// With a warning if the list was cut short.
    pub fn list(&mut self, filter: &Filter) -> (Leases, Option<String>) {
        let (model, session, registry) =
            (filter.model_session.as_deref(), filter.session.as_deref(), self.trees.registry);
        if let Some(id) = &filter.id {
            return (self.leases(model, std::slice::from_ref(id)), None);
        }
        let (mut closed, mut warning) = (Vec::new(), None);
        if filter.with_closed {
            let limit = filter.closed_limit.map_or(MAX_CLOSED_LISTED, |limit| limit.min(MAX_CLOSED_LISTED));
            closed = self.store.read(|ledger| ledger.closed(session, limit));
            if closed.len() >= MAX_CLOSED_LISTED as usize {
                warning = Some(format!("only the last {MAX_CLOSED_LISTED} closed leases are listed"));
            }
            closed.retain(|lease| registry.lease(&lease.id).is_none());
        }
        let mut leases: Vec<&Lease> = registry.leases().chain(&closed).collect();
        // One that has just closed is still in the registry, even if it is not to be kept.
        leases
            .retain(|lease| lease.state() != State::Closed || (filter.with_closed && lease.is_kept_closed()));
        leases.retain(|lease| session.is_none_or(|session| lease.session == session));
        let project = filter.project.as_ref();
        leases.retain(|lease| project.is_none() || lease.origin.as_ref().map(|it| &it.project) == project);
        leases.sort_by_key(|lease| (lease.created.wall, lease.created.awake));
        let mut views = describe(self.trees, model, leases.iter().copied());
        if let Some(wanted) = filter.port {
            let mut was_named = leases.iter().map(|lease| lease.port() == Some(wanted));
            views.retain(|view| was_named.next() == Some(true) || view.ports.contains(&wanted));
        }
        (Leases { leases: views }, warning)
    }

    fn progress(&mut self, id: &str) -> Result<LeaseReport> {
        let lease = self.find(id)?;
        let fingerprint = |lease: &Lease| lease.command().and_then(|command| command.fingerprint);
        let twins = self.trees.registry.leases().filter(|other| {
            other.id != lease.id
                && other.state() == State::Active
                && fingerprint(other).is_some_and(|it| Some(it) == fingerprint(&lease))
        });
        let mut twins = describe(self.trees, view::reader_of(&lease), twins.take(MAX_TWINS));
        twins.retain(|twin| !twin.pids.is_empty() || twin.pacing.is_some());
        Ok(LeaseReport { view: describe(self.trees, None, [&lease]).remove(0), lease, twins })
    }

    pub fn untold(&mut self, session: &str) -> Untold {
        let (Trees { registry, settings, .. }, now) = (self.trees, clock::awake());
        let stalls =
            registry.leases_of(session).filter_map(|it| registry.untold_stall(it, settings.stall_after, now));
        let with_leftovers = registry.leases_of(session).filter(|lease| lease.has_untold_leftovers());
        Untold {
            stalls: stalls.collect(),
            leftovers: describe(self.trees, None, with_leftovers.take(news::MAX_AT_ONCE)),
            endings: self.notices(Some(session)),
        }
    }

    /// The oldest first.
    pub fn notices(&mut self, session: Option<&str>) -> Vec<Lease> {
        let registry = self.trees.registry;
        let mut leases = self.store.read(|ledger| ledger.with_notice(session, MAX_NOTICES));
        leases.retain(|lease| registry.lease(&lease.id).is_none());
        let is_wanted =
            |lease: &&Lease| lease.has_notice() && session.is_none_or(|session| lease.session == session);
        leases.extend(registry.leases().filter(is_wanted).cloned());
        leases.sort_by_key(|lease| lease.command().and_then(|command| command.ended).map(|ended| ended.wall));
        leases.truncate(MAX_NOTICES as usize);
        leases
    }
}

/// `stored` are closed leases from the ledger.
pub fn overview(trees: Trees, model: Option<&str>, mut stored: Vec<Lease>) -> Overview {
    let (registry, now) = (trees.registry, clock::now().wall);
    let mut open: Vec<&Lease> = registry.leases().filter(|lease| lease.state() != State::Closed).collect();
    open.sort_by_key(|lease| (lease.created.wall, lease.created.awake));
    stored.retain(|lease| registry.lease(&lease.id).is_none());
    let mut stopped: Vec<&Lease> = registry.closed().chain(&stored).collect();
    stopped.retain(|lease| Overview::counts_as_stopped(lease, now));
    stopped.sort_by_key(|lease| Reverse(lease.outcome.as_ref().map(|outcome| outcome.at)));
    stopped.truncate(Overview::MAX_STOPPED);
    Overview {
        leases: complete(trees.describe_quickly(model, &open)),
        stopped: describe(trees, model, stopped),
    }
}

/// `model` is the session of the model that will read it, if one will.
fn describe<'a>(
    trees: Trees<'a>,
    model: Option<&str>,
    leases: impl IntoIterator<Item = &'a Lease>,
) -> Vec<LeaseView> {
    complete(trees.describe(model, leases))
}

fn complete(mut views: Vec<LeaseView>) -> Vec<LeaseView> {
    branches::refresh(&mut views);
    views.iter_mut().for_each(|view| view.signal_name = view.signal.map(signal::name));
    views
}

//! The rows of the view, and which lease is selected.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use ostler_core::model::lease::{Reason, State};
use ostler_core::protocol::view::{LeaseView, SessionView};

const MAX_STOPS: usize = 4;

pub enum Row {
    /// One that has ended is shown for as long as it has leases.
    Session {
        id: String,
        open: Option<SessionView>,
        depth: usize,
    },
    Lease {
        lease: Box<LeaseView>,
        depth: usize,
    },
}

#[derive(Default)]
pub struct Board {
    sessions: Vec<SessionView>,
    leases: Vec<LeaseView>,
    filter: String,
    pub rows: Vec<Row>,
    /// The newest first.
    pub stops: Vec<LeaseView>,
    /// By id, so that no key acts on a lease that has moved under the cursor.
    selected: Option<String>,
    /// Where the selection last was.
    place: usize,
}

impl Board {
    pub fn update(&mut self, sessions: Vec<SessionView>, leases: Vec<LeaseView>) {
        let (closed, open): (Vec<_>, _) = leases.into_iter().partition(|lease| lease.state == State::Closed);
        (self.sessions, self.leases) = (sessions, open);
        // Stops are remembered, since a busy agent soon pushes them out of the latest closed leases.
        self.stops.extend(closed.into_iter().filter(|lease| lease.close_reason != Some(Reason::Exited)));
        self.stops.sort_by_cached_key(|lease| (Reverse(lease.closed_at), lease.id.clone()));
        self.stops.dedup_by(|one, other| one.id == other.id);
        self.stops.truncate(MAX_STOPS);
        self.arrange();
    }

    pub fn filter(&self) -> &str {
        &self.filter
    }

    pub fn edit_filter(&mut self, edit: impl FnOnce(&mut String)) {
        edit(&mut self.filter);
        (self.selected, self.place) = (None, 0);
        self.arrange();
    }

    /// Sessions in the order of their names, each with its leases and then its children.
    fn arrange(&mut self) {
        let wanted = self.filter.to_lowercase();
        let mut leases = BTreeMap::<&str, Vec<&LeaseView>>::new();
        for lease in self.leases.iter().filter(|lease| matches(lease, &wanted)) {
            leases.entry(&lease.session).or_default().push(lease);
        }
        let mut children = HashMap::<Option<&str>, Vec<&SessionView>>::new();
        for session in &self.sessions {
            children.entry(session.parent.as_deref()).or_default().push(session);
        }
        let mut rows = Vec::new();
        let mut add = |id: &str, open: Option<&SessionView>, depth, mut leases: Vec<&LeaseView>| {
            if wanted.is_empty() || !leases.is_empty() {
                rows.push(Row::Session { id: id.to_owned(), open: open.cloned(), depth });
            }
            leases.sort_by_key(|lease| lease.state != State::Failed);
            rows.extend(leases.into_iter().map(|lease| Row::Lease { lease: Box::new(lease.clone()), depth }));
        };
        let mut below = |parent, depth| {
            children.remove(&parent).into_iter().flatten().rev().map(move |session| (session, depth))
        };
        let mut stack: Vec<(&SessionView, usize)> = below(None, 0).collect();
        while let Some((session, depth)) = stack.pop() {
            add(&session.id, Some(session), depth, leases.remove(session.id.as_str()).unwrap_or_default());
            stack.extend(below(Some(&session.id), depth + 1));
        }
        leases.into_iter().for_each(|(id, leases)| add(id, None, 0, leases));
        self.rows = rows;

        let place = self.selectable().position(|lease| self.is_selected(lease));
        self.place = place.unwrap_or(self.place);
        if self.selected.is_none() {
            self.select(0);
        }
    }

    pub fn listed(&self) -> impl Iterator<Item = &LeaseView> {
        self.rows.iter().filter_map(|row| match row {
            Row::Lease { lease, .. } => Some(&**lease),
            Row::Session { .. } => None,
        })
    }

    fn selectable(&self) -> impl Iterator<Item = &LeaseView> {
        self.listed().chain(&self.stops)
    }

    pub fn is_selected(&self, lease: &LeaseView) -> bool {
        self.selected.as_ref() == Some(&lease.id)
    }

    pub fn selection(&self) -> Option<&LeaseView> {
        self.selectable().find(|lease| self.is_selected(lease))
    }

    pub fn step(&mut self, by: isize) {
        self.select(self.place.saturating_add_signed(by));
    }

    fn select(&mut self, place: usize) {
        let found = self.selectable().enumerate().take(place.saturating_add(1)).last();
        (self.place, self.selected) =
            found.map_or((0, None), |(place, lease)| (place, Some(lease.id.clone())));
    }
}

fn matches(lease: &LeaseView, wanted: &str) -> bool {
    [&lease.id, &lease.label, &lease.session].iter().any(|text| text.to_lowercase().contains(wanted))
        || lease.ports.iter().any(|port| port.to_string().contains(wanted))
}

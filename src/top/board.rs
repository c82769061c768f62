//! The rows of the view, and which lease is selected.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use ostler_core::model::lease::{Reason, State};
use ostler_core::protocol::view::LeaseView;

const MAX_STOPS: usize = 4;

pub enum Row {
    /// With its branch, and the sums of its leases' memory and CPU.
    Project {
        name: String,
        memory_bytes: u64,
        cpu_percent: f64,
    },
    Lease(Box<LeaseView>),
}

#[derive(Default)]
pub struct Board {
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
    pub fn update(&mut self, leases: Vec<LeaseView>) {
        let (closed, open): (Vec<_>, _) = leases.into_iter().partition(|lease| lease.state == State::Closed);
        self.leases = open;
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

    /// Projects in the order of their paths, each with its leases.
    fn arrange(&mut self) {
        let wanted = self.filter.to_lowercase();
        let mut projects = BTreeMap::<_, Vec<&LeaseView>>::new();
        for lease in self.leases.iter().filter(|lease| matches(lease, &wanted)) {
            projects.entry((lease.project.is_none(), &lease.project)).or_default().push(lease);
        }
        self.rows.clear();
        for ((_, path), mut leases) in projects {
            let branch = leases.iter().find_map(|lease| Some(format!(" ({})", lease.branch.as_ref()?)));
            self.rows.push(Row::Project {
                name: path.as_deref().unwrap_or("No project").to_owned() + &branch.unwrap_or_default(),
                memory_bytes: leases.iter().map(|lease| lease.memory_bytes).sum(),
                cpu_percent: leases
                    .iter()
                    .fold(0.0, |sum, lease| sum + lease.pulse.cpu_percent.unwrap_or(0.0)),
            });
            leases.sort_by_key(|lease| lease.state != State::Failed);
            self.rows.extend(leases.into_iter().map(|lease| Row::Lease(Box::new(lease.clone()))));
        }

        let place = self.selectable().position(|lease| self.is_selected(lease));
        self.place = place.unwrap_or(self.place);
        if self.selected.is_none() {
            self.select(0);
        }
    }

    pub fn listed(&self) -> impl Iterator<Item = &LeaseView> {
        self.rows.iter().filter_map(|row| match row {
            Row::Lease(lease) => Some(&**lease),
            Row::Project { .. } => None,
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
    let known = [&lease.project, &lease.branch, &lease.host].into_iter().flatten();
    known.chain([&lease.id, &lease.label, &lease.session]).any(|text| text.to_lowercase().contains(wanted))
        || lease.ports.iter().any(|port| format!(":{port}").contains(wanted))
}

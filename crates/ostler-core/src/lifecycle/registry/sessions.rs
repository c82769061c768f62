//! Opening, nesting and ending sessions.

use std::time::Duration;

use super::Registry;
use crate::model::failure::{Code, Result};
use crate::model::lease::{State, Stop};
use crate::model::process::ProcessId;
use crate::model::session::{self, DEFAULT_SESSION, Link, Session};
use crate::model::time::Moment;

impl Registry {
    pub fn sessions(&self) -> impl ExactSizeIterator<Item = &Session> {
        self.sessions.values()
    }

    pub fn session(&self, id: &str) -> Option<&Session> {
        self.sessions.get(id)
    }

    pub(super) fn put_session(&mut self, session: Session) {
        self.link(&session, true);
        self.sessions.insert(session.id.clone(), session);
    }

    fn remove_session(&mut self, id: &str) {
        if let Some(session) = self.sessions.remove(id) {
            self.link(&session, false);
        }
    }

    fn link(&mut self, Session { id, parent, holder, .. }: &Session, is_open: bool) {
        if let Some(parent) = parent {
            self.by_parent.set(parent, id, is_open);
        }
        if let Some(holder) = holder {
            self.by_holder.set(holder, id, is_open);
        }
        self.unstored.sessions.insert(id.clone());
    }

    /// Opens a session, or joins the one that is open. `parent` counts only for a new one.
    pub fn open(&mut self, wanted: &Link, parent: Option<&str>, now: Moment) -> Result<()> {
        let id = wanted.session.as_str();
        session::check_id(id)?;
        if id == DEFAULT_SESSION && wanted.holder.is_some() {
            return Err(
                Code::Refused.because("session default cannot have a holder; name one with --session")
            );
        }
        match (self.sessions.get(id), wanted.holder) {
            (Some(Session { holder: Some(holder), .. }), Some(other)) if *holder != other => {
                return Err(
                    Code::Refused.because(format!("session {id} is already held by pid {}", holder.pid))
                );
            }
            (Some(session @ Session { holder: None, .. }), Some(holder)) => {
                self.put_session(Session { holder: Some(holder), ..session.clone() });
                self.refresh_lineages(&self.with_descendants(id));
            }
            (Some(_), _) => {}
            (None, holder) => {
                // Nobody ends `default` on purpose together with every session opened from it.
                let can_nest = |parent: &&str| {
                    id != DEFAULT_SESSION && *parent != DEFAULT_SESSION && self.sessions.contains_key(*parent)
                };
                let parent = parent.filter(can_nest).map(str::to_owned);
                self.put_session(Session { id: id.to_owned(), parent, holder, opened_at: now.wall });
            }
        }
        Ok(())
    }

    /// The session and its ancestors, innermost first.
    pub fn lineage(&self, id: &str) -> Vec<Link> {
        std::iter::successors(self.session(id), |session| self.session(session.parent.as_deref()?))
            .take(self.sessions.len())
            .map(|session| Link { session: session.id.clone(), holder: session.holder })
            .collect()
    }

    /// Whether `id` is `ancestor` or one of its descendants.
    pub fn is_within(&self, id: &str, ancestor: &str) -> bool {
        id == ancestor || self.lineage(id).iter().any(|link| link.session == ancestor)
    }

    /// The session, and then its descendants.
    pub(in crate::lifecycle) fn with_descendants(&self, id: &str) -> Vec<String> {
        let (mut found, mut done) = (vec![id.to_owned()], 0);
        while let Some(parent) = found.get(done).cloned() {
            found.extend(self.by_parent.get(&parent).filter(|child| *child != id).cloned());
            done += 1;
        }
        found
    }

    /// Ends a session and its descendants. Returns the leases that now have to be reclaimed.
    pub fn end(&mut self, id: &str, stop: &Stop) -> Vec<String> {
        let ended = self.with_descendants(id);
        let owned = ended.iter().flat_map(|session| self.leases_of(session));
        let mut doomed: Vec<String> = owned
            .filter(|lease| lease.state() != State::Closed && !lease.is_protected())
            .map(|lease| lease.id.clone())
            .collect();
        doomed.sort_unstable();
        ended.iter().for_each(|session| self.remove_session(session));
        for lease in &doomed {
            self.order_stop(lease, stop.clone());
        }
        self.refresh_lineages(&ended);
        doomed
    }

    /// Makes a lease the property of another open session.
    pub(in crate::lifecycle) fn hand_over(&mut self, lease: &str, session: &str) {
        let lineage = self.lineage(session);
        self.edit(lease, |lease| session.clone_into(&mut lease.session));
        self.amend(lease, |terms| terms.lineage = lineage);
    }

    /// Gives all that a session has, and its children, to another.
    pub(in crate::lifecycle) fn move_all(&mut self, from: &str, to: &str) {
        for id in
            self.leases_of(from).filter(|it| it.is_running()).map(|it| it.id.clone()).collect::<Vec<_>>()
        {
            self.hand_over(&id, to);
            self.amend(&id, |terms| terms.has_moved = true);
        }
        for child in self.by_parent.get(from).filter_map(|id| self.session(id)).cloned().collect::<Vec<_>>() {
            self.remove_session(&child.id);
            self.put_session(Session { parent: Some(to.to_owned()), ..child });
        }
        self.refresh_lineages(&self.with_descendants(to));
    }

    /// Each of them once.
    pub fn holders(&self) -> impl Iterator<Item = ProcessId> {
        self.by_holder.keys().copied()
    }

    pub fn held_by(&self, holder: ProcessId) -> Vec<String> {
        self.by_holder.get(&holder).cloned().collect()
    }

    /// Forgets old sessions that nothing could end and that own nothing. Using one opens it again.
    pub(in crate::lifecycle) fn forget_unused(&mut self, age: Duration, now: Moment) {
        let unused: Vec<String> = self
            .sessions()
            .filter(|session| session.holder.is_none() && session.parent.is_none())
            .filter(|session| session.opened_at.duration_until(now.wall).unsigned_abs() > age)
            .filter(|session| self.leases_of(&session.id).next().is_none())
            .filter(|session| self.by_parent.get(&session.id).next().is_none())
            .map(|session| session.id.clone())
            .collect();
        unused.iter().for_each(|session| self.remove_session(session));
    }

    /// Keepers watch the holders themselves, so each needs its lease's current lineage.
    fn refresh_lineages(&mut self, sessions: &[String]) {
        let outdated: Vec<(String, Vec<Link>)> = sessions
            .iter()
            .flat_map(|session| self.leases_of(session))
            .filter(|lease| lease.is_running())
            .filter_map(|lease| {
                let lineage = self.lineage(&lease.session);
                (lineage != lease.terms.lineage).then(|| (lease.id.clone(), lineage))
            })
            .collect();
        for (id, lineage) in outdated {
            self.amend(&id, |terms| terms.lineage = lineage);
        }
    }
}

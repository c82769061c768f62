//! What should be so, kept without asking ostler.

use std::fs::File;
use std::path::PathBuf;
use std::time::Instant;

use crate::harness::{Process, Running};

/// A holder with two sessions, `name` and its child, as a host has a conversation and a subagent.
pub struct Host {
    pub name: String,
    /// Each end of the child makes room for another.
    pub generation: u32,
    pub holder: Process,
    /// The holder itself, or the `ostler run` above it.
    pub running: Running,
    pub is_under_run: bool,
    pub has_front: bool,
}

impl Host {
    pub fn child(&self) -> String {
        format!("{}/{}", self.name, self.generation)
    }

    pub fn owner_options(&self, session: &str) -> String {
        let parent = if session == self.name { String::new() } else { format!("--parent {}", self.name) };
        format!("--session {session} --holder {} {parent}", self.holder.pid)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Fate {
    #[default]
    Lives,
    /// Both its keeper and its front were killed, so only the end of its session is sure to end it.
    Either,
    Doomed(Instant),
}

#[derive(Default)]
pub struct Lease {
    pub id: String,
    pub name: String,
    pub session: String,
    pub members: Vec<Process>,
    /// Held by a member that forks to dodge a signal, and by all that it becomes.
    pub lock: Option<PathBuf>,
    /// The pid by which its record is named, or 0 if that is not known.
    pub top: u32,
    /// The id of the lease in whose tree it is.
    pub outer: Option<String>,
    /// Without one, all that is done to it is a release.
    pub command: Option<Command>,
    pub fate: Fate,
    pub is_pinned: bool,
    pub has_session_ended: bool,
    pub may_be_frozen: bool,
    pub has_lost_its_keeper: bool,
    pub has_damaged_record: bool,
    /// It was once [`Fate::Either`], so it may have ended long ago.
    pub was_in_doubt: bool,
    /// What was done to it, to explain a fault.
    pub history: Vec<String>,
}

pub struct Command {
    pub root: Process,
    pub orphan: Process,
    pub code: i32,
    pub is_captured: bool,
    pub front: Option<Running>,
    /// `None` once it has been chosen to be killed.
    pub keeper: Option<Process>,
    pub has_finished: bool,
    pub has_given_result: bool,
}

impl Lease {
    /// It may be frozen together with the tree around it.
    pub fn pinned_within(mut self, outer: &Self) -> Self {
        self.history.push(format!("pinned within {}", outer.name));
        Self { outer: Some(outer.id.clone()), is_pinned: true, may_be_frozen: true, ..self }
    }

    pub fn lose_keeper(&mut self, how: &str) -> Option<Process> {
        self.history.push(how.to_owned());
        self.has_lost_its_keeper = true;
        self.command.as_mut()?.keeper.take()
    }

    pub fn doom(&mut self) {
        self.was_in_doubt |= self.fate == Fate::Either;
        if !self.is_doomed() {
            self.fate = Fate::Doomed(Instant::now());
        }
    }

    pub fn is_doomed(&self) -> bool {
        matches!(self.fate, Fate::Doomed(_))
    }

    pub fn is_within(&self, session: &str) -> bool {
        self.session == session || self.session.split_once('/').is_some_and(|(parent, _)| parent == session)
    }

    pub fn end_session(&mut self, how: &str) {
        self.history.push(how.to_owned());
        self.has_session_ended = true;
        if !self.is_pinned {
            self.doom();
        }
    }

    pub fn survivors(&self) -> Vec<&Process> {
        self.members.iter().filter(|member| member.is_alive()).collect()
    }

    pub fn is_gone(&self) -> bool {
        let is_free = |lock: &PathBuf| File::open(lock).unwrap().try_lock_shared().is_ok();
        self.survivors().is_empty() && self.lock.iter().all(is_free)
    }

    pub fn story(&self) -> String {
        format!("{} ({}) in {}: {}", self.name, self.id, self.session, self.history.join(", "))
    }
}

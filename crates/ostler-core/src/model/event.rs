//! The events of the journal, as they are stored and as `--json` prints them, and their sentences.

use std::fmt::Display;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::lease::{Lease, Reason, Stop, short_id};
use crate::model::process::Named;
use crate::text;

/// A longer list of processes is spread over several events.
pub const MAX_PROCESSES: usize = 100;
const MAX_LABEL_CHARS: usize = 200;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event {
    pub at: Timestamp,
    pub kind: Kind,
    /// The part of ostler that wrote it.
    pub part: Part,
    pub part_pid: u32,
    /// In the order in which each process got them.
    pub signals: Vec<String>,
    pub processes: Vec<Named>,
    #[serde(flatten)]
    pub subject: Subject,
    #[serde(flatten)]
    pub cause: Cause,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Signal,
    Spared,
    Refused,
    Fault,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Daemon,
    Keeper,
    Front,
    Warden,
    Hook,
    Mcp,
    Bridge,
    /// Any other command.
    #[serde(other)]
    Cli,
}

/// Whose event it is.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Subject {
    pub lease: Option<String>,
    pub label: Option<String>,
    pub session: Option<String>,
    /// The sessions around that one, innermost first.
    pub parents: Vec<String>,
}

impl Subject {
    pub const NONE: Self = Self { lease: None, label: None, session: None, parents: Vec::new() };

    pub fn session(id: impl Into<String>) -> Self {
        Self { session: Some(id.into()), ..Self::NONE }
    }
}

impl From<&Lease> for Subject {
    fn from(lease: &Lease) -> Self {
        Self {
            lease: Some(lease.id.clone()),
            label: Some(lease.label.clone()),
            session: Some(lease.session.clone()),
            parents: lease.terms.lineage.iter().skip(1).map(|link| link.session.clone()).collect(),
        }
    }
}

/// Why it happened, and at whose word.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cause {
    /// Set where a lease, or a part of one, was being stopped.
    pub reason: Option<Reason>,
    /// In ostler's own words, so anyone may read it.
    pub why: String,
    pub by: Option<String>,
    /// It may quote a command.
    pub detail: Option<String>,
}

impl Cause {
    pub fn new(why: impl Display, by: impl Display) -> Self {
        Self { by: Some(by.to_string()), ..Self::unasked(why) }
    }

    pub fn unasked(why: impl Display) -> Self {
        Self { reason: None, why: why.to_string(), by: None, detail: None }
    }

    #[must_use]
    pub fn with_detail(self, detail: impl Display) -> Self {
        Self { detail: Some(detail.to_string()), ..self }
    }

    /// For a signal that a front received in place of its command.
    pub fn forwarded(sender: Option<&Named>) -> Self {
        let by = sender.map_or_else(|| "its caller".to_owned(), Named::in_words);
        Self::new("it was sent to the command's front, and passed on", by)
    }
}

impl From<&Stop> for Cause {
    fn from(stop: &Stop) -> Self {
        let words = Self::new(stop.reason.in_words(), &stop.by);
        Self { reason: Some(stop.reason), detail: stop.detail.clone(), ..words }
    }
}

impl Named {
    fn in_words(&self) -> String {
        match self.name.as_str() {
            "" => format!("pid {}", self.pid),
            name => format!("{name} (pid {})", self.pid),
        }
    }
}

impl Event {
    /// With no credentials, and of a bounded size.
    #[must_use]
    pub fn fit_to_store(mut self) -> Self {
        let Cause { why, by, detail, .. } = &mut self.cause;
        for words in [why].into_iter().chain(by).chain(detail) {
            *words = text::label(words);
        }
        self.subject.label = self.subject.label.map(|it| text::shorten(&text::label(&it), MAX_LABEL_CHARS));
        self
    }

    /// `model` is the session of the model that will read it, if one will.
    #[must_use]
    pub fn shown_to(mut self, model: Option<&str>) -> Self {
        let Subject { session, parents, .. } = &self.subject;
        if model.is_some_and(|model| !session.iter().chain(parents).any(|own| own == model)) {
            (self.subject.label, self.cause.detail) = (None, None);
        }
        self
    }

    /// One line that is safe for a terminal, without the time.
    pub fn in_words(&self) -> String {
        let Self { subject, cause, .. } = self;
        let names = self.processes.iter().map(Named::in_words).collect::<Vec<_>>().join(", ");
        let part = format!("{:?}", self.part).to_lowercase();
        let mut line = match self.kind {
            Kind::Signal => format!("{part} sent {} to {names}", self.signals.join(" and ")),
            Kind::Spared if names.is_empty() => format!("{part} spared what runs"),
            Kind::Spared => format!("{part} spared {names}"),
            Kind::Refused => format!("{part} refused {}", cause.why),
            Kind::Fault if names.is_empty() => format!("{part} had a fault"),
            Kind::Fault => format!("{part} had a fault with {names}"),
        };
        let lease = subject.lease.as_deref().map(|id| match &subject.label {
            Some(label) => format!("lease {} `{}`", short_id(id), text::shorten(label, 60)),
            None => format!("lease {}", short_id(id)),
        });
        let session = subject.session.as_ref().map(|id| format!("session {id}"));
        let owners: Vec<String> = lease.into_iter().chain(session).collect();
        if !owners.is_empty() {
            line += &format!(" [{}]", owners.join(", "));
        }
        if self.kind != Kind::Refused {
            line += &format!(": {}", cause.why);
        }
        if let Some(by) = &cause.by {
            line += &format!(", at the word of {by}");
        }
        if let Some(detail) = &cause.detail {
            line += &format!(": {detail}");
        }
        text::printable(&line)
    }
}

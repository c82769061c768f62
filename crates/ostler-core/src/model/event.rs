//! The events of the journal, as they are stored and as `--json` prints them, and their sentences.

use std::fmt::Display;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::lease::{Lease, Reason, Stop, short_id};
use crate::model::process::Named;
use crate::text::{self, secrets};

/// A longer list of processes is spread over several events.
pub const MAX_PROCESSES: usize = 100;
const MAX_NAME_CHARS: usize = 256;
const MAX_PARENTS: usize = 16;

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
    Resumer,
    Hook,
    Mcp,
    Bridge,
    /// Any other command.
    #[serde(other)]
    Cli,
}

/// Whose event it is. It has no label, since the journal outlasts what the ledger keeps of a command line.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Subject {
    pub lease: Option<String>,
    pub session: Option<String>,
    /// The sessions around that one, innermost first.
    pub parents: Vec<String>,
}

impl Subject {
    pub const NONE: Self = Self { lease: None, session: None, parents: Vec::new() };

    pub fn session(id: impl Into<String>) -> Self {
        Self { session: Some(id.into()), ..Self::NONE }
    }
}

impl From<&Lease> for Subject {
    fn from(lease: &Lease) -> Self {
        Self {
            lease: Some(lease.id.clone()),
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

    fn texts(&mut self) -> impl Iterator<Item = &mut String> {
        [&mut self.why].into_iter().chain(&mut self.by).chain(&mut self.detail)
    }

    /// For a signal that a front received in place of its command.
    pub fn forwarded(sender: Option<&Named>) -> Self {
        let by = sender.map_or_else(|| "its caller".to_owned(), Named::in_words);
        Self::new("ostler got this signal in place of the command, and passed it on", by)
    }
}

impl From<&Stop> for Cause {
    fn from(stop: &Stop) -> Self {
        let words = Self::new(stop.reason.in_words(), &stop.by);
        Self { reason: Some(stop.reason), detail: stop.detail.clone(), ..words }
    }
}

impl Named {
    pub fn in_words(&self) -> String {
        match self.name.as_str() {
            "" => format!("pid {}", self.pid),
            name => format!("{name} (pid {})", self.pid),
        }
    }
}

impl Event {
    pub fn may_end_a_process(&self) -> bool {
        const HARMLESS: [&str; 5] = ["SIGSTOP", "SIGTSTP", "SIGCONT", "SIGURG", "SIGWINCH"];
        self.signals.iter().any(|signal| !HARMLESS.contains(&signal.as_str()))
    }

    /// Cheap, and leaves all that masking would read.
    #[must_use]
    pub fn cut_to_size(mut self) -> Self {
        for words in self.cause.texts() {
            *words = text::shorten(words, secrets::MAX_READ);
        }
        let Subject { lease, session, parents } = &mut self.subject;
        parents.truncate(MAX_PARENTS);
        for name in lease.iter_mut().chain(session).chain(parents) {
            *name = text::shorten(name, MAX_NAME_CHARS);
        }
        self
    }

    /// With no credentials, and with texts no longer than a label.
    #[must_use]
    pub fn fit_to_store(mut self) -> Self {
        for words in self.cause.texts().chain(self.processes.iter_mut().map(|process| &mut process.name)) {
            *words = text::label(words);
        }
        self
    }

    /// `reader` is the session from which it is read, if any. The details of another may quote its commands.
    #[must_use]
    pub fn shown_to(mut self, reader: Option<&str>) -> Self {
        let Subject { session, parents, .. } = &self.subject;
        let is_anothers = |reader| !session.iter().chain(parents).any(|own| own == reader);
        if self.kind != Kind::Fault && reader.is_some_and(is_anothers) {
            self.cause.detail = None;
        }
        self
    }

    /// One line that is safe for a terminal, without the time.
    pub fn in_words(&self) -> String {
        let Self { subject, cause, .. } = self;
        let names = self.processes.iter().map(Named::in_words).collect::<Vec<_>>().join(", ");
        let deed = match self.kind {
            Kind::Signal => format!("sent {} to {names}", self.signals.join(" and ")),
            Kind::Spared if names.is_empty() => "left everything alone".to_owned(),
            Kind::Spared => format!("spared {names}"),
            Kind::Refused => format!("refused {}", cause.why),
            Kind::Fault if names.is_empty() => "had a fault".to_owned(),
            Kind::Fault => format!("had a fault with {names}"),
        };
        let mut line = format!("{} {deed}", format!("{:?}", self.part).to_lowercase());
        let lease = subject.lease.as_deref().map(|id| format!("lease {}", short_id(id)));
        let session = subject.session.as_ref().map(|id| format!("session {id}"));
        let owners: Vec<String> = lease.into_iter().chain(session).collect();
        if !owners.is_empty() {
            line += &format!(" [{}]", owners.join(", "));
        }
        if self.kind != Kind::Refused {
            line += &format!(": {}", cause.why);
        }
        if let Some(by) = &cause.by {
            line += &format!(" (by {by})");
        }
        if let Some(detail) = &cause.detail {
            line += &format!(": {detail}");
        }
        text::printable(&line)
    }
}

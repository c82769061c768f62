//! Leases, in the form that the ledger and the keepers' records store.
//!
//! The daemon and the keeper each hold a copy, and neither needs the other to be alive. The daemon revises
//! the [`Terms`], and the newer revision wins; a keeper adds only what it must decide alone, such as the
//! order to stop when a holder dies. The keeper writes the facts of its [`Command`], and its copy of them
//! wins; the daemon adds only the peak of memory, and what it sees once it has to act in the keeper's place.

mod command;
mod origin;
mod stop;
mod terms;

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use command::{Command, Spared};
pub use origin::{Origin, Recipe};
pub use stop::{Delay, Outcome, Reason, Stop};
pub use terms::{Hosted, Policy, Terms};

use crate::guard::pacing::Pacing;
use crate::model::process::ProcessId;
use crate::model::time::{Awake, Moment};

pub const ID_LENGTH: usize = 12;
const SHORT_ID_LENGTH: usize = 6;
pub const MIN_ID_PREFIX: usize = 4;
pub const ID_ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";

/// An id from random bytes, in letters and digits that are hard to mistake for each other.
pub fn id_from(random: [u8; ID_LENGTH]) -> String {
    random.iter().map(|byte| char::from(ID_ALPHABET[usize::from(byte % 32)])).collect()
}

pub fn is_id(text: &str) -> bool {
    text.len() == ID_LENGTH && text.bytes().all(|byte| ID_ALPHABET.contains(&byte))
}

pub fn short_id(id: &str) -> &str {
    id.get(..SHORT_ID_LENGTH).unwrap_or(id)
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Lease {
    pub id: String,
    pub session: String,
    pub label: String,
    pub created: Moment,
    pub resource: Resource,
    pub terms: Terms,
    pub outcome: Option<Outcome>,
    /// Whoever carries out the order to stop notes it. See [`Self::delay`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub delay: Option<Delay>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    /// The agent program whose session it began in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Resource {
    Command(Box<Command>),
    Process {
        root: ProcessId,
    },
    Port {
        root: ProcessId,
        port: u16,
    },
    /// With a keeper, that keeper runs a clean-up command. Without, a person must act.
    Custom {
        keeper: Option<ProcessId>,
    },
    /// Only its host can reach it: see [`Terms::hosted`].
    Hosted,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Active,
    Closed,
    Failed,
}

/// Where a lease stands. The stored fields say this between them, and [`Lease::phase`] reads them.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Phase<'a> {
    Running,
    /// By someone's wish, or else to pace it.
    Frozen {
        since: Moment,
        pacing: Option<&'a Pacing>,
    },
    Stopping(&'a Stop),
    /// The resource may still be there. A release tries again.
    Failed(&'a Outcome),
    Closed(&'a Outcome),
}

impl Lease {
    pub fn new(id: String, session: String, label: &str, resource: Resource, now: Moment) -> Self {
        let label = crate::text::label(label);
        Self {
            id,
            session,
            label,
            created: now,
            resource,
            terms: Terms::default(),
            outcome: None,
            delay: None,
            origin: None,
            host: None,
        }
    }

    pub fn phase(&self) -> Phase<'_> {
        match (&self.outcome, &self.terms.stop, self.terms.frozen) {
            (Some(outcome @ Outcome { failure: None, .. }), ..) => Phase::Closed(outcome),
            (Some(outcome), ..) => Phase::Failed(outcome),
            (None, Some(stop), _) => Phase::Stopping(stop),
            (None, None, Some(since)) => Phase::Frozen { since, pacing: self.terms.pacing.as_ref() },
            (None, None, None) => Phase::Running,
        }
    }

    pub fn state(&self) -> State {
        match self.phase() {
            Phase::Running | Phase::Frozen { .. } | Phase::Stopping(_) => State::Active,
            Phase::Failed(_) => State::Failed,
            Phase::Closed(_) => State::Closed,
        }
    }

    /// Nobody has ordered it to stop, and it has not ended.
    pub fn is_running(&self) -> bool {
        matches!(self.phase(), Phase::Running | Phase::Frozen { .. })
    }

    pub fn kind(&self) -> &str {
        match (&self.terms.hosted, &self.resource) {
            (Some(hosted), _) => &hosted.kind,
            (None, Resource::Command(_)) => "command",
            (None, Resource::Process { .. }) => "process",
            (None, Resource::Port { .. }) => "port",
            (None, Resource::Custom { .. } | Resource::Hosted) => "custom",
        }
    }

    pub fn command(&self) -> Option<&Command> {
        match &self.resource {
            Resource::Command(command) => Some(command),
            Resource::Process { .. } | Resource::Port { .. } | Resource::Custom { .. } | Resource::Hosted => {
                None
            }
        }
    }

    pub fn command_mut(&mut self) -> Option<&mut Command> {
        match &mut self.resource {
            Resource::Command(command) => Some(command),
            Resource::Process { .. } | Resource::Port { .. } | Resource::Custom { .. } | Resource::Hosted => {
                None
            }
        }
    }

    pub fn keeper(&self) -> Option<ProcessId> {
        match &self.resource {
            Resource::Command(command) => Some(command.keeper),
            Resource::Custom { keeper } => *keeper,
            Resource::Process { .. } | Resource::Port { .. } | Resource::Hosted => None,
        }
    }

    /// The process that was started or registered.
    pub fn root(&self) -> Option<ProcessId> {
        match &self.resource {
            Resource::Command(command) => Some(command.root),
            Resource::Process { root } | Resource::Port { root, .. } => Some(*root),
            Resource::Custom { .. } | Resource::Hosted => None,
        }
    }

    /// It is ended by a clean-up, which a command or a person carries out, and never by a signal.
    pub fn needs_clean_up(&self) -> bool {
        match self.resource {
            Resource::Custom { .. } => true,
            Resource::Command(_) | Resource::Process { .. } | Resource::Port { .. } | Resource::Hosted => {
                false
            }
        }
    }

    /// The port that it was registered by.
    pub fn port(&self) -> Option<u16> {
        match self.resource {
            Resource::Port { port, .. } => Some(port),
            Resource::Command(_) | Resource::Process { .. } | Resource::Custom { .. } | Resource::Hosted => {
                None
            }
        }
    }

    /// Only its host can reach it.
    pub fn is_closed_by_host(&self) -> bool {
        match self.resource {
            Resource::Hosted => true,
            Resource::Command(_)
            | Resource::Process { .. }
            | Resource::Port { .. }
            | Resource::Custom { .. } => false,
        }
    }

    /// The process at the top of everything that the lease owns.
    pub fn anchor(&self) -> Option<ProcessId> {
        self.keeper().or(self.root())
    }

    pub fn orphans(&self) -> &[ProcessId] {
        self.command().map_or(&[], |command| &command.orphans)
    }

    /// Whether it would be wrong for it to die with a keeper that is killed, its own or one around it.
    pub fn must_outlive_keepers(&self) -> bool {
        self.is_protected()
            || self.needs_clean_up()
            || self.delay().is_some()
            || (self.is_running() && self.terms.holders().next().is_none())
    }

    /// Only a forced release ends it.
    pub fn is_protected(&self) -> bool {
        self.terms.policy != Policy::Session
    }

    pub fn is_stopping(&self) -> bool {
        matches!(self.phase(), Phase::Stopping(_))
    }

    pub fn delay(&self) -> Option<&Delay> {
        self.delay.as_ref().filter(|_| self.is_stopping())
    }

    /// The first names of a delay stay, so that it does not change with each child that comes and goes.
    pub fn note_delay(&mut self, delay: Option<Delay>) {
        if self.delay.as_ref().map(|it| it.is_saving) != delay.as_ref().map(|it| it.is_saving) {
            self.delay = delay;
        }
    }

    /// Its session has ended, and what is left of it has had no signal.
    pub fn lingers(&self) -> bool {
        self.delay().is_some_and(|delay| !delay.is_saving)
    }

    /// Its first process has ended, and all that it wrote is in the log.
    pub fn has_result(&self) -> bool {
        self.state() == State::Closed
            || self.command().is_some_and(|it| it.ended.is_some() && !it.awaits_output)
    }

    /// What its log takes of the room that the open ones share.
    pub fn log_room(&self) -> u64 {
        let command = self.command().filter(|_| self.state() != State::Closed);
        command.and_then(|command| command.log_room.or(self.terms.log_limit)).unwrap_or(0)
    }

    pub fn memory_stop(&self) -> Option<&Stop> {
        self.terms.stop.as_ref().filter(|stop| stop.reason.is_memory())
    }

    /// How long it is kept once closed, in place of the setting. A host's own calls of `git` and the
    /// like would crowd out what a person looks for, so they are kept only if ostler stopped them.
    pub fn keep_closed(&self) -> Option<Duration> {
        let reason = self.outcome.as_ref().map(|outcome| outcome.stop.reason);
        let is_routine = matches!(reason, Some(Reason::Exited | Reason::Cancelled))
            && self.command().is_some_and(|command| command.is_service);
        if is_routine { Some(Duration::ZERO) } else { self.terms.keep_closed }
    }

    pub fn is_kept_closed(&self) -> bool {
        self.keep_closed() != Some(Duration::ZERO)
    }

    /// Something happened that its caller was no longer there to hear.
    pub fn has_notice(&self) -> bool {
        let is_news = |it: &Command| {
            it.promoted_by.is_some()
                || (it.stopped.is_none() && self.memory_stop().is_some())
                || self.has_lost_leftovers()
        };
        !self.terms.is_acknowledged && self.has_result() && self.command().is_some_and(is_news)
    }

    /// It answered inline through a host's own tool, and has left something running.
    pub fn has_untold_leftovers(&self) -> bool {
        let is_inline = |it: &Command| {
            !(it.is_captured || it.holds_session || it.is_service)
                && it.promoted_by.is_none()
                && it.filters_until.is_none()
        };
        self.is_running()
            && self.has_result()
            && !self.terms.are_leftovers_told
            && self.command().is_some_and(is_inline)
    }

    /// What its model takes to be running has failed or expired.
    pub fn has_lost_leftovers(&self) -> bool {
        let has_failed = self.command().is_some_and(|it| it.leftover_failure.is_some());
        let reason = self.outcome.as_ref().map(|outcome| outcome.stop.reason);
        let was_inline = self.command().is_some_and(|it| it.promoted_by.is_none());
        self.terms.are_leftovers_told
            && was_inline
            && (reason == Some(Reason::Ttl) || (reason == Some(Reason::Exited) && has_failed))
    }

    fn ttl_start(&self) -> Option<Moment> {
        let foreground = self.command().filter(|_| self.terms.hosted.is_none());
        let start = foreground.map_or(Some(self.created), |command| command.background_since)?;
        Some(self.terms.renewed.filter(|renewed| renewed.awake > start.awake).unwrap_or(start))
    }

    pub fn deadline(&self) -> Option<Awake> {
        // Nothing shows whether what a clean-up removes is in use, so it waits for its holder.
        let is_unseen = self.terms.counts_idle_time && self.needs_clean_up();
        if self.is_protected()
            || self.phase() != Phase::Running
            || (is_unseen && self.terms.holders().next().is_some())
        {
            return None;
        }
        self.ttl_start()?.awake.checked_add(self.terms.ttl?)
    }

    /// How long its first process has been frozen in all. A wait to start is no part of that.
    pub fn suspended(&self, now: Moment) -> Duration {
        let end = self.command().and_then(|command| command.ended).unwrap_or(now);
        let since = self.terms.frozen.filter(|_| !self.terms.is_queued());
        self.terms.suspended + since.map_or(Duration::ZERO, |since| end.awake.saturating_sub(since.awake))
    }

    /// The time that it was frozen does not count against its TTL.
    pub fn note_thaw(&mut self, now: Moment) {
        (self.terms.suspended, self.terms.pacing) = (self.suspended(now), None);
        if let (Some(frozen), Some(start)) = (self.terms.frozen.take(), self.ttl_start()) {
            self.terms.renewed =
                Some(start.later_by(now.awake.saturating_sub(frozen.awake.max(start.awake))));
        }
    }

    /// Why it is held back for memory, while it is.
    pub fn pacing(&self) -> Option<&Pacing> {
        self.terms.pacing.as_ref().filter(|_| self.outcome.is_none())
    }

    /// Why ostler stopped it, or parts of it, over memory.
    pub fn explanations(&self) -> Vec<String> {
        let parts = self.command().into_iter().flat_map(|command| &command.partial_stops);
        parts.chain(self.memory_stop()).map(Stop::explain).collect()
    }

    pub fn expires_at(&self, now: Moment) -> Option<Timestamp> {
        Some(self.ttl_start()?.wall_time_of(self.deadline()?, now))
    }
}

/// Settings and flags write "no expiry" as zero.
pub fn ttl_from(duration: Duration) -> Option<Duration> {
    (!duration.is_zero()).then_some(duration)
}

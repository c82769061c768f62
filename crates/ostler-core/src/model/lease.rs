//! Leases, in the form that the ledger and the keepers' records store.
//!
//! The daemon and the keeper each hold a copy, and neither needs the other to be alive. The daemon revises
//! the [`Terms`], and the newer revision wins; a keeper adds only what it must decide alone, such as the
//! order to stop when a holder dies. The keeper writes the facts of its [`Command`], and its copy of them
//! wins; the daemon adds only the peak of memory, and what it sees once it has to act in the keeper's place.

use std::hash::Hasher;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::guard::pacing::{Hold, Pacing};
use crate::model::process::{Exit, Named, ProcessId};
use crate::model::session::Link;
use crate::model::time::{Awake, Moment};
use crate::output::promotion::Promotion;
use crate::text::secrets;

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
}

/// Why what is left of a reclaim still runs. Nobody waits for a lease that has one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Delay {
    pub why: String,
    /// Otherwise it lingers, and has had no signal yet.
    pub is_saving: bool,
    pub reclaimed: Vec<Named>,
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

/// A job or a tab, under the name that one host process has for it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hosted {
    pub host: ProcessId,
    pub kind: String,
    pub reference: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Command {
    pub keeper: ProcessId,
    pub root: ProcessId,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub front: Option<ProcessId>,
    /// It was started by `run`, so its first process holds the session.
    pub holds_session: bool,
    /// A host started it for itself, and not for a conversation.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_service: bool,
    /// When the first process exited or was promoted. The TTL counts from here.
    pub background_since: Option<Moment>,
    pub exit: Option<Exit>,
    /// Why ostler ended the first process, if it did.
    pub stopped: Option<Stop>,
    /// Programs of the spare list that were found in the tree.
    pub spared: Vec<Spared>,
    /// What it runs, whatever its label says.
    pub text: String,
    /// The same for the same text in the same directory, whatever its credentials.
    pub fingerprint: Option<u64>,
    /// It was started by `start`, so all its output is in the log.
    pub is_captured: bool,
    /// Some of its output has yet to reach the log, so its result is not ready.
    pub awaits_output: bool,
    /// Output that the disk would not take.
    #[serde(default)]
    pub lost_bytes: u64,
    /// What its log has taken of the room that all logs share. A keeper of 0.1.0 takes its whole limit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub log_room: Option<u64>,
    /// A filter is working through its output, and its keeper may put off a reclaim until then.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub filters_until: Option<Awake>,
    pub promoted_by: Option<Promotion>,
    /// When the first process exited, or was found to be gone.
    pub ended: Option<Moment>,
    pub peak_memory_bytes: u64,
    /// The latest stops over memory that took only a part of its tree.
    pub partial_stops: Vec<Stop>,
    /// The kernel's cap over it, in the system's own terms, for whoever has to remove it.
    pub kernel_cap: Option<serde_json::Value>,
    /// Under `scan`, the members that would be the keeper's children if it could adopt them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub orphans: Vec<ProcessId>,
    /// The size at which its cap stops something.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cap_bytes: Option<u64>,
    /// Its keeper knows of pacing, it has no terminal, and nobody has asked it to end.
    #[serde(default)]
    pub takes_turns: bool,
    /// Its keeper has not let it start yet, and does not while it is frozen.
    #[serde(default)]
    pub can_wait: bool,
}

impl Command {
    pub fn new(keeper: ProcessId, root: ProcessId) -> Self {
        Self {
            keeper,
            root,
            front: None,
            holds_session: false,
            is_service: false,
            background_since: None,
            exit: None,
            stopped: None,
            spared: Vec::new(),
            text: String::new(),
            fingerprint: None,
            is_captured: false,
            awaits_output: false,
            lost_bytes: 0,
            log_room: Some(0),
            filters_until: None,
            promoted_by: None,
            ended: None,
            peak_memory_bytes: 0,
            partial_stops: Vec::new(),
            kernel_cap: None,
            orphans: Vec::new(),
            cap_bytes: None,
            takes_turns: false,
            can_wait: false,
        }
    }

    pub fn note_text(&mut self, text: &str, directory: &[u8]) {
        let mut hasher = fnv::FnvHasher::default();
        [directory, b"\0", secrets::identity(text.trim()).as_bytes()]
            .into_iter()
            .for_each(|part| hasher.write(part));
        (self.text, self.fingerprint) = (crate::text::label(text), Some(hasher.finish()));
    }

    pub fn note_end(&mut self, now: Moment) {
        self.ended.get_or_insert(now);
        self.background_since.get_or_insert(now);
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spared {
    pub id: ProcessId,
    pub label: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Policy {
    #[default]
    Session,
    Pinned,
    System,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Terms {
    /// Grows with each change, so that the newer of two copies is known.
    pub revision: u64,
    pub policy: Policy,
    /// The session and its ancestors, innermost first. Empty once the session has ended.
    pub lineage: Vec<Link>,
    pub ttl: Option<Duration>,
    /// The TTL comes from the settings, and is no hard deadline.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub counts_idle_time: bool,
    pub renewed: Option<Moment>,
    /// Any other pin is a person's.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_models_pin: bool,
    /// It has followed its conversation to another process.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_moved: bool,
    /// The order to reclaim.
    pub stop: Option<Stop>,
    /// On a command, it says that the host has made a background job of it.
    pub hosted: Option<Hosted>,
    /// A host's own choice in place of the setting.
    pub keep_closed: Option<Duration>,
    /// The most that its log may hold. It never changes once the command runs.
    pub log_limit: Option<u64>,
    /// Its notice has been delivered.
    pub is_acknowledged: bool,
    /// Since when it is suspended, or kept from starting.
    pub frozen: Option<Moment>,
    /// Why it is frozen, if nobody asked for that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pacing: Option<Pacing>,
    /// For its caller, when it starts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
    /// The pinned processes in its tree that have no keeper to speak for them. These hold if a record is lost.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pins: Vec<ProcessId>,
}

impl Terms {
    pub fn holders(&self) -> impl Iterator<Item = ProcessId> {
        self.lineage.iter().filter_map(|link| link.holder)
    }

    pub fn is_queued(&self) -> bool {
        self.pacing.as_ref().is_some_and(|pacing| pacing.state == Hold::Waiting)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// The resource ended by itself.
    Exited,
    SessionEnd,
    Ttl,
    Cancelled,
    MemoryCap,
    MemoryPressure,
    /// Also what a keeper makes of a reason that is newer than itself.
    #[serde(other)]
    Release,
}

/// Why a lease ends, and at whose word.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stop {
    pub reason: Reason,
    pub by: String,
    /// For a stop over memory: the cause, the limit, the peak and what to try.
    pub detail: Option<String>,
}

impl Reason {
    pub fn by(self, who: impl Into<String>) -> Stop {
        Stop { reason: self, by: who.into(), detail: None }
    }

    pub fn is_memory(self) -> bool {
        matches!(self, Self::MemoryCap | Self::MemoryPressure)
    }

    pub fn in_words(self) -> &'static str {
        match self {
            Self::Exited => "it ended",
            Self::SessionEnd => "its session ended",
            Self::Ttl => "its time ran out",
            Self::Cancelled => "it was cancelled",
            Self::MemoryCap => "it reached its memory cap",
            Self::MemoryPressure => "it was exhausting the machine's memory",
            Self::Release => "it was released",
        }
    }
}

impl Stop {
    pub fn explain(&self) -> String {
        self.detail.clone().unwrap_or_else(|| format!("Stopped by {}: {}.", self.by, self.reason.in_words()))
    }

    pub fn exited() -> Self {
        Reason::Exited.by("itself")
    }

    pub fn expired() -> Self {
        Reason::Ttl.by("its deadline")
    }

    pub fn holder_gone(holder: ProcessId) -> Self {
        Reason::SessionEnd.by(format!("the exit of holder {}", holder.pid))
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub at: Timestamp,
    pub stop: Stop,
    /// What went wrong, if the resource is still there.
    pub failure: Option<String>,
    pub reclaimed: Vec<Named>,
}

impl Outcome {
    pub fn closed(stop: Stop, now: Moment) -> Self {
        Self { at: now.wall, stop, failure: None, reclaimed: Vec::new() }
    }

    pub fn failed(stop: Stop, failure: impl Into<String>, now: Moment) -> Self {
        Self { failure: Some(failure.into()), ..Self::closed(stop, now) }
    }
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

    /// Something happened that its caller was no longer there to hear.
    pub fn has_notice(&self) -> bool {
        let is_news =
            |it: &Command| it.promoted_by.is_some() || (it.stopped.is_none() && self.memory_stop().is_some());
        !self.terms.is_acknowledged && self.has_result() && self.command().is_some_and(is_news)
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

    /// The time that it was frozen does not count against its TTL.
    pub fn note_thaw(&mut self, now: Moment) {
        self.terms.pacing = None;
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

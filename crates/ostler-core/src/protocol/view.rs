//! What `--json` prints. Fields may be added here, and never renamed or removed.

use std::net::SocketAddr;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::activity::Pulse;
use crate::guard::grade::Grade;
use crate::guard::pacing::Pacing;
use crate::model::lease::{Command, Lease, Policy, Reason, State};
use crate::model::process::{Exit, Named};
use crate::model::session::DEFAULT_SESSION;
use crate::model::time::Moment;
use crate::text::secrets;

/// What a lease's processes are and use right now.
#[derive(Debug, Clone, Default)]
pub struct Usage {
    pub processes: Vec<Named>,
    /// Where they listen.
    pub addresses: Vec<SocketAddr>,
    pub memory_bytes: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LeaseView {
    pub id: String,
    pub session: String,
    pub kind: String,
    pub label: String,
    pub policy: Policy,
    pub state: State,
    pub pids: Vec<u32>,
    pub processes: Vec<Named>,
    pub ports: Vec<u16>,
    pub memory_bytes: u64,
    pub created_at: Timestamp,
    pub expires_at: Option<Timestamp>,
    /// That time moves on while the lease is busy.
    #[serde(default)]
    pub expires_if_idle: bool,
    pub closed_at: Option<Timestamp>,
    pub close_reason: Option<Reason>,
    pub closed_by: Option<String>,
    pub failure: Option<String>,
    pub reclaimed: Vec<Named>,
    /// The host's own id of a job or a tab.
    pub reference: Option<String>,
    pub frozen: bool,
    /// The latest stop over memory: its cause, limit and peak.
    pub explanation: Option<String>,
    pub pacing: Option<Pacing>,
    /// Why it still runs, though it is being reclaimed.
    pub delay: Option<String>,
    /// Its whole command line, whatever its label says.
    pub command: Option<String>,
    pub directory: Option<String>,
    pub project: Option<String>,
    pub branch: Option<String>,
    pub host: Option<String>,
    /// One for each of `ports`.
    #[serde(default)]
    pub urls: Vec<String>,
    /// Those that a closed command was seen to listen on.
    #[serde(default)]
    pub former_ports: Vec<u16>,
    /// How its first process ended, as in a result.
    pub exit_code: Option<i32>,
    pub signal: Option<i32>,
    pub signal_name: Option<String>,
    #[serde(flatten)]
    pub pulse: Pulse,
}

impl LeaseView {
    /// The one of its processes that holds a session.
    pub fn agent(&self, sessions: &[SessionView]) -> Option<&Named> {
        self.processes.iter().find(|it| sessions.iter().any(|session| session.holder_pid == Some(it.pid)))
    }

    pub fn new(lease: &Lease, usage: Usage, now: Moment) -> Self {
        let (outcome, origin) = (lease.outcome.as_ref(), lease.origin.as_ref());
        let exit = lease.command().and_then(|command| command.exit);
        let closed = lease.command().filter(|_| lease.state() == State::Closed);
        let addresses = by_port(usage.addresses);
        Self {
            id: lease.id.clone(),
            session: lease.session.clone(),
            kind: lease.kind().to_owned(),
            label: lease.label.clone(),
            policy: lease.terms.policy,
            state: lease.state(),
            pids: usage.processes.iter().map(|process| process.pid).collect(),
            processes: usage.processes,
            ports: addresses.iter().map(SocketAddr::port).collect(),
            memory_bytes: usage.memory_bytes,
            created_at: lease.created.wall,
            expires_at: lease.expires_at(now),
            expires_if_idle: lease.terms.counts_idle_time && lease.deadline().is_some(),
            closed_at: outcome.filter(|outcome| outcome.failure.is_none()).map(|outcome| outcome.at),
            close_reason: outcome.map(|outcome| outcome.stop.reason),
            closed_by: outcome.map(|outcome| outcome.stop.by.clone()),
            failure: outcome.and_then(|outcome| outcome.failure.clone()),
            reclaimed: outcome
                .map(|it| &it.reclaimed)
                .or(lease.delay().map(|it| &it.reclaimed))
                .cloned()
                .unwrap_or_default(),
            delay: lease.delay().map(|delay| delay.why.clone()),
            reference: lease.terms.hosted.as_ref().map(|hosted| hosted.reference.clone()),
            frozen: lease.terms.frozen.is_some() && !lease.terms.is_queued(),
            explanation: lease.explanations().pop(),
            pacing: lease.pacing().cloned(),
            command: lease.command().map(|command| command.text.clone()),
            directory: origin.map(|origin| origin.directory.clone()),
            project: origin.map(|origin| origin.project.clone()),
            branch: origin.and_then(|origin| origin.branch.clone()),
            host: lease.host.clone(),
            urls: addresses.iter().map(url).collect(),
            former_ports: closed.map(|command| command.seen_ports.clone()).unwrap_or_default(),
            exit_code: exit.and_then(Exit::code),
            signal: exit.and_then(Exit::signal),
            signal_name: None,
            pulse: Pulse::default(),
        }
    }

    /// What the model of `model_session` may see. Of another conversation's command line that is the program.
    pub fn shown_to(self, model_session: Option<&str>, lease: &Lease) -> Self {
        if model_session.is_none_or(|model_session| may_read(model_session, lease)) {
            return self;
        }
        let program = lease.command().and_then(|command| secrets::program(&command.text));
        let label = program.or_else(|| Some(self.processes.first()?.name.clone()));
        Self {
            label: label.unwrap_or_else(|| self.kind.clone()),
            command: None,
            reference: None,
            explanation: None,
            pulse: Pulse { waiting_for: None, ..self.pulse },
            ..self
        }
    }
}

/// One for each port.
pub fn urls(addresses: Vec<SocketAddr>) -> Vec<String> {
    by_port(addresses).iter().map(url).collect()
}

fn by_port(mut addresses: Vec<SocketAddr>) -> Vec<SocketAddr> {
    addresses.sort_by_key(|address| (address.port(), address.ip()));
    addresses.dedup_by_key(|address| address.port());
    addresses
}

fn url(address: &SocketAddr) -> String {
    match address.ip().to_canonical() {
        ip if ip.is_unspecified() => format!("http://localhost:{}", address.port()),
        ip => format!("http://{}", SocketAddr::new(ip, address.port())),
    }
}

/// The session whose model gets this lease's result. In `default` that is a person.
pub fn reader_of(lease: &Lease) -> Option<&str> {
    Some(lease.session.as_str()).filter(|session| *session != DEFAULT_SESSION)
}

/// A model may read the command lines and the output of its own session and of that session's children.
pub fn may_read(model_session: &str, lease: &Lease) -> bool {
    lease.session == model_session || lease.terms.lineage.iter().any(|link| link.session == model_session)
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Leases {
    pub leases: Vec<LeaseView>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Overview {
    pub leases: Vec<LeaseView>,
    /// The newest first.
    pub stopped: Vec<LeaseView>,
}

impl Overview {
    pub const MAX_STOPPED: usize = 5;
    pub const LATELY: SignedDuration = SignedDuration::from_hours(1);

    /// ostler has lately stopped it, or it was a server and has failed.
    pub fn counts_as_stopped(lease: &Lease, now: Timestamp) -> bool {
        let has_crashed =
            |it: &Command| !it.seen_ports.is_empty() && it.exit.is_some_and(|it| it != Exit::Code(0));
        let outcome = lease.outcome.as_ref().filter(|_| lease.state() == State::Closed);
        outcome.is_some_and(|outcome| {
            outcome.at.duration_until(now) <= Self::LATELY
                && lease.is_kept_closed()
                && (outcome.stop.reason != Reason::Exited || lease.command().is_some_and(has_crashed))
        })
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SessionView {
    pub id: String,
    pub parent: Option<String>,
    pub holder_pid: Option<u32>,
    /// Of its own leases and those of its descendants.
    pub memory_bytes: u64,
    /// Its share of all processors in the last few seconds, once that is known.
    pub cpu_percent: Option<f64>,
    pub lease_count: usize,
    pub opened_at: Timestamp,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Sessions {
    pub sessions: Vec<SessionView>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Pressure {
    pub grade: Grade,
    pub raw_grade: Grade,
    pub summary: String,
    pub total_bytes: u64,
    pub available_bytes: u64,
    pub commit_available_bytes: Option<u64>,
    pub denied_calls: u64,
    pub delayed_calls: u64,
    pub samples: u64,
    pub frozen_pids: Vec<u32>,
    /// Of all processors in the last few seconds, once that is known.
    pub cpu_percent: Option<f64>,
}

/// The pressure as one host sees it, and what that host uses.
#[derive(Debug, Clone, Serialize)]
pub struct HostStats {
    #[serde(flatten)]
    pub pressure: Pressure,
    pub tree: TreeUsage,
}

#[derive(Debug, Clone, Serialize)]
pub struct TreeUsage {
    pub memory_bytes: u64,
    pub cpu_percent: Option<f64>,
    pub process_count: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Status {
    #[serde(flatten)]
    pub pressure: Pressure,
    pub agents_bytes: u64,
    pub agents_cpu_percent: Option<f64>,
    /// What is available most of the time, counting what agents hold as available.
    pub usual_available_bytes: u64,
    /// How often the rescue has asked itself whether something must be stopped.
    #[serde(default)]
    pub rescue_looks: u64,
    pub daemon_pid: u32,
    pub daemon_version: String,
    pub active_leases: usize,
    pub failed_leases: usize,
    pub sessions: Vec<SessionView>,
}

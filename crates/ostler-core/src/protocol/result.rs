//! A command's result and its notice, as `--json` prints them. Fields are only ever added.

use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::activity::Stall;
use crate::guard::pacing::Pacing;
use crate::guard::processor::waits;
use crate::model::lease::{Command, Lease, Policy, Reason};
use crate::model::process::{Exit, Named};
use crate::model::time::Moment;
use crate::output::promotion::Promotion;
use crate::protocol::view::LeaseView;
use crate::text;

/// What the daemon knows of a lease. The caller adds the output, so that the daemon never reads a log.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LeaseReport {
    pub lease: Lease,
    pub view: LeaseView,
    /// The leases that run the same command in the same directory.
    pub twins: Vec<LeaseView>,
}

impl LeaseReport {
    /// Its stall, unless its model has been told of one.
    pub fn untold_stall(&self) -> Option<Stall> {
        let Self { lease, view: LeaseView { pulse, .. }, .. } = self;
        let waiting_for =
            pulse.waiting_for.as_ref().filter(|_| pulse.stalled && !lease.terms.is_stall_told)?;
        Some(Stall::new(lease, waiting_for, Duration::from_millis(pulse.quiet_ms?)))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
    Running,
    Finished,
    /// It has ended, and nobody was there to see how.
    Lost,
}

/// What a result and a notice have in common.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Summary {
    pub id: String,
    pub session: String,
    pub label: String,
    pub status: Progress,
    pub promoted_by: Option<Promotion>,
    pub exit_code: Option<i32>,
    pub signal: Option<i32>,
    pub stopped_by: Option<Reason>,
    pub explanation: Option<String>,
    pub duration_ms: u64,
    #[serde(default)]
    pub cpu_wait_ms: u64,
    #[serde(default)]
    pub suspended_ms: u64,
    pub peak_memory_bytes: u64,
    pub pacing: Option<Pacing>,
}

impl Summary {
    pub fn new(lease: &Lease, command: &Command, now: Moment) -> Self {
        let status = match command.exit {
            _ if !lease.has_result() => Progress::Running,
            Some(_) => Progress::Finished,
            None => Progress::Lost,
        };
        let exit = command.exit.filter(|_| status == Progress::Finished);
        let stopped =
            command.stopped.as_ref().or(lease.memory_stop()).filter(|_| status != Progress::Running);
        let duration = match (command.ended, &lease.outcome) {
            (None, Some(outcome)) => lease.created.wall.duration_until(outcome.at).unsigned_abs(),
            (ended, _) => ended.unwrap_or(now).awake.saturating_sub(lease.created.awake),
        };
        Self {
            id: lease.id.clone(),
            session: lease.session.clone(),
            label: lease.label.clone(),
            status,
            promoted_by: command.promoted_by,
            exit_code: exit.and_then(Exit::code),
            signal: exit.and_then(Exit::signal),
            stopped_by: stopped.map(|stop| stop.reason),
            explanation: stopped.map(|stop| stop.explain()),
            duration_ms: duration.as_millis() as u64,
            cpu_wait_ms: command.cpu_wait_ms.unwrap_or(0),
            suspended_ms: lease.suspended(now).as_millis() as u64,
            peak_memory_bytes: command.peak_memory_bytes,
            pacing: lease.pacing().filter(|_| status == Progress::Running).cloned(),
        }
    }

    pub fn in_words(&self) -> String {
        if let Some(pacing) = &self.pacing {
            return format!("is {}", pacing.in_words());
        }
        let mut time = text::duration(Duration::from_millis(self.duration_ms));
        time.extend(self.lost_time().map(|lost| format!(", of which it {lost}")));
        match (self.status, self.exit_code, self.signal) {
            (Progress::Running, ..) => format!("is still running after {time}"),
            (_, Some(code), _) => format!("exited with {code} after {time}"),
            (_, _, Some(signal)) => format!("was ended by signal {signal} after {time}"),
            _ => "has ended, and its exit status is lost".to_owned(),
        }
    }

    /// The time in which it could not run, if it has failed and that may be why.
    fn lost_time(&self) -> Option<String> {
        let [all, waited, suspended] =
            [self.duration_ms, self.cpu_wait_ms, self.suspended_ms].map(Duration::from_millis);
        let parts = [
            (!suspended.is_zero()).then(|| format!("was suspended for {}", text::duration(suspended))),
            waits::is_telling(waited, all)
                .then(|| format!("waited {} for a processor", text::duration(waited))),
        ];
        const INTERRUPT: i32 = 2;
        let has_failed =
            self.status == Progress::Finished && self.exit_code != Some(0) && self.signal != Some(INTERRUPT);
        let parts: Vec<String> = parts.into_iter().flatten().collect();
        (has_failed && !parts.is_empty()).then(|| parts.join(" and "))
    }

    pub fn note_on_lost_time(&self) -> Option<String> {
        let (lost, all) = (self.lost_time()?, text::duration(Duration::from_millis(self.duration_ms)));
        Some(format!("In its {all} this command {lost}, so a time-out in it may be no fault of its own."))
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Captured {
    pub output: String,
    pub truncated: bool,
    pub dropped_bytes: u64,
    /// Where in the whole output a later read should begin.
    pub next_offset: u64,
    #[serde(serialize_with = "as_text")]
    pub log_path: PathBuf,
    /// The files whose ends follow the log in `output`, masked and printable. A result has none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CommandResult {
    #[serde(flatten)]
    pub summary: Summary,
    #[serde(flatten)]
    pub captured: Captured,
    pub policy: Policy,
    pub expires_at: Option<Timestamp>,
    pub expires_if_idle: bool,
    pub ports: Vec<u16>,
    pub processes: Vec<Named>,
    pub related: Vec<Related>,
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Notice {
    #[serde(flatten)]
    pub summary: Summary,
    pub tail: String,
    #[serde(serialize_with = "as_text")]
    pub log_path: PathBuf,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Relation {
    SameCommand,
    HoldsPort,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Related {
    pub id: String,
    pub label: String,
    pub session: String,
    pub relation: Relation,
    pub port: Option<u16>,
    /// Only for the sentence.
    #[serde(skip)]
    pub project: Option<String>,
}

impl Related {
    pub fn new(lease: &LeaseView, relation: Relation, port: Option<u16>) -> Self {
        Self {
            id: lease.id.clone(),
            label: lease.label.clone(),
            session: lease.session.clone(),
            relation,
            port,
            project: lease.project.clone(),
        }
    }

    /// `ports` are those of the command that is told of it.
    pub fn in_words(&self, ports: &[u16]) -> String {
        let label = text::shorten(&text::printable(&self.label), 60);
        let lease = format!("Lease {} ({label}) of session {}", self.id, text::printable(&self.session));
        let twin = format!("{lease} already runs this command in this directory");
        match (self.relation, self.port) {
            (Relation::HoldsPort, Some(port)) if ports.contains(&port) => {
                format!("{lease} listens on port {port} too, so a client of localhost may reach either.")
            }
            (Relation::HoldsPort, port) => {
                let project = self.project.as_deref().map(|it| format!(", for {}", text::printable(it)));
                format!("{lease} holds port {}{}.", port.unwrap_or_default(), project.unwrap_or_default())
            }
            (Relation::SameCommand, Some(port)) => format!("{twin}, on port {port}."),
            (Relation::SameCommand, None) => format!("{twin}."),
        }
    }
}

/// Whether a failure reads like a port that was taken.
pub fn blames_a_port(output: &str) -> bool {
    says_port_is_taken(output) || output.to_lowercase().contains("bind")
}

/// The same for output that may be of a command that went well.
pub fn says_port_is_taken(output: &str) -> bool {
    let output = output.to_lowercase();
    ["addrinuse", "in use", "already allocated", "already running on"]
        .iter()
        .any(|sign| output.contains(sign))
}

/// The leases that listen on a port which one of these texts mentions.
pub fn port_holders(texts: &[&str], leases: &[LeaseView]) -> Vec<Related> {
    let words = texts.iter().flat_map(|text| text.split(|letter: char| !letter.is_ascii_digit()));
    let mentioned: Vec<u16> = words.filter_map(|word| word.parse().ok()).collect();
    let holder = |lease: &LeaseView| {
        let port = lease.ports.iter().find(|port| mentioned.contains(port))?;
        Some(Related::new(lease, Relation::HoldsPort, Some(*port)))
    };
    leases.iter().filter_map(holder).collect()
}

/// The other leases that listen on one of this lease's ports. The system allows that at
/// different addresses, such as one of IPv4 and one of IPv6, and `localhost` may then mean either.
pub fn port_sharers(own: &LeaseView, leases: &[LeaseView]) -> Vec<Related> {
    let sharer = |other: &LeaseView| {
        let port = other.ports.iter().find(|port| own.ports.contains(port))?;
        Some(Related::new(other, Relation::HoldsPort, Some(*port)))
    };
    leases.iter().filter(|it| it.id != own.id).filter_map(sharer).collect()
}

/// JSON has no way to write a path that is not UTF-8.
fn as_text<S: serde::Serializer>(path: &std::path::Path, to: S) -> Result<S::Ok, S::Error> {
    to.collect_str(&path.display())
}

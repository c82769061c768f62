//! What a lease is doing.
//!
//! The daemon counts each lease's [`work`], and keeps a [`watch`]. When a job falls quiet, its keeper makes
//! a [`diagnosis`], since some systems show a process's system call only to its ancestors.

mod cause;
pub mod diagnosis;
pub mod own_match;
pub mod sight;
#[cfg(test)]
mod tests;
pub mod watch;
pub mod work;

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::model::lease::Lease;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    Working,
    Serving,
    Idle,
    Blocked,
}

/// It is empty for a lease that has no process.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pulse {
    /// Its share of all processors in the last few seconds, once that is known.
    pub cpu_percent: Option<f64>,
    /// Since its last output or work.
    pub quiet_ms: Option<u64>,
    pub activity: Option<Activity>,
    /// A sentence.
    pub waiting_for: Option<String>,
    pub stalled: bool,
    /// The ports that it listened on, and does no more.
    pub lost_ports: Vec<LostPort>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct LostPort {
    pub port: u16,
    pub at: jiff::Timestamp,
}

/// What a keeper has found its quiet processes to be doing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Finding {
    /// One of them would work if it got a processor.
    Runnable,
    /// With a sentence that says on what.
    Blocked(String),
    Nothing,
}

const STALL_SUFFIX: &str = "/stall";

/// A stall that its model has yet to be told of.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Stall {
    /// The lease's.
    pub id: String,
    pub label: String,
    pub waiting_for: String,
    pub quiet_for: Duration,
    /// Only what the command has left behind is stalled.
    pub has_result: bool,
}

impl Stall {
    pub fn new(lease: &Lease, waiting_for: &str, quiet_for: Duration) -> Self {
        let (id, label, has_result) = (lease.id.clone(), lease.label.clone(), lease.has_result());
        Self { id, label, waiting_for: waiting_for.to_owned(), quiet_for, has_result }
    }

    /// What to acknowledge once it has been told. The lease's own id stands for the notice of its end.
    pub fn receipt(&self) -> String {
        format!("{}{STALL_SUFFIX}", self.id)
    }

    pub fn lease_in(receipt: &str) -> Option<&str> {
        receipt.strip_suffix(STALL_SUFFIX)
    }
}

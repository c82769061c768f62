//! Why a lease ends, and how that went.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::process::{Named, ProcessId};
use crate::model::time::Moment;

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

/// Why what is left of a reclaim still runs. Nobody waits for a lease that has one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Delay {
    pub why: String,
    /// Otherwise it lingers, and has had no signal yet.
    pub is_saving: bool,
    pub reclaimed: Vec<Named>,
}

//! The terms of a lease, which the daemon sets.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Stop;
use crate::guard::pacing::{Hold, Pacing};
use crate::model::process::ProcessId;
use crate::model::session::Link;
use crate::model::time::Moment;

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
    /// Its model has been told of a stall, and is not told of another.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_stall_told: bool,
    /// Its model knows what the command left running, and so is told if that fails or expires.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub are_leftovers_told: bool,
    /// Since when it is suspended, or kept from starting.
    pub frozen: Option<Moment>,
    /// For how long it was frozen before, after it had started.
    #[serde(skip_serializing_if = "Duration::is_zero")]
    pub suspended: Duration,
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

/// A job or a tab, under the name that one host process has for it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hosted {
    pub host: ProcessId,
    pub kind: String,
    pub reference: String,
}

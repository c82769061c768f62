//! What a lease is doing.

use serde::{Deserialize, Serialize};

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

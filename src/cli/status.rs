//! The STATE column of `list` and `top`: the one thing that matters most about a lease.

use std::time::Duration;

use jiff::Timestamp;
use ostler_core::guard::pacing::Pacing;
use ostler_core::model::lease::{Policy, State};
use ostler_core::protocol::view::LeaseView;
use ostler_core::text;

pub enum LeaseStatus<'a> {
    Failed,
    Closed,
    /// With why it still runs.
    Delayed(&'a str),
    Paced(&'a Pacing),
    Frozen,
    Pinned,
    Spared,
    Active {
        deadline: Option<Timestamp>,
    },
}

impl<'a> LeaseStatus<'a> {
    pub fn of(lease: &'a LeaseView) -> Self {
        match (lease.state, lease.policy) {
            (State::Failed, _) => Self::Failed,
            (State::Closed, _) => Self::Closed,
            _ if let Some(why) = &lease.delay => Self::Delayed(why),
            _ if let Some(pacing) = &lease.pacing => Self::Paced(pacing),
            _ if lease.frozen => Self::Frozen,
            (_, Policy::Pinned) => Self::Pinned,
            (_, Policy::System) => Self::Spared,
            (_, Policy::Session) => Self::Active { deadline: lease.expires_at },
        }
    }

    pub fn short(&self, now: Timestamp) -> String {
        match self {
            Self::Failed => "FAILED".to_owned(),
            Self::Closed => "closed".to_owned(),
            Self::Delayed(_) => "lingers".to_owned(),
            Self::Paced(pacing) => format!("{} #{}", pacing.state.name(), pacing.place),
            Self::Frozen => "frozen".to_owned(),
            Self::Pinned => "pinned".to_owned(),
            Self::Spared => "spared".to_owned(),
            Self::Active { deadline: Some(deadline) } => format!("{} left", between(now, *deadline)),
            Self::Active { deadline: None } => "active".to_owned(),
        }
    }
}

/// In whole seconds.
pub fn between(earlier: Timestamp, later: Timestamp) -> String {
    match earlier.duration_until(later).as_secs() {
        seconds @ 1.. => text::duration(Duration::from_secs(seconds.unsigned_abs())),
        _ => "0s".to_owned(),
    }
}

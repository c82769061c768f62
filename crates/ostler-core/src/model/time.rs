//! Time as two clocks tell it.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// Time since boot, without the time asleep. Every deadline is set on this clock.
pub type Awake = Duration;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Moment {
    pub wall: Timestamp,
    pub awake: Awake,
}

/// Below this, a difference between the clocks is jitter rather than a sleep or a reset.
const DRIFT_TOLERANCE: Duration = Duration::from_secs(2);

impl Moment {
    /// Wall times are kept to the millisecond, which every reader of RFC 3339 accepts.
    pub fn new(wall: std::time::SystemTime, awake: Awake) -> Self {
        Self { wall: to_millisecond(wall.try_into().unwrap_or_default()), awake }
    }

    #[must_use]
    pub fn later_by(self, span: Duration) -> Self {
        Self { wall: self.wall.saturating_add(span).unwrap_or(self.wall), awake: self.awake + span }
    }

    /// The wall time at which the awake clock will show `deadline`.
    ///
    /// It is counted from `self` while the clocks agree, so that asking twice gives one answer.
    pub fn wall_time_of(self, deadline: Awake, now: Moment) -> Timestamp {
        let project = |from: Moment| {
            from.wall.saturating_add(deadline.saturating_sub(from.awake)).unwrap_or(Timestamp::MAX)
        };
        let (then, fresh) = (project(self), project(now));
        to_millisecond(if then.duration_until(fresh).unsigned_abs() > DRIFT_TOLERANCE { fresh } else { then })
    }
}

fn to_millisecond(time: Timestamp) -> Timestamp {
    Timestamp::from_millisecond(time.as_millisecond()).unwrap_or(time)
}

/// The earliest of some deadlines, any of which may be unset.
pub fn earliest(deadlines: impl IntoIterator<Item = Option<Awake>>) -> Option<Awake> {
    deadlines.into_iter().flatten().min()
}

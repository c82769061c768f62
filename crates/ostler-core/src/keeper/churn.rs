//! Telling when a keeper's children come and go too fast for a snapshot of them to be of use.
//!
//! Such a snapshot is out of date before it is whole, and the dead pile up while it is taken. It is also
//! slow: among 300 processes that forked without pause, one read of a command line took 1.5 s.

use std::time::Duration;

use crate::model::time::Awake;

const WINDOW: Duration = Duration::from_millis(100);
const MANY_EXITS: usize = 20;

#[derive(Debug, Clone, Default)]
pub struct Churn {
    window_start: Awake,
    exits: usize,
    until: Option<Awake>,
}

impl Churn {
    pub fn note(&mut self, exits: usize, has_children: bool, now: Awake) {
        if now >= self.window_start + WINDOW {
            (self.window_start, self.exits) = (now, 0);
        }
        self.exits += exits;
        if exits > 0 && self.exits >= MANY_EXITS {
            self.until = Some(now + WINDOW);
        }
        self.until = self.until.filter(|until| has_children && now < *until);
    }

    /// While children end that fast: when to note again whether they still do.
    pub fn until(&self) -> Option<Awake> {
        self.until
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_takes_many_exits_at_once_and_ends_with_a_pause_or_the_last_child() {
        let (mut churn, at) = (Churn::default(), Duration::from_millis);
        let steps = [(15, true, 1000), (15, true, 1100), (5, true, 1150), (0, true, 1249), (0, true, 1250)];
        let seen = steps.map(|(exits, has_children, now)| {
            churn.note(exits, has_children, at(now));
            churn.until().is_some()
        });
        assert_eq!(seen, [false, false, true, true, false]);
        churn.note(500, false, at(2000));
        assert_eq!(churn.until(), None);
    }
}

//! When a command stops blocking its caller.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::model::time::Awake;

/// The exit status for a command that has been promoted, as `timeout` has for one that it gave up on.
pub const STILL_RUNNING: u8 = 124;
const LOOK_PERIOD: Duration = Duration::from_millis(250);
/// A host's command may run for minutes with nobody asking for a promotion.
const LOOK_PERIOD_AT_A_SEAM: Duration = Duration::from_millis(400);
const QUIET_PERIOD: Duration = Duration::from_secs(1);
/// What an idle server may spend in that period on timers and file watching.
const QUIET_CPU: Duration = Duration::from_millis(50);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Promotion {
    Listening,
    #[serde(other)]
    Window,
}

/// What a command's whole tree is doing.
#[derive(Debug, Clone, Copy, Default)]
pub struct Activity {
    pub cpu_time: Duration,
    /// A number that changes with its output, where that is watched.
    pub output: u64,
    /// The step that it is at listens, and [will not end](super::foreground::Foreground::will_end). Neither a
    /// debugger's port counts nor one in the ephemeral range, where tests put theirs.
    pub is_serving: bool,
    /// The end of the window does not move it.
    pub waits_on_purpose: bool,
}

/// Whether Node's inspector listens on this port, given the process's arguments and `NODE_OPTIONS`. It opens
/// before the program has begun.
pub fn is_for_debugger(port: u16, arguments: &[String], options: &str) -> bool {
    const USUAL: u16 = 9229;
    let mut words = arguments.iter().map(String::as_str).chain(options.split_whitespace());
    let named = |word: &str| word.strip_prefix("--inspect")?.rsplit(['=', ':']).next()?.parse().ok();
    port == USUAL || words.any(|word| named(word) == Some(port))
}

#[derive(Debug)]
pub struct Window {
    end: Option<Awake>,
    period: Duration,
    next_look: Awake,
    /// When it was first seen serving and has been quiet since, and what it had done by then.
    quiet_since: Option<(Awake, Activity)>,
}

impl Window {
    pub fn new(length: Duration, now: Awake) -> Self {
        Self::looking_every(LOOK_PERIOD, Some(length), now)
    }

    /// Without a length, only a server is promoted.
    pub fn at_a_seam(length: Option<Duration>, now: Awake) -> Self {
        Self::looking_every(LOOK_PERIOD_AT_A_SEAM, length, now)
    }

    fn looking_every(period: Duration, length: Option<Duration>, now: Awake) -> Self {
        let end = length.map(|length| now.saturating_add(length));
        Self { end, period, next_look: now + period, quiet_since: None }
    }

    pub fn due(&self) -> Awake {
        let quiet_ends = self.quiet_since.map(|(since, _)| since + QUIET_PERIOD);
        [self.end, quiet_ends].into_iter().flatten().fold(self.next_look, Awake::min)
    }

    pub fn observe(&mut self, activity: Activity, now: Awake) -> Option<Promotion> {
        // The sum falls when a process leaves the tree, and that is activity too.
        let is_still_quiet = |(_, then): &(Awake, Activity)| {
            activity.cpu_time.abs_diff(then.cpu_time) <= QUIET_CPU && activity.output == then.output
        };
        let since = self.quiet_since.filter(is_still_quiet).unwrap_or((now, activity));
        self.quiet_since = activity.is_serving.then_some(since);
        self.next_look = now + self.period;
        if activity.is_serving && now >= since.0 + QUIET_PERIOD {
            return Some(Promotion::Listening);
        }
        if activity.waits_on_purpose {
            self.end = self.end.map(|end| end.max(self.next_look));
        }
        self.end.is_some_and(|end| now >= end).then_some(Promotion::Window)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Gives the reason and the millisecond, for a command that has used `cpu(ms)` by then.
    fn promote(listens_from: u64, cpu: impl Fn(u64) -> u64) -> (Promotion, u64) {
        let mut window = Window::new(Duration::from_secs(10), Awake::ZERO);
        loop {
            let now = window.due().as_millis() as u64;
            let activity = Activity {
                cpu_time: Duration::from_millis(cpu(now)),
                is_serving: now >= listens_from,
                ..Activity::default()
            };
            if let Some(promotion) = window.observe(activity, window.due()) {
                return (promotion, now);
            }
        }
    }

    #[test]
    fn a_server_is_promoted_a_second_after_it_both_listens_and_rests() {
        assert_eq!(promote(3000, |_| 0), (Promotion::Listening, 4000));
        assert_eq!(promote(0, |now| now.min(2000)), (Promotion::Listening, 3000));
    }

    #[test]
    fn at_a_seam_output_and_a_wait_on_purpose_put_off_a_promotion() {
        let promoted_at = |length: Option<u64>, activity: fn(u64) -> Activity| {
            let mut window = Window::at_a_seam(length.map(Duration::from_secs), Awake::ZERO);
            let mut looks = std::iter::repeat_with(|| {
                let now = window.due();
                window.observe(activity(now.as_millis() as u64), now).map(|_| now.as_millis())
            });
            looks.by_ref().take(1000).flatten().next()
        };
        let prints_for_4s =
            |now: u64| Activity { is_serving: true, output: now.min(4000), ..Activity::default() };
        assert_eq!(promoted_at(None, prints_for_4s), Some(5000));
        assert_eq!(promoted_at(None, |_| Activity::default()), None);
        assert_eq!(
            promoted_at(Some(1), |now| Activity { waits_on_purpose: now < 8000, ..Activity::default() }),
            Some(8000)
        );
    }

    #[test]
    fn a_debuggers_port_is_known_however_it_was_given() {
        let is_it = |port, argument: &str, options| is_for_debugger(port, &[argument.to_owned()], options);
        assert!(is_it(9229, "--inspect", "") && is_it(9300, "--inspect-brk=0.0.0.0:9300", ""));
        assert!(is_it(9300, "app.js", "--no-warnings --inspect=9300"));
        assert!(!is_it(3000, "--port=3000", "--inspect=9300"));
    }

    #[test]
    fn a_busy_listener_and_a_silent_sleeper_get_the_whole_window() {
        assert_eq!(promote(0, |now| now / 10), (Promotion::Window, 10_000));
        assert_eq!(promote(u64::MAX, |_| 0), (Promotion::Window, 10_000));
    }
}

//! When a command stops blocking its caller.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::model::time::Awake;

const LOOK_PERIOD: Duration = Duration::from_millis(250);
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
#[derive(Debug, Clone, Copy)]
pub struct Activity {
    pub cpu_time: Duration,
    /// On a port outside the ephemeral range, where tests put theirs, and other than a debugger's.
    pub is_listening: bool,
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
    end: Awake,
    next_look: Awake,
    /// When it was first seen listening and has been quiet since, and its processor time then.
    quiet_since: Option<(Awake, Duration)>,
}

impl Window {
    pub fn new(length: Duration, now: Awake) -> Self {
        Self { end: now.saturating_add(length), next_look: now + LOOK_PERIOD, quiet_since: None }
    }

    pub fn due(&self) -> Awake {
        self.end.min(self.next_look)
    }

    pub fn observe(&mut self, activity: Activity, now: Awake) -> Option<Promotion> {
        // The sum falls when a process leaves the tree, and that is activity too.
        let is_still_quiet = |(_, cpu): &(Awake, Duration)| activity.cpu_time.abs_diff(*cpu) <= QUIET_CPU;
        let since = self.quiet_since.filter(is_still_quiet).unwrap_or((now, activity.cpu_time));
        self.quiet_since = activity.is_listening.then_some(since);
        self.next_look = now + LOOK_PERIOD;
        if activity.is_listening && now >= since.0 + QUIET_PERIOD {
            return Some(Promotion::Listening);
        }
        (now >= self.end).then_some(Promotion::Window)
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
            let activity =
                Activity { cpu_time: Duration::from_millis(cpu(now)), is_listening: now >= listens_from };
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

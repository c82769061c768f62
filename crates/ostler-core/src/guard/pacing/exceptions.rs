//! Who is never held back, when a hold is overruled, and which peaks are worth remembering.

use crate::model::lease::{Command, Lease};
use crate::model::process::Exit;

/// The kernel ends a process with this signal when memory runs out.
const KILL: i32 = 9;

/// What a change to a lease means for its turn.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Overruling {
    /// It is never held back again, and goes on if it is held.
    ForGood,
    /// Its keeper heard too late that it should wait, and has started it.
    ThisOnce,
}

/// `is_held` says that the pacer holds it back, whatever its terms now say.
pub fn overruling(lease: &Lease, is_held: bool) -> Option<Overruling> {
    let command = lease.command()?;
    let was_thawed_or_frozen = lease.terms.pacing.is_none();
    // A pin may wait to start, since nobody depends on it yet.
    let is_running_pin = lease.is_protected() && !lease.terms.is_queued();
    if !command.takes_turns || is_held && (was_thawed_or_frozen || is_running_pin) {
        return Some(Overruling::ForGood);
    }
    (is_held && lease.terms.is_queued() && !command.can_wait).then_some(Overruling::ThisOnce)
}

/// Someone may be waiting for its answer. `listens`, on a port or to single keys, is costly to find out.
pub fn must_keep_running(lease: &Lease, listens: impl FnOnce() -> bool) -> bool {
    lease.is_protected() || listens()
}

/// The peak of a command that has ended, if it says what the next run will need. A run that was cut short
/// says little, and a server is always cut short.
pub fn telling_peak(command: &Command) -> Option<u64> {
    let is_telling = match &command.stopped {
        Some(stop) => stop.reason.is_memory(),
        None => matches!(command.exit, Some(Exit::Code(_) | Exit::Signal(KILL))),
    };
    (is_telling && command.takes_turns).then_some(command.peak_memory_bytes)
}

/// Each new peak is a write to the ledger, so it has to pass the last by an eighth.
pub fn is_new_peak(command: &Command, bytes: u64) -> bool {
    bytes > command.peak_memory_bytes / 8 * 9
}

#[cfg(test)]
mod tests {
    use super::Overruling::{ForGood, ThisOnce};
    use super::*;
    use crate::fixtures::command_lease;
    use crate::guard::pacing::{Hold, Pacing};
    use crate::model::lease::{Policy, Reason};

    fn paced(state: Option<Hold>, policy: Policy) -> Lease {
        let mut lease = command_lease("job", 10, 11);
        lease.terms.pacing = state.map(|state| Pacing { state, reason: String::new(), place: 1 });
        lease.terms.policy = policy;
        let command = lease.command_mut().unwrap();
        (command.takes_turns, command.can_wait) = (true, state == Some(Hold::Waiting));
        lease
    }

    #[test]
    fn a_thaw_or_a_pin_overrules_a_hold_and_a_pin_may_still_wait_to_start() {
        for (state, policy, is_held, expected) in [
            (None, Policy::Session, false, None),
            (None, Policy::Session, true, Some(ForGood)),
            (None, Policy::Pinned, false, None),
            (Some(Hold::Suspended), Policy::Session, true, None),
            (Some(Hold::Suspended), Policy::Pinned, true, Some(ForGood)),
            (Some(Hold::Waiting), Policy::Pinned, true, None),
        ] {
            assert_eq!(
                overruling(&paced(state, policy), is_held),
                expected,
                "{state:?} {policy:?} {is_held}"
            );
        }
    }

    #[test]
    fn a_keeper_overrules_by_starting_its_command_or_by_leaving_the_turns() {
        let mut lease = paced(Some(Hold::Waiting), Policy::Session);
        lease.command_mut().unwrap().can_wait = false;
        assert_eq!(overruling(&lease, true), Some(ThisOnce));
        lease.command_mut().unwrap().takes_turns = false;
        assert_eq!([true, false].map(|is_held| overruling(&lease, is_held)), [Some(ForGood); 2]);
    }

    #[test]
    fn a_pin_and_a_server_keep_running() {
        assert!(must_keep_running(&paced(None, Policy::Pinned), || unreachable!()));
        let plain = paced(None, Policy::Session);
        assert_eq!([true, false].map(|listens| must_keep_running(&plain, || listens)), [true, false]);
    }

    #[test]
    fn a_peak_counts_if_the_run_was_whole_or_was_ended_over_memory() {
        for (exit, stopped, takes_turns, counts) in [
            (Some(Exit::Code(1)), None, true, true),
            (Some(Exit::Code(0)), None, false, false),
            (Some(Exit::Signal(KILL)), None, true, true),
            (Some(Exit::Signal(2)), None, true, false),
            (None, None, true, false),
            (Some(Exit::Signal(KILL)), Some(Reason::MemoryCap), true, true),
            (Some(Exit::Signal(KILL)), Some(Reason::Ttl), true, false),
            (Some(Exit::Code(0)), Some(Reason::Release), true, false),
        ] {
            let stopped = stopped.map(|reason| reason.by("a test"));
            let plain = command_lease("job", 10, 11).command().unwrap().clone();
            let command = Command { exit, stopped, takes_turns, peak_memory_bytes: 800, ..plain };
            assert_eq!(telling_peak(&command), counts.then_some(800), "{command:?}");
            assert_eq!([900, 901].map(|bytes| is_new_peak(&command, bytes)), [false, true]);
        }
    }
}

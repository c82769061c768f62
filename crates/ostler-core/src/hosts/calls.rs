//! What a session's hooks and its seam note for each other about calls of the host's shell tool.
//!
//! Only a hook sees whether the host is waiting for a command, and only the seam whether it got a lease.

use std::hash::Hasher;

const LEASED: &str = "leased";
const RETURNED: &str = "returned";

/// Who is waiting for a command.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Waiter {
    Model,
    /// No notice can wake it.
    Subagent,
    /// The host has put the command in its own background.
    Nobody,
}

pub enum Note<'a> {
    Asked {
        command: &'a str,
        waiter: Waiter,
    },
    Leased,
    /// The host has its result.
    Returned,
}

impl Note<'_> {
    pub fn line(&self) -> String {
        match self {
            Self::Asked { command, waiter } => format!("{} {waiter:?}\n", tag(command)),
            Self::Leased => format!("{LEASED}\n"),
            Self::Returned => format!("{RETURNED}\n"),
        }
    }
}

/// Too short to help anyone guess a credential in the command.
fn tag(command: &str) -> String {
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(command.trim().as_bytes());
    format!("{:04x}", hasher.finish() as u16)
}

/// Nobody is known to wait for a command that no hook has seen, such as one that the person typed.
pub fn waiter_for(command: &str, notes: &str) -> Waiter {
    let tag = tag(command);
    let latest = notes.lines().rev().find_map(|line| line.strip_prefix(&tag)?.strip_prefix(' '));
    let waiters = [Waiter::Model, Waiter::Subagent];
    waiters.into_iter().find(|it| latest == Some(&format!("{it:?}"))).unwrap_or(Waiter::Nobody)
}

pub fn returned_count(notes: &str) -> usize {
    notes.lines().filter(|line| *line == RETURNED).count()
}

/// Whether its commands got leases, if it ran any.
pub fn were_leased(notes: &str) -> Option<bool> {
    (returned_count(notes) > 0).then(|| notes.lines().any(|line| line == LEASED))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_latest_call_of_the_same_command_counts() {
        let asked = |command, waiter| Note::Asked { command, waiter }.line();
        let notes =
            [asked("a", Waiter::Model), asked("b", Waiter::Model), asked("a", Waiter::Nobody)].concat();
        let waiters = ["a", " b\n", "c"].map(|command| waiter_for(command, &notes));
        assert_eq!(waiters, [Waiter::Nobody, Waiter::Model, Waiter::Nobody]);
    }
}

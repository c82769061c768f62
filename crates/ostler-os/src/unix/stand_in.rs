//! What a front does to pass for its command: take its signals, stop with it and die like it.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};

use ostler_core::model::process::{Exit, ProcessId};
use rustix::process::{getpgrp, getpid, getsid};

use super::signal::{self, Received, set_ignored, set_mask, set_of};
use super::{as_pid, inherited};
pub use crate::common::words::Caught;
use crate::native::{self, Queue};
use crate::process;

pub struct StandIn {
    queue: Queue,
    shares_terminal: bool,
}

impl StandIn {
    /// From here on, no signal that can be caught ends or stops this process.
    pub fn new(shares_terminal: bool) -> io::Result<Self> {
        Ok(Self { queue: signal::queue(signal::every())?, shares_terminal })
    }

    /// The signals since the last call, without the keeper's own wake-ups.
    pub fn take(&self, keeper: u32) -> Vec<Caught> {
        let is_own = |it: &Received| {
            it.signal == libc::SIGCHLD
                || it.sender.is_some_and(|pid| [keeper, std::process::id()].contains(&pid))
        };
        std::iter::from_fn(|| self.queue.next()).filter(|it| !is_own(it)).map(|it| self.judge(it)).collect()
    }

    fn judge(&self, Received { signal, is_from_terminal, sender }: Received) -> Caught {
        let is_ending = matches!(signal, libc::SIGHUP | libc::SIGINT | libc::SIGQUIT | libc::SIGTERM);
        let is_stopping = matches!(signal, libc::SIGTSTP | libc::SIGTTIN | libc::SIGTTOU);
        let forward = if self.shares_terminal {
            // A terminal signals its whole foreground group, but tells only the session's leader of a hang-up.
            let is_for_leader =
                matches!(signal, libc::SIGHUP | libc::SIGCONT) && getsid(None) == Ok(getpid());
            (!is_from_terminal || is_for_leader).then_some(signal)
        } else {
            // The command's group has no parent in its session, so the kernel would discard a polite stop.
            Some(if is_stopping { libc::SIGSTOP } else { signal })
        };
        let is_job_control = is_ending || is_stopping || signal == libc::SIGCONT;
        let is_heeded = !inherited::was_ignored(signal);
        Caught {
            forward,
            is_for_group: !self.shares_terminal
                && is_job_control
                && (is_from_terminal || getpgrp() == getpid() || sender.is_some_and(signals_our_group)),
            is_request_to_end: is_ending && is_heeded,
            is_hangup: signal == libc::SIGHUP && is_heeded,
            is_request_to_stop: signal == libc::SIGTSTP && is_heeded,
            sender: sender.filter(|pid| *pid != 0),
        }
    }

    /// The command has ended. From here on, a request to end ends this process.
    pub fn step_down(self) {
        while self.queue.next().is_some() {}
        set_mask(libc::SIG_UNBLOCK, &set_of([libc::SIGINT, libc::SIGQUIT, libc::SIGTERM]));
    }

    /// Stops this process if the command is stopped, so that a shell sees the job stop.
    pub fn stop_with(&self, command: ProcessId, signal: i32, is_called_off: impl FnOnce() -> bool) {
        // Raised while blocked, and checked afterwards: a CONT at any moment from here on cancels it.
        // STOP cannot be blocked, so TSTP stands in for it.
        let signal = if signal == libc::SIGSTOP { libc::SIGTSTP } else { signal };
        self.queue.raise(signal);
        if !is_called_off() && process::read(command).is_some_and(|command| command.is_stopped) {
            set_mask(libc::SIG_UNBLOCK, &set_of([signal]));
            set_mask(libc::SIG_BLOCK, &set_of([signal]));
        }
    }
}

/// A signal does not say whether it was sent to a group. `timeout` makes a group in order to signal it.
fn signals_our_group(sender: u32) -> bool {
    as_pid(sender) == Some(getpgrp())
        && process::with_pid(sender).is_some_and(|it| ["timeout", "gtimeout"].contains(&it.name.as_str()))
}

impl AsFd for StandIn {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.queue.as_fd()
    }
}

#[allow(clippy::disallowed_methods, reason = "it signals only this process")]
pub(crate) fn raise(signal: i32) {
    // SAFETY: it takes only numbers.
    unsafe { libc::kill(libc::getpid(), signal) };
}

/// What to return from `main` in place of a command's code.
pub fn exit_code(code: i32) -> std::process::ExitCode {
    (code as u8).into()
}

/// Ends this process the way the command ended.
pub fn exit_like(exit: Exit) -> ! {
    if let Exit::Signal(signal) = exit
        && !native::REPORTED_AS_CRASHES.contains(&signal)
    {
        // The command has left its own core file, if any; ours would overwrite it.
        native::forbid_core_dump();
        set_ignored(signal, false);
        raise(signal);
        set_mask(libc::SIG_UNBLOCK, &set_of([signal]));
    }
    super::child::exit_now(exit.as_shell_code())
}

//! Starting a command so that it is known before it runs, and hearing what becomes of it.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use ostler_core::model::process::{Exit, Process, ProcessId};
use rustix::process::{WaitOptions, setsid, wait, waitpid};

use super::{as_pid, check, inherited};
pub use crate::common::words::{Change, Changes, Containment, Launch, shell_code};
use crate::{native, process};

/// Whether a notice comes when a stopped child goes on.
pub const TELLS_OF_CONTINUING: bool = native::TELLS_OF_CONTINUING;

/// The words before a script that is passed as an ordinary argument.
pub const SHELL: &[&str] = &["/bin/sh", "-c"];

thread_local! {
    /// The latest process that we started, until its exit is collected.
    static STARTED: Cell<Option<ProcessId>> = const { Cell::new(None) };
}

/// Whether its pid is sure to be its own, even if it cannot be read.
pub(super) fn is_uncollected(id: ProcessId) -> bool {
    STARTED.get() == Some(id)
}

fn note_collected(pid: u32) {
    STARTED.set(STARTED.get().filter(|started| started.pid != pid));
}

impl Launch {
    /// Replaces this process with the command. It returns only if that fails.
    pub fn replace_this_process(self) -> io::Error {
        self.replace_this_process_after(|| {})
    }

    fn replace_this_process_after(mut self, wait: impl FnOnce()) -> io::Error {
        if self.is_script {
            self.arguments.splice(..0, SHELL.iter().map(Into::into));
        }
        let Some((program, arguments)) = self.arguments.split_first() else {
            return io::ErrorKind::NotFound.into();
        };
        let mut command = Command::new(program);
        command.args(arguments);
        for name in self.removed_variables {
            // SAFETY: ostler has one thread.
            unsafe { std::env::remove_var(name) };
        }
        for (name, value) in self.variables {
            // SAFETY: ostler has one thread. `Command::env` would sort the environment.
            unsafe { std::env::set_var(name, value) };
        }
        let inherits_streams = !self.has_empty_stdin;
        if self.has_empty_stdin {
            command.stdin(Stdio::null());
        }
        command.stdout(self.stdout.map_or_else(Stdio::inherit, Stdio::from));
        command.stderr(self.stderr.map_or_else(Stdio::inherit, Stdio::from));
        let restore = move || {
            inherited::restore(inherits_streams);
            Ok(())
        };
        wait();
        self.share.apply();
        // SAFETY: `exec` does not fork, so the closure runs in an ordinary process.
        unsafe { command.pre_exec(restore) }.exec()
    }

    /// Creates the command's process, held back before its first instruction.
    pub fn hold(self) -> io::Result<Held> {
        // As files, since a sandbox may forbid `send`.
        let [gate, mut inner_gate] =
            <[_; 2]>::from(UnixStream::pair()?).map(|end| File::from(OwnedFd::from(end)));
        // SAFETY: ostler has one thread, so the child may run any code.
        let pid = check(unsafe { libc::fork() })?;
        if pid == 0 {
            drop(gate);
            if !self.shares_terminal {
                let _ = setsid();
            }
            // It may be held for long, and meanwhile must not keep the caller's pipes from ending.
            let _ = self.stdout.as_ref().map(rustix::stdio::dup2_stdout);
            let _ = self.stderr.as_ref().map(rustix::stdio::dup2_stderr);
            for (fd, writer) in &self.others {
                // SAFETY: no value of ours owns a descriptor that the caller passed.
                unsafe { libc::dup2(writer.as_raw_fd(), *fd) };
            }
            // If the keeper dies first, this is an end-of-file and the command never runs.
            let wait = || inner_gate.read_exact(&mut [0]).unwrap_or_else(|_| exit_now(1));
            let error = self.replace_this_process_after(wait).raw_os_error().unwrap_or(libc::ENOENT);
            let _ = inner_gate.write_all(&error.to_ne_bytes());
            exit_now(shell_code(&io::Error::from_raw_os_error(error)));
        }
        let id =
            process::with_pid(pid.unsigned_abs()).ok_or_else(|| io::Error::other("it vanished at once"))?.id;
        STARTED.set(Some(id));
        Ok(Held { id, is_loose: false, gate })
    }
}

pub(super) fn exit_now(code: i32) -> ! {
    // SAFETY: it only ends the process, without running the exit handlers that a fork copied.
    unsafe { libc::_exit(code) }
}

/// A process that ends without running its command if this is dropped.
pub struct Held {
    pub id: ProcessId,
    /// The system would not take it in after all, so its tree has to be scanned for.
    pub is_loose: bool,
    gate: File,
}

impl Held {
    /// Whether [`Self::release`] would wait until someone continues it.
    pub fn is_stopped(&self) -> bool {
        process::read(self.id).is_some_and(|process| process.is_stopped)
    }

    /// Lets the command run. If it cannot, the process exits with its [`shell_code`].
    pub fn release(mut self) -> io::Result<()> {
        let mut error = [0; 4];
        match self.gate.write_all(&[0]).and_then(|()| self.gate.read_exact(&mut error)) {
            Ok(()) => Err(io::Error::from_raw_os_error(i32::from_ne_bytes(error))),
            // The gate closed: by a successful `exec`, or by a death that `changes` will report.
            Err(_) => Ok(()),
        }
    }
}

/// Makes orphans among our descendants our children, and returns whether the system can.
pub fn adopt_orphans() -> bool {
    !Containment::is_scan_forced() && native::adopt_orphans()
}

/// Sees to it, as far as the system can, that nothing leaves the tree of what this process goes on to hold.
pub fn contain() -> Containment {
    if adopt_orphans() { Containment::Subreaper } else { Containment::Scan }
}

/// Keeps a process from dying with a keeper. Here none does.
pub fn shield(_: ProcessId) {}

pub fn shield_newborn(_: &Process) {}

/// Waits for a child that is about to end. Not every container has a first process that would.
pub fn collect(pid: u32) {
    let _ = waitpid(as_pid(pid), WaitOptions::empty());
    note_collected(pid);
}

/// The most memory that any one of the children that were waited for, or of theirs, ever held.
pub fn peak_of_the_dead() -> u64 {
    // SAFETY: all zeroes is a valid value of this plain struct, which the call only fills in.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    usage.ru_maxrss.unsigned_abs() * native::PEAK_UNIT_BYTES
}

/// Whether we have a child, be it one that has ended or one that the system hides.
#[cfg(target_os = "linux")]
pub(crate) fn has_any() -> bool {
    use rustix::process::{WaitId, WaitIdOptions, waitid};
    waitid(WaitId::All, WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT).is_ok()
}

/// Collects what has happened to our children, without waiting.
pub fn changes() -> Changes {
    let mut by_pid = Vec::new();
    loop {
        let (pid, status) = match wait(WaitOptions::NOHANG | WaitOptions::UNTRACED | WaitOptions::CONTINUED) {
            Ok(Some(change)) => change,
            other => {
                let has_children = other.err() != Some(rustix::io::Errno::CHILD);
                return Changes { has_news: !by_pid.is_empty(), by_pid, has_children, exposed: Vec::new() };
            }
        };
        let exit = status.exit_status().map(Exit::Code).or(status.terminating_signal().map(Exit::Signal));
        let change = exit.map(Change::Ended).or(status.stopping_signal().map(Change::Stopped));
        let pid = pid.as_raw_pid().unsigned_abs();
        if exit.is_some() {
            note_collected(pid);
        }
        by_pid.push((pid, change.unwrap_or(Change::Continued)));
    }
}

//! Sending signals to exactly one process, and receiving them as events.

use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::ptr;

use ostler_core::process::{Liveness, ProcessId};
use rustix::process::{PidfdFlags, pidfd_open};

use super::process::{as_pid, liveness};
use super::{check, inherited};

pub const TERMINATE: i32 = libc::SIGTERM;
pub const KILL: i32 = libc::SIGKILL;
pub const STOP: i32 = libc::SIGSTOP;
pub const CONTINUE: i32 = libc::SIGCONT;
/// Tells a keeper that there is a new daemon. Any other process ignores it by default.
pub const NUDGE: i32 = libc::SIGURG;

/// Signals the process if it is still that very process. One that is gone is no error.
pub fn send(id: ProcessId, signals: &[i32]) -> io::Result<()> {
    let Some(pid) = as_pid(id.pid) else { return Ok(()) };
    // The handle is taken before the check, so the pid cannot change hands between check and signal.
    let handle = pidfd_open(pid, PidfdFlags::empty());
    if liveness(id) != Liveness::Alive {
        return Ok(());
    }
    for &signal in signals {
        // SAFETY: both calls take only numbers, and the first a null pointer that it allows.
        let sent = check(unsafe {
            match &handle {
                Ok(handle) => {
                    let no_info = ptr::null::<libc::siginfo_t>();
                    libc::syscall(libc::SYS_pidfd_send_signal, handle.as_raw_fd(), signal, no_info, 0) as i32
                }
                // Before Linux 5.3, and in sandboxes that filter the call.
                Err(_) => libc::kill(pid.as_raw_pid(), signal),
            }
        });
        match sent {
            Err(error) if error.raw_os_error() != Some(libc::ESRCH) => return Err(error),
            _ => {}
        }
    }
    Ok(())
}

/// Whether signals can go through a handle here.
pub fn has_handles() -> bool {
    pidfd_open(rustix::process::getpid(), PidfdFlags::empty()).is_ok()
}

pub(super) fn set_of(signals: impl IntoIterator<Item = i32>) -> libc::sigset_t {
    let mut set = MaybeUninit::uninit();
    // SAFETY: `sigemptyset` initialises the set before anything reads it.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        for signal in signals {
            libc::sigaddset(set.as_mut_ptr(), signal);
        }
        set.assume_init()
    }
}

pub(super) fn set_mask(how: libc::c_int, set: &libc::sigset_t) {
    // SAFETY: the set is initialised, and the old mask may be null.
    unsafe { libc::sigprocmask(how, set, ptr::null_mut()) };
}

pub(super) fn set_ignored(signal: i32, is_ignored: bool) {
    // SAFETY: neither disposition runs code of ours.
    unsafe { libc::signal(signal, if is_ignored { libc::SIG_IGN } else { libc::SIG_DFL }) };
}

pub(super) fn every() -> impl Iterator<Item = i32> {
    (1..32).chain(libc::SIGRTMIN()..=libc::SIGRTMAX())
}

/// Blocked signals, read from a descriptor.
pub(super) struct Queue(OwnedFd);

impl Queue {
    pub(super) fn of(signals: impl IntoIterator<Item = i32>) -> io::Result<Self> {
        let set = set_of(signals);
        set_mask(libc::SIG_BLOCK, &set);
        // With SIGCHLD ignored, the kernel would throw exit statuses away.
        if inherited::was_ignored(libc::SIGCHLD) {
            set_ignored(libc::SIGCHLD, false);
        }
        // SAFETY: the set is initialised, and the new descriptor has no other owner.
        let fd = unsafe {
            OwnedFd::from_raw_fd(check(libc::signalfd(-1, &set, libc::SFD_NONBLOCK | libc::SFD_CLOEXEC))?)
        };
        Ok(Self(fd))
    }

    pub(super) fn next(&self) -> Option<libc::signalfd_siginfo> {
        let mut info = MaybeUninit::<libc::signalfd_siginfo>::uninit();
        let size = size_of::<libc::signalfd_siginfo>();
        // SAFETY: the buffer has that size, and is taken as initialised only after a whole read.
        unsafe {
            let read = libc::read(self.0.as_raw_fd(), info.as_mut_ptr().cast(), size);
            (read == size.cast_signed()).then(|| info.assume_init())
        }
    }
}

impl AsFd for Queue {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Notice {
    ChildChanged,
    Nudged,
    AskedToEnd,
}

/// The signals that a keeper or the daemon acts on.
pub struct Notices(Queue);

impl Notices {
    /// A keeper is deaf to everything else, including what the keyboard sends to its first group.
    pub fn for_keeper() -> io::Result<Self> {
        set_mask(libc::SIG_BLOCK, &set_of(every()));
        Queue::of([libc::SIGCHLD, NUDGE, TERMINATE]).map(Self)
    }

    pub fn for_daemon() -> io::Result<Self> {
        // Past a file size limit, a write should fail instead of killing us.
        set_ignored(libc::SIGXFSZ, true);
        Queue::of([TERMINATE, libc::SIGINT]).map(Self)
    }

    pub fn take(&self) -> Vec<Notice> {
        let notice = |info: libc::signalfd_siginfo| match info.ssi_signo.cast_signed() {
            libc::SIGCHLD => Notice::ChildChanged,
            NUDGE => Notice::Nudged,
            _ => Notice::AskedToEnd,
        };
        std::iter::from_fn(|| self.0.next()).map(notice).collect()
    }
}

impl AsFd for Notices {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

//! Signals through descriptors.

use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};

use rustix::process::{PidfdFlags, pidfd_open};

use crate::signal::Received;
use crate::unix::{as_pid, check};

/// There is none before Linux 5.3, or in sandboxes that filter the call.
pub fn signal_handle(pid: u32) -> Option<OwnedFd> {
    pidfd_open(as_pid(pid)?, PidfdFlags::empty()).ok()
}

pub fn signal_through(handle: &OwnedFd, signal: i32) -> io::Result<i32> {
    let no_info = std::ptr::null::<libc::siginfo_t>();
    // SAFETY: it takes only numbers, and a null pointer that it allows.
    check(unsafe { libc::syscall(libc::SYS_pidfd_send_signal, handle.as_raw_fd(), signal, no_info, 0) } as i32)
}

pub fn real_time_signals() -> impl Iterator<Item = i32> {
    libc::SIGRTMIN()..=libc::SIGRTMAX()
}

/// Blocked signals, read from a descriptor.
pub struct Queue(OwnedFd);

impl Queue {
    pub fn of(set: &libc::sigset_t) -> io::Result<Self> {
        let flags = libc::SFD_NONBLOCK | libc::SFD_CLOEXEC;
        // SAFETY: the set is initialised, and the new descriptor has no other owner.
        Ok(Self(unsafe { OwnedFd::from_raw_fd(check(libc::signalfd(-1, set, flags))?) }))
    }

    pub(crate) fn next(&self) -> Option<Received> {
        let mut info = MaybeUninit::<libc::signalfd_siginfo>::uninit();
        let size = size_of::<libc::signalfd_siginfo>();
        // SAFETY: the buffer has that size, and is taken as initialised only after a whole read.
        let info = unsafe {
            let read = libc::read(self.0.as_raw_fd(), info.as_mut_ptr().cast(), size);
            (read == size.cast_signed()).then(|| info.assume_init())?
        };
        let signal = info.ssi_signo.cast_signed();
        let is_from_terminal = info.ssi_code == libc::SI_KERNEL && signal != libc::SIGALRM;
        Some(Received { signal, sender: Some(info.ssi_pid), is_from_terminal })
    }

    /// Signals this process in such a way that the queue names it as the sender.
    pub fn raise(&self, signal: i32) {
        crate::stand_in::raise(signal);
    }
}

impl AsFd for Queue {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

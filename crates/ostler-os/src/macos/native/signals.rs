//! Signals as kqueue events, which do not say who sent them.

use std::cell::Cell;
use std::convert::Infallible;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};

use rustix::process::getpgrp;
use rustix::termios::tcgetpgrp;

use crate::signal::Received;
use crate::system::kqueue::Kqueue;

const FROM_KEYS: [i32; 5] = [libc::SIGINT, libc::SIGQUIT, libc::SIGTSTP, libc::SIGWINCH, libc::SIGINFO];

pub fn signal_handle(_: u32) -> Option<Infallible> {
    None
}

pub fn signal_through(handle: &Infallible, _: i32) -> io::Result<i32> {
    match *handle {}
}

pub fn real_time_signals() -> impl Iterator<Item = i32> {
    std::iter::empty()
}

pub struct Queue {
    events: Kqueue,
    raised: Cell<Option<i32>>,
}

impl Queue {
    pub fn of(set: &libc::sigset_t) -> io::Result<Self> {
        let events = Kqueue::new()?;
        // The set is a mask, with signal 1 as its lowest bit. STOP would be reported too, long after it acted.
        for signal in (1..32).filter(|signal| set >> (signal - 1) & 1 == 1 && *signal != libc::SIGSTOP) {
            events.change(signal as usize, libc::EVFILT_SIGNAL, libc::EV_ADD, 0, 0)?;
        }
        Ok(Self { events, raised: Cell::new(None) })
    }

    pub(crate) fn next(&self) -> Option<Received> {
        let signal = self.events.take(1).pop()?.subject as i32;
        // An event leaves its signal pending. Ignoring SIGCHLD even for a moment could lose an exit status.
        if signal != libc::SIGCHLD {
            // SAFETY: it puts back the disposition that it found.
            unsafe { libc::signal(signal, libc::signal(signal, libc::SIG_IGN)) };
        }
        // The last two come of our own writes.
        let is_own = (self.raised.get() == Some(signal) && self.raised.take().is_some())
            || matches!(signal, libc::SIGPIPE | libc::SIGXFSZ);
        let is_from_terminal = matches!(signal, libc::SIGTTIN | libc::SIGTTOU)
            || (FROM_KEYS.contains(&signal) && is_in_foreground());
        Some(Received { signal, sender: is_own.then(std::process::id), is_from_terminal })
    }

    /// Signals this process in such a way that the queue names it as the sender.
    pub fn raise(&self, signal: i32) {
        self.raised.set(Some(signal));
        crate::stand_in::raise(signal);
    }
}

fn is_in_foreground() -> bool {
    std::fs::File::open("/dev/tty").is_ok_and(|terminal| tcgetpgrp(terminal) == Ok(getpgrp()))
}

impl AsFd for Queue {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.events.as_fd()
    }
}

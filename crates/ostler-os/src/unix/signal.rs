//! Sending signals to exactly one process, and receiving them as events.

use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd};
use std::ptr;

use ostler_core::model::process::{Named, ProcessId};

use super::{as_pid, check, child, inherited};
pub use crate::common::words::Notice;
use crate::native::{self, Queue};
use crate::process;

pub const TERMINATE: i32 = libc::SIGTERM;
pub const KILL: i32 = libc::SIGKILL;
pub const STOP: i32 = libc::SIGSTOP;
pub const CONTINUE: i32 = libc::SIGCONT;
/// Tells a keeper that there is a new daemon. Any other process ignores it by default.
pub const NUDGE: i32 = libc::SIGURG;

/// Signals each target that is still that very process, and says how that went. One that is gone is left out.
pub fn deliver(targets: &[ProcessId], signals: &[i32]) -> Vec<(Named, io::Result<()>)> {
    targets.iter().filter_map(|target| deliver_to(*target, signals)).collect()
}

#[allow(clippy::disallowed_methods, reason = "`deliver` is forbidden in its place")]
fn deliver_to(id: ProcessId, signals: &[i32]) -> Option<(Named, io::Result<()>)> {
    let pid = as_pid(id.pid)?;
    // The handle is taken before the check, so the pid cannot change hands between check and signal.
    let handle = native::signal_handle(id.pid);
    let unnamed = || Named { pid: id.pid, name: String::new() };
    let target = match process::try_read(id) {
        Ok(process) => Named::from(&process?),
        Err(_) if child::is_uncollected(id) => unnamed(),
        Err(why) => return Some((unnamed(), Err(io::Error::other(why.to_string())))),
    };
    for (place, &signal) in signals.iter().enumerate() {
        let sent = match &handle {
            Some(handle) => native::signal_through(handle, signal),
            // SAFETY: it takes only numbers.
            None => check(unsafe { libc::kill(pid.as_raw_pid(), signal) }),
        };
        match sent {
            Err(error) if error.raw_os_error() != Some(libc::ESRCH) => {
                return Some((target, Err(error)));
            }
            Err(_) if place == 0 => return None,
            _ => {}
        }
    }
    Some((target, Ok(())))
}

pub fn name(signal: i32) -> String {
    let name = match signal {
        libc::SIGHUP => "SIGHUP",
        libc::SIGINT => "SIGINT",
        libc::SIGQUIT => "SIGQUIT",
        libc::SIGABRT => "SIGABRT",
        libc::SIGILL => "SIGILL",
        libc::SIGTRAP => "SIGTRAP",
        libc::SIGBUS => "SIGBUS",
        libc::SIGFPE => "SIGFPE",
        libc::SIGSEGV => "SIGSEGV",
        libc::SIGSYS => "SIGSYS",
        libc::SIGXCPU => "SIGXCPU",
        libc::SIGXFSZ => "SIGXFSZ",
        libc::SIGKILL => "SIGKILL",
        libc::SIGUSR1 => "SIGUSR1",
        libc::SIGUSR2 => "SIGUSR2",
        libc::SIGPIPE => "SIGPIPE",
        libc::SIGALRM => "SIGALRM",
        libc::SIGTERM => "SIGTERM",
        libc::SIGCONT => "SIGCONT",
        libc::SIGSTOP => "SIGSTOP",
        libc::SIGTSTP => "SIGTSTP",
        libc::SIGTTIN => "SIGTTIN",
        libc::SIGTTOU => "SIGTTOU",
        libc::SIGURG => "SIGURG",
        libc::SIGWINCH => "SIGWINCH",
        _ => return format!("signal {signal}"),
    };
    name.to_owned()
}

/// Whether signals can go through a handle here.
pub fn has_handles() -> bool {
    native::signal_handle(std::process::id()).is_some()
}

/// For starting a thread, which inherits the mask and so never takes a signal meant for the main one.
pub fn with_all_blocked<T>(act: impl FnOnce() -> T) -> T {
    let mut before = set_of([]);
    // SAFETY: both sets are initialised.
    unsafe { libc::pthread_sigmask(libc::SIG_BLOCK, &set_of(every()), &mut before) };
    let result = act();
    // SAFETY: the set is initialised, and the old mask may be null.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut()) };
    result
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
    (1..32).chain(native::real_time_signals())
}

pub(crate) struct Received {
    pub signal: i32,
    /// Where the system says.
    pub sender: Option<u32>,
    pub is_from_terminal: bool,
}

/// Blocks the signals, so that they come through the queue alone.
pub(super) fn queue(signals: impl IntoIterator<Item = i32>) -> io::Result<Queue> {
    let set = set_of(signals);
    set_mask(libc::SIG_BLOCK, &set);
    // With SIGCHLD ignored, the kernel would throw exit statuses away.
    if inherited::was_ignored(libc::SIGCHLD) {
        set_ignored(libc::SIGCHLD, false);
    }
    Queue::of(&set)
}

/// The signals that a keeper or the daemon acts on.
pub struct Notices(Queue);

impl Notices {
    /// A keeper is deaf to everything else, including what the keyboard sends to its first group.
    pub fn for_keeper() -> io::Result<Self> {
        set_mask(libc::SIG_BLOCK, &set_of(every()));
        queue([libc::SIGCHLD, NUDGE, TERMINATE]).map(Self)
    }

    pub fn for_daemon() -> io::Result<Self> {
        // Past a file size limit, a write should fail instead of killing us.
        set_ignored(libc::SIGXFSZ, true);
        queue([TERMINATE, libc::SIGINT]).map(Self)
    }

    pub fn take(&self) -> Vec<Notice> {
        let notice = |received: Received| match received.signal {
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

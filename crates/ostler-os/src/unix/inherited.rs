//! What this process was started with, noted before Rust's runtime changes it.
//!
//! The runtime ignores SIGPIPE and opens `/dev/null` over closed standard streams. A command must
//! find both as its caller left them.

use std::sync::OnceLock;
use std::{mem, ptr};

use super::signal::{set_ignored, set_mask};

/// The signals whose disposition ostler changes or asks about.
const NOTED: [i32; 6] =
    [libc::SIGPIPE, libc::SIGCHLD, libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM];

struct Inherited {
    mask: libc::sigset_t,
    ignored: [bool; NOTED.len()],
    closed: [bool; 3],
}

static INHERITED: OnceLock<Inherited> = OnceLock::new();

#[used]
#[cfg_attr(target_os = "linux", unsafe(link_section = ".init_array"))]
#[cfg_attr(target_os = "macos", unsafe(link_section = "__DATA,__mod_init_func"))]
static BEFORE_MAIN: extern "C" fn() = note;

extern "C" fn note() {
    // SAFETY: these calls only read state into plain structs, for which all zeroes is a valid value.
    INHERITED.get_or_init(|| unsafe {
        let mut mask = mem::zeroed();
        libc::sigprocmask(libc::SIG_BLOCK, ptr::null(), &mut mask);
        let ignored = NOTED.map(|signal| {
            let mut action: libc::sigaction = mem::zeroed();
            libc::sigaction(signal, ptr::null(), &mut action);
            action.sa_sigaction == libc::SIG_IGN
        });
        Inherited { mask, ignored, closed: [0, 1, 2].map(|fd| libc::fcntl(fd, libc::F_GETFD) == -1) }
    });
}

pub(super) fn was_ignored(signal: i32) -> bool {
    INHERITED
        .get()
        .is_some_and(|inherited| NOTED.into_iter().zip(inherited.ignored).any(|it| it == (signal, true)))
}

/// Puts it all back. Call this only just before `exec`.
pub(super) fn restore(with_streams: bool) {
    let Some(inherited) = INHERITED.get() else { return };
    for (signal, was_ignored) in NOTED.into_iter().zip(inherited.ignored) {
        set_ignored(signal, was_ignored);
    }
    for (fd, _) in (0..).zip(inherited.closed).filter(|(_, was_closed)| with_streams && *was_closed) {
        // SAFETY: nothing of ours uses a standard stream after this.
        unsafe { libc::close(fd) };
    }
    set_mask(libc::SIG_SETMASK, &inherited.mask);
}

//! The standard streams and other descriptors that the caller passed in.

use std::fs::File;
use std::io::{self, IsTerminal, PipeWriter, Write};
use std::os::fd::{AsFd, RawFd};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use rustix::stdio;

use super::numbered_entries;
pub use super::outlet::{Outlet, interpose};
use super::wait::{Interest, Wait};
pub use crate::common::words::{Flow, Interposed};
use crate::native;
pub use crate::native::write_to_stderr_of;

const USUAL_PIPE_BYTES: usize = 64 << 10;
const LARGE_PIPE_BYTES: usize = 1 << 20;

/// The reading end of a pipe, which never waits.
pub type Tap = io::PipeReader;

pub fn has_terminal() -> bool {
    io::stdin().is_terminal() || io::stdout().is_terminal() || io::stderr().is_terminal()
}

/// Descriptors above the standard ones that the caller passed. Ours all close on `exec`, and these do not.
static PASSED: LazyLock<Mutex<Vec<RawFd>>> = LazyLock::new(|| {
    // SAFETY: it only asks about a number.
    let survives_exec = |fd: &RawFd| *fd > 2 && unsafe { libc::fcntl(*fd, libc::F_GETFD) } == 0;
    Mutex::new(
        numbered_entries(native::DESCRIPTORS_FOLDER).map(u32::cast_signed).filter(survives_exec).collect(),
    )
});

/// Those that are still open. They are listed at the first call.
pub(super) fn inherited_descriptors() -> MutexGuard<'static, Vec<RawFd>> {
    PASSED.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn close(descriptors: &[RawFd]) {
    for fd in descriptors {
        // SAFETY: no value of ours owns an inherited descriptor.
        unsafe { libc::close(*fd) };
    }
}

/// Closes our copies of what the caller passed, so that only the command holds them open.
pub fn let_go(keeps_stderr: bool) {
    close(&std::mem::take(&mut *inherited_descriptors()));
    if let Ok(nothing) = File::options().read(true).write(true).open("/dev/null") {
        let _ = stdio::dup2_stdin(&nothing).and(stdio::dup2_stdout(&nothing));
        if !keeps_stderr {
            let _ = stdio::dup2_stderr(&nothing);
        }
    }
}

/// Standard input as something to wait for and read without a buffer.
pub fn stdin() -> io::Result<File> {
    Ok(stdio::stdin().try_clone_to_owned()?.into())
}

/// A copy of stderr if that is a file or a terminal, whose reader waits for no end-of-file from us.
pub fn direct_stderr() -> Option<File> {
    let file = File::from(stdio::stderr().try_clone_to_owned().ok()?);
    (file.is_terminal() || file.metadata().ok()?.is_file()).then_some(file)
}

/// Writes a short line, unless a terminal that is stopped would make us wait.
pub fn write_if_possible(mut file: &File, line: &str) {
    if Wait::is_ready_now(file, Interest::Write) {
        let _ = file.write_all(line.as_bytes());
    }
}

pub fn stdout() -> impl super::wait::Source {
    stdio::stdout()
}

pub fn pipe() -> io::Result<(Tap, PipeWriter)> {
    let (reader, writer) = io::pipe()?;
    rustix::io::ioctl_fionbio(&reader, true)?;
    Ok((reader, writer))
}

/// How many bytes wait in a pipe.
pub fn pending_bytes(pipe: impl AsFd) -> usize {
    rustix::io::ioctl_fionread(pipe).map_or(0, |count| count as usize)
}

/// For a pipe that carries a flood. Large pipes count against the user's quota, so no other gets one.
pub fn enlarge(pipe: &Tap) -> bool {
    native::pipe_size(pipe) == Some(USUAL_PIPE_BYTES) && native::resize_pipe(pipe, LARGE_PIPE_BYTES)
}

/// Returns whether it could be done, which takes a pipe that is nearly empty.
pub fn shrink(pipe: &Tap) -> bool {
    native::resize_pipe(pipe, USUAL_PIPE_BYTES)
}

//! The standard streams and other descriptors that the caller passed in.

use std::fs::File;
use std::io::{self, IsTerminal, PipeWriter};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd, RawFd};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use rustix::buffer::spare_capacity;
use rustix::fs::{FileType, fstat};
use rustix::io::Errno;
use rustix::stdio;

use super::numbered_entries;
pub use crate::common::words::{Flow, Interposed};
use crate::native;
pub use crate::native::{enlarge, write_to_stderr_of};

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

pub fn stdout() -> impl super::wait::Source {
    stdio::stdout()
}

pub fn pipe() -> io::Result<(Tap, PipeWriter)> {
    let (reader, writer) = io::pipe()?;
    rustix::io::ioctl_fionbio(&reader, true)?;
    Ok((reader, writer))
}

/// How many bytes wait in a pipe.
pub fn pending_bytes(pipe: &Tap) -> usize {
    rustix::io::ioctl_fionread(pipe).map_or(0, |count| count as usize)
}

/// A pipe or socket of the caller. Its flags are shared with the caller, so they are never changed.
pub struct Outlet {
    fd: OwnedFd,
    is_socket: bool,
    unsent: Vec<u8>,
}

impl Outlet {
    /// Passes on what can be passed without waiting. An error means that the reader has left.
    pub fn take_from(&mut self, source: &Tap) -> io::Result<Flow> {
        let Some(spliced) = native::splice(source, &self.fd, self.is_socket) else {
            return self.copy_from(source);
        };
        match spliced {
            Ok(0) => Ok(Flow::SourceEnded),
            Ok(count) => Ok(Flow::Moved(count)),
            Err(Errno::AGAIN) if pending_bytes(source) == 0 => Ok(Flow::SourceEmpty),
            Err(Errno::AGAIN) => Ok(Flow::OutletFull),
            Err(error) => Err(error.into()),
        }
    }

    fn copy_from(&mut self, source: &Tap) -> io::Result<Flow> {
        if self.unsent.is_empty() {
            self.unsent.reserve(64 << 10);
            match rustix::io::read(source, spare_capacity(&mut self.unsent)) {
                Ok(0) => return Ok(Flow::SourceEnded),
                Ok(_) => {}
                Err(_) => return Ok(Flow::SourceEmpty),
            }
        }
        match native::write_now(&self.fd, &self.unsent) {
            Ok(count) => Ok(Flow::Moved(self.unsent.drain(..count).len())),
            Err(Errno::AGAIN) => Ok(Flow::OutletFull),
            Err(error) => Err(error.into()),
        }
    }

    /// What was taken from the source and has not been passed on.
    pub fn unsent(&self) -> &[u8] {
        &self.unsent
    }
}

impl AsFd for Outlet {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.fd.as_fd()
    }
}

pub fn interpose() -> io::Result<Interposed> {
    let mut interposed = Interposed::default();
    let mut relay = |stream: BorrowedFd| -> io::Result<Option<PipeWriter>> {
        let kind = FileType::from_raw_mode(fstat(stream)?.st_mode);
        if !matches!(kind, FileType::Fifo | FileType::Socket) {
            return Ok(None);
        }
        let (reader, writer) = pipe()?;
        let outlet = Outlet {
            fd: stream.try_clone_to_owned()?,
            is_socket: kind == FileType::Socket,
            unsent: Vec::new(),
        };
        interposed.relays.push((reader, outlet));
        Ok(Some(writer))
    };
    let identity = |stream| fstat(stream).map(|stat| (stat.st_dev, stat.st_ino));
    let stdout = relay(stdio::stdout())?;
    // Two pipes to one destination would lose the order of the writes.
    let stderr = if identity(stdio::stdout())? == identity(stdio::stderr())? {
        stdout.as_ref().map(PipeWriter::try_clone).transpose()?
    } else {
        relay(stdio::stderr())?
    };
    Ok(Interposed { stdout, stderr, ..interposed })
}

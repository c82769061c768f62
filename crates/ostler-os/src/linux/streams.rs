//! The standard streams and other descriptors that the caller passed in.

use std::fs::File;
use std::io::{self, IsTerminal, PipeReader, PipeWriter, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd, RawFd};
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};

use ostler_core::process::ProcessId;
use rustix::buffer::spare_capacity;
use rustix::fs::{FileType, fstat};
use rustix::io::Errno;
use rustix::net::SendFlags;
use rustix::pipe::{SpliceFlags, splice};
use rustix::process::{PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};
use rustix::stdio;

use super::process::{self, numbered_entries};

pub fn has_terminal() -> bool {
    io::stdin().is_terminal() || io::stdout().is_terminal() || io::stderr().is_terminal()
}

/// Descriptors above the standard ones that the caller passed. Ours all close on `exec`, and these do not.
pub(super) fn inherited_descriptors() -> Vec<RawFd> {
    // SAFETY: it only asks about a number.
    let survives_exec = |fd: &RawFd| *fd > 2 && unsafe { libc::fcntl(*fd, libc::F_GETFD) } == 0;
    numbered_entries("/proc/self/fd").map(u32::cast_signed).filter(survives_exec).collect()
}

pub(super) fn close(descriptors: &[RawFd]) {
    for fd in descriptors {
        // SAFETY: no value of ours owns an inherited descriptor.
        unsafe { libc::close(*fd) };
    }
}

/// Closes our copies of what the caller passed, so that only the command holds them open.
pub fn let_go(keeps_stderr: bool) {
    close(&inherited_descriptors());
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

/// Writes on another process's standard error, where its own parent will read it. It never waits.
pub fn write_to_stderr_of(id: ProcessId, text: &str) -> io::Result<()> {
    let link = process::path(id.pid, "fd/2");
    if link.symlink_metadata()?.permissions().readonly() {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    let kind = link.metadata()?.file_type();
    // A socket cannot be opened again, and a file would get an offset of its own.
    let mut stream = if kind.is_socket() || kind.is_file() {
        let handle = pidfd_open(process::as_pid(id.pid).ok_or(Errno::SRCH)?, PidfdFlags::empty())?;
        File::from(pidfd_getfd(handle, 2, PidfdGetfdFlags::empty())?)
    } else if kind.is_fifo() || kind.is_char_device() {
        File::options().write(true).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY).open(link)?
    } else {
        return Err(io::ErrorKind::Unsupported.into());
    };
    process::read(id).ok_or(Errno::SRCH)?;
    if kind.is_socket() {
        rustix::net::send(&stream, text.as_bytes(), SendFlags::DONTWAIT | SendFlags::NOSIGNAL)?;
        return Ok(());
    }
    stream.write_all(text.as_bytes())
}

/// For a pipe that carries a flood. Large pipes count against the user's quota, so no other gets one.
pub fn enlarge(pipe: &PipeReader) -> bool {
    rustix::pipe::fcntl_setpipe_size(pipe, 1 << 20).is_ok()
}

/// A pipe whose reading end never waits.
pub fn pipe() -> io::Result<(PipeReader, PipeWriter)> {
    let (reader, writer) = io::pipe()?;
    rustix::io::ioctl_fionbio(&reader, true)?;
    Ok((reader, writer))
}

/// How many bytes wait in a pipe.
pub fn pending_bytes(pipe: &PipeReader) -> usize {
    rustix::io::ioctl_fionread(pipe).map_or(0, |count| count as usize)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Moved(usize),
    SourceEmpty,
    SourceEnded,
    OutletFull,
}

/// A pipe or socket of the caller. Its flags are shared with the caller, so they are never changed.
pub struct Outlet {
    fd: OwnedFd,
    is_socket: bool,
    unsent: Vec<u8>,
}

impl Outlet {
    /// Passes on what can be passed without waiting. An error means that the reader has left.
    pub fn take_from(&mut self, source: &PipeReader) -> io::Result<Flow> {
        if self.is_socket {
            return self.copy_from(source);
        }
        match splice(source, None, &self.fd, None, 1 << 20, SpliceFlags::NONBLOCK) {
            Ok(0) => Ok(Flow::SourceEnded),
            Ok(count) => Ok(Flow::Moved(count)),
            Err(Errno::AGAIN) if pending_bytes(source) == 0 => Ok(Flow::SourceEmpty),
            Err(Errno::AGAIN) => Ok(Flow::OutletFull),
            Err(error) => Err(error.into()),
        }
    }

    /// `splice` would wait for room in a socket.
    fn copy_from(&mut self, source: &PipeReader) -> io::Result<Flow> {
        if self.unsent.is_empty() {
            self.unsent.reserve(64 << 10);
            match rustix::io::read(source, spare_capacity(&mut self.unsent)) {
                Ok(0) => return Ok(Flow::SourceEnded),
                Ok(_) => {}
                Err(_) => return Ok(Flow::SourceEmpty),
            }
        }
        match rustix::net::send(&self.fd, &self.unsent, SendFlags::DONTWAIT | SendFlags::NOSIGNAL) {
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

/// Pipes of our own in front of the caller's pipes and sockets. Terminals and files get none.
#[derive(Default)]
pub struct Interposed {
    pub stdout: Option<PipeWriter>,
    pub stderr: Option<PipeWriter>,
    pub relays: Vec<(PipeReader, Outlet)>,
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

//! Moving bytes without waiting, and without changing flags that the caller shares.

use std::fs::File;
use std::io::{self, IoSlice, PipeReader, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};

use ostler_core::model::process::ProcessId;
use rustix::io::{Errno, ReadWriteFlags, pwritev2};
use rustix::net::SendFlags;
use rustix::pipe::SpliceFlags;
use rustix::process::{PidfdGetfdFlags, pidfd_getfd};

use super::signal_handle;
use crate::process;
use crate::streams::pending_bytes;

/// The most that any user may ask for, by default.
const LARGEST_PIPE_BYTES: usize = 1 << 20;

/// Gives `None` where the bytes have to be copied. However few are spliced, they take a whole page of the pipe.
pub fn splice(source: &PipeReader, pipe: &OwnedFd) -> Option<rustix::io::Result<usize>> {
    (pending_bytes(source) >= libc::PIPE_BUF)
        .then(|| rustix::pipe::splice(source, None, pipe, None, 1 << 20, SpliceFlags::NONBLOCK))
        .filter(was_possible)
}

/// Gives `None` where there is no call for that, as in an old kernel or in a sandbox that forbids `send`.
pub fn write_now(outlet: &OwnedFd, bytes: &[u8], is_socket: bool) -> Option<rustix::io::Result<usize>> {
    let without_offset = || pwritev2(outlet, &[IoSlice::new(bytes)], u64::MAX, ReadWriteFlags::NOWAIT);
    is_socket
        .then(|| send(outlet, bytes))
        .filter(was_possible)
        .or_else(|| Some(without_offset()).filter(was_possible))
}

fn was_possible(result: &rustix::io::Result<usize>) -> bool {
    !matches!(*result, Err(Errno::OPNOTSUPP | Errno::NOSYS | Errno::PERM | Errno::INVAL))
}

fn send(socket: impl AsFd, bytes: &[u8]) -> rustix::io::Result<usize> {
    rustix::net::send(socket, bytes, SendFlags::DONTWAIT | SendFlags::NOSIGNAL)
}

pub fn pipe_size(pipe: impl AsFd) -> Option<usize> {
    rustix::pipe::fcntl_getpipe_size(pipe).ok()
}

pub fn resize_pipe(pipe: impl AsFd, bytes: usize) -> bool {
    rustix::pipe::fcntl_setpipe_size(pipe, bytes.min(LARGEST_PIPE_BYTES)).is_ok()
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
        let handle = signal_handle(id.pid).ok_or(Errno::SRCH)?;
        File::from(pidfd_getfd(handle, 2, PidfdGetfdFlags::empty())?)
    } else if kind.is_fifo() || kind.is_char_device() {
        File::options().write(true).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY).open(link)?
    } else {
        return Err(io::ErrorKind::Unsupported.into());
    };
    process::read(id).ok_or(Errno::SRCH)?;
    if kind.is_socket() {
        send(&stream, text.as_bytes())?;
        return Ok(());
    }
    stream.write_all(text.as_bytes())
}

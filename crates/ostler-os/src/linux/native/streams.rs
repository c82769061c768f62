//! Moving bytes without waiting, and without changing flags that the caller shares.

use std::fs::File;
use std::io::{self, PipeReader, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};

use ostler_core::process::ProcessId;
use rustix::io::Errno;
use rustix::net::SendFlags;
use rustix::pipe::SpliceFlags;
use rustix::process::{PidfdGetfdFlags, pidfd_getfd};

use super::signal_handle;
use crate::process;

/// Gives `None` where the bytes have to be copied: `splice` would wait for room in a socket.
pub fn splice(source: &PipeReader, outlet: &OwnedFd, is_socket: bool) -> Option<rustix::io::Result<usize>> {
    (!is_socket).then(|| rustix::pipe::splice(source, None, outlet, None, 1 << 20, SpliceFlags::NONBLOCK))
}

pub fn write_now(socket: impl AsFd, bytes: &[u8]) -> rustix::io::Result<usize> {
    rustix::net::send(socket, bytes, SendFlags::DONTWAIT | SendFlags::NOSIGNAL)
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
        write_now(&stream, text.as_bytes())?;
        return Ok(());
    }
    stream.write_all(text.as_bytes())
}

/// For a pipe that carries a flood. Large pipes count against the user's quota, so no other gets one.
pub fn enlarge(pipe: &PipeReader) -> bool {
    rustix::pipe::fcntl_setpipe_size(pipe, 1 << 20).is_ok()
}

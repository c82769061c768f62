//! The daemon's local socket. Nothing here waits: use [`super::wait`] for that.

use std::fs;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;

use crate::native::{self, by_short_path};

pub struct Stream(UnixStream);

impl Stream {
    /// Fails with `WouldBlock` if the listener has stopped accepting.
    pub fn connect(path: &Path) -> io::Result<Self> {
        by_short_path(path, native::connect).map(Self)
    }

    pub fn pair() -> io::Result<(Self, Self)> {
        native::pair().map(|(one, other)| (Self(one), Self(other)))
    }

    /// The pid at the other end, unless it is hidden from our namespace. Another user is an error.
    pub fn check_peer(&self) -> io::Result<Option<u32>> {
        let (user, pid) = native::peer(&self.0)?;
        if user != rustix::process::geteuid().as_raw() {
            return Err(io::Error::new(
                io::ErrorKind::PermissionDenied,
                "the other end belongs to another user",
            ));
        }
        Ok((pid > 0).then_some(pid.unsigned_abs()))
    }
}

// A sandbox that forbids the network may forbid `send` and `recv`, even between a front and its keeper.
impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        Ok(rustix::io::read(&self.0, buffer)?)
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(rustix::io::write(&self.0, bytes)?)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl AsFd for Stream {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

pub struct Listener(UnixListener);

impl Listener {
    /// Replaces whatever is at `path`, so the caller must hold the daemon's lock.
    pub fn bind(path: &Path) -> io::Result<Self> {
        let _ = fs::remove_file(path);
        let listener = by_short_path(path, |path| UnixListener::bind(path))?;
        fs::set_permissions(path, fs::Permissions::from_mode(0o600))?;
        listener.set_nonblocking(true)?;
        Ok(Self(listener))
    }

    pub fn accept(&self) -> io::Result<Stream> {
        let (stream, _) = self.0.accept()?;
        stream.set_nonblocking(true)?;
        Ok(Stream(stream))
    }
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

//! A pipe or socket of the caller, and the one of ours that is put in front of it.

use std::io::{self, PipeWriter};
use std::net::Shutdown;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;

use rustix::buffer::spare_capacity;
use rustix::fs::{FileType, OFlags, fcntl_getfl, fstat};
use rustix::io::Errno;
use rustix::net::{SocketType, sockopt};

use super::streams::{self, Flow, Interposed, Tap, pending_bytes};
use super::wait::{Interest, Wait};
use crate::native;

/// A socket that holds more has been given its size by someone else.
const USUAL_SOCKET_BYTES: usize = 256 << 10;

/// Its flags are shared with the caller, so they are never changed.
pub struct Outlet {
    fd: OwnedFd,
    is_socket: bool,
    pub is_stderr: bool,
    unsent: Vec<u8>,
}

impl Outlet {
    /// Passes on what can be passed without waiting. An error means that the reader has left.
    pub fn take_from(&mut self, source: &Tap) -> io::Result<Flow> {
        if self.unsent.is_empty() {
            let spliced = if self.is_socket { None } else { native::splice(source, &self.fd) };
            if let Some(spliced) = spliced {
                return flow(spliced);
            }
            self.unsent.reserve(64 << 10);
            match rustix::io::read(source, spare_capacity(&mut self.unsent)) {
                Ok(0) => return Ok(Flow::SourceEnded),
                Ok(_) => {}
                Err(_) => return Ok(Flow::SourceEmpty),
            }
        }
        flow(self.write_now(&self.unsent).map(|count| self.unsent.drain(..count).len()))
    }

    fn write_now(&self, bytes: &[u8]) -> rustix::io::Result<usize> {
        if let Some(written) = native::write_now(&self.fd, bytes, self.is_socket) {
            return written;
        }
        // What is ready to write has room for `PIPE_BUF`.
        let mut written = 0;
        while written < bytes.len() && Wait::is_ready_now(self, Interest::Write) {
            written += rustix::io::write(self, &bytes[written..bytes.len().min(written + libc::PIPE_BUF)])?;
        }
        if written == 0 { Err(Errno::AGAIN) } else { Ok(written) }
    }

    pub fn write_if_possible(&self, bytes: &[u8]) {
        let _ = self.write_now(bytes);
    }

    /// What was taken from the source and has not been passed on.
    pub fn unsent(&self) -> &[u8] {
        &self.unsent
    }

    /// Whether so many more bytes would fit, if what it holds were packed tightly.
    pub fn could_hold(&self, bytes: usize) -> bool {
        native::pipe_size(&self.fd).is_some_and(|size| pending_bytes(&self.fd) + bytes <= size)
    }

    /// Lets it hold so many more bytes, if the system agrees.
    pub fn make_room(&self, bytes: usize) {
        if let Some(size) = native::pipe_size(&self.fd) {
            native::resize_pipe(&self.fd, size + bytes);
        } else if let Ok(size @ ..=USUAL_SOCKET_BYTES) = sockopt::socket_send_buffer_size(&self.fd) {
            let _ = sockopt::set_socket_send_buffer_size(&self.fd, size + bytes);
        }
    }
}

fn flow(moved: rustix::io::Result<usize>) -> io::Result<Flow> {
    match moved {
        Ok(count) => Ok(Flow::Moved(count)),
        Err(Errno::AGAIN) => Ok(Flow::OutletFull),
        Err(error) => Err(error.into()),
    }
}

impl AsFd for Outlet {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.fd.as_fd()
    }
}

/// A pipe or socket that one of the caller's descriptors writes to.
#[derive(Clone, Copy, PartialEq)]
struct Destination {
    identity: (i128, i128),
    is_socket: bool,
}

fn borrow(fd: RawFd) -> BorrowedFd<'static> {
    // SAFETY: what the caller passed stays open until the command has started.
    unsafe { BorrowedFd::borrow_raw(fd) }
}

/// Gives `None` for what a relay would change: a pipe that is also read, and a socket of messages.
fn destination(fd: RawFd) -> Option<Destination> {
    let (fd, stat) = (borrow(fd), fstat(borrow(fd)).ok()?);
    let kind = FileType::from_raw_mode(stat.st_mode);
    let is_relayed = match kind {
        FileType::Fifo => fcntl_getfl(fd).ok()? & OFlags::ACCMODE == OFlags::WRONLY,
        FileType::Socket => sockopt::socket_type(fd).ok().is_none_or(|kind| kind == SocketType::STREAM),
        _ => false,
    };
    let identity = (stat.st_dev.into(), stat.st_ino.into());
    is_relayed.then_some(Destination { identity, is_socket: kind == FileType::Socket })
}

/// A command can tell a socket from a pipe, as when it opens `/dev/stdout`.
fn stand_in_for(destination: Destination) -> io::Result<(Tap, PipeWriter)> {
    if !destination.is_socket {
        return streams::pipe();
    }
    let (ours, theirs) = UnixStream::pair()?;
    ours.set_nonblocking(true)?;
    let _ = ours.shutdown(Shutdown::Write);
    Ok((OwnedFd::from(ours).into(), OwnedFd::from(theirs).into()))
}

pub fn interpose() -> io::Result<Interposed> {
    let mut interposed = Interposed::default();
    let (stdout, stderr) = (destination(1), destination(2));
    for (fd, found) in [(1, stdout), (2, stderr.filter(|_| stderr != stdout))] {
        // A socket that is also the command's input is a conversation, and is left alone.
        let Some(found) = found.filter(|found| destination(0) != Some(*found)) else { continue };
        let (source, writer) = stand_in_for(found)?;
        // Two pipes to one destination would lose the order of the writes.
        for &other in streams::inherited_descriptors().iter().filter(|it| destination(**it) == Some(found)) {
            interposed.others.push((other, writer.try_clone()?));
        }
        let is_stderr = stderr == Some(found);
        if is_stderr {
            interposed.stderr = Some(writer.try_clone()?);
        }
        if fd == 1 {
            interposed.stdout = Some(writer);
        }
        let fd = borrow(fd).try_clone_to_owned()?;
        interposed
            .relays
            .push((source, Outlet { fd, is_socket: found.is_socket, is_stderr, unsent: Vec::new() }));
    }
    Ok(interposed)
}

//! The daemon's local socket: a named pipe, and a private file that holds its name.

use std::cell::RefCell;
use std::fs;
use std::io::{self, ErrorKind, Read, Write};
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::path::Path;
use std::sync::Arc;

use windows_sys::Win32::Foundation::ERROR_PIPE_BUSY;
use windows_sys::Win32::Storage::FileSystem::FILE_FLAG_OVERLAPPED;
use windows_sys::Win32::System::Pipes::{GetNamedPipeClientProcessId, GetNamedPipeServerProcessId};

use super::pipe::{self, Pipe};
use super::wait::{Interest, Source};
use super::{check, is_error, process};

/// So many callers can connect before the daemon gets round to them.
const BACKLOG: usize = 16;

pub struct Stream {
    pub(super) pipe: Arc<Pipe>,
    is_serving: bool,
}

impl Stream {
    /// Fails with `WouldBlock` if the listener has stopped accepting.
    pub fn connect(path: &Path) -> io::Result<Self> {
        let name = fs::read_to_string(path)?;
        if !name.starts_with(pipe::NAME_PREFIX) {
            return Err(ErrorKind::ConnectionRefused.into());
        }
        match pipe::client().custom_flags(FILE_FLAG_OVERLAPPED).open(name) {
            Err(error) if is_error(&error, ERROR_PIPE_BUSY) => Err(ErrorKind::WouldBlock.into()),
            opened => Self::calling(opened?.into()),
        }
    }

    pub(super) fn calling(handle: OwnedHandle) -> io::Result<Self> {
        Ok(Self { pipe: Arc::new(Pipe::new(handle)?), is_serving: false })
    }

    /// Our end, and the other for another process.
    pub(super) fn pair() -> io::Result<(Self, OwnedHandle)> {
        let (pipe, other) = Pipe::pair(pipe::client().custom_flags(FILE_FLAG_OVERLAPPED))?;
        Ok((Self { pipe: Arc::new(pipe), is_serving: true }, other.into()))
    }

    /// The pid at the other end. Another user is an error.
    pub fn check_peer(&self) -> io::Result<Option<u32>> {
        let (pipe, mut pid) = (self.pipe.as_raw_handle(), 0);
        if self.is_serving {
            // The pipe itself keeps other users out.
            // SAFETY: it only fills in the number.
            return Ok(check(unsafe { GetNamedPipeClientProcessId(pipe, &mut pid) }).ok().map(|()| pid));
        }
        // Anyone may take the name of a daemon that has died.
        // SAFETY: it only fills in the number.
        check(unsafe { GetNamedPipeServerProcessId(pipe, &mut pid) })?;
        match process::with_pid(pid) {
            Some(server) if process::belongs_to_this_user(server.id) => Ok(Some(pid)),
            _ => Err(ErrorKind::ConnectionRefused.into()),
        }
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.pipe.read(buffer)
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.pipe.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Source for Stream {
    fn is_ready(&self, interest: Interest) -> bool {
        self.pipe.is_ready(interest)
    }
}

pub struct Listener {
    name: String,
    waiting: RefCell<Vec<Pipe>>,
}

impl Listener {
    /// Replaces whatever is at `path`, so the caller must hold the daemon's lock.
    pub fn bind(path: &Path) -> io::Result<Self> {
        let listener = Self { name: pipe::fresh_name(), waiting: RefCell::default() };
        listener.replenish(true)?;
        fs::write(path, &listener.name)?;
        Ok(listener)
    }

    fn replenish(&self, is_new: bool) -> io::Result<()> {
        let mut waiting = self.waiting.borrow_mut();
        while waiting.len() < BACKLOG {
            let pipe = Pipe::serve(&self.name, is_new && waiting.is_empty())?;
            pipe.await_client()?;
            waiting.push(pipe);
        }
        Ok(())
    }

    pub fn accept(&self) -> io::Result<Stream> {
        self.replenish(false)?;
        let mut waiting = self.waiting.borrow_mut();
        let place = waiting.iter().position(Pipe::has_client).ok_or(ErrorKind::WouldBlock)?;
        Ok(Stream { pipe: Arc::new(waiting.remove(place)), is_serving: true })
    }
}

impl Source for Listener {
    fn is_ready(&self, _: Interest) -> bool {
        self.waiting.borrow().iter().any(Pipe::has_client)
    }
}

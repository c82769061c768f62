//! One end of a named pipe that never waits. A read is always under way, and at most one write.

use std::collections::hash_map::RandomState;
use std::fs::{File, OpenOptions};
use std::hash::BuildHasher;
use std::io::{self, ErrorKind};
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsRawHandle, OwnedHandle, RawHandle};
use std::ptr::{NonNull, null_mut};
use std::sync::Mutex;

use windows_sys::Win32::Foundation::{
    ERROR_IO_INCOMPLETE, ERROR_IO_PENDING, ERROR_NO_DATA, ERROR_PIPE_CONNECTED,
};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_FLAG_FIRST_PIPE_INSTANCE, FILE_FLAG_OVERLAPPED, PIPE_ACCESS_DUPLEX, ReadFile,
    SECURITY_IDENTIFICATION, WriteFile,
};
use windows_sys::Win32::System::IO::{BindIoCompletionCallback, CancelIoEx, GetOverlappedResult, OVERLAPPED};
use windows_sys::Win32::System::Pipes::{
    ConnectNamedPipe, CreateNamedPipeW, PIPE_REJECT_REMOTE_CLIENTS, PIPE_UNLIMITED_INSTANCES, PeekNamedPipe,
};

use super::security::Private;
use super::wait::{self, Interest, Source};
use super::{check, is_error, lock, owned, wide};

pub const NAME_PREFIX: &str = r"\\.\pipe\ostler-";
const READ_BYTES: usize = 32 << 10;
/// The system takes memory for it only as it fills.
const CAPACITY: u32 = 256 << 10;

/// Nobody can guess it, so nobody can take it first.
pub fn fresh_name() -> String {
    let [high, low] = [0, 1].map(|half| RandomState::new().hash_one(half));
    format!("{NAME_PREFIX}{high:016x}{low:016x}")
}

/// Options that open a pipe without letting its other end act as this user.
pub fn client() -> OpenOptions {
    let mut options = File::options();
    options.read(true).write(true).security_qos_flags(SECURITY_IDENTIFICATION);
    options
}

/// A request to the system, which writes to its record and buffer until it completes.
struct Operation {
    record: NonNull<OVERLAPPED>,
    buffer: Vec<u8>,
    is_under_way: bool,
}

// SAFETY: the record is ours alone, and the system does not mind which thread looks at it.
unsafe impl Send for Operation {}

impl Operation {
    fn new() -> Self {
        Self { record: NonNull::from(Box::leak(Box::default())), buffer: Vec::new(), is_under_way: false }
    }

    fn begin(&mut self, call: impl FnOnce(&mut Vec<u8>, *mut OVERLAPPED) -> i32) -> io::Result<()> {
        // SAFETY: nothing is under way, so the record is ours to clear.
        unsafe { self.record.write(OVERLAPPED::default()) };
        let begun = check(call(&mut self.buffer, self.record.as_ptr()));
        begun.or_else(|error| if is_error(&error, ERROR_IO_PENDING) { Ok(()) } else { Err(error) })?;
        self.is_under_way = true;
        Ok(())
    }

    /// Gives the count of bytes once, when it has completed.
    fn finish(&mut self, pipe: &OwnedHandle) -> Option<io::Result<usize>> {
        if !self.is_under_way {
            return None;
        }
        let mut count = 0;
        // SAFETY: the record belongs to a request on this handle.
        let result =
            check(unsafe { GetOverlappedResult(pipe.as_raw_handle(), self.record.as_ptr(), &mut count, 0) });
        self.is_under_way = result.as_ref().is_err_and(|error| is_error(error, ERROR_IO_INCOMPLETE));
        (!self.is_under_way).then(|| result.map(|()| count as usize))
    }

    fn abandon(&mut self, pipe: &OwnedHandle) {
        // SAFETY: the record is freed only once the system has let go of it.
        unsafe {
            if self.is_under_way {
                CancelIoEx(pipe.as_raw_handle(), self.record.as_ptr());
            }
            while self.finish(pipe).is_none() && self.is_under_way {
                std::thread::yield_now();
            }
            drop(Box::from_raw(self.record.as_ptr()));
        }
    }
}

struct State {
    reading: Operation,
    writing: Operation,
    /// The part of the reading's buffer that has come and was not taken.
    unread: std::ops::Range<usize>,
    is_connecting: bool,
    has_ended: bool,
}

pub struct Pipe {
    handle: OwnedHandle,
    state: Mutex<State>,
}

unsafe extern "system" fn complete(_: u32, _: u32, _: *mut OVERLAPPED) {
    wait::ring();
}

impl Pipe {
    /// The handle must have been opened for overlapped use.
    pub fn new(handle: OwnedHandle) -> io::Result<Self> {
        // SAFETY: the callback touches nothing that it is given.
        check(unsafe { BindIoCompletionCallback(handle.as_raw_handle(), Some(complete), 0) })?;
        let (reading, writing) = (Operation::new(), Operation::new());
        let state = State { reading, writing, unread: 0..0, is_connecting: false, has_ended: false };
        Ok(Self { handle, state: Mutex::new(state) })
    }

    /// A serving end that only this user, on this machine, can reach.
    pub fn serve(name: &str, is_first: bool) -> io::Result<Self> {
        Self::create(name, is_first, PIPE_UNLIMITED_INSTANCES, &Private::object()?)
    }

    fn create(name: &str, is_first: bool, most: u32, private: &Private) -> io::Result<Self> {
        let access = PIPE_ACCESS_DUPLEX
            | FILE_FLAG_OVERLAPPED
            | if is_first { FILE_FLAG_FIRST_PIPE_INSTANCE } else { 0 };
        let (name, mode) = (wide(name), PIPE_REJECT_REMOTE_CLIENTS);
        // SAFETY: the arguments outlive the call, and the handle is new.
        Self::new(unsafe {
            owned(CreateNamedPipeW(
                name.as_ptr(),
                access,
                mode,
                most,
                CAPACITY,
                CAPACITY,
                0,
                private.attributes(),
            ))
        }?)
    }

    /// Our end, and the other as it is opened with `options`.
    pub fn pair(options: &OpenOptions) -> io::Result<(Self, File)> {
        let name = fresh_name();
        Ok((Self::create(&name, true, 1, &Private::until_taken()?)?, options.open(name)?))
    }

    pub fn await_client(&self) -> io::Result<()> {
        let mut state = lock(&self.state);
        // SAFETY: the record lives until the request has completed.
        match state.reading.begin(|_, record| unsafe { ConnectNamedPipe(self.as_raw_handle(), record) }) {
            Ok(()) => state.is_connecting = true,
            // It has come already, and may have left with something still to be read.
            Err(error) if is_error(&error, ERROR_PIPE_CONNECTED) || is_error(&error, ERROR_NO_DATA) => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }

    pub fn has_client(&self) -> bool {
        let mut state = lock(&self.state);
        state.is_connecting = state.is_connecting && state.reading.finish(&self.handle).is_none();
        !state.is_connecting
    }

    /// Returns whether there are bytes, or there will never be any.
    fn fill(&self, state: &mut State) -> bool {
        while state.unread.is_empty() && !state.has_ended {
            if !state.reading.is_under_way {
                state.reading.buffer.resize(READ_BYTES, 0);
                // SAFETY: the buffer and the record are left alone until the request has completed.
                let read = |buffer: &mut Vec<u8>, record| unsafe {
                    ReadFile(self.as_raw_handle(), buffer.as_mut_ptr(), READ_BYTES as u32, null_mut(), record)
                };
                state.has_ended = state.reading.begin(read).is_err();
            }
            // A write of nothing arrives as a read of nothing, which is not the end.
            match state.reading.finish(&self.handle) {
                Some(Ok(count)) => state.unread = 0..count,
                Some(Err(_)) => state.has_ended = true,
                None => return state.has_ended,
            }
        }
        true
    }

    pub fn read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut state = lock(&self.state);
        if !self.fill(&mut state) {
            return Err(ErrorKind::WouldBlock.into());
        }
        let count = buffer.len().min(state.unread.len());
        buffer[..count].copy_from_slice(&state.reading.buffer[state.unread.start..][..count]);
        state.unread.start += count;
        Ok(count)
    }

    pub fn pending_bytes(&self) -> usize {
        let (mut state, mut waiting) = (lock(&self.state), 0);
        // In this order, bytes that arrive in between are counted once at most.
        if self.fill(&mut state) {
            // SAFETY: it only fills in the one number.
            unsafe {
                PeekNamedPipe(self.as_raw_handle(), null_mut(), 0, null_mut(), &mut waiting, null_mut())
            };
        }
        state.unread.len() + waiting as usize
    }

    pub fn write(&self, bytes: &[u8]) -> io::Result<usize> {
        let writing = &mut lock(&self.state).writing;
        writing.finish(&self.handle).transpose()?;
        if writing.is_under_way {
            return Err(ErrorKind::WouldBlock.into());
        }
        writing.buffer = bytes[..bytes.len().min(CAPACITY as usize)].to_vec();
        // SAFETY: the buffer and the record are left alone until the request has completed.
        writing.begin(|buffer, record| unsafe {
            WriteFile(self.as_raw_handle(), buffer.as_ptr(), buffer.len() as u32, null_mut(), record)
        })?;
        Ok(writing.buffer.len())
    }
}

impl Source for Pipe {
    fn is_ready(&self, interest: Interest) -> bool {
        let mut state = lock(&self.state);
        state.writing.finish(&self.handle);
        let has_room = !state.writing.is_under_way;
        match interest {
            Interest::Read => self.fill(&mut state),
            Interest::Write => has_room,
            Interest::ReadOrWrite => has_room || self.fill(&mut state),
            Interest::Hangup => state.has_ended,
        }
    }
}

impl AsRawHandle for Pipe {
    fn as_raw_handle(&self) -> RawHandle {
        self.handle.as_raw_handle()
    }
}

impl Drop for Pipe {
    fn drop(&mut self) {
        let mut state = lock(&self.state);
        state.reading.abandon(&self.handle);
        state.writing.abandon(&self.handle);
    }
}

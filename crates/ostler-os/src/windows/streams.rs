//! The standard streams that the caller passed in, and the pipes that carry a command's output.

use std::fs::File;
use std::io::{self, IsTerminal, PipeWriter, Read};
use std::os::windows::io::{AsHandle, AsRawHandle, BorrowedHandle, IntoRawHandle, OwnedHandle};

use ostler_core::model::process::ProcessId;
use windows_sys::Win32::Foundation::{CloseHandle, CompareObjectHandles};
use windows_sys::Win32::Storage::FileSystem::{FILE_TYPE_PIPE, GetFileType};
use windows_sys::Win32::System::Console::{
    GetStdHandle, STD_ERROR_HANDLE, STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, SetStdHandle,
};

pub use super::outlet::Outlet;
use super::pipe::{self, Pipe};
use super::wait::{Interest, Source};
pub use crate::common::words::{Flow, Interposed};

/// The reading end of a pipe, which never waits.
pub struct Tap(Pipe);

impl Read for &Tap {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl Source for Tap {
    fn is_ready(&self, interest: Interest) -> bool {
        self.0.is_ready(interest)
    }
}

/// The reading end of a pipe, which waits as a file would.
pub struct Patient(pub(super) Tap);

impl Read for Patient {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        super::wait::Wait::for_one(self, Interest::Read, None);
        (&self.0).read(buffer)
    }
}

impl Source for Patient {
    fn is_ready(&self, interest: Interest) -> bool {
        self.0.is_ready(interest)
    }
}

pub fn has_terminal() -> bool {
    io::stdin().is_terminal() || io::stdout().is_terminal() || io::stderr().is_terminal()
}

pub(super) fn nothing() -> io::Result<OwnedHandle> {
    Ok(File::options().read(true).write(true).open("NUL")?.into())
}

/// Closes our copies of what the caller passed, so that only the command holds them open.
pub fn let_go(keeps_stderr: bool) {
    const STREAMS: [u32; 3] = [STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE];
    for stream in &STREAMS[..if keeps_stderr { 2 } else { 3 }] {
        let Ok(nothing) = nothing() else { return };
        // SAFETY: no value of ours owns a standard handle, and one that two streams share is closed last.
        unsafe {
            let former = GetStdHandle(*stream);
            SetStdHandle(*stream, nothing.into_raw_handle());
            if STREAMS.iter().all(|other| GetStdHandle(*other) != former) {
                CloseHandle(former);
            }
        }
    }
}

/// Standard input as something to wait for and read without a buffer.
pub fn stdin() -> io::Result<Patient> {
    let (tap, mut writer) = pipe()?;
    std::thread::Builder::new().spawn(move || io::copy(&mut io::stdin(), &mut writer))?;
    Ok(Patient(tap))
}

/// That its reader has left shows only at the next write.
pub fn stdout() -> impl Source {
    struct Silent;
    impl Source for Silent {
        fn is_ready(&self, _: Interest) -> bool {
            false
        }
    }
    Silent
}

pub fn write_to_stderr_of(_: ProcessId, _: &str) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// A pipe has its full size from the start.
pub fn enlarge(_: &Tap) -> bool {
    false
}

pub fn shrink(_: &Tap) -> bool {
    true
}

pub fn pipe() -> io::Result<(Tap, PipeWriter)> {
    let (ours, writer) = Pipe::pair(&pipe::client())?;
    Ok((Tap(ours), OwnedHandle::from(writer).into()))
}

/// How many bytes wait in a pipe.
pub fn pending_bytes(pipe: &Tap) -> usize {
    pipe.0.pending_bytes()
}

pub fn interpose() -> io::Result<Interposed> {
    let mut relays = Vec::new();
    let mut relay = |stream: BorrowedHandle| -> io::Result<Option<PipeWriter>> {
        // The terminals of MSYS and Cygwin are pipes, which programs know by their names.
        // SAFETY: it takes only a handle.
        if unsafe { GetFileType(stream.as_raw_handle()) } != FILE_TYPE_PIPE || stream.is_terminal() {
            return Ok(None);
        }
        let (tap, writer) = pipe()?;
        relays.push((tap, Outlet::new(stream.try_clone_to_owned()?)?));
        Ok(Some(writer))
    };
    let (out, error) = (io::stdout(), io::stderr());
    let stdout = relay(out.as_handle())?;
    // Two pipes to one destination would lose the order of the writes.
    // SAFETY: it takes only handles.
    let stderr = if unsafe { CompareObjectHandles(out.as_raw_handle(), error.as_raw_handle()) } != 0 {
        stdout.as_ref().map(PipeWriter::try_clone).transpose()?
    } else {
        relay(error.as_handle())?
    };
    if let Some((_, outlet)) = relays.last_mut() {
        outlet.is_stderr = stderr.is_some();
    }
    Ok(Interposed { stdout, stderr, others: Vec::new(), relays })
}

/// No filter is recognised here, so the front is there to say what has to be said.
pub fn direct_stderr() -> Option<File> {
    None
}

pub fn write_if_possible(mut file: &File, line: &str) {
    let _ = io::Write::write_all(&mut file, line.as_bytes());
}

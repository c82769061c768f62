//! A pipe or socket of the caller. A write to it may wait, so a thread does the writing.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use windows_sys::Win32::System::IO::CancelSynchronousIo;

use super::lock;
use super::streams::{Flow, Tap};
use super::wait::{self, Interest, Source};

const CHUNK_BYTES: usize = 64 << 10;

pub struct Outlet {
    pub is_stderr: bool,
    to_writer: Sender<Arc<[u8]>>,
    writer: JoinHandle<()>,
    unsent: Arc<[u8]>,
    /// What became of `unsent`, once that is known.
    written: Arc<Mutex<Option<io::Result<()>>>>,
}

impl Outlet {
    pub(super) fn new(handle: OwnedHandle) -> io::Result<Self> {
        let (to_writer, chunks) = channel::<Arc<[u8]>>();
        let (written, mut file) = (Arc::new(Mutex::new(None)), File::from(handle));
        let report = Arc::clone(&written);
        let writer = std::thread::Builder::new().spawn(move || {
            for chunk in chunks {
                let result = file.write_all(&chunk);
                *lock(&report) = Some(result);
                wait::ring();
            }
        })?;
        Ok(Self { is_stderr: false, to_writer, writer, unsent: Arc::default(), written })
    }

    /// Passes on what can be passed without waiting. An error means that the reader has left.
    pub fn take_from(&mut self, mut source: &Tap) -> io::Result<Flow> {
        if self.unsent.is_empty() {
            let mut chunk = [0; CHUNK_BYTES];
            self.unsent = match source.read(&mut chunk) {
                Ok(count @ 1..) => chunk[..count].into(),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(Flow::SourceEmpty),
                _ => return Ok(Flow::SourceEnded),
            };
            self.to_writer.send(Arc::clone(&self.unsent)).map_err(io::Error::other)?;
        }
        let written = lock(&self.written).take().transpose()?;
        Ok(written.map_or(Flow::OutletFull, |()| Flow::Moved(std::mem::take(&mut self.unsent).len())))
    }

    pub fn write_if_possible(&self, bytes: &[u8]) {
        let _ = self.to_writer.send(bytes.into());
    }

    /// A pipe here counts bytes, so none of its room is wasted.
    pub fn could_hold(&self, _: usize) -> bool {
        false
    }

    /// A pipe has its full size from the start.
    pub fn make_room(&self, _: usize) {}

    /// What was taken from the source and has not been passed on.
    pub fn unsent(&self) -> &[u8] {
        &self.unsent
    }
}

impl Source for Outlet {
    fn is_ready(&self, interest: Interest) -> bool {
        interest != Interest::Hangup && (self.unsent.is_empty() || lock(&self.written).is_some())
    }
}

impl Drop for Outlet {
    /// The thread closes the caller's pipe as it ends.
    fn drop(&mut self) {
        if !self.unsent.is_empty() {
            // SAFETY: it takes only a handle.
            unsafe { CancelSynchronousIo(self.writer.as_raw_handle()) };
        }
    }
}

//! A script while it runs, and what came of it.

use std::io::Read;
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use super::{Process, Ran, wait_until};

/// Everything that has come from a stream so far.
pub struct Capture {
    bytes: Arc<Mutex<Vec<u8>>>,
    reader: JoinHandle<()>,
}

impl Capture {
    pub fn of(source: Option<impl Read + Send + 'static>) -> Self {
        let bytes = Arc::<Mutex<Vec<u8>>>::default();
        let sink = bytes.clone();
        let reader = thread::spawn(move || {
            let Some(mut source) = source else { return };
            let mut chunk = vec![0; 64 << 10];
            while let Ok(count @ 1..) = source.read(&mut chunk) {
                sink.lock().unwrap().extend(&chunk[..count]);
            }
        });
        Self { bytes, reader }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes.lock().unwrap()).into_owned()
    }

    #[track_caller]
    pub fn finish(self) -> String {
        wait_until("the end of the output", || self.reader.is_finished());
        self.text()
    }
}

pub struct Running {
    child: Child,
    pub stdout: Capture,
    pub stderr: Capture,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let mut child = command.spawn().unwrap();
        let (stdout, stderr) = (Capture::of(child.stdout.take()), Capture::of(child.stderr.take()));
        Self { child, stdout, stderr }
    }

    /// The script's shell, or what it has become by `exec`.
    #[track_caller]
    pub fn process(&self) -> Process {
        Process::with_pid(self.child.id())
            .unwrap_or_else(|| panic!("the script has ended: {}", self.stderr.text()))
    }

    pub fn has_exited(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    /// Waits for its exit, and for the end of both streams.
    #[track_caller]
    pub fn finish(mut self) -> Ran {
        wait_until("a script to exit", || self.has_exited());
        let status = self.child.wait().unwrap();
        Ran { status, stdout: self.stdout.finish(), stderr: self.stderr.finish() }
    }
}

//! The priority of a process session. Unlike a process's niceness, it can be raised again with no privilege.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::thread::sleep;
use std::time::Duration;

use ostler_core::model::process::{Liveness, ProcessId};

use super::process::{liveness, path};

pub const LOWEST: i32 = 19;
/// The kernel takes one change in 100 ms, from all users together.
const RETRY_PAUSE: Duration = Duration::from_millis(21);
const ATTEMPTS: u32 = 50;

/// It stays that of one process, whoever gets its pid.
pub struct Autogroup {
    file: File,
    pub process: ProcessId,
    pub niceness: i32,
}

impl Autogroup {
    /// A process that forbids being inspected has none that we may change.
    pub fn of(id: ProcessId) -> Option<Self> {
        let file = File::options().read(true).write(true).open(path(id.pid, "autogroup")).ok()?;
        let mut line = [0; 64];
        let length = file.read_at(&mut line, 0).ok()?;
        let niceness = str::from_utf8(&line[..length]).ok()?.trim_end().rsplit(' ').next()?.parse().ok()?;
        (liveness(id) == Liveness::Alive).then_some(Self { file, process: id, niceness })
    }

    pub fn set(&self, niceness: i32) -> io::Result<()> {
        for _ in 0..ATTEMPTS {
            match io::Write::write_all(&mut &self.file, niceness.to_string().as_bytes()) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => sleep(RETRY_PAUSE),
                done => return done,
            }
        }
        Err(ErrorKind::WouldBlock.into())
    }
}

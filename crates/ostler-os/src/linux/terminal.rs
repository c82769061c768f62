//! The terminal of another process, which can be written to after that process has exited.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt};
use std::path::PathBuf;

use ostler_core::model::process::ProcessId;
use rustix::stdio::{stderr, stdin, stdout};
use rustix::termios::{LocalModes, tcgetattr};

use super::process::path;
use super::table::SYSTEM;

/// It is not held open, since whoever owns it may wait for its last user to leave.
pub struct Terminal {
    path: PathBuf,
    identity: (u64, i64, i64),
    foreground: i32,
}

/// A later terminal may get the same number, and not the same time of creation.
fn identity(file: &Metadata) -> (u64, i64, i64) {
    (file.rdev(), file.ctime(), file.ctime_nsec())
}

fn sends_signals(terminal: impl AsFd) -> Option<bool> {
    Some(tcgetattr(terminal).ok()?.local_modes.contains(LocalModes::ISIG))
}

/// Whether Ctrl-C on the terminal of our own standard streams is known to be a signal.
pub fn own_sends_signals() -> bool {
    [stdin(), stdout(), stderr()].into_iter().find_map(sends_signals) == Some(true)
}

impl Terminal {
    /// Its controlling terminal, if one of its standard streams is that.
    pub fn of(id: ProcessId) -> Option<Self> {
        let stat = SYSTEM.stat(id.pid).ok()??;
        let device = u64::from(stat.tty_nr.cast_unsigned());
        (0..3).find_map(|fd| {
            let link = path(id.pid, &format!("fd/{fd}"));
            let file =
                link.metadata().ok().filter(|it| it.file_type().is_char_device() && it.rdev() == device)?;
            Some(Self { path: fs::read_link(link).ok()?, identity: identity(&file), foreground: stat.tpgid })
        })
    }

    /// It never waits.
    pub fn write(&self, text: &str) -> io::Result<()> {
        self.open()?.write_all(text.as_bytes())
    }

    /// Whether Ctrl-C is a key like any other, as it is for an editor.
    pub fn is_raw(&self) -> bool {
        self.open().is_ok_and(|file| sends_signals(file) == Some(false))
    }

    /// Whether Ctrl-C went to this process group when the terminal was found.
    pub fn is_held_by(&self, group: u32) -> bool {
        self.foreground == group.cast_signed()
    }

    fn open(&self) -> io::Result<File> {
        let file =
            File::options().write(true).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY).open(&self.path)?;
        if identity(&file.metadata()?) != self.identity {
            return Err(io::ErrorKind::NotFound.into());
        }
        Ok(file)
    }
}

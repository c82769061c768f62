//! A small file for each session, through which its hooks agree on who waits and who tells the model.
//! It grows by a byte at each prompt, and at the start of each watcher.

use std::fs::{File, TryLockError};
use std::io::{self, Seek, Write};
use std::path::PathBuf;
use std::time::Duration;

use ostler_core::hosts::hook::WATCH_LIMIT;
use ostler_os::files;

use super::caller::Caller;

/// By then no watcher is left that has the file open.
const KEPT_FOR: Duration = WATCH_LIMIT.saturating_mul(2);

fn folder(caller: &Caller) -> PathBuf {
    caller.home.state.join("turns")
}

fn open(caller: &Caller) -> io::Result<File> {
    files::create_private_dir(&folder(caller))?;
    files::private().append(true).open(folder(caller).join(&caller.session))
}

/// Ends the session's earlier turn, and so sends away the watcher of that.
pub struct Turn {
    file: File,
    length: u64,
}

impl Turn {
    pub fn begin(caller: &Caller) -> io::Result<Self> {
        let mut file = open(caller)?;
        file.write_all(b"\n")?;
        Ok(Self { length: file.stream_position()?, file })
    }

    pub fn changes(caller: &Caller) -> io::Result<files::Changes> {
        files::Changes::of(&folder(caller).join(&caller.session))
    }

    pub fn is_over(&self) -> bool {
        self.file.metadata().is_ok_and(|found| found.len() > self.length)
    }
}

/// Runs `tell`, unless another hook of the session is telling the model now. Without the file it runs
/// all the same, since a notice that comes twice is better than none.
pub fn alone<T>(caller: &Caller, tell: impl FnOnce() -> T) -> Option<T> {
    let file = open(caller);
    let is_taken = file.as_ref().is_ok_and(|it| matches!(files::try_lock(it), Err(TryLockError::WouldBlock)));
    (!is_taken).then(tell)
}

pub fn remove_old(caller: &Caller) {
    crate::state::files::remove_older(&folder(caller), KEPT_FOR);
}

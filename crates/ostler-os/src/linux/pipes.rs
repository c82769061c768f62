//! The pipes that another process has open.

use std::fs::{self, File};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use ostler_core::model::process::ProcessId;
use ostler_core::tree::filters::Pipes;
use procfs::FromRead;
use procfs::process::Io;
use rustix::fs::{FileType, Stat, fstat, stat};

use super::process::path;
use crate::unix::numbered_entries;

pub fn of(id: ProcessId) -> Pipes {
    let mut pipes = Pipes::default();
    for fd in numbered_entries(path(id.pid, "fd")) {
        let link = path(id.pid, &format!("fd/{fd}"));
        let Some(pipe) = stat(&link).ok().and_then(number) else { continue };
        // The link's permissions are the mode in which the pipe was opened.
        if link.symlink_metadata().is_ok_and(|link| !link.permissions().readonly()) {
            pipes.outputs.insert(pipe);
        } else if fd == 0 || fs::read_link(&link).is_ok_and(|name| name.is_absolute()) {
            pipes.inputs.insert(pipe, unread_bytes(&link).unwrap_or(0));
        }
    }
    pipes.written_bytes = written_bytes(id);
    pipes
}

pub(super) fn written_bytes(id: ProcessId) -> u64 {
    Io::from_file(path(id.pid, "io")).map_or(0, |io| io.wchar)
}

/// The pipe on our own standard input.
pub fn own_input() -> Option<u64> {
    number(fstat(rustix::stdio::stdin()).ok()?)
}

fn number(file: Stat) -> Option<u64> {
    FileType::from_raw_mode(file.st_mode).is_fifo().then(|| file.st_dev.rotate_left(32) ^ file.st_ino)
}

/// It only asks, and reads nothing.
fn unread_bytes(link: &Path) -> Option<u64> {
    let pipe = File::options().read(true).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY).open(link).ok()?;
    rustix::io::ioctl_fionread(pipe).ok()
}

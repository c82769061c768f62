//! The regular files that another process has as its standard output and error.

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use ostler_core::model::process::ProcessId;

use super::process::{self, path};

/// Each is open for reading, at an offset of our own. The name of one that was deleted says so.
pub fn of(id: ProcessId) -> Vec<(PathBuf, File)> {
    let found: Vec<_> = ["fd/1", "fd/2"].into_iter().filter_map(|fd| open(&path(id.pid, fd))).collect();
    // Its pid may have gone to a stranger meanwhile.
    if found.is_empty() || process::read(id).is_some() { found } else { Vec::new() }
}

fn open(link: &Path) -> Option<(PathBuf, File)> {
    // Merely opening a named pipe or a device has effects, and taking hold of its place has none.
    let place = File::options().read(true).custom_flags(libc::O_PATH).open(link).ok()?;
    // The link's permissions are the mode in which the file was opened.
    if !place.metadata().ok()?.is_file() || link.symlink_metadata().ok()?.permissions().readonly() {
        return None;
    }
    let held = format!("/proc/self/fd/{}", place.as_raw_fd());
    let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(&held).ok()?;
    Some((fs::read_link(held).ok()?, file))
}

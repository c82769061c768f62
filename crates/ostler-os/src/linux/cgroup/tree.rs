//! Changing a v2 hierarchy. Every error names its file.

use std::fs::{self, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::fs::{Access, access};

use super::text;

/// A process that is exiting cannot be moved, and holds its cgroup until its memory is freed.
const PATIENCE: Duration = Duration::from_secs(2);

fn naming(path: &Path) -> impl FnOnce(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

pub fn name(folder: &Path) -> &str {
    folder.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// Already there is success.
pub fn create(folder: &Path) -> io::Result<()> {
    match fs::create_dir(folder) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        created => created.map_err(naming(folder)),
    }
}

pub fn set(folder: &Path, file: &str, value: impl ToString) -> io::Result<()> {
    let path = folder.join(file);
    let write = |mut file: fs::File| file.write_all(value.to_string().as_bytes());
    OpenOptions::new().write(true).open(&path).and_then(write).map_err(naming(&path))
}

pub fn admit(folder: &Path, pid: u32) -> io::Result<()> {
    set(folder, "cgroup.procs", pid)
}

/// A member in a pid namespace that we cannot see is listed as 0.
pub fn members(folder: &Path) -> Vec<u32> {
    text(&folder.join("cgroup.procs")).lines().filter_map(|pid| pid.parse().ok()).collect()
}

pub fn has_memory_controller(folder: &Path) -> bool {
    text(&folder.join("cgroup.controllers")).split_whitespace().any(|name| name == "memory")
}

/// The kernel refuses this while the cgroup itself has members, unless it is the machine's root.
pub fn share_memory_controller(folder: &Path) -> io::Result<()> {
    set(folder, "cgroup.subtree_control", "+memory")
}

/// The kernel refuses this while a child shares the controller in turn.
pub fn withdraw_memory_controller(folder: &Path) -> io::Result<()> {
    set(folder, "cgroup.subtree_control", "-memory")
}

/// The root of a container's cgroup namespace is an ordinary cgroup, and has a type.
pub fn is_machine_root(folder: &Path) -> bool {
    !folder.join("cgroup.type").exists()
}

pub fn is_writable(folder: &Path) -> bool {
    [".", "cgroup.procs", "cgroup.subtree_control"]
        .iter()
        .all(|file| access(folder.join(file), Access::WRITE_OK).is_ok())
}

/// Moves every process in or beneath `folder` to `refuge`, and removes it. Already gone is success.
pub fn dissolve(folder: &Path, refuge: &Path) -> io::Result<()> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match dissolve_once(folder, refuge) {
            Err(_) if !folder.exists() => return Ok(()),
            // A member forked or is exiting, or a nested cap was removed at the same time.
            Err(error)
                if matches!(error.kind(), ErrorKind::ResourceBusy | ErrorKind::NotFound)
                    && Instant::now() < deadline =>
            {
                sleep(Duration::from_millis(2));
            }
            result => return result,
        }
    }
}

fn dissolve_once(folder: &Path, refuge: &Path) -> io::Result<()> {
    // Writing 0 would move this process.
    for pid in members(folder).into_iter().filter(|pid| *pid != 0) {
        // It may have ended. If it stays, the removal fails.
        let _ = admit(refuge, pid);
    }
    for entry in fs::read_dir(folder).map_err(naming(folder))?.flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            dissolve_once(&entry.path(), refuge)?;
        }
    }
    fs::remove_dir(folder).map_err(naming(folder))
}

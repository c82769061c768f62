//! The files that processes write into tmpfs.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use ostler_core::guard::memory_files::{Files, OpenFile};
use ostler_core::model::process::ProcessId;

use super::process::path;
use super::senses::open_for_writing;
use super::{pipes, sizes};

const BLOCK_BYTES: u64 = 512;

pub struct SystemFiles;

impl Files for SystemFiles {
    fn written_bytes(&self, id: ProcessId) -> u64 {
        pipes::written_bytes(id)
    }

    fn open(&self, id: ProcessId) -> Vec<OpenFile> {
        let in_memory = open_for_writing(id.pid, 0).filter(|(handle, _)| {
            rustix::fs::statfs(handle).is_ok_and(|it| it.f_type == libc::TMPFS_MAGIC as rustix::fs::FsWord)
        });
        let describe = |(handle, file): (PathBuf, fs::Metadata)| {
            let created = file.created().ok().and_then(|time| time.try_into().ok());
            let details = fs::read_to_string(path(id.pid, "fdinfo").join(handle.file_name()?)).ok()?;
            let flags = details
                .lines()
                .find_map(|line| i32::from_str_radix(line.strip_prefix("flags:")?.trim(), 8).ok());
            Some(OpenFile {
                appends: flags? & libc::O_APPEND != 0,
                identity: (file.dev(), file.ino()),
                path: fs::read_link(&handle).ok()?,
                handle,
                created,
            })
        };
        in_memory.filter_map(describe).collect()
    }

    fn bytes(&self, file: &OpenFile) -> Option<u64> {
        let mut found = [&file.path, &file.handle].into_iter().filter_map(|path| path.metadata().ok());
        Some(found.find(|it| (it.dev(), it.ino()) == file.identity)?.blocks() * BLOCK_BYTES)
    }

    fn mapped_bytes(&self, id: ProcessId) -> u64 {
        sizes::shared_bytes(id)
    }
}

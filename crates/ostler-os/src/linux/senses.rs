//! How processes behave, as `/proc` shows it.

use std::cell::OnceCell;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::Duration;

use ostler_core::model::process::ProcessId;
use ostler_core::tree::filters::Pipes;
use ostler_core::tree::senses::{Client, Manner, Senses};
use procfs::FromRead;
use procfs::process::Io;

use super::connections::Connections;
use super::disposition::Disposition;
use super::process::{self, path};
use super::{calls, pipes, ports};
use crate::unix::numbered_entries;

/// Reads the machine's sockets at most once. Use a new one for each look.
#[derive(Default)]
pub struct SystemSenses(OnceCell<Connections>);

impl Senses for SystemSenses {
    fn manner(&self, id: ProcessId) -> Manner {
        let Some(disposition) = Disposition::of(id.pid) else { return Manner::default() };
        Manner {
            handles_term: disposition.handles(libc::SIGTERM),
            would_die_of_term: disposition.would_die_of(libc::SIGTERM),
            is_runnable: disposition.state == 'R',
            waits_for_disk: disposition.state == 'D',
        }
    }

    fn namespaces(&self, id: ProcessId) -> Option<[u64; 2]> {
        process::namespaces(id)
    }

    fn listens(&self, id: ProcessId) -> bool {
        !ports::Ports::default().of(id).is_empty()
    }

    fn pipes(&self, id: ProcessId) -> Pipes {
        pipes::of(id)
    }

    fn is_fed(&self, id: ProcessId) -> bool {
        super::sight::link(id.pid, "fd/0")
            .is_some_and(|it| it.starts_with("pipe:") || it.starts_with("socket:"))
    }

    fn written_bytes(&self, id: ProcessId) -> u64 {
        pipes::written_bytes(id)
    }

    /// A write to an eventfd has eight bytes, and an idle Node makes one every few seconds.
    fn output_stamp(&self, id: ProcessId) -> u64 {
        let Ok(io) = Io::from_file(path(id.pid, "io")) else { return 0 };
        let has_eventfd = process::open_files(id.pid).any(|file| file.as_os_str() == "anon_inode:[eventfd]");
        io.wchar.wrapping_sub(if has_eventfd { io.syscw.wrapping_mul(8) } else { 0 })
    }

    fn exact_cpu_time(&self, id: ProcessId) -> Option<Duration> {
        calls::exact_cpu_time(id.pid)
    }

    /// The kernel's count misses a file system in memory, and the open files miss those that are soon closed.
    fn file_writes(&self, id: ProcessId) -> u64 {
        let counted = Io::from_file(path(id.pid, "io")).map_or(0, |io| io.write_bytes);
        let stamps =
            open_for_writing(id.pid, 0).map(|(_, file)| file.len() ^ file.mtime_nsec().unsigned_abs());
        stamps.fold(counted, u64::wrapping_add)
    }

    fn has_file_open(&self, id: ProcessId) -> bool {
        open_for_writing(id.pid, 3).next().is_some()
    }

    fn clients(&self, id: ProcessId) -> Vec<Client> {
        let sockets = ports::sockets(id.pid);
        if sockets.is_empty() { Vec::new() } else { self.0.get_or_init(Connections::read).clients(&sockets) }
    }

    fn was_called_lately(&self, id: ProcessId) -> bool {
        let sockets = ports::sockets(id.pid);
        !sockets.is_empty() && self.0.get_or_init(Connections::read).was_called_lately(&sockets)
    }
}

/// Each file with its link in `/proc`.
pub(super) fn open_for_writing(pid: u32, lowest: u32) -> impl Iterator<Item = (PathBuf, fs::Metadata)> {
    let links = numbered_entries(path(pid, "fd"))
        .filter(move |fd| *fd >= lowest)
        .map(move |fd| path(pid, &format!("fd/{fd}")));
    // The link's permissions are the mode in which the file was opened.
    let writable = links.filter(|link| link.symlink_metadata().is_ok_and(|it| !it.permissions().readonly()));
    writable.filter_map(|link| link.metadata().ok().filter(fs::Metadata::is_file).map(|file| (link, file)))
}

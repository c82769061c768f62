//! The kernel's table of processes, as `/proc` shows it. Only the kernel's own "no such process"
//! means that one is gone: `/proc` can hide a live one, and any read can fail.

use std::ffi::OsString;
use std::fs;
use std::io::{self, ErrorKind, Read};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use ostler_core::model::process::{Seen, Unreadable};
use procfs::FromRead;
use procfs::process::{Stat, Status};
use rustix::fs::{Dir, FileType, readlinkat};
use rustix::io::Errno;

use crate::unix::is_gone;

/// `root` is `/proc`, or a folder that stands in for it.
#[derive(Clone, Copy)]
pub struct Table<'a> {
    pub root: &'a str,
}

pub const SYSTEM: Table = Table { root: "/proc" };

impl Table<'_> {
    pub fn path(self, pid: u32, file: &str) -> PathBuf {
        format!("{}/{pid}/{file}", self.root).into()
    }

    fn get<T>(self, pid: u32, file: &str, read: impl Fn(PathBuf) -> io::Result<T>) -> Seen<Option<T>> {
        match read(self.path(pid, file)) {
            Ok(found) => Ok(Some(found)),
            Err(_) if is_gone(pid) => Ok(None),
            Err(error) if is_withheld(&error) => Err(Unreadable::Hidden(pid)),
            Err(error) => Err(Unreadable::failed(self.path(pid, file).display(), error)),
        }
    }

    /// The kernel cuts a name at 15 bytes, inside a character if need be, and the parsers take only UTF-8.
    fn parse<T: FromRead>(self, pid: u32, file: &str) -> Seen<Option<T>> {
        self.get(pid, file, |path| {
            T::from_read(String::from_utf8_lossy(&read_whole(path)?).as_bytes()).map_err(io::Error::other)
        })
    }

    /// A zombie has one too.
    pub fn stat(self, pid: u32) -> Seen<Option<Stat>> {
        self.parse(pid, "stat")
    }

    pub fn status(self, pid: u32) -> Seen<Option<Status>> {
        self.parse(pid, "status")
    }

    /// Empty for a process that is gone, or that forbids being inspected.
    pub fn bytes(self, pid: u32, file: &str) -> Seen<Vec<u8>> {
        Ok(Unreadable::unless_hidden(self.get(pid, file, read_whole))?.unwrap_or_default())
    }

    pub fn strings(self, pid: u32, file: &str) -> Seen<Vec<String>> {
        let bytes = self.bytes(pid, file)?;
        let text = String::from_utf8_lossy(&bytes);
        Ok(text.split('\0').filter(|word| !word.is_empty()).map(str::to_owned).collect())
    }

    /// Empty for a process that is gone, or that forbids being inspected.
    pub fn open_files(self, pid: u32) -> Seen<impl Iterator<Item = PathBuf> + use<>> {
        let open = |path| Ok(Dir::new(fs::File::open(path)?)?);
        let mut folder = Unreadable::unless_hidden(self.get(pid, "fd", open))?;
        // Reading each link from its folder saves a walk through `/proc`.
        let links = std::iter::from_fn(move || {
            let folder = folder.as_mut()?;
            let entry = folder.read()?.ok().filter(|entry| entry.file_type() != FileType::Directory);
            Some(entry.and_then(|entry| readlinkat(folder.fd().ok()?, entry.file_name(), Vec::new()).ok()))
        });
        Ok(links.flatten().map(|link| OsString::from_vec(link.into_bytes()).into()))
    }

    /// Every process that is not hidden from us, zombies included.
    pub fn all(self) -> Seen<Vec<Stat>> {
        self.pids()?
            .into_iter()
            .filter_map(|pid| Unreadable::unless_hidden(self.stat(pid)).transpose())
            .collect()
    }

    pub fn pids(self) -> Seen<Vec<u32>> {
        numbers_in(self.root.into()).map_err(|error| Unreadable::failed(self.root, error))
    }

    /// The pids of the children of all its threads, hidden ones and zombies included.
    pub fn children(self, pid: u32) -> Seen<Vec<u32>> {
        let mut children = Vec::new();
        for thread in self.get(pid, "task", numbers_in)?.unwrap_or_default() {
            children.extend(self.children_of_thread(pid, thread)?);
        }
        Ok(children)
    }

    /// In the order in which it got them.
    pub fn children_of_thread(self, pid: u32, thread: u32) -> Seen<Vec<u32>> {
        let list = self.get(pid, &format!("task/{thread}/children"), read_whole);
        // A thread that has ended has passed its children on.
        let list = Unreadable::unless_hidden(list)?.unwrap_or_default();
        Ok(String::from_utf8_lossy(&list)
            .split_ascii_whitespace()
            .filter_map(|child| child.parse().ok())
            .collect())
    }
}

/// These files claim to be empty, so `fs::read` would take one in many small pieces.
pub fn read_whole(path: impl AsRef<Path>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(4096);
    fs::File::open(path)?.take(u64::MAX).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn is_withheld(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied)
        || Errno::from_io_error(error) == Some(Errno::SRCH)
}

fn numbers_in(folder: PathBuf) -> io::Result<Vec<u32>> {
    let mut numbers = Vec::new();
    for entry in fs::read_dir(folder)? {
        numbers.extend(entry?.file_name().to_str().and_then(|name| name.parse::<u32>().ok()));
    }
    Ok(numbers)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Above the kernel's highest pid.
    const NOBODY: u32 = 5_000_000;

    #[test]
    fn gone_hidden_and_failed_are_told_apart() {
        let (folder, own) = (tempfile::tempdir().unwrap(), std::process::id());
        let table = Table { root: folder.path().to_str().unwrap() };
        assert!(matches!(table.stat(NOBODY), Ok(None)));
        assert_eq!(table.children(NOBODY), Ok(Vec::new()));
        assert_eq!(table.stat(own).unwrap_err(), Unreadable::Hidden(own));
        assert_eq!(table.children(own), Err(Unreadable::Hidden(own)));

        // A folder opens like a file, and then cannot be read.
        for file in ["stat", "cmdline", "task/1/children"] {
            fs::create_dir_all(table.path(own, file)).unwrap();
        }
        let errors = [table.stat(own).err(), table.all().err(), table.children(own).err()];
        for error in errors.into_iter().chain([table.strings(own, "cmdline").err()]) {
            assert!(matches!(&error, Some(Unreadable::Failed(why)) if why.contains(table.root)), "{error:?}");
        }
    }

    #[test]
    fn a_name_that_is_cut_inside_a_character_is_read() {
        let (folder, own) = (tempfile::tempdir().unwrap(), std::process::id());
        let table = Table { root: folder.path().to_str().unwrap() };
        let status = fs::read_to_string(SYSTEM.path(own, "status")).unwrap();
        let rest = status.split_once('\n').unwrap().1;
        fs::create_dir(table.path(own, "")).unwrap();
        fs::write(table.path(own, "status"), [b"Name:\ta\xe6\x9c\n", rest.as_bytes()].concat()).unwrap();
        assert_eq!(table.status(own).unwrap().unwrap().pid.unsigned_abs(), own);
    }
}

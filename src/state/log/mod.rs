//! A lease's log: one file that keeps the head and the tail of any amount of output.
//!
//! When the file has used all the room that it can get, the first and last eighths are kept, with a marker between them
//! that counts what was dropped. The marker has a fixed place and width, and is blanked while bytes
//! are moved, so that a reader can tell where in the whole output each byte of the file belongs.

mod reader;

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

use ostler_core::model::lease::{self, Lease};
use ostler_core::settings::Size;
use ostler_core::storage::logs;
use ostler_os::{files, memory};

pub use reader::Reader;

use crate::state::files::{in_folder, is_replaced, replace};
use crate::state::home::Home;
use crate::state::records;

/// The room that all logs share.
pub struct Pool {
    pub home: Home,
    pub total: u64,
}

impl Pool {
    /// The records say what the others have taken, with no daemon alive.
    fn allows(&self, lease: &str, size: u64) -> bool {
        let others = records::all(&self.home).into_iter().filter(|entry| entry.lease.id != lease);
        logs::may_grow(size, self.total, others.map(|entry| entry.lease.log_room()))
    }
}

/// The ids of the leases that have a log.
pub fn leases(home: &Home) -> impl Iterator<Item = String> + use<> {
    let files = fs::read_dir(home.logs()).into_iter().flatten().flatten();
    files
        .filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".log")?.to_owned()))
        .filter(|id| lease::is_id(id))
}

pub fn bytes(limit: Size) -> u64 {
    limit.bytes(|| memory::read().map_or(0, |memory| memory.total_bytes))
}

fn kept_bytes(limit: u64) -> u64 {
    limit / 8
}

/// It names the lease, so that output which quotes another log is not taken for it.
pub fn marker(lease: &str, dropped: Option<u64>) -> String {
    let count = dropped.map_or("some".to_owned(), |dropped| dropped.to_string());
    format!("{:<80}\n", format!("\n[ostler dropped {count} bytes here from the log of {lease}]"))
}

pub struct Log {
    path: PathBuf,
    lease: String,
    pool: Pool,
    limit: u64,
    /// The limits that it may yet be given.
    larger: std::vec::IntoIter<u64>,
    has_grown: bool,
    file: Option<File>,
    length: u64,
    dropped: u64,
    /// What could not be written.
    pub lost: u64,
}

impl Log {
    /// The file is made when there is something to put in it.
    pub fn new(pool: Pool, lease: &Lease) -> Self {
        let mut larger = logs::steps(lease.terms.log_limit).into_iter();
        Self {
            path: pool.home.log(&lease.id),
            lease: lease.id.clone(),
            pool,
            limit: larger.next().unwrap_or_default(),
            larger,
            has_grown: false,
            file: None,
            length: 0,
            dropped: 0,
            lost: 0,
        }
    }

    /// What it has taken from the pool. Its least share does not count until it has filled that.
    pub fn room(&self) -> u64 {
        if self.has_grown || self.dropped > 0 { self.limit } else { 0 }
    }

    pub fn create(&mut self) -> io::Result<()> {
        self.file().map(drop)
    }

    /// Output that cannot be stored is lost, so that a full disk neither blocks nor breaks the writer.
    pub fn append(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            match self.append_some(bytes) {
                Ok(count @ 1..) => bytes = &bytes[count..],
                _ => break,
            }
        }
        self.lost += bytes.len() as u64;
    }

    /// Puts it back if the state folder was deleted, or replaced by a copy.
    pub fn restore(&mut self) {
        let Some(old) =
            self.file.as_mut().filter(|old| is_replaced(&self.path, files::identity_of(old).ok()))
        else {
            return;
        };
        let _ = files::create_private_dir(&self.pool.home.logs());
        match replace(&self.path, |new| old.rewind().and_then(|()| io::copy(old, new)).map(drop)) {
            Ok(new) => *old = new,
            Err(_) => drop(old.seek(SeekFrom::End(0))),
        }
    }

    fn append_some(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.length >= self.limit {
            // The marker's place follows from the limit, so that stays once there is one.
            match self.larger.next().filter(|size| self.dropped == 0 && self.pool.allows(&self.lease, *size))
            {
                Some(size) => (self.limit, self.has_grown) = (size, true),
                None => self.drop_the_middle()?,
            }
        }
        let room = usize::try_from(self.limit - self.length).unwrap_or(usize::MAX);
        let count = self.file()?.write(&bytes[..bytes.len().min(room)])?;
        self.length += count as u64;
        Ok(count)
    }

    fn file(&mut self) -> io::Result<&mut File> {
        let file = match self.file.take() {
            Some(file) => file,
            None => in_folder(&self.path, || files::private().truncate(true).open(&self.path))?,
        };
        Ok(self.file.insert(file))
    }

    fn drop_the_middle(&mut self) -> io::Result<()> {
        let (kept, length) = (kept_bytes(self.limit), self.length);
        let blank = marker(&self.lease, None);
        let old_marker = if self.dropped == 0 { 0 } else { blank.len() as u64 };
        let dropped = self.dropped + length - 2 * kept - old_marker;
        let counted = marker(&self.lease, Some(dropped));
        let tail_start = kept + blank.len() as u64;

        let file = self.file()?;
        write_at(file, kept, blank.as_bytes())?;
        let mut chunk = vec![0; kept.min(64 << 10) as usize];
        for offset in (0..kept).step_by(chunk.len()) {
            let size = chunk.len().min((kept - offset) as usize);
            file.seek(SeekFrom::Start(length - kept + offset))?;
            file.read_exact(&mut chunk[..size])?;
            write_at(file, tail_start + offset, &chunk[..size])?;
        }
        file.set_len(tail_start + kept)?;
        write_at(file, kept, counted.as_bytes())?;
        (self.length, self.dropped) = (file.seek(SeekFrom::End(0))?, dropped);
        Ok(())
    }
}

fn write_at(file: &mut File, offset: u64, bytes: &[u8]) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset))?;
    file.write_all(bytes)
}

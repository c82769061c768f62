//! Records: one small file for each process at the top of a lease's tree.
//!
//! They let a new daemon find what an old one knew or never heard, and let a keeper with no daemon
//! see that part of its tree is pinned. A record is lines of JSON, only ever appended, and the last
//! whole line counts. So a crash or a full disk in the middle of a write loses that write alone.
//!
//! Whatever a record protects from a keeper's reclaim is shielded from that keeper's death too.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};

use ostler_core::model::lease::Lease;
use ostler_core::model::process::{Process, ProcessId, Seen, Unreadable};
use ostler_core::text::secrets;
use ostler_core::tree::snapshot::is_unplaced;
use ostler_os::{child, files};
use serde::{Deserialize, Serialize};

use crate::state::files::{in_folder, is_replaced};
use crate::state::home::Home;

const VERSION: u32 = 1;
const REWRITE_AFTER_BYTES: usize = 256 << 10;

#[derive(Serialize, Deserialize)]
pub struct Entry<'a> {
    version: u32,
    pub top: ProcessId,
    pub lease: Cow<'a, Lease>,
}

fn path(home: &Home, top: ProcessId) -> PathBuf {
    home.records().join(format!("{}-{}-{}.json", top.namespace, top.pid, top.start))
}

/// Running keepers of earlier releases look for this name.
pub fn memory_stops_path(home: &Home, keeper: ProcessId) -> PathBuf {
    path(home, keeper).with_extension("verdicts")
}

fn line(top: ProcessId, lease: &Lease) -> io::Result<Vec<u8>> {
    // The line feed comes first, to end whatever a failed write left.
    let mut line = vec![b'\n'];
    serde_json::to_writer(&mut line, &Entry { version: VERSION, top, lease: Cow::Borrowed(lease) })?;
    Ok(line)
}

/// A keeper's own record, locked for as long as the keeper lives.
pub struct Record {
    top: ProcessId,
    file: Option<File>,
    written: usize,
    is_shielded: bool,
    /// The file says that the tree around the lease may end it.
    says_unplaced: bool,
}

impl Record {
    /// If the file cannot be made, [`Self::write`] tries again and gives the reason.
    pub fn open(home: &Home, keeper: ProcessId) -> Self {
        Self {
            top: keeper,
            file: create(&path(home, keeper)).ok(),
            written: 0,
            is_shielded: false,
            says_unplaced: false,
        }
    }

    pub fn write(&mut self, home: &Home, lease: &Lease) -> io::Result<()> {
        if lease.must_outlive_keepers() && !std::mem::replace(&mut self.is_shielded, true) {
            child::shield(self.top);
        }
        let (path, has_been_placed) = (path(home, self.top), self.says_unplaced && !is_unplaced(lease));
        let written = self.append(&path, &line(self.top, lease)?);
        match written {
            Ok(()) => self.says_unplaced = is_unplaced(lease),
            // A keeper with no record is left alone.
            Err(_) if has_been_placed => _ = fs::remove_file(path),
            Err(_) => {}
        }
        written
    }

    fn append(&mut self, path: &Path, line: &[u8]) -> io::Result<()> {
        let is_in_place = |file: &File| !is_replaced(path, files::identity_of(file).ok());
        match &mut self.file {
            Some(file) if self.written < REWRITE_AFTER_BYTES && is_in_place(file) => file.write_all(line)?,
            Some(_) => (self.file, self.written) = (Some(replace(path, line)?), 0),
            None => self.file.insert(create(path)?).write_all(line)?,
        }
        self.written += line.len();
        Ok(())
    }

    /// Puts a new file in place of whatever has become of the old one.
    pub fn restore(&mut self, home: &Home, lease: &Lease) -> io::Result<()> {
        let line = line(self.top, lease)?;
        (self.file, self.written) = (Some(replace(&path(home, self.top), &line)?), line.len());
        self.says_unplaced = is_unplaced(lease);
        Ok(())
    }
}

fn create(path: &Path) -> io::Result<File> {
    let file = in_folder(path, || files::private().truncate(true).open(path))?;
    let _ = files::try_lock(&file);
    Ok(file)
}

fn replace(path: &Path, line: &[u8]) -> io::Result<File> {
    let fill = |file: &mut File| {
        let _ = files::try_lock(file);
        file.write_all(line)
    };
    in_folder(path, || super::files::replace(path, fill))
}

/// Writes the record of a process that has no keeper to do it.
pub fn write(home: &Home, top: ProcessId, lease: &Lease) -> io::Result<()> {
    if lease.must_outlive_keepers() {
        child::shield(top);
    }
    replace(&path(home, top), &line(top, lease)?).map(drop)
}

/// The last whole line, and whether anything comes after it.
fn last_entry(path: &Path) -> Seen<Option<(Entry<'static>, bool)>> {
    let bytes = match fs::read(path) {
        Ok(bytes) => bytes,
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        Err(error) => return Err(Unreadable::failed(path.display(), error)),
    };
    let mut lines = bytes.rsplit(|byte| *byte == b'\n').enumerate();
    let last = lines.find_map(|(skipped, line)| Some((serde_json::from_slice(line).ok()?, skipped > 0)));
    last.map(Some).ok_or_else(|| {
        Unreadable::failed(path.display(), "it is damaged, and may hold a pin until it is deleted")
    })
}

fn read_file(path: &Path) -> Option<Entry<'static>> {
    Some(last_entry(path).ok()??.0)
}

/// The last that was written whole. `None` if there is surely no record.
pub fn read(home: &Home, top: ProcessId) -> Seen<Option<Lease>> {
    let entry = last_entry(&path(home, top))?.filter(|(entry, _)| entry.top == top);
    Ok(entry.map(|(entry, _)| entry.lease.into_owned()))
}

/// The lease whose tree starts at a process, for a look that may end in signals. A record that may have
/// missed a pin is an error.
///
/// A folder that is closed to us counts as an empty one, or nothing could be reclaimed in a sandbox. Pins
/// hold all the same: a keeper without a record is left alone, and keepers are told of the other pins.
pub fn claim(home: &Home, process: &Process) -> Seen<Option<Lease>> {
    let path = path(home, process.id);
    let (entry, is_torn) = match last_entry(&path) {
        Ok(Some(found)) if found.0.top == process.id => found,
        Err(why) if fs::symlink_metadata(&path).is_ok() => return Err(why),
        _ => return Ok(None),
    };
    let lease = entry.lease.into_owned();
    if is_torn && !lease.is_protected() {
        return Err(Unreadable::failed(path.display(), "its end is damaged"));
    }
    // This is the one case in which a live keeper's tree is reclaimed without its word.
    if is_unplaced(&lease) && process.is_keeper() && !is_held(home, process.id)? {
        return Err(Unreadable::failed(path.display(), "it is a copy"));
    }
    Ok(Some(lease))
}

/// Every record of a version that this release knows.
pub fn all(home: &Home) -> Vec<Entry<'static>> {
    paths(home).filter_map(|file| read_file(&file)).filter(|entry| entry.version <= VERSION).collect()
}

fn paths(home: &Home) -> impl Iterator<Item = PathBuf> {
    let files = fs::read_dir(home.records()).into_iter().flatten().flatten().map(|file| file.path());
    files.filter(|file| file.extension().is_some_and(|extension| extension == "json"))
}

/// The newest that any record says of a lease. If none speaks of it, a damaged one may be its.
pub fn find(home: &Home, id: &str) -> Seen<Option<Lease>> {
    let copies = all(home).into_iter().map(|entry| entry.lease.into_owned()).filter(|lease| lease.id == id);
    match copies.max_by_key(|lease| lease.terms.revision) {
        None => paths(home).try_for_each(|path| last_entry(&path).map(drop)).map(|()| None),
        newest => Ok(newest),
    }
}

/// Overwrites the credentials that a keeper of an older release has written in its record.
pub fn mask(home: &Home, keeper: ProcessId) {
    let _ = mask_file(&path(home, keeper), secrets::overwrite_in_json);
}

/// Such a keeper also names a command that it cannot run, unmasked, in the log.
pub fn mask_log(home: &Home, lease: &Lease) {
    let log = home.log(&lease.id);
    if fs::metadata(&log).is_ok_and(|it| it.len() <= secrets::MAX_READ as u64) {
        let _ = mask_file(&log, secrets::overwrite_in_log);
    }
}

/// The same for every record, draft and stop over memory, and for ledgers that were set aside.
pub fn mask_all(home: &Home) {
    let files = |folder| fs::read_dir(folder).into_iter().flatten().flatten().map(|file| file.path());
    for file in files(home.records()) {
        if mask_file(&file, secrets::overwrite_in_json).unwrap_or(false)
            && let Some(entry) = read_file(&file)
        {
            mask_log(home, &entry.lease);
        }
    }
    let is_set_aside =
        |file: &PathBuf| file.file_name().is_some_and(|it| it.to_string_lossy().contains(".corrupt-"));
    for file in files(home.state.clone()).filter(is_set_aside) {
        let _ = mask_once(&file);
    }
}

/// A ledger can take seconds, so one that is done is marked as read-only.
fn mask_once(path: &Path) -> io::Result<()> {
    let mut permissions = fs::metadata(path)?.permissions();
    if permissions.readonly() {
        return Ok(());
    }
    mask_file(path, secrets::overwrite_in_json)?;
    permissions.set_readonly(true);
    fs::set_permissions(path, permissions)
}

/// In place, since its keeper may hold it open. Only bytes that were read are written, and keepers only append.
fn mask_file(path: &Path, overwrite: fn(&mut [u8]) -> bool) -> io::Result<bool> {
    let (mut file, mut bytes) = (File::options().read(true).write(true).open(path)?, Vec::new());
    file.read_to_end(&mut bytes)?;
    let has_changed = overwrite(&mut bytes);
    if has_changed {
        file.rewind()?;
        file.write_all(&bytes)?;
    }
    Ok(has_changed)
}

/// The lock tells whether a keeper lives even where its pid means nothing to us.
pub fn is_held(home: &Home, keeper: ProcessId) -> Seen<bool> {
    let path = path(home, keeper);
    match File::open(&path) {
        Ok(file) => Ok(files::is_locked(&file)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        Err(error) => Err(Unreadable::failed(path.display(), error)),
    }
}

pub fn remove(home: &Home, top: ProcessId) {
    let _ = [path(home, top), memory_stops_path(home, top)].map(fs::remove_file);
}

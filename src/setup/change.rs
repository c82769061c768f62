//! A change to one of the user's files: reading it, showing it, and making it in one step.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use ostler_core::model::failure::{Code, Doing, Result};
use ostler_os::files;
use similar::TextDiff;

use crate::state::files::{MAX_BYTES, read_bytes, replace};

const NO_ROOM: [ErrorKind; 3] = [ErrorKind::StorageFull, ErrorKind::QuotaExceeded, ErrorKind::FileTooLarge];

/// Makes this user's setups take turns, until the result is dropped. Where the system cannot lock,
/// [`Change::make`] still refuses a file that has changed since it was read.
pub fn take_turn() -> Option<File> {
    let lock = files::lock_of_user(&etcetera::home_dir().ok()?).ok()?;
    if let Err(TryLockError::WouldBlock) = lock.try_lock() {
        crate::say("waiting for another `ostler setup` to finish");
        lock.lock().ok()?;
    }
    Some(lock)
}

pub struct Change {
    pub path: PathBuf,
    /// `None` where there is no file.
    pub before: Option<String>,
    pub after: Option<String>,
    /// How many folders around a removed file go with it, if they are empty.
    pub folders_to_remove: usize,
}

impl Change {
    /// One that leaves the file as it is.
    pub fn read(path: PathBuf) -> Result<Self> {
        let before = contents(&path).doing(format_args!("read {}", path.display()))?;
        Ok(Self { path, after: before.clone(), before, folders_to_remove: 0 })
    }

    pub fn is_needed(&self) -> bool {
        self.before != self.after
    }

    pub fn diff(&self) -> String {
        let [before, after] = [&self.before, &self.after].map(|text| text.as_deref().unwrap_or_default());
        // Context would put the user's other settings, and so perhaps a key, on the screen.
        TextDiff::from_lines(before, after).unified_diff().context_radius(0).to_string()
    }

    pub fn check_is_writable(&self) -> Result<()> {
        let why = match fs::metadata(&self.path) {
            _ if !self.is_needed() => return Ok(()),
            Ok(found) if found.permissions().readonly() => "is read-only; `--dry-run` shows what it needs",
            Err(_) if self.path.is_symlink() => "is a link to a file that does not exist",
            _ if self.after.as_ref().is_some_and(|text| text.len() as u64 > MAX_BYTES) => {
                "would be over the limit of 1 MiB"
            }
            _ => return Ok(()),
        };
        Err(Code::Refused.because(format!("{} {why}", self.path.display())))
    }

    pub fn make(&self) -> Result<()> {
        let path = self.path.display();
        match &self.after {
            _ if !self.is_needed() => Ok(()),
            None => self.remove().doing(format_args!("remove {path}")),
            Some(text) => self.write(text).doing(format_args!("write {path}")),
        }
    }

    fn remove(&self) -> io::Result<()> {
        self.check_is_unchanged()?;
        fs::remove_file(&self.path)?;
        let _ = self.path.ancestors().skip(1).take(self.folders_to_remove).try_for_each(fs::remove_dir);
        Ok(())
    }

    fn write(&self, text: &str) -> io::Result<()> {
        // A link into someone's repository of dotfiles stays a link.
        let target = if self.path.is_symlink() { fs::canonicalize(&self.path)? } else { self.path.clone() };
        fs::create_dir_all(target.parent().ok_or(ErrorKind::InvalidFilename)?)?;
        let replaced = replace(&target, |file| {
            if let Ok(model) = File::open(&target) {
                files::make_like(file, &model)?;
            }
            file.write_all(text.as_bytes())?;
            file.sync_all()?;
            self.check_is_unchanged()
        });
        match (replaced.map(drop), &self.before) {
            // No new file can stand in for one that has a second name or another owner, or is a mount.
            (Err(error), Some(before)) if !NO_ROOM.contains(&error.kind()) => {
                self.check_is_unchanged()?;
                overwrite(&target, text).inspect_err(|_| drop(overwrite(&target, before)))
            }
            (replaced, _) => replaced,
        }
    }

    fn check_is_unchanged(&self) -> io::Result<()> {
        if contents(&self.path)? == self.before {
            return Ok(());
        }
        Err(io::Error::other("another program changed it meanwhile; try again"))
    }
}

/// The file keeps its room until the new text is in, so the old text can always be put back.
fn overwrite(path: &Path, text: &str) -> io::Result<()> {
    let mut file = File::options().write(true).open(path)?;
    file.write_all(text.as_bytes())?;
    file.set_len(text.len() as u64)?;
    file.sync_all()
}

fn contents(path: &Path) -> io::Result<Option<String>> {
    match read_bytes(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        // It is written back, so no byte may be replaced.
        bytes => io::read_to_string(&bytes?[..]).map(Some),
    }
}

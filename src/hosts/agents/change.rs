//! A change to one of the user's files: reading it, showing it, and making it in one step.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use ostler_core::failure::{Code, Doing, Result};
use similar::TextDiff;
use tempfile::NamedTempFile;

const MAX_BYTES: u64 = 1 << 20;

pub struct Change {
    pub path: PathBuf,
    /// `None` where there is no file.
    pub before: Option<String>,
    pub after: Option<String>,
    is_runnable: bool,
}

impl Change {
    /// One that leaves the file as it is.
    pub fn read(path: PathBuf) -> Result<Self> {
        let before = contents(&path).doing(format_args!("read {}", path.display()))?;
        Ok(Self { path, after: before.clone(), before, is_runnable: false })
    }

    pub fn runnable(self) -> Self {
        Self { is_runnable: true, ..self }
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
        if self.is_needed() && fs::metadata(&self.path).is_ok_and(|found| found.permissions().readonly()) {
            let path = self.path.display();
            return Err(
                Code::Refused.because(format!("{path} is read-only; `--dry-run` shows what it needs"))
            );
        }
        Ok(())
    }

    pub fn make(&self) -> Result<()> {
        let path = self.path.display();
        match &self.after {
            _ if !self.is_needed() => Ok(()),
            None => fs::remove_file(&self.path).doing(format_args!("remove {path}")),
            Some(text) => self.replace(text).doing(format_args!("write {path}")),
        }
    }

    fn replace(&self, text: &str) -> io::Result<()> {
        // A link into someone's repository of dotfiles stays a link.
        let target = if self.path.is_symlink() { fs::canonicalize(&self.path)? } else { self.path.clone() };
        let folder = target.parent().ok_or(ErrorKind::InvalidFilename)?;
        fs::create_dir_all(folder)?;
        let mut file = NamedTempFile::with_prefix_in(".ostler-", folder)?;
        file.write_all(text.as_bytes())?;
        // A folder's permissions are those that a program in it needs.
        if let Ok(model) = fs::metadata(if self.is_runnable { folder } else { &target }) {
            file.as_file().set_permissions(model.permissions())?;
        }
        file.as_file().sync_all()?;
        if contents(&self.path)? != self.before {
            return Err(io::Error::other("another program changed it meanwhile; try again"));
        }
        file.persist(target).map(drop).map_err(|failure| failure.error)
    }
}

fn contents(path: &Path) -> io::Result<Option<String>> {
    match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
        Ok(found) if !found.is_file() => Err(io::Error::other("it is not a regular file")),
        Ok(found) if found.len() > MAX_BYTES => Err(io::Error::other("it is over the limit of 1 MiB")),
        Ok(_) => fs::read_to_string(path).map(Some),
    }
}

//! Replacing a file in one step, noticing that one was replaced, and reading one that a user has written.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;

use ostler_os::files;

pub const MAX_BYTES: u64 = 1 << 20;
const DRAFT_PREFIX: &str = ".ostler-";

/// Has `fill` write a private draft, which then takes the place of `path`. It leaves no draft if it fails.
pub fn replace(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<File> {
    // With no extension, whatever collects the files of that folder passes it over.
    let draft = path.with_file_name(format!("{DRAFT_PREFIX}{}", crate::new_id()));
    let mut file = files::private().create_new(true).open(&draft)?;
    match fill(&mut file).and_then(|()| fs::rename(&draft, path)) {
        Ok(()) => Ok(file),
        Err(error) => {
            let _ = fs::remove_file(draft);
            Err(error)
        }
    }
}

pub fn is_draft(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(DRAFT_PREFIX.as_bytes()))
}

/// Makes a file, and first its folder if that turns out to be missing.
pub fn in_folder(path: &Path, make: impl Fn() -> io::Result<File>) -> io::Result<File> {
    make().or_else(|_| files::create_private_dir(path.parent().unwrap_or(path)).and_then(|()| make()))
}

/// Whether the path now leads to another file, or to none. If that cannot be told, it does not.
pub fn is_replaced(path: &Path, former: Option<files::Identity>) -> bool {
    match files::identity(path) {
        Ok(found) => former.is_some_and(|former| former != found),
        Err(error) => matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory),
    }
}

/// It refuses what could hang or swamp the reader, such as a named pipe.
pub fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    match fs::metadata(path)? {
        found if !found.is_file() => Err(io::Error::other("it is not a regular file")),
        found if found.len() > MAX_BYTES => Err(io::Error::other("it is over the limit of 1 MiB")),
        _ => fs::read(path),
    }
}

/// For a file that is not written back. A link to the null device is an empty file.
pub fn read_text(path: &Path) -> io::Result<String> {
    match read_bytes(path) {
        Ok(bytes) => Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned()),
        Err(error) if error.kind() == ErrorKind::Other && fs::canonicalize(path)?.ends_with("dev/null") => {
            Ok(String::new())
        }
        Err(error) => Err(error),
    }
}

pub fn remove_older(folder: &Path, kept_for: std::time::Duration) {
    for file in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        let age = file.metadata().and_then(|found| found.modified()).ok().and_then(|at| at.elapsed().ok());
        if age.is_some_and(|age| age > kept_for) {
            let _ = std::fs::remove_file(file.path());
        }
    }
}

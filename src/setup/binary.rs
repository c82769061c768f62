//! The path by which a host is told to find ostler.

use std::env::{self, consts::EXE_SUFFIX};
use std::fs;
use std::path::{self, Path, PathBuf};

use ostler_core::model::failure::{Doing, Result};

/// A path of this program that outlasts an upgrade. Package managers keep each version in a folder
/// of its own and move a link, so of the paths that were typed or are on `PATH`, it is the one that
/// has least in common with the file's own.
pub fn stable_path() -> Result<PathBuf> {
    let own = env::current_exe().doing("find the path of ostler")?;
    let Ok(file) = fs::canonicalize(&own) else { return Ok(own) };

    let called = PathBuf::from(env::args_os().next().unwrap_or_default());
    let has_folder = called.parent().is_some_and(|folder| folder != Path::new(""));
    let typed = path::absolute(called).ok().filter(|_| has_folder).map(without_parent_steps);
    let folders = env::var_os("PATH").unwrap_or_default();
    let on_path = env::split_paths(&folders)
        .filter(|folder| folder.is_absolute())
        .map(|folder| folder.join(format!("ostler{EXE_SUFFIX}")));
    let links =
        typed.into_iter().chain(on_path).filter(|path| fs::canonicalize(path).is_ok_and(|it| it == file));
    let likeness = |path: &PathBuf| file.iter().filter(|name| path.iter().any(|it| it == *name)).count();
    Ok(links.chain([own]).min_by_key(likeness).unwrap_or(file))
}

/// `../bin/ostler` must not depend on the folder in which it was typed.
fn without_parent_steps(path: PathBuf) -> PathBuf {
    let resolved = path
        .ancestors()
        .find(|part| part.ends_with(".."))
        .and_then(|part| Some(fs::canonicalize(part).ok()?.join(path.strip_prefix(part).ok()?)));
    resolved.unwrap_or(path)
}

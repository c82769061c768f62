//! The path by which a host is told to find ostler.

use std::env::{self, consts::EXE_SUFFIX};
use std::fs;
use std::path::{self, Path, PathBuf};

use ostler_core::failure::{Doing, Result};

/// A path of this program that outlasts an upgrade. Package managers keep each version in a folder
/// of its own and move a link, so a link that was typed or is on `PATH` comes before the file itself.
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
    let is_link_to_it = |path: &PathBuf| {
        path.ancestors().any(Path::is_symlink) && fs::canonicalize(path).is_ok_and(|target| target == file)
    };
    Ok(typed.into_iter().chain(on_path).find(is_link_to_it).unwrap_or(own))
}

/// `../bin/ostler` must not depend on the folder in which it was typed.
fn without_parent_steps(path: PathBuf) -> PathBuf {
    let resolved = path
        .ancestors()
        .find(|part| part.ends_with(".."))
        .and_then(|part| Some(fs::canonicalize(part).ok()?.join(path.strip_prefix(part).ok()?)));
    resolved.unwrap_or(path)
}

//! Finding the project that holds a folder, from git's own files and without running git.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use ostler_core::model::lease::Origin;
use ostler_core::model::process::ProcessId;
use ostler_os::process;

/// The files that are read hold one path or one name.
const MAX_LINE_BYTES: u64 = 4096;

pub fn worktree(directory: &Path) -> Option<&Path> {
    directory.ancestors().find(|folder| git_folder(folder).is_some_and(|git| git.join("HEAD").is_file()))
}

pub fn origin(directory: &Path) -> Origin {
    let worktree = worktree(directory);
    Origin {
        directory: directory.to_string_lossy().into_owned(),
        project: worktree.unwrap_or(directory).to_string_lossy().into_owned(),
        branch: worktree.and_then(branch),
    }
}

pub fn origin_of_process(id: ProcessId) -> Option<Origin> {
    process::directory(id).map(|directory| origin(&directory))
}

/// Where a shell is once it has changed to each of these. One that only the shell could work out ends the way.
pub fn after_changing(start: &Path, folders: &[String]) -> PathBuf {
    let mut directory = start.to_owned();
    for typed in folders.iter().map(Path::new) {
        let in_home = ["~", "$HOME"].into_iter().find_map(|home| typed.strip_prefix(home).ok());
        let next = in_home.and_then(|rest| Some(std::env::home_dir()?.join(rest)));
        let Ok(next) = dunce::canonicalize(next.unwrap_or_else(|| directory.join(typed))) else { break };
        directory = next;
    }
    directory
}

/// A detached head has none.
pub fn branch(worktree: &Path) -> Option<String> {
    let head = line_of(&git_folder(worktree)?.join("HEAD"))?;
    // A repository that keeps its references in a reftable has this name in place of the real one.
    head.strip_prefix("ref: refs/heads/").filter(|name| *name != ".invalid").map(str::to_owned)
}

/// In a linked worktree or a submodule, `.git` is a file that points to it.
fn git_folder(worktree: &Path) -> Option<PathBuf> {
    let entry = worktree.join(".git");
    if fs::metadata(&entry).ok()?.is_dir() {
        return Some(entry);
    }
    Some(worktree.join(line_of(&entry)?.strip_prefix("gitdir: ")?))
}

fn line_of(file: &Path) -> Option<String> {
    let mut text = String::new();
    // Opening a FIFO would wait for ever.
    File::open(Some(file).filter(|it| it.is_file())?)
        .ok()?
        .take(MAX_LINE_BYTES)
        .read_to_string(&mut text)
        .ok()?;
    Some(text.trim_end().to_owned())
}

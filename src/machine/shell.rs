//! The user's shell, and what it runs as it starts.

use std::ffi::OsString;
use std::path::Path;
use std::{env, fs};

use ostler_core::hosts::start_up::Shell;
use ostler_core::hosts::zshenv;

const SYSTEM_ZSHENV: [&str; 2] = ["/etc/zshenv", "/etc/zsh/zshenv"];

pub fn path() -> OsString {
    env::var_os("SHELL").unwrap_or_else(|| "bash".into())
}

pub fn kind() -> Option<Shell> {
    Shell::at(&path().to_string_lossy())
}

/// Whether it runs something as it starts that a second one could neither repeat nor skip.
pub fn runs_early_code() -> bool {
    if kind() != Some(Shell::Zsh) {
        return env::var_os("BASH_ENV").is_some_and(|file| !file.is_empty());
    }
    !(own_zshenv().all(|text| zshenv::only_exports(&text)) && may_zsh_start_twice())
}

/// Whether the system's own start-up file does nothing that may not be done twice.
pub fn may_zsh_start_twice() -> bool {
    SYSTEM_ZSHENV.into_iter().filter_map(text_of).all(|text| zshenv::may_run_twice(&text))
}

/// The one in the home folder may be what has set `ZDOTDIR`, so both count.
pub fn own_zshenv() -> impl Iterator<Item = String> {
    let folders = ["HOME", "ZDOTDIR"].into_iter().filter_map(env::var_os);
    folders.filter_map(|folder| text_of(Path::new(&folder).join(".zshenv")))
}

fn text_of(file: impl AsRef<Path>) -> Option<String> {
    Some(String::from_utf8_lossy(&fs::read(file).ok()?).into_owned())
}

//! A launch of Codex without its shared daemon.

use std::ffi::OsString;
use std::process::{Command, Stdio};

use ostler_core::hosts::codex;
use ostler_os::streams;

/// Under the shared daemon, this launch's commands would run outside its session, and other
/// launches' commands inside it.
pub fn without_shared_daemon(mut words: Vec<OsString>) -> Vec<OsString> {
    let texts: Vec<String> = words.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    let Some(start) = codex::arguments_start(&texts).filter(|_| streams::has_terminal()) else {
        return words;
    };
    let help = || {
        let mut command = Command::new(&words[0]);
        String::from_utf8(
            command.args(&words[1..start]).arg("--help").stdin(Stdio::null()).output().ok()?.stdout,
        )
        .ok()
    };
    if codex::should_opt_out(&texts[start..], help) {
        words.insert(start, codex::OWN_PROCESS_FLAG.into());
    }
    words
}

//! What Codex alone needs: a launch without its shared daemon, and trust in its hooks.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};

use ostler_core::agents::{Agent, codex};
use ostler_os::streams;

use super::Change;

/// Under the shared daemon, this launch's commands would run outside its session, and other
/// launches' commands inside it.
pub fn without_shared_daemon(mut words: Vec<OsString>) -> Vec<OsString> {
    let is_codex = Path::new(&words[0]).file_stem().is_some_and(|name| name == Agent::Codex.name());
    if !is_codex || !streams::has_terminal() {
        return words;
    }
    let arguments: Vec<String> = words[1..].iter().map(|word| word.to_string_lossy().into_owned()).collect();
    let help = || {
        String::from_utf8(Command::new(&words[0]).arg("--help").stdin(Stdio::null()).output().ok()?.stdout)
            .ok()
    };
    if codex::should_opt_out(&arguments, help) {
        words.insert(1, codex::OWN_PROCESS_FLAG.into());
    }
    words
}

/// Codex notes each hook that it has been told to trust, under the hook's place in its file.
pub fn obstacle(folder: &Path, places: &[(&str, usize, usize)], are_new: bool) -> Option<String> {
    let config =
        Change::read(folder.join("config.toml")).ok().and_then(|file| file.before).unwrap_or_default();
    let config = config.replace('_', "");
    let is_trusted = |(event, group, hook): &(&str, usize, usize)| {
        config.contains(&format!("hooks.json:{}:{group}:{hook}", event.to_lowercase()))
    };
    (are_new || !places.iter().all(is_trusted)).then(|| {
        "Start `codex` once and trust ostler's hooks when it asks. Until then it skips them, and `codex exec` does not say so."
            .to_owned()
    })
}

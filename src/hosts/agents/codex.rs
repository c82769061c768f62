//! What Codex alone needs: a launch without its shared daemon, and trust in its hooks.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};

use ostler_core::agents::codex;
use ostler_os::streams;

use super::Change;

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

//! A launch of Codex or OpenCode without the daemon that its launches share.

use std::ffi::OsString;
use std::process::{Command, Stdio};

use ostler_core::hosts::{codex, opencode};
use ostler_os::streams;

/// Under the shared daemon, this launch's commands would run outside its session, and other
/// launches' commands inside it.
pub fn opt_out(mut words: Vec<OsString>) -> Vec<OsString> {
    let texts: Vec<String> = words.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    let help = |start: usize| {
        // By itself, Windows would not find the batch file that npm installs.
        let mut command = Command::new(which::which(&words[0]).ok()?);
        command.args(&words[1..start]).arg("--help").stdin(Stdio::null());
        String::from_utf8(command.output().ok()?.stdout).ok()
    };
    let of_codex = codex::arguments_start(&texts)
        .filter(|start| streams::has_terminal() && codex::should_opt_out(&texts[*start..], || help(*start)));
    if let Some(place) = of_codex {
        words.insert(place, codex::OWN_PROCESS_FLAG.into());
    } else if let Some(place) = opencode::place_to_opt_out(&texts, || help(1)) {
        words.insert(place, opencode::OWN_PROCESS_FLAG.into());
    }
    words
}

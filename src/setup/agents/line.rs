//! The shell line of a hook: writing it, and knowing it again.

use std::path::Path;

use ostler_core::hosts::profile::{HookFile, Profile, WakeBy};
use ostler_core::text;

use super::origin::Origin;

pub const WAKE: &str = " --wake";
pub const COMMENT: &str = " #";

/// What stands before and after the call. A host shows any failure of a hook, and takes some for a
/// denial, so each form succeeds in silence whatever has become of the program.
type Form = (&'static str, &'static str);
/// The host must also be able to finish writing the hook's input.
const QUIET: Form = ("", " 2>/dev/null || cat >/dev/null");
/// The shell itself says nothing, and a hung program does not hold the host's pipe.
const CAPTURED: Form = ("exec 2>/dev/null; printf %s \"$(", ")\"");
/// Status 2 wakes the host, and a damaged program can end with that too. Ours prints as well.
const WAKING: Form = ("test -z \"$(", ")\" || exit 2");
const POWERSHELL: Form = ("& ", "; exit 0");
const BARE: Form = ("", "");

pub fn write(host: &Profile, file: &HookFile, binary: &str, options: &str) -> String {
    let (before, after) = if cfg!(windows) {
        if file.uses_powershell_on_windows { POWERSHELL } else { BARE }
    } else if options == WAKE && host.wakes_by() == Some(WakeBy::ExitStatus) {
        WAKING
    } else if file.watches_shell {
        CAPTURED
    } else {
        QUIET
    };
    let program = if (before, after) == POWERSHELL {
        format!("'{}'", binary.replace('\'', "''"))
    } else if cfg!(windows) {
        text::program_for_any_shell(binary)
    } else {
        text::command_line(&[binary])
    };
    format!("{before}{program} hook {}{options}{after}", host.name)
}

/// The options of a line that any release of ostler wrote, wherever that was installed. A longer
/// script of the user's that calls ostler is theirs.
pub fn options_in(line: &str, host: &Profile, binary: &str) -> Option<String> {
    let call = [QUIET, WAKING, CAPTURED, POWERSHELL]
        .into_iter()
        .fold(Origin::split(line, COMMENT).0, |line, form| {
            line.trim_start_matches(form.0).trim_end_matches(form.1)
        });
    let words = shlex::split(call)?;
    let [program, verb, name, options @ ..] = words.as_slice() else { return None };
    let is_ostler = program == binary || Path::new(program).file_stem().is_some_and(|name| name == "ostler");
    (is_ostler && verb == "hook" && name == host.name && options.iter().all(|word| word.starts_with("--")))
        .then(|| options.iter().map(|word| format!(" {word}")).collect())
}

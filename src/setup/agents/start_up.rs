//! The launcher's part of [the seam in a start-up file](ostler_core::hosts::start_up).

use std::env;
use std::ffi::OsString;
use std::io::Write;

use ostler_core::hosts::profile::Seam;
use ostler_core::hosts::start_up::Shell;
use ostler_core::hosts::{self, codex};
use ostler_os::files;

use crate::machine::shell;
use crate::setup::binary;
use crate::state::files::replace;
use crate::state::home::Home;

/// What to set for this command line. If anything is in the way, its commands only get no leases of their own.
pub fn variables(home: &Home, words: &[OsString]) -> Option<Vec<(OsString, OsString)>> {
    let words: Vec<String> = words.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    let host =
        codex::arguments_start(&words).map(|_| &codex::PROFILE).or_else(|| hosts::launched_by(&words))?;
    let shell = match host.seam {
        Seam::StartUpFile { .. } if cfg!(windows) => return None,
        Seam::StartUpFile { uses_login_shell: true } => shell::kind().unwrap_or(Shell::Bash),
        Seam::StartUpFile { .. } => Shell::Bash,
        Seam::SessionScript | Seam::Plugin => return None,
    };
    let script = shell.script(host, binary::stable_path().ok()?.to_str()?);
    let folder = home.state.join("shells").join(host.name);
    files::create_private_dir(&folder).ok()?;
    replace(&folder.join(shell.file_name()), |file| file.write_all(script.as_bytes())).ok()?;
    let own = |name: &str| Some(env::var_os(name)?.to_string_lossy().into_owned());
    Some(
        shell
            .variables(folder.to_str()?, own)
            .into_iter()
            .map(|(name, it)| (name.into(), it.into()))
            .collect(),
    )
}

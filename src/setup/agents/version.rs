//! Whether the host that is installed is one that ostler was tested with.

use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use ostler_core::hosts::profile::Profile;
use semver::Version;

/// Gemini CLI takes seconds to answer.
const PATIENCE: Duration = Duration::from_secs(15);

pub fn installed(host: &Profile) -> Option<Version> {
    let mut command = Command::new(which::which(host.name).ok()?);
    command.arg("--version").stdin(Stdio::null());
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || sender.send(command.output()));
    let said = String::from_utf8(receiver.recv_timeout(PATIENCE).ok()?.ok()?.stdout).ok()?;
    said.split_whitespace().find_map(|word| word.trim_start_matches('v').parse().ok())
}

/// The tested version that this one is newer than, if it is.
pub fn overtaken(host: &Profile, installed: &Version) -> Option<Version> {
    let tested = host.tested_versions.iter().filter_map(|it| it.parse::<Version>().ok());
    tested.filter(|tested| tested.major <= installed.major).max().filter(|tested| tested < installed)
}

//! Installs ostler into a host that calls `ostler hook`, as its profile says.

mod hooks;
mod line;
mod origin;
mod prefix;
pub mod shared_daemon;
mod trust;

use std::env;
use std::path::{self, Path, PathBuf};

use ostler_core::hosts::profile::{Folder, HookFile, Installation, Profile};
use ostler_core::model::failure::{Code, Doing, Result};

use super::binary;
use super::change::Change;
use super::document::Document;
use hooks::Hooks;
use origin::Origin;
use trust::Trust;

const OPENCODE_PLUGIN: &str = include_str!("../../../plugins/opencode/ostler.js");
/// In each whole file that ostler writes, and may therefore replace.
const MARK: &str = "Written by `ostler setup";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    Install { with_status_line: bool },
    Remove,
}

/// What is to be done to one host. Making it changes nothing.
#[derive(Default)]
pub struct Plan {
    /// In an order in which the host works after each.
    pub changes: Vec<Change>,
    /// Settings of the user's that keep something from working.
    pub obstacles: Vec<String>,
    /// What else the user has to know of the changes.
    pub notes: Vec<String>,
    pub has_status_line: bool,
}

impl Plan {
    pub fn new(host: &Profile, goal: Goal) -> Result<Self> {
        let (folder, binary) = (folder(host)?, text_of(binary::stable_path()?)?);
        let mut plan = Self::default();
        let change = match &host.installation {
            Installation::Plugin => edit_plugin(folder.join("plugins").join("ostler.js"), &binary, goal)?,
            Installation::Hooks(format) => plan.edit_settings(host, format, &folder, &binary, goal)?,
        };
        plan.changes.insert(0, change);
        Ok(plan)
    }

    fn edit_settings(
        &mut self,
        host: &Profile,
        format: &HookFile,
        folder: &Path,
        binary: &str,
        goal: Goal,
    ) -> Result<Change> {
        let mut file = Change::read(folder.join(format.name))?;
        let found = file.before.clone().unwrap_or_else(|| "\n".to_owned());
        let mut document = Document::parse(file.path.display().to_string(), &found)?;
        if host.leases_commands {
            prefix::retire(&mut document, folder, self)?;
        }
        let trust = if format.asks_for_trust { Trust::read(&file.path) } else { Trust::default() };
        let mut hooks = Hooks { host, file: format, binary, document: &mut document };
        let (mut origin, entries) = (hooks.origin(), hooks.entries());
        if goal == Goal::Remove {
            hooks.remove(|_| true, &origin, |entry| trust.covers(entry))?;
        } else {
            origin.note_missing(&file.path);
            origin.was_blank |= file.before.is_some() && hooks.document.value.is_null();
            hooks.install(origin.clone(), |entry| trust.covers(entry))?;
            self.obstacles.extend(hooks.document.obstacle(host.title, format));
            self.obstacles.extend(hooks::obstacle(&hooks.document.value));
        }
        if host.has_status_line {
            self.obstacles.extend(hooks.edit_status_line(goal)?);
        }
        if host.leases_commands && goal != Goal::Remove {
            self.obstacles.extend(lease_obstacle(hooks.document));
        }
        if format.asks_for_trust && goal != Goal::Remove {
            self.obstacles.extend(trust.obstacle(&hooks.entries(), hooks.document.text() != found));
        }
        self.notes.extend(trust.losses(&entries, &hooks.entries()));
        self.has_status_line = document.get(&["statusLine"]).is_some();

        if origin.was_blank && document.is_empty(&[]) {
            document.remove(&[])?;
        }
        let text = document.text();
        // A file that has become a link is in the user's own keeping.
        if origin.missing > 0 && text.trim() == "{}" && !file.path.is_symlink() {
            (file.after, file.folders_to_remove) = (None, origin.missing_folders());
        } else if text != found {
            file.after = Some(text);
        }
        Ok(file)
    }
}

/// Why Claude Code's commands would get no lease.
fn lease_obstacle(settings: &Document) -> Option<String> {
    const VARIABLE: &str = "CLAUDE_ENV_FILE";
    let why = if cfg!(windows) {
        "On Windows".to_owned()
    } else if settings.get(&["env", VARIABLE]).is_some() || env::var_os(VARIABLE).is_some() {
        format!("While you set {VARIABLE} yourself, and not from a SessionStart hook")
    } else if cfg!(target_os = "macos") && settings.get(&["sandbox", "enabled"]).is_some_and(|it| *it == true)
    {
        // On Linux, the sandbox itself ends what they leave.
        "In its sandbox".to_owned()
    } else {
        return None;
    };
    Some(format!("{why}, commands get no lease, so only `ostler run -- claude` reclaims what they leave."))
}

fn edit_plugin(path: PathBuf, binary: &str, goal: Goal) -> Result<Change> {
    const COMMENT: &str = "\n//";
    let mut file = Change::read(path)?;
    let (_, mut origin) = Origin::split(file.before.as_deref().unwrap_or_default(), COMMENT);
    match (file.before.as_ref().is_none_or(|found| found.contains(MARK)), goal) {
        (true, Goal::Remove) => (file.after, file.folders_to_remove) = (None, origin.missing_folders()),
        (true, Goal::Install { .. }) => {
            origin.note_missing(&file.path);
            let path = serde_json::to_string(binary).doing("record the path of ostler")?;
            let plugin = OPENCODE_PLUGIN.replacen("BINARY = 'ostler'", &format!("BINARY = {path}"), 1);
            file.after = Some(plugin + &origin.comment(COMMENT).map(|it| it + "\n").unwrap_or_default());
        }
        (false, Goal::Remove) => {}
        (false, Goal::Install { .. }) => {
            let path = file.path.display();
            return Err(
                Code::Refused.because(format!("{path} was not written by ostler; move it away first"))
            );
        }
    }
    Ok(file)
}

/// The folder that the host itself would use.
pub fn folder(host: &Profile) -> Result<PathBuf> {
    let Folder { variable, in_home, inside } = host.folder;
    let mut folder = match env::var_os(variable).filter(|value| !value.is_empty()) {
        Some(chosen) => path::absolute(chosen).doing(format_args!("resolve {variable}"))?,
        None => {
            let mut home = etcetera::home_dir().doing("find the home folder")?;
            home.extend(in_home);
            home
        }
    };
    folder.extend(inside);
    Ok(folder)
}

/// With the separator that every host's shell takes.
fn text_of(path: PathBuf) -> Result<String> {
    let text = path.into_os_string().into_string().map_err(|path| {
        Code::Refused.because(format!("{} is not UTF-8, so it cannot be written in settings", path.display()))
    })?;
    Ok(if cfg!(windows) { text.replace('\\', "/") } else { text })
}

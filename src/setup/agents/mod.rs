//! Installs ostler into a host that calls `ostler hook`, as its profile says.

mod hooks;
mod line;
mod origin;
mod prefix;
pub mod shared_daemon;
pub mod start_up;
mod surroundings;
mod trust;
pub mod version;

use std::env;
use std::path::{self, Path, PathBuf};

use ostler_core::hosts::profile::{Folder, HookFile, Installation, Profile, Seam};
use ostler_core::hosts::promises::Reach;
use ostler_core::hosts::start_up::Shell;
use ostler_core::model::failure::{Code, Doing, Result};

use super::binary;
use super::change::Change;
use super::document::Document;
use crate::machine::shell;
use hooks::Hooks;
use origin::Origin;
use surroundings::Surroundings;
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
pub struct Plan {
    /// In an order in which the host works after each.
    pub changes: Vec<Change>,
    /// Settings of the user's that keep something from working.
    pub obstacles: Vec<String>,
    /// What else the user has to know of the changes.
    pub notes: Vec<String>,
    pub has_status_line: bool,
    /// Once it is made.
    pub reach: Reach,
}

impl Plan {
    pub fn new(host: &Profile, goal: Goal) -> Result<Self> {
        let (folder, binary) = (folder(host)?, text_of(binary::stable_path()?)?);
        let reach = if host.needs_launcher() || cfg!(windows) { Reach::Hooks } else { Reach::Commands };
        let mut plan = Self {
            changes: Vec::new(),
            obstacles: Vec::new(),
            notes: Vec::new(),
            has_status_line: false,
            reach,
        };
        let is_set = |name: &&str| env::var(name).is_ok_and(|it| ["1", "true"].contains(&it.as_str()));
        let plain_mode = host.plain_mode.filter(is_set).filter(|_| goal != Goal::Remove);
        plan.limit(
            Reach::Nothing,
            plain_mode.map(|name| format!("While {name} is set, it loads nothing of ostler's.")),
        );
        let change = match &host.installation {
            Installation::Plugin => edit_plugin(folder.join("plugins").join("ostler.js"), &binary, goal)?,
            Installation::Hooks(format) => plan.edit_settings(host, format, &folder, &binary, goal)?,
        };
        plan.changes.insert(0, change);
        Ok(plan)
    }

    pub fn limit(&mut self, reach: Reach, obstacle: Option<String>) {
        if let Some(obstacle) = obstacle {
            self.reach = self.reach.min(reach);
            self.obstacles.push(obstacle);
        }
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
        if host.seam == Seam::SessionScript {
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
            let around = Surroundings::read(format, &file.path, &hooks.document.value);
            self.limit(Reach::Nothing, hooks.document.obstacle(host.title, format));
            self.limit(Reach::Nothing, around.obstacle(host, format, folder));
            self.limit(Reach::Nothing, trust.obstacle(&hooks.entries()).filter(|_| format.asks_for_trust));
            if host.seam == Seam::SessionScript {
                self.limit(Reach::Hooks, lease_obstacle(&around));
                // Only on Linux does its sandbox have a pid namespace.
                let reach = if cfg!(target_os = "linux") { Reach::Sandbox } else { Reach::Hooks };
                let obstacle = "Commands that run in its sandbox get no lease.".to_owned();
                self.limit(reach, around.is("sandbox.enabled", true).then_some(obstacle));
            }
        }
        if host.has_status_line {
            self.obstacles.extend(hooks.edit_status_line(goal)?);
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
fn lease_obstacle(settings: &Surroundings) -> Option<String> {
    let is_set = |name: &str| settings.get(&format!("env.{name}")).is_some() || env::var_os(name).is_some();
    let why = if cfg!(windows) {
        "On Windows".to_owned()
    } else if is_set("CLAUDE_ENV_FILE") {
        "While you set CLAUDE_ENV_FILE yourself, and not from a SessionStart hook".to_owned()
    } else if shell::kind() != Some(Shell::Zsh) && is_set("BASH_ENV") {
        "While BASH_ENV is set".to_owned()
    } else if shell::runs_early_code() {
        "Until you move all but the plain `export` lines of your .zshenv to .zshrc".to_owned()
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

/// An editor's extension has the settings folder, and no program on the `PATH`.
pub fn is_installed(host: &Profile) -> bool {
    which::which(host.name).is_ok() || folder(host).is_ok_and(|folder| folder.exists())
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

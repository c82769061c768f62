//! Installs ostler into Claude Code, Codex, Gemini CLI and OpenCode.

mod change;
pub mod codex;
mod document;
mod hooks;
mod prefix;

use std::env;
use std::path::{self, PathBuf};

use ostler_core::agents::Agent;
use ostler_core::failure::{Code, Doing, Result};

pub use change::Change;
use document::Document;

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
    pub has_status_line: bool,
}

impl Plan {
    pub fn new(agent: Agent, goal: Goal) -> Result<Self> {
        let folder = folder(agent)?;
        let binary = text_of(env::current_exe().doing("find the path of ostler")?)?;
        let mut plan = Self { changes: Vec::new(), obstacles: Vec::new(), has_status_line: false };
        if agent == Agent::OpenCode {
            let path = serde_json::to_string(&binary).doing("record the path of ostler")?;
            let plugin = OPENCODE_PLUGIN.replacen("BINARY = 'ostler'", &format!("BINARY = {path}"), 1);
            plan.changes.push(own_file(folder.join("plugins").join("ostler.js"), plugin, goal)?);
            return Ok(plan);
        }

        let mut settings =
            Change::read(folder.join(if agent == Agent::Codex { "hooks.json" } else { "settings.json" }))?;
        let document = Document::parse(&settings)?;
        hooks::edit(&document, agent, &binary, goal)?;
        if goal != Goal::Remove {
            plan.obstacles
                .extend(document.obstacle(agent).into_iter().chain(hooks::obstacle(&document.value())));
            if agent == Agent::Codex {
                let is_new = document.to_text() != settings.before;
                plan.obstacles.extend(codex::obstacle(
                    &folder,
                    &hooks::places(&document.value(), agent, &binary),
                    is_new,
                ));
            }
        }
        if agent == Agent::Claude {
            let script = folder.join(prefix::FILE_NAME);
            plan.obstacles.extend(prefix::edit(&document, &text_of(script.clone())?, goal)?);
            plan.obstacles.extend(hooks::edit_status_line(&document, &binary, goal)?);
            plan.has_status_line = document.value().get("statusLine").is_some();
            plan.changes.push(own_file(script, prefix::script(&binary), goal)?.runnable());
        }
        settings.after = document.to_text();
        plan.changes.insert(if goal == Goal::Remove { 0 } else { plan.changes.len() }, settings);
        Ok(plan)
    }
}

fn own_file(path: PathBuf, text: String, goal: Goal) -> Result<Change> {
    let mut change = Change::read(path)?;
    match (change.before.as_ref().is_none_or(|found| found.contains(MARK)), goal) {
        (true, Goal::Remove) => change.after = None,
        (true, Goal::Install { .. }) => change.after = Some(text),
        (false, Goal::Remove) => {}
        (false, Goal::Install { .. }) => {
            let path = change.path.display();
            return Err(
                Code::Refused.because(format!("{path} was not written by ostler; move it away first"))
            );
        }
    }
    Ok(change)
}

/// The folder that the host itself would use.
pub fn folder(agent: Agent) -> Result<PathBuf> {
    let (variable, otherwise, inside) = match agent {
        Agent::Claude => ("CLAUDE_CONFIG_DIR", Some(".claude"), None),
        Agent::Codex => ("CODEX_HOME", Some(".codex"), None),
        Agent::Gemini => ("GEMINI_CLI_HOME", None, Some(".gemini")),
        Agent::OpenCode => ("XDG_CONFIG_HOME", Some(".config"), Some("opencode")),
    };
    let mut folder = match env::var_os(variable).filter(|value| !value.is_empty()) {
        Some(chosen) => path::absolute(chosen).doing(format_args!("resolve {variable}"))?,
        None => {
            let mut home = etcetera::home_dir().doing("find the home folder")?;
            home.extend(otherwise);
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

/// One word for a POSIX shell.
fn quoted(word: &str) -> String {
    ostler_core::text::command_line(&[word])
}

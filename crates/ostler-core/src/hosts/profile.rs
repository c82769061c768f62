//! Everything in which one host differs from another. The hooks, `setup` and the guard read only this.

use std::hash::Hasher;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::model::lease::{self, ID_LENGTH};
use crate::model::process::ProcessId;

#[derive(Debug)]
pub struct Profile {
    /// Of its program, and in `setup` and `hook`.
    pub name: &'static str,
    pub title: &'static str,
    /// What else the system may call its process.
    pub other_process_names: &'static [&'static str],
    pub folder: Folder,
    pub installation: Installation,
    pub variables: Variables,
    pub marks: Marks,
    /// Judges by its process's arguments.
    pub conversations: fn(&[String]) -> Conversations,
    pub denial: Denial,
    /// None if nothing can start a turn.
    pub waking: Option<Waking>,
    /// With this variable set, it runs no hook or plugin.
    pub plain_mode: Option<&'static str>,
    pub seam: Seam,
    /// What the model asked for, out of the script that it gives its shell. `None` if that has changed its form.
    pub command_in: fn(&str) -> Option<String>,
    pub habits: Habits,
    /// The newest of each major version.
    pub tested_versions: &'static [&'static str],
    /// Whether a `pgrep -f` in a command is kept from finding the shell that the host has started for it.
    pub hides_scripts_from_pgrep: bool,
    /// Whether it shows a hook's `systemMessage` to the person.
    pub shows_messages: bool,
    pub has_status_line: bool,
}

/// How it treats its commands. A keeper that stands in between has to allow for each.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Habits {
    /// It stops one by killing every descendant, which no pin would outlive.
    pub kills_descendants: bool,
    /// When one ends, it kills what is left of its process group, and can reach only the front's.
    pub ends_group: bool,
    /// It goes on reading for as long as a leftover could write.
    pub waits_for_output: bool,
}

/// How ostler comes between its permission check and a command.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Seam {
    /// Its start hook leaves a line that runs before each command.
    SessionScript,
    Plugin,
    /// Only under the launcher: see [`start_up`](super::start_up).
    StartUpFile {
        /// Otherwise it always runs bash.
        uses_login_shell: bool,
    },
}

/// Where its settings are: `inside` the folder that `variable` names, or else that is at `in_home`.
#[derive(Debug)]
pub struct Folder {
    pub variable: &'static str,
    pub in_home: Option<&'static str>,
    pub inside: Option<&'static str>,
}

#[derive(Debug)]
pub enum Installation {
    Hooks(HookFile),
    /// A plugin of ours calls the hook. It passes the session on to commands, and could add a notice at
    /// a prompt only to the user's own words.
    Plugin,
}

#[derive(Debug)]
pub struct HookFile {
    pub name: &'static str,
    /// Those between the start and the end of a session.
    pub events: &'static [&'static str],
    /// Settings that win over the user's own, the strongest first.
    pub system_files: &'static [&'static str],
    pub project_files: &'static [&'static str],
    pub timeout_unit: Duration,
    pub reads_comments: bool,
    pub reads_byte_order_mark: bool,
    /// Whether it runs only the hooks that the user has approved, which it knows by their places.
    pub asks_for_trust: bool,
    pub asks_to_trust_folders: bool,
    /// Whether it shows whatever a hook's shell says, and waits past its time limit for the output to close.
    pub watches_shell: bool,
    pub uses_powershell_on_windows: bool,
}

/// What it sets for its commands.
#[derive(Debug)]
pub struct Variables {
    /// Shows that a command is this host's.
    pub marker: Option<&'static str>,
    pub own_pid: Option<&'static str>,
    pub conversation: Option<&'static str>,
    /// Only its hooks get all of these.
    pub of_hooks: &'static [&'static str],
}

/// What its commands inherit with no ostler there, by which `leftovers` knows them.
#[derive(Debug)]
pub struct Marks {
    /// A command has all of these. No setting of the user's is among them.
    pub variables: &'static [&'static str],
    /// The one that has the pid of the host's process.
    pub pid: Option<&'static str>,
    /// What it sets `TERM` to, if it does. A terminal that was opened from a command has set it anew.
    pub term: Option<&'static str>,
    /// Whether it may give a command a terminal.
    pub gives_terminals: bool,
    /// Whether a conversation can move to a shared process, and go on after its own has ended.
    pub conversations_move: bool,
    /// Where its program or script is not named after it, that one's path has one of these.
    pub parts_of_path: &'static [&'static str],
}

/// How many conversations one of its processes has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Conversations {
    /// So the session is the process's, and clearing the conversation ends nothing.
    OneAtATime,
    Many,
    /// Those of any number of launches, which the process outlives.
    OfOtherLaunches,
}

/// How a hook's answer refuses a tool call.
#[derive(Debug, Clone, Copy)]
pub enum Denial {
    Decision,
    Permission,
}

#[derive(Debug)]
pub struct Waking {
    pub by: WakeBy,
    /// Whether this launch leaves after its turn.
    pub is_headless: fn(&Launch) -> bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WakeBy {
    /// The hook exits with 2, and the model gets its stderr.
    ExitStatus,
    /// The host's own `queue` command.
    Queue,
    Answer,
}

/// A host's process, as its hook sees it.
pub struct Launch<'a> {
    pub arguments: &'a [String],
    /// `None` where the system does not say.
    pub has_terminal: Option<bool>,
    pub variable: &'a dyn Fn(&str) -> Option<String>,
}

impl Launch<'_> {
    pub fn has_any(&self, words: &[&str]) -> bool {
        self.arguments.iter().any(|it| words.contains(&it.as_str()))
    }
}

impl Profile {
    /// Every hook and command works out the same name, with nothing stored.
    pub fn session(&self, host: ProcessId, conversation: Option<&str>) -> String {
        let mut hasher = fnv::FnvHasher::default();
        for part in [host.pid.into(), host.start, host.boot] {
            hasher.write(&part.to_le_bytes());
        }
        hasher.write(conversation.unwrap_or_default().as_bytes());
        let hash = hasher.finish();
        let letters: [u8; ID_LENGTH] = std::array::from_fn(|place| (hash >> (5 * place)) as u8);
        format!("{}-{}", self.name, &lease::id_from(letters)[..8])
    }

    /// Whether this command line is its program, or an interpreter with that.
    pub fn is_run_by<'a>(&self, words: impl Iterator<Item = &'a str>) -> bool {
        program_of(words) == Some(self.name)
    }

    pub fn wakes_by(&self) -> Option<WakeBy> {
        self.waking.as_ref().map(|waking| waking.by)
    }

    /// Whether this launch stays after a turn, and has a way to be given another.
    pub fn can_wake(&self, launch: &Launch) -> bool {
        self.waking.as_ref().is_some_and(|waking| !(waking.is_headless)(launch))
    }

    pub fn needs_launcher(&self) -> bool {
        matches!(self.seam, Seam::StartUpFile { .. })
    }

    pub fn has_plugin(&self) -> bool {
        matches!(self.installation, Installation::Plugin)
    }
}

/// The program of a command line, or the script if that is an interpreter.
pub(crate) fn program_of<'a>(words: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let mut programs =
        words.filter(|word| !word.starts_with('-')).filter_map(|it| Path::new(it).file_stem()?.to_str());
    let first = programs.next()?;
    if ["node", "bun", "sh", "npx"].contains(&first) { programs.next() } else { Some(first) }
}

//! Finding what agents left running before ostler was there, or outside it.
//!
//! Nothing contained these processes, so all that is known of them is evidence. An orphan is judged together with its
//! descendants, and such a tree is listed whole or not at all. Whatever is in doubt is not listed.

mod marks;
mod person;
pub mod stopping;
mod survey;

use std::collections::HashMap;
use std::fmt::{self, Display};
use std::path::PathBuf;

use serde::Serialize;

use crate::hosts::claude;
use crate::model::process::{Named, Process, ProcessId};
use crate::text;
use crate::text::script::Script;
pub use survey::{is_a_models_command, survey};

/// What the system shows of where a process was started.
pub trait Origins {
    /// The pid of the leader of its process session, which may have ended.
    fn session(&self, id: ProcessId) -> Option<u32>;
    /// The names of its standard streams.
    fn streams(&self, id: ProcessId) -> Vec<PathBuf>;
    fn is_in_inner_namespace(&self, id: ProcessId) -> bool;
}

/// An orphan that an agent has left, with its descendants.
#[derive(Debug)]
pub struct Left {
    /// Each is followed by its own descendants.
    pub members: Vec<Process>,
    pub host: &'static str,
    pub evidence: String,
}

/// Why something that carries an agent's marks is not listed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Objection {
    LiveSession,
    /// The marks do not say which process had the session, and this one may be it.
    MaybeOf {
        title: &'static str,
        host: Named,
    },
    Leased,
    Shared,
    Hook,
    MaybeAPersons,
    Unreadable,
}

impl Display for Objection {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::LiveSession => "it is part of an agent's session that is still live",
            Self::MaybeOf { title, host } => {
                return write!(out, "{} may be the {title} that has its session", host.in_words());
            }
            Self::Leased => "it has a lease, or goes with something that has one",
            Self::Shared => "it is a shared program, or goes with one",
            Self::Hook => "a hook has started it",
            Self::MaybeAPersons => "a person may have started it, or may be working in it",
            Self::Unreadable => "a part of it cannot be read",
        })
    }
}

#[derive(Debug, Default)]
pub struct Survey {
    pub left: Vec<Left>,
    pub unlisted: HashMap<u32, Objection>,
}

impl Survey {
    /// The leftover with this pid, or why there is none.
    pub fn find(&self, pid: u32) -> Result<&Process, String> {
        let found = self.left.iter().flat_map(|left| &left.members).find(|member| member.id.pid == pid);
        found.ok_or_else(|| {
            let objection = self.unlisted.get(&pid).map(Objection::to_string);
            objection.unwrap_or_else(|| "nothing shows that an agent has left it".to_owned())
        })
    }

    /// The hosts that leave something undecided for as long as they run.
    pub fn hosts_in_the_way(&self) -> Vec<(&'static str, &Named)> {
        let hosts = self.unlisted.values().filter_map(|objection| match objection {
            Objection::MaybeOf { title, host } => Some((*title, host)),
            _ => None,
        });
        let mut hosts: Vec<_> = hosts.collect();
        hosts.sort_by_key(|(title, host)| (*title, host.pid));
        hosts.dedup();
        hosts
    }
}

/// One process, as `--json` prints it. Fields are only ever added.
#[derive(Debug, Clone, Serialize)]
pub struct Leftover {
    pub pid: u32,
    /// The leftover that it is a child of.
    pub parent_pid: Option<u32>,
    pub label: String,
    pub host: &'static str,
    pub evidence: String,
    pub directory: Option<String>,
    pub ports: Vec<u16>,
    pub memory_bytes: u64,
}

/// Its command line, without a host's wrapper or credentials.
pub fn label(arguments: &[String]) -> Option<String> {
    let command = match arguments {
        [] => return None,
        [title] => title.clone(),
        _ => {
            let Script { shell, text } = Script::of(arguments);
            let text = claude::command_in(&text).filter(|_| !shell.is_empty()).unwrap_or(text);
            Script { shell, text }.after_cd().1.to_owned()
        }
    };
    Some(text::label(&command))
}

#[cfg(test)]
mod tests;

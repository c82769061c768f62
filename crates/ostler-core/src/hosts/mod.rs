//! The agent programs that call `ostler hook`: their names for things, and which session is theirs.

pub mod claude;
pub mod codex;
pub mod hook;
pub mod news;
pub mod zshenv;

use std::hash::Hasher;

use crate::model::lease::{self, ID_LENGTH};
use crate::model::process::{Process, ProcessId};

/// What may stand between a host and its hook.
const GO_BETWEENS: [&str; 12] =
    ["sh", "bash", "dash", "zsh", "ksh", "fish", "ash", "nu", "cmd", "powershell", "pwsh", "timeout"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Agent {
    Claude,
    Codex,
    Gemini,
    OpenCode,
}

impl Agent {
    pub const ALL: [Self; 4] = [Self::Claude, Self::Codex, Self::Gemini, Self::OpenCode];

    /// Of its program.
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::OpenCode => "opencode",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
            Self::Gemini => "Gemini CLI",
            Self::OpenCode => "OpenCode",
        }
    }

    /// Every hook and command works out the same name, with nothing stored. A host that has one
    /// conversation at a time names none, so that clearing it ends nothing.
    pub fn session(self, host: ProcessId, conversation: Option<&str>) -> String {
        let mut hasher = fnv::FnvHasher::default();
        [host.pid.into(), host.start, host.boot]
            .into_iter()
            .for_each(|part| hasher.write(&part.to_le_bytes()));
        hasher.write(conversation.unwrap_or_default().as_bytes());
        let hash = hasher.finish();
        let letters: [u8; ID_LENGTH] = std::array::from_fn(|place| (hash >> (5 * place)) as u8);
        format!("{}-{}", self.name(), &lease::id_from(letters)[..8])
    }

    /// Whether a hook of this host, or of this conversation in it, would call its session so.
    pub fn would_name(session: &str, host: ProcessId, conversation: Option<&str>) -> bool {
        let names = |agent: Self| [agent.session(host, conversation), agent.session(host, None)];
        Self::ALL.into_iter().flat_map(names).any(|name| name == session)
    }
}

/// A hook's host is its nearest ancestor that is no such thing.
pub fn is_go_between(process: &Process) -> bool {
    let name = process.name.to_lowercase();
    GO_BETWEENS.contains(&name.trim_end_matches(".exe"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::id;

    #[test]
    fn a_reused_pid_or_another_conversation_is_another_session() {
        let names = [
            Agent::Codex.session(id(7), None),
            Agent::Codex.session(ProcessId { start: 8, ..id(7) }, None),
            Agent::Codex.session(id(7), Some("a")),
            Agent::Codex.session(id(7), Some("b")),
        ];
        assert_eq!(std::collections::BTreeSet::from_iter(&names).len(), 4);
        assert_eq!(names.map(|name| Agent::would_name(&name, id(7), Some("a"))), [true, false, true, false]);
    }
}

//! What a host tells a hook, and the answers that a hook can give.
//!
//! No answer approves or rewrites a call, since either would defeat the user's own permission rules.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::calls::Waiter;
use super::profile::{Conversations, Denial, Profile};
use crate::activity::own_match;
use crate::guard::broad_kill::MAX_SCRIPT_BYTES;
use crate::guard::gate::ToolCall;
use crate::model::process::ProcessId;
use crate::protocol::result::says_port_is_taken;

/// After this long a host goes on without a hook's answer.
pub const TIME_LIMIT: Duration = Duration::from_secs(10);
/// How long a host lets a watcher wait. It is longer than a command's default TTL.
pub const WATCH_LIMIT: Duration = Duration::from_secs(24 * 3600);

const MAX_LINES_READ: usize = 200;
const MAX_COMPLAINT_BYTES: usize = 2000;

/// The gate's name for a tool, and the hosts' names for it.
const TOOL_NAMES: [(&str, &[&str]); 6] = [
    ("shell", &["run_shell_command", "exec_command", "monitor"]),
    ("pwsh", &["powershell"]),
    ("subagent", &["agent", "task", "spawn_agent", "resume_agent", "invoke_agent"]),
    ("send_message", &["sendmessage", "send_input", "followup_task"]),
    ("web_fetch", &["webfetch"]),
    ("web_search", &["websearch", "google_web_search"]),
];
const SHELL_TOOLS: [&str; 4] = ["bash", "shell", "pwsh", "run_command"];
/// Any other reason may be a conversation that was cleared, resumed or set aside.
const FINAL_REASONS: [&str; 3] = ["exit", "prompt_input_exit", "deleted"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Event {
    Start,
    Prompt,
    BeforeTool,
    AfterTool,
    TurnEnd,
    End,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Input {
    hook_event_name: String,
    pub session_id: Option<String>,
    tool_name: String,
    #[serde(deserialize_with = "shell_input")]
    tool_input: ShellInput,
    #[serde(rename = "tool_response", alias = "error", deserialize_with = "port_complaints")]
    port_complaints: String,
    pub cwd: PathBuf,
    source: Option<String>,
    reason: Option<String>,
    /// Our plugin hands back what it was told at the conversation's prompts.
    pub launches: Vec<ProcessId>,
    /// Set in a subagent's calls.
    agent_id: Option<String>,
}

#[derive(Debug, Default, Deserialize)]
struct ShellInput {
    command: Option<String>,
    #[serde(alias = "run_in_background", alias = "is_background")]
    background: Option<Value>,
}

/// The rest of a tool's input is passed over, since it would take many times its size as a tree of values.
fn shell_input<'de, D: Deserializer<'de>>(tool_input: D) -> Result<ShellInput, D::Error> {
    let found = serde_json::from_str::<ShellInput>(<&RawValue>::deserialize(tool_input)?.get());
    Ok(found
        .ok()
        .filter(|it| it.command.as_ref().is_some_and(|it| it.len() <= MAX_SCRIPT_BYTES))
        .unwrap_or_default())
}

/// The lines of a result that say that a port is taken. Each host has its own shape of result, so it is
/// read as the text of its JSON.
fn port_complaints<'de, D: Deserializer<'de>>(result: D) -> Result<String, D::Error> {
    let lines = <&RawValue>::deserialize(result)?.get().rsplit("\\n").take(MAX_LINES_READ);
    Ok(lines
        .filter(|line| line.len() <= MAX_COMPLAINT_BYTES && says_port_is_taken(line))
        .collect::<Vec<_>>()
        .join("\n"))
}

/// A host's call as the gate should see it. Unless the tool is a shell, its `command` may be meant for
/// another machine.
pub fn for_gate(mut call: ToolCall) -> ToolCall {
    call.command.take_if(|_| !SHELL_TOOLS.iter().any(|shell| shell.eq_ignore_ascii_case(&call.tool)));
    call
}

pub enum Reply {
    Deny(String),
    /// For the model. At the end of a turn, it starts another.
    Tell(String),
}

impl Input {
    pub fn event(&self) -> Option<Event> {
        Some(match self.hook_event_name.as_str() {
            "SessionStart" => Event::Start,
            "UserPromptSubmit" | "BeforeAgent" => Event::Prompt,
            "PreToolUse" | "BeforeTool" => Event::BeforeTool,
            "PostToolUse" | "PostToolUseFailure" | "AfterTool" => Event::AfterTool,
            "Stop" | "AfterAgent" => Event::TurnEnd,
            "SessionEnd" => Event::End,
            _ => return None,
        })
    }

    /// Hosts also call their end hook when they go on. Where that may be so, the host's exit ends the session.
    /// A process that outlives its launches does not say whether the user left or began another
    /// conversation, so there the session ends unless it `may_be_wanted`.
    pub fn ends_session<E>(
        &self,
        conversations: Conversations,
        may_be_wanted: impl FnOnce() -> Result<bool, E>,
    ) -> Result<bool, E> {
        let is_final = self.reason.as_deref().is_some_and(|reason| FINAL_REASONS.contains(&reason));
        Ok(is_final || (conversations == Conversations::OfOtherLaunches && !may_be_wanted()?))
    }

    pub fn is_from_subagent(&self) -> bool {
        self.agent_id.is_some()
    }

    /// A resumed conversation still has its briefing.
    pub fn needs_briefing(&self) -> bool {
        self.source.as_deref() != Some("resume")
    }

    /// The script of a call of the host's shell tool, and who waits for it.
    pub fn shell_call(&self) -> Option<(String, Waiter)> {
        let is_detached = self.tool_name.eq_ignore_ascii_case("monitor")
            || self.tool_input.background.as_ref().is_some_and(|it| *it != false);
        let waiter = match (is_detached, self.is_from_subagent()) {
            (true, _) => Waiter::Nobody,
            (false, true) => Waiter::Subagent,
            (false, false) => Waiter::Model,
        };
        Some((self.tool_call("").command?, waiter))
    }

    /// If a command says that its port is taken, the texts that may name that port.
    pub fn port_failure(&self) -> Option<[String; 2]> {
        let (command, _) = self.shell_call().filter(|_| !self.port_complaints.is_empty())?;
        Some([self.port_complaints.clone(), command])
    }

    /// Whether the call ran a loop that waits for its own shell to end. `ostler start` says so by itself.
    pub fn waits_for_itself(&self, host: &Profile) -> bool {
        let script = self.tool_call("").command;
        let script = script.as_deref().filter(|script| !script.contains("ostler start")).unwrap_or_default();
        let inner = || script.split_once("sh -c ").map_or("", |(_, inner)| inner);
        own_match::waits_for_itself(if host.hides_scripts_from_pgrep { inner() } else { script })
    }

    pub fn tool_call(&self, session: &str) -> ToolCall {
        let name = self.tool_name.to_lowercase();
        // Codex joins a tool's namespace to its name.
        let name = name.strip_prefix("collaboration").unwrap_or(&name);
        let tool = TOOL_NAMES.iter().find(|(_, names)| names.contains(&name)).map_or(name, |(tool, _)| tool);
        for_gate(ToolCall {
            tool: tool.to_owned(),
            command: self.tool_input.command.clone(),
            session: Some(session.to_owned()),
            kills: Vec::new(),
        })
    }

    pub fn answer(&self, host: &Profile, reply: Reply) -> Value {
        let event = &self.hook_event_name;
        match reply {
            Reply::Deny(reason) => match host.denial {
                Denial::Decision => json!({ "decision": "deny", "reason": reason }),
                Denial::Permission => json!({ "hookSpecificOutput": {
                    "hookEventName": event, "permissionDecision": "deny", "permissionDecisionReason": reason,
                }}),
            },
            Reply::Tell(text) if self.event() == Some(Event::TurnEnd) => {
                json!({ "decision": "block", "reason": text })
            }
            Reply::Tell(text) => {
                json!({ "hookSpecificOutput": { "hookEventName": event, "additionalContext": text } })
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::guard::gate::{Action, rule};
    use crate::guard::grade::Grade;

    fn call(tool: &str) -> ToolCall {
        let input = json!({ "tool_name": tool, "tool_input": { "command": "make" } });
        serde_json::from_str::<Input>(&input.to_string()).unwrap().tool_call("s")
    }

    #[test]
    fn each_hosts_heavy_tools_are_known_to_the_gate() {
        let action = |tool| rule(&call(tool), Grade::Critical, &Default::default(), String::new).action;
        for heavy in [
            "Bash",
            "run_shell_command",
            "Agent",
            "task",
            "collaborationspawn_agent",
            "followup_task",
            "WebFetch",
            "Workflow",
        ] {
            assert_eq!(action(heavy), Action::Deny, "{heavy}");
        }
        for light in ["Read", "TaskStop", "write_stdin", "close_agent", "mcp__ostler__lease_release"] {
            assert_eq!(action(light), Action::Allow, "{light}");
        }
    }

    #[test]
    fn a_session_ends_only_when_its_conversation_is_surely_over() {
        let ends = |reason: &str, conversations, is_wanted| {
            let input = Input { reason: Some(reason.to_owned()), ..Input::default() };
            input.ends_session(conversations, || is_wanted) == Ok(true)
        };
        assert!(ends("exit", Conversations::OneAtATime, Ok(true)));
        assert!(!ends("clear", Conversations::OneAtATime, Ok(false)));
        assert!(!ends("other", Conversations::Many, Ok(false)));
        let shared =
            [Ok(false), Ok(true), Err(())].map(|it| ends("other", Conversations::OfOtherLaunches, it));
        assert_eq!(shared, [true, false, false]);
    }

    #[test]
    fn only_a_shell_tool_has_a_script() {
        assert_eq!(call("run_shell_command").command.as_deref(), Some("make"));
        assert_eq!(call("mcp__ssh__run").command, None);
    }
}

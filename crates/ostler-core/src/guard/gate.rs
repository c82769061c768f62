//! Whether a tool call may run now.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use super::broad_kill::Kill;
use super::grade::Grade;
use super::rules::Rules;
use crate::model::lease::short_id;
use crate::protocol::view::LeaseView;
use crate::text;

const DENIED: &str = "RESOURCE_GUARD_DENIED";
const MAX_NAMED: usize = 3;
/// These relieve or report pressure, so no setting makes them heavy.
const RELIEVING_TOOLS: [&str; 6] =
    ["interrupt_agent", "job_kill", "job_list", "job_output", "lease_*", "resource_guard"];
const RELIEVING_PROGRAMS: [&str; 3] = ["kill", "ps", "free"];
const RELIEVING_VERBS: [&str; 12] = [
    "list", "status", "sessions", "release", "end", "sweep", "freeze", "logs", "wait", "notices", "gate",
    "doctor",
];

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolCall {
    pub tool: String,
    /// The script, if it is a shell tool.
    pub command: Option<String>,
    pub session: Option<String>,
    /// What the caller has found in the script.
    pub kills: Vec<Kill>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    #[default]
    Allow,
    Delay,
    Deny,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ruling {
    pub action: Action,
    pub delay_ms: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl Ruling {
    pub fn denial(code: &str, reason: String) -> Self {
        Self { action: Action::Deny, delay_ms: 0, code: Some(code.to_owned()), reason: Some(reason) }
    }
}

/// `reason` is asked only for a denial, since it is costly.
pub fn rule(call: &ToolCall, grade: Grade, rules: &Rules, reason: impl FnOnce() -> String) -> Ruling {
    let (denies, delay) = match grade {
        _ if !is_heavy(call, rules) => (false, Duration::ZERO),
        Grade::Normal => (false, Duration::ZERO),
        Grade::Warn => (rules.denies_on_warn, rules.warn_delay),
        // Where it does not deny, the worse grade must not be the milder.
        Grade::Critical if rules.critical_delay.is_zero() => (rules.denies_on_critical, rules.warn_delay),
        Grade::Critical => (rules.denies_on_critical, rules.critical_delay),
    };
    if denies {
        return Ruling::denial(DENIED, reason());
    }
    let action = if delay.is_zero() { Action::Allow } else { Action::Delay };
    Ruling { action, delay_ms: delay.as_millis() as u64, ..Ruling::default() }
}

fn is_heavy(call: &ToolCall, rules: &Rules) -> bool {
    let matches = |pattern: &str| WildMatch::new_case_insensitive(pattern.trim()).matches(call.tool.trim());
    rules.heavy_tools.iter().chain(&rules.heavy_patterns).any(|pattern| matches(pattern))
        && !RELIEVING_TOOLS.into_iter().any(matches)
        && !call.command.as_deref().is_some_and(is_relief)
}

/// One plain command: anything that could start a second one makes it heavy again.
fn is_relief(script: &str) -> bool {
    let script = script.trim();
    let words = shlex::split(script).filter(|_| !script.contains(['\n', ';', '&', '|', '`', '(', '<']));
    let words = words.unwrap_or_default();
    match words.first().and_then(|path| path.rsplit('/').next()) {
        Some("ostler") => {
            let verb = words[1..].iter().find(|word| !word.starts_with('-'));
            verb.is_some_and(|verb| RELIEVING_VERBS.contains(&verb.as_str()))
        }
        program => program.is_some_and(|program| RELIEVING_PROGRAMS.contains(&program)),
    }
}

pub fn denial(call: &ToolCall, summary: &str, mut leases: Vec<LeaseView>) -> String {
    leases.retain(|lease| lease.memory_bytes > 0);
    leases.sort_by_key(|lease| std::cmp::Reverse(lease.memory_bytes));
    let name = |lease: &LeaseView| {
        let label = text::shorten(&text::printable(&lease.label), 60);
        format!("{} ({label}, {})", short_id(&lease.id), text::size(lease.memory_bytes))
    };
    let advice = match leases.iter().take(MAX_NAMED).map(name).collect::<Vec<_>>().join(", ") {
        largest if largest.is_empty() => {
            "This session runs nothing that could be stopped. Go on with light tools and try again later, or ask the user to close other programs.".to_owned()
        }
        largest => format!(
            "The largest leases are {largest}. Release what is not needed (`ostler release ID`), or wait for it to end, and then try again."
        ),
    };
    format!("{} was not run. {summary} {advice}", text::shorten(&text::printable(&call.tool), 60))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn action(tool: &str, command: Option<&str>, grade: Grade) -> Action {
        let call = ToolCall { tool: tool.into(), command: command.map(Into::into), ..ToolCall::default() };
        rule(&call, grade, &Rules::default(), String::new).action
    }

    #[test]
    fn heavy_tools_are_delayed_and_then_denied() {
        for tool in ["bash", "Bash", "run_command", "job_start"] {
            let actions =
                [Grade::Normal, Grade::Warn, Grade::Critical].map(|grade| action(tool, None, grade));
            assert_eq!(actions, [Action::Allow, Action::Delay, Action::Deny], "{tool}");
        }
    }

    #[test]
    fn what_relieves_or_reports_always_passes() {
        let everything = Rules { heavy_patterns: vec!["*".into()], ..Rules::default() };
        for tool in ["job_kill", "job_output", "lease_release", "interrupt_agent", "resource_guard"] {
            let call = ToolCall { tool: tool.into(), ..ToolCall::default() };
            assert_eq!(rule(&call, Grade::Critical, &everything, String::new).action, Action::Allow);
        }
        assert_eq!(action("read", None, Grade::Critical), Action::Allow);
        for command in ["kill -9 12", " /bin/ps aux\n", "ostler --json list"] {
            assert_eq!(action("bash", Some(command), Grade::Critical), Action::Allow, "{command}");
        }
    }

    #[test]
    fn a_second_command_cannot_ride_on_a_light_one() {
        for command in
            ["ps; make", "ps\nmake", "kill $(make)", "ps | make", "ostler exec -- make", "psql", ""]
        {
            assert_eq!(action("bash", Some(command), Grade::Critical), Action::Deny, "{command}");
        }
    }
}

//! Claude Code: its profile, its wrapping of a command, and its status line.

use std::time::Duration;

use serde_json::Value;

use super::profile::{
    Conversations, Denial, Folder, Habits, HookFile, Installation, Launch, Marks, Profile, Seam, Variables,
    WakeBy, Waking,
};
use super::start_up;
use crate::guard::grade::Grade;
use crate::protocol::view::LeaseView;
use crate::text;

pub static PROFILE: Profile = Profile {
    name: "claude",
    title: "Claude Code",
    other_process_names: &[],
    folder: Folder { variable: "CLAUDE_CONFIG_DIR", in_home: Some(".claude"), inside: None },
    installation: Installation::Hooks(HookFile {
        name: "settings.json",
        events: &["UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure"],
        system_files: &[
            "/etc/claude-code/managed-settings.json",
            "/Library/Application Support/ClaudeCode/managed-settings.json",
        ],
        project_files: &[".claude/settings.local.json", ".claude/settings.json"],
        timeout_unit: Duration::from_secs(1),
        reads_comments: false,
        reads_byte_order_mark: true,
        asks_for_trust: false,
        asks_to_trust_folders: false,
        watches_shell: false,
        uses_powershell_on_windows: false,
    }),
    variables: Variables {
        marker: Some("CLAUDE_PID"),
        own_pid: Some("CLAUDE_PID"),
        conversation: None,
        of_hooks: &["CLAUDE_PROJECT_DIR", "CLAUDE_PID"],
    },
    marks: Marks {
        variables: &["CLAUDECODE", "CLAUDE_CODE_SESSION_ID"],
        pid: Some("CLAUDE_PID"),
        term: None,
        gives_terminals: false,
        conversations_move: true,
        parts_of_path: &["claude-code", "claude-agent-sdk", "claude/versions/"],
    },
    conversations: |_| Conversations::OneAtATime,
    denial: Denial::Permission,
    waking: Some(Waking { by: WakeBy::ExitStatus, is_headless }),
    plain_mode: Some("CLAUDE_CODE_SIMPLE"),
    seam: Seam::SessionScript,
    command_in,
    habits: Habits { kills_descendants: true, ends_group: false, waits_for_output: false },
    tested_versions: &["2.1.358"],
    hides_scripts_from_pgrep: true,
    shows_messages: true,
    has_status_line: true,
};

const MAX_PORTS: usize = 4;
/// Holds the script of a command that mentions `pgrep` or `pkill`, so that those do not find the shell.
pub const HIDDEN_SCRIPT: &str = "__CLAUDE_CC_COMMAND_TEXT";
const LINE_START: &str = r#"if [ "$(\eval "#;
const LINE_END: &str = "; fi # ostler\n";

/// It is also headless when its output is not a terminal, and then says so itself.
fn is_headless(launch: &Launch) -> bool {
    let entry = (launch.variable)("CLAUDE_CODE_ENTRYPOINT").unwrap_or_default();
    !launch.has_terminal.unwrap_or(entry == "cli")
        || launch.has_any(&["-p", "--print"])
        || entry.starts_with("sdk")
}

/// Claude Code runs the scripts in a session's folder in the order of their events and numbers. Ours has
/// to come first, since whatever runs before it would run twice.
pub fn first_script_beside(offered: &str) -> Option<&'static str> {
    offered.starts_with("sessionstart-hook-").then_some("setup-hook-0.sh")
}

/// A line for bash or zsh, which hands the shell's whole script to ostler. It does so only once ostler
/// has answered, so it does nothing if that is missing, damaged, hung or too old.
pub fn lease_line(binary: &str, session: &str) -> Option<String> {
    let hook = text::command_line(&[binary, "hook", PROFILE.name]);
    let ask = start_up::question(&format!("{hook} --may-lease {session}"));
    // The shell has unset the variable by now, but the system still shows it.
    let hide_again = format!(
        r#"case ${{BASH_EXECUTION_STRING-}} in ?eval*) {HIDDEN_SCRIPT}=$(\exec {hook} --hidden-script) && \export {HIDDEN_SCRIPT};; esac"#
    );
    let hand_over = format!(r#"\exec {hook} --shell "${{BASH_EXECUTION_STRING:-$ZSH_EXECUTION_STRING}}""#);
    (!binary.contains('\n'))
        .then(|| format!(r#"if [ {ask} = yes ] && {hide_again}; then {hand_over}{LINE_END}"#))
}

/// The script as it would be without ostler, if it has our line with no script of the user's before it.
pub fn without_lease_line(script: &str) -> Option<String> {
    let (first, rest) = script.split_once(LINE_END).filter(|(first, _)| !first.contains('\n'))?;
    Some(format!("{}{rest}", first.split_once(LINE_START)?.0))
}

/// Whether all that this script does is to evaluate [`HIDDEN_SCRIPT`].
pub fn hides_its_script(script: &str) -> bool {
    script.starts_with(r"\eval ") && script.contains(HIDDEN_SCRIPT)
}

/// Whether a shell with these arguments has so far run nothing that may not run twice, and has a script
/// of the form that we know. A login shell has run the user's profile.
pub fn can_start_over(arguments: &[String], hidden: Option<&str>, shell: &str) -> bool {
    let [program, option, script] = arguments else { return false };
    let script = if hides_its_script(script) { hidden } else { Some(script.as_str()) };
    shell.rsplit('/').next() == program.rsplit('/').next()
        && option == "-c"
        && script.and_then(without_lease_line).is_some_and(|script| command_in(&script).is_some())
}

/// What the model asked for, out of the script in which Claude Code evaluates it.
pub fn command_in(script: &str) -> Option<String> {
    let mut words = shlex::split(script)?;
    let eval = words.windows(2).rposition(|pair| pair == ["&&", "eval"])?;
    (eval + 2 < words.len()).then(|| words.swap_remove(eval + 2))
}

/// The pid of the background process that this conversation was moved to. `roster` is the list of those
/// processes, and `state_of` reads the state of one's job.
pub fn moved_to(conversation: &str, roster: &Value, state_of: impl Fn(&str) -> Option<Value>) -> Option<u32> {
    let is_it = |job: &str| state_of(job).is_some_and(|state| state["movedFromSessionId"] == conversation);
    let (_, worker) = roster["workers"].as_object()?.iter().find(|(job, _)| is_it(job))?;
    // Until the agent itself has started, the process that holds its terminal stands for it.
    worker["replPid"].as_u64().or(worker["pid"].as_u64())?.try_into().ok()
}

pub fn status_line(leases: &[LeaseView], grade: Grade, available_bytes: u64) -> String {
    let mut parts = Vec::new();
    if !leases.is_empty() {
        let memory = text::size(leases.iter().map(|lease| lease.memory_bytes).sum());
        parts.push(format!("{} running, {memory}", leases.len()));
    }
    let mut ports: Vec<u16> = leases.iter().flat_map(|lease| lease.ports.iter().copied()).collect();
    ports.sort_unstable();
    ports.dedup();
    if !ports.is_empty() {
        let shown: Vec<String> = ports.iter().take(MAX_PORTS).map(|port| format!(":{port}")).collect();
        parts.push(shown.join(" ") + if ports.len() > MAX_PORTS { " …" } else { "" });
    }
    let alarm = match grade {
        Grade::Normal => "",
        Grade::Warn => " (warn)",
        Grade::Critical => " (critical)",
    };
    parts.push(format!("{} available{alarm}", text::size(available_bytes)));
    format!("ostler: {}", parts.join(" · "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_command_is_found_behind_the_preamble() {
        let script = r#"source /s.sh || true && { 'eval' 'x=1'; } && eval 'echo "it'"'"'s" && eval y' < /dev/null && pwd -P >| /t"#;
        assert_eq!(command_in(script).as_deref(), Some(r#"echo "it's" && eval y"#));
        assert_eq!(command_in("make && eval"), None);
    }
}

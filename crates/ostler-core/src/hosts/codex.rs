//! Codex: its profile, and its shared daemon, which runs the commands of every interactive launch that
//! does not opt out.

use std::path::Path;
use std::time::Duration;

use super::profile::{
    Conversations, Denial, Folder, Habits, HookFile, Installation, Marks, Profile, Seam, Variables, WakeBy,
    Waking,
};

pub static PROFILE: Profile = Profile {
    name: "codex",
    title: "Codex",
    other_process_names: &[],
    folder: Folder { variable: "CODEX_HOME", in_home: Some(".codex"), inside: None },
    installation: Installation::Hooks(HookFile {
        name: "hooks.json",
        events: &["UserPromptSubmit", "PreToolUse", "PostToolUse"],
        system_files: &[],
        project_files: &[],
        timeout_unit: Duration::from_secs(1),
        reads_comments: false,
        reads_byte_order_mark: false,
        asks_for_trust: true,
        asks_to_trust_folders: false,
        watches_shell: false,
        uses_powershell_on_windows: true,
    }),
    variables: Variables {
        marker: Some(CONVERSATION_VARIABLE),
        own_pid: None,
        conversation: Some(CONVERSATION_VARIABLE),
        of_hooks: &[],
    },
    marks: Marks {
        variables: &["CODEX_THREAD_ID"],
        pid: None,
        term: Some("dumb"),
        gives_terminals: true,
        conversations_move: false,
        parts_of_path: &["@openai/codex"],
    },
    conversations,
    denial: Denial::Permission,
    waking: Some(Waking {
        by: WakeBy::Queue,
        is_headless: |launch| launch.has_any(&["exec", "e", "review", "mcp-server"]),
    }),
    plain_mode: None,
    seam: Seam::StartUpFile { uses_login_shell: true },
    command_in,
    habits: Habits { kills_descendants: false, ends_group: true, waits_for_output: false },
    tested_versions: &["0.177.3"],
    hides_scripts_from_pgrep: false,
    shows_messages: false,
    has_status_line: false,
};

pub const CONVERSATION_VARIABLE: &str = "CODEX_SESSION_ID";
pub const OWN_PROCESS_FLAG: &str = "--no-daemon";

const RUNNERS: [&str; 6] = ["env", "npx", "bunx", "pnpx", "pnpm", "dlx"];
/// These open the terminal interface, as no subcommand does.
const INTERACTIVE_SUBCOMMANDS: [&str; 2] = ["resume", "fork"];

fn conversations(arguments: &[String]) -> Conversations {
    let has = |word| arguments.iter().any(|it| it == word);
    match (has("app-server"), has("--managed-daemon")) {
        (false, _) => Conversations::OneAtATime,
        (true, false) => Conversations::Many,
        (true, true) => Conversations::OfOtherLaunches,
    }
}

/// What the model asked for, out of the script that first restores a snapshot of the user's shell.
pub fn command_in(script: &str) -> Option<String> {
    let Some((_, last)) =
        script.split_once("\n\nexec '").filter(|(first, _)| first.contains("__CODEX_SNAPSHOT"))
    else {
        return Some(script.to_owned());
    };
    let [_shell, option, command] = shlex::split(&format!("'{last}"))?.try_into().ok()?;
    (option == "-c").then_some(command)
}

/// Where Codex's own arguments begin, if this command line plainly runs Codex.
pub fn arguments_start(words: &[String]) -> Option<usize> {
    let stem = |word: &str| Path::new(word).file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let is_preamble = |word: &str| {
        RUNNERS.contains(&stem(word).as_str()) || ["-y", "--yes"].contains(&word) || word.contains('=')
    };
    let place = words.iter().position(|word| !is_preamble(word))?;
    let is_fetched = words[..place].iter().any(|word| stem(word) != "env" && !word.contains('='));
    let is_codex = match words[place].strip_prefix("@openai/codex") {
        Some(version) => version.is_empty() || version.starts_with('@'),
        // The package of that name is somebody else's.
        None => stem(&words[place]) == "codex" && !is_fetched,
    };
    is_codex.then_some(place + 1)
}

/// Whether a launch would use the shared daemon, and can be told not to. `help` gives its own help.
pub fn should_opt_out(arguments: &[String], help: impl FnOnce() -> Option<String>) -> bool {
    let words = || arguments.iter().map(String::as_str).take_while(|word| *word != "--");
    let settles_it = |word: &str| {
        [OWN_PROCESS_FLAG, "exec", "e", "--remote", "--cloud"]
            .contains(&word.split('=').next().unwrap_or(word))
    };
    if words().any(settles_it) {
        return false;
    }
    let Some(help) = help().filter(|help| help.contains(OWN_PROCESS_FLAG)) else { return false };
    let section = help.lines().skip_while(|line| line.trim() != "Commands:").skip(1);
    let entries = section.map_while(|line| line.strip_prefix("  ")).filter_map(|line| line.split(' ').next());
    let subcommands: Vec<&str> = entries.filter(|name| !name.is_empty()).collect();
    words().find(|word| subcommands.contains(word)).is_none_or(|word| INTERACTIVE_SUBCOMMANDS.contains(&word))
}

#[cfg(test)]
mod tests {
    use super::*;

    const HELP: &str =
        "Commands:\n  agents  Browse\n          sessions\n  resume  Resume\n\nOptions:\n  --no-daemon\n";

    fn opts_out(line: &str, help: &str) -> bool {
        should_opt_out(&shlex::split(line).unwrap(), || Some(help.to_owned()))
    }

    #[test]
    fn only_a_local_interactive_launch_opts_out() {
        for line in ["", "-m gpt 'fix the agents'", "resume --last", "sessions", "-- agents"] {
            assert!(opts_out(line, HELP), "{line}");
        }
        for line in ["exec go", "-m gpt agents", "--remote=unix://", "--no-daemon"] {
            assert!(!opts_out(line, HELP), "{line}");
        }
    }

    #[test]
    fn codex_is_known_behind_env_and_a_package_runner() {
        for (line, start) in [
            ("/opt/codex go", Some(1)),
            ("env A=1 codex", Some(3)),
            ("npx -y @openai/codex@latest go", Some(3)),
            ("npx codex", None),
            ("npx @openai/codex-sdk", None),
            ("vim codex", None),
        ] {
            assert_eq!(arguments_start(&shlex::split(line).unwrap()), start, "{line}");
        }
    }

    #[test]
    fn a_release_without_the_flag_is_left_alone() {
        assert!(!opts_out("", "Commands:\n  resume  Resume\n"));
    }
}

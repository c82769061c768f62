//! Gemini CLI.

use std::time::Duration;

use super::profile::{
    Conversations, Denial, Folder, Habits, HookFile, Installation, Marks, Profile, Seam, Variables,
};

pub static PROFILE: Profile = Profile {
    name: "gemini",
    title: "Gemini CLI",
    other_process_names: &[],
    folder: Folder { variable: "GEMINI_CLI_HOME", in_home: None, inside: Some(".gemini") },
    installation: Installation::Hooks(HookFile {
        name: "settings.json",
        events: &["BeforeAgent", "BeforeTool", "AfterTool"],
        system_files: &[
            "/etc/gemini-cli/settings.json",
            "/Library/Application Support/GeminiCli/settings.json",
        ],
        project_files: &[".gemini/settings.json"],
        timeout_unit: Duration::from_millis(1),
        reads_comments: true,
        reads_byte_order_mark: false,
        asks_for_trust: false,
        asks_to_trust_folders: true,
        watches_shell: true,
        uses_powershell_on_windows: true,
    }),
    variables: Variables {
        marker: Some("GEMINI_CLI"),
        own_pid: None,
        conversation: None,
        of_hooks: &["GEMINI_PROJECT_DIR", "GEMINI_SESSION_ID"],
    },
    marks: Marks {
        variables: &["GEMINI_CLI", "GEMINI_CLI_IN_SHELL"],
        pid: None,
        term: Some("xterm-256color"),
        gives_terminals: true,
        conversations_move: false,
        parts_of_path: &["gemini-cli"],
    },
    conversations: |_| Conversations::OneAtATime,
    denial: Denial::Decision,
    waking: None,
    plain_mode: None,
    seam: Seam::StartUpFile { uses_login_shell: false },
    command_in,
    habits: Habits { kills_descendants: true, ends_group: false, waits_for_output: true },
    tested_versions: &["0.72.0"],
    hides_scripts_from_pgrep: false,
    shows_messages: false,
    has_status_line: false,
};

/// What the model asked for, out of the script that also notes its background jobs.
pub fn command_in(script: &str) -> Option<String> {
    let (_, rest) = script.split_once("\"$_bgpids_file\"' EXIT\n")?;
    Some(rest.rsplit_once("\n)\n__code=")?.0.to_owned())
}

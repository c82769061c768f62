//! Gemini CLI.

use std::time::Duration;

use super::profile::{Conversations, Denial, Folder, HookFile, Installation, Profile, Variables};

pub static PROFILE: Profile = Profile {
    name: "gemini",
    title: "Gemini CLI",
    other_process_names: &[],
    folder: Folder { variable: "GEMINI_CLI_HOME", in_home: None, inside: Some(".gemini") },
    installation: Installation::Hooks(HookFile {
        name: "settings.json",
        events: &["BeforeAgent", "BeforeTool", "AfterTool"],
        timeout_unit: Duration::from_millis(1),
        reads_comments: true,
        reads_byte_order_mark: false,
        asks_for_trust: false,
        watches_shell: true,
        uses_powershell_on_windows: true,
    }),
    variables: Variables {
        marker: Some("GEMINI_CLI"),
        own_pid: None,
        conversation: None,
        of_hooks: &["GEMINI_PROJECT_DIR", "GEMINI_SESSION_ID"],
    },
    conversations: |_| Conversations::OneAtATime,
    denial: Denial::Decision,
    waking: None,
    leases_commands: false,
    hides_scripts_from_pgrep: false,
    shows_messages: false,
    has_status_line: false,
};

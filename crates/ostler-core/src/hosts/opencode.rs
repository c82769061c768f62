//! OpenCode.

use super::profile::{
    Conversations, Denial, Folder, Habits, Installation, Marks, Profile, Seam, Variables, WakeBy, Waking,
};

pub static PROFILE: Profile = Profile {
    name: "opencode",
    title: "OpenCode",
    other_process_names: &[".opencode", "opencode.exe"],
    folder: Folder { variable: "XDG_CONFIG_HOME", in_home: Some(".config"), inside: Some("opencode") },
    installation: Installation::Plugin,
    variables: Variables { marker: None, own_pid: None, conversation: None, of_hooks: &[] },
    marks: Marks {
        variables: &["OPENCODE", "OPENCODE_PID"],
        pid: Some("OPENCODE_PID"),
        term: None,
        gives_terminals: false,
        conversations_move: false,
        parts_of_path: &["opencode-ai"],
    },
    conversations: |arguments| {
        let is_shared = arguments.iter().any(|it| it == "--service");
        if is_shared { Conversations::OfOtherLaunches } else { Conversations::Many }
    },
    denial: Denial::Permission,
    waking: Some(Waking { by: WakeBy::Answer, is_headless: |launch| launch.has_any(&["run"]) }),
    plain_mode: Some("OPENCODE_PURE"),
    seam: Seam::Plugin,
    command_in: |script| Some(script.to_owned()),
    habits: Habits { kills_descendants: false, ends_group: false, waits_for_output: true },
    tested_versions: &["1.19.5", "2.2.5"],
    hides_scripts_from_pgrep: false,
    shows_messages: false,
    has_status_line: false,
};

/// From version 2 on, a launch without it uses a service that all launches share.
pub const OWN_PROCESS_FLAG: &str = "--standalone";
/// These start a conversation, as no subcommand does.
const CONVERSING_SUBCOMMANDS: [&str; 2] = ["run", "mini"];

/// Where to put the flag, if this command line plainly starts a conversation in the shared service.
pub fn place_to_opt_out(words: &[String], help: impl FnOnce() -> Option<String>) -> Option<usize> {
    let settles_it = |word: &String| word == OWN_PROCESS_FLAG || word.starts_with("--server");
    if !PROFILE.is_run_by(words.iter().take(1).map(String::as_str)) || words.iter().any(settles_it) {
        return None;
    }
    let help = help().filter(|help| help.contains(OWN_PROCESS_FLAG))?;
    let entries = help.lines().skip_while(|line| line.trim() != "SUBCOMMANDS").skip(1);
    let subcommands: Vec<&str> =
        entries.filter_map(|line| line.trim().split("  ").next()).flat_map(|it| it.split(", ")).collect();
    match words.iter().skip(1).position(|word| subcommands.contains(&word.as_str())) {
        Some(place) => CONVERSING_SUBCOMMANDS.contains(&words[place + 1].as_str()).then_some(place + 2),
        None => Some(1),
    }
}

//! OpenCode.

use super::profile::{Conversations, Denial, Folder, Installation, Profile, Variables, WakeBy, Waking};

pub static PROFILE: Profile = Profile {
    name: "opencode",
    title: "OpenCode",
    other_process_names: &[".opencode"],
    folder: Folder { variable: "XDG_CONFIG_HOME", in_home: Some(".config"), inside: Some("opencode") },
    installation: Installation::Plugin,
    variables: Variables { marker: None, own_pid: None, conversation: None },
    conversations: |_| Conversations::Many,
    denial: Denial::Permission,
    waking: Some(Waking { by: WakeBy::Answer, is_headless: |launch| launch.has_any(&["run"]) }),
    leases_commands: false,
    shows_messages: false,
    has_status_line: false,
};

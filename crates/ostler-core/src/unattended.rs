//! The environment of a command that nobody is there to answer.

/// Each applies only where that very variable is unset. Git's own take precedence over the pager and
/// the editor that a person chose for a terminal; with `true`, git keeps a prepared message and
/// refuses an empty one.
pub const DEFAULTS: [(&str, &str); 15] = [
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GH_PAGER", "cat"),
    ("MANPAGER", "cat"),
    ("SYSTEMD_PAGER", "cat"),
    ("AWS_PAGER", ""),
    ("EDITOR", "false"),
    ("GIT_EDITOR", "true"),
    ("GIT_SEQUENCE_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GCM_INTERACTIVE", "never"),
    ("GH_PROMPT_DISABLED", "1"),
    ("PIP_NO_INPUT", "1"),
    ("DEBIAN_FRONTEND", "noninteractive"),
    // Python would hold a server's first words back, and print them after its errors.
    ("PYTHONUNBUFFERED", "1"),
];

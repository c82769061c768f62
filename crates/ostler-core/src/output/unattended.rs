//! The environment of a command that nobody is there to answer.

/// Each applies only where that very variable is unset. Git's own pager takes precedence over the one
/// that a person chose for a terminal.
const DEFAULTS: [(&str, &str); 13] = [
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GH_PAGER", "cat"),
    ("MANPAGER", "cat"),
    ("SYSTEMD_PAGER", "cat"),
    ("AWS_PAGER", ""),
    ("EDITOR", "false"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GCM_INTERACTIVE", "never"),
    ("GH_PROMPT_DISABLED", "1"),
    ("PIP_NO_INPUT", "1"),
    ("DEBIAN_FRONTEND", "noninteractive"),
    // Python would hold a server's first words back, and print them after its errors.
    ("PYTHONUNBUFFERED", "1"),
];
/// There it writes to a pipe in the system's code page, whatever the console's is.
const PYTHON_ON_WINDOWS: (&str, &str) = ("PYTHONIOENCODING", "utf-8");
const EDITOR_VARIABLES: [&str; 4] = ["EDITOR", "VISUAL", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR"];
/// The editors that wait for a person, as alternatives of a shell's `case`.
const INTERACTIVE: &str = "vi|vim|nvim|gvim|mvim|view|editor|sensible-editor|nano|pico|micro|emacs|emacsclient|\
    hx|helix|kak|joe|mcedit|ne|code|code-insiders|codium|cursor|windsurf|zed|subl|mate|bbedit|idea|gedit|kate|\
    notepad|notepad++|open|interactive-rebase-tool";
/// With one of these, such an editor follows a script.
const SCRIPTED: [&str; 5] = ["-es", "-Es", "--batch", "--headless", "wq"];
/// Where git keeps what `-c` gave it. `GIT_CONFIG_COUNT` would break git altogether under a host that
/// removes the variables with `KEY` in their names.
const GIT_OPTIONS: &str = "GIT_CONFIG_PARAMETERS";

/// The variables to set, or with `None` to remove, given those that the caller has.
pub fn changes(inherited: impl Fn(&str) -> Option<String>) -> Vec<(&'static str, Option<String>)> {
    let is_for_a_person = |name: &&str| inherited(name).is_some_and(|editor| is_interactive(&editor));
    let removed: Vec<&str> = EDITOR_VARIABLES.into_iter().filter(is_for_a_person).collect();
    let defaults = DEFAULTS.into_iter().chain(cfg!(windows).then_some(PYTHON_ON_WINDOWS));
    let defaults = defaults.filter(|(name, _)| inherited(name).is_none() || removed.contains(name));
    let mut changes: Vec<_> = removed.iter().map(|name| (*name, None)).collect();
    changes.extend(defaults.map(|(name, value)| (name, Some(value.to_owned()))));
    changes.push((GIT_OPTIONS, Some(git_options(&inherited))));
    changes
}

fn is_interactive(editor: &str) -> bool {
    let words = shlex::split(&editor.replace('\\', "/")).unwrap_or_default();
    let Some((path, options)) = words.split_first() else { return false };
    let name = path.rsplit('/').next().unwrap_or_default().to_lowercase();
    INTERACTIVE.split('|').any(|known| known == name.trim_end_matches(".exe"))
        && !options.iter().any(|word| SCRIPTED.iter().any(|scripted| word.ends_with(scripted)))
}

/// Two editors that rank above the user's files, and below `-c` and git's own variables. Each hands over
/// to any other choice that the command has made. With none, git keeps the text that it prepared.
fn git_options(inherited: impl Fn(&str) -> Option<String>) -> String {
    let given =
        |key| format!("$({GIT_OPTIONS}= git config --show-scope {key} 2>&1 | sed -n 's/^command.//p')");
    let [visual, editor] = ["VISUAL", "EDITOR"].map(|name| quoted(&inherited(name).unwrap_or_default()));
    let for_text = format!(
        r#"f() {{ for e in "{}" "$VISUAL" "$EDITOR"; do case $e in ''|false|{visual}|{editor}) continue; esac; n=${{e%% *}}; case ${{n##*/}} in {INTERACTIVE}) continue; esac; eval "$e" '"$@"'; return; done; }}; f"#,
        given("core.editor")
    );
    let for_steps = format!(
        r#"f() {{ e={}; eval "${{e:-$(git var GIT_EDITOR)}}" '"$@"'; }}; f"#,
        given("sequence.editor")
    );
    let ours = [format!("core.editor={for_text}"), format!("sequence.editor={for_steps}")];
    let theirs = inherited(GIT_OPTIONS).filter(|options| !options.is_empty());
    ours.iter().map(|option| quoted(option)).chain(theirs).collect::<Vec<_>>().join(" ")
}

/// The one form of quoting that both git and the shell read.
fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_editor_that_follows_a_script_waits_for_nobody() {
        let waiting =
            ["vim", "/usr/bin/nvim +startinsert", "code --wait", r#""C:\Program Files\Notepad++.exe""#];
        assert_eq!(waiting.map(is_interactive), [true; 4]);
        assert_eq!(
            ["", "sed -i 1d", "vim -es -c 1d", "vim -c :wq", "./vim.sh"].map(is_interactive),
            [false; 5]
        );
    }
}

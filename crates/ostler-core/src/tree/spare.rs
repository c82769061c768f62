//! The spare list: programs that serve others, or must not be cut short.
//!
//! A match can only keep a process alive, so every rule errs towards matching.

use crate::model::process::{Details, Process};

const ALWAYS: &[&str] = &[
    "screen",
    "tmate",
    "dtach",
    "abduco",
    "shpool",
    "pueued",
    "xclip",
    "xsel",
    "wl-copy",
    "copyq",
    "scdaemon",
    "mspdbsrv",
    "vbcscompiler",
    "gvproxy",
    "vfkit",
    "aardvark-dns",
    "docker desktop",
    "ssh-agent",
    "gpg-agent",
    "dirmngr",
    "keyboxd",
    "sccache",
    "watchman",
    "conmon",
    "colima",
    "limactl",
];
const BROWSERS: &[&str] = &[
    "chrome",
    "google-chrome",
    "google-chrome-stable",
    "chromium",
    "chromium-browser",
    "brave",
    "brave-browser",
    "msedge",
    "microsoft-edge",
    "opera",
    "vivaldi-bin",
    "firefox",
    "firefox-bin",
    "firefox-esr",
    "librewolf",
    "epiphany",
    "vivaldi",
];
const EDITORS: &[&str] = &[
    "code",
    "code-insiders",
    "codium",
    "cursor",
    "zed",
    "zed-editor",
    "sublime_text",
    "idea",
    "gedit",
    "gnome-text-editor",
    "kate",
    "gvim",
    "devenv",
    "explorer",
    "notepad",
    "notepad++",
];
/// Flags of a browser that no person is looking at, or of one of its helper processes.
const AUTOMATION_FLAGS: &[&str] =
    &["headless", "remote-debugging-", "enable-automation", "marionette", "juggler", "type=", "contentproc"];
const INTERPRETERS: &[&str] = &["sh", "bash", "dash", "zsh", "python", "node", "perl", "ruby"];

/// The built-in rules, as edited by `[leases] spare`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct SpareList {
    /// Each is a program's name, then arguments that must all be present.
    added: Vec<Vec<String>>,
    removed: Vec<String>,
}

impl SpareList {
    /// Applies one entry of the setting: `name`, `name argument…` or `!name`.
    pub fn edit(&mut self, entry: &str) -> Result<(), String> {
        let entry = entry.trim().to_lowercase();
        if let Some(name) = entry.strip_prefix('!').map(str::trim) {
            let mut names = [ALWAYS, BROWSERS, EDITORS, &CONDITIONAL].into_iter().flatten();
            if !names.any(|known| *known == name) {
                return Err(format!("`{name}` is not on the built-in list, so it cannot be taken off"));
            }
            self.removed.push(name.to_owned());
        } else if entry.is_empty() {
            return Err("an entry is empty".to_owned());
        } else {
            self.added.push(entry.split_whitespace().map(str::to_owned).collect());
        }
        Ok(())
    }

    /// Also spares what an earlier list had added.
    pub fn keep_additions_of(&mut self, earlier: Self) {
        self.added.retain(|entry| !earlier.added.contains(entry));
        self.added.extend(earlier.added);
    }

    pub fn matches(&self, process: &Process, details: &Details) -> bool {
        let program = Program::new(process, details);
        let is_added = |entry: &Vec<String>| {
            program.is(file_name(&entry[0])) && entry[1..].iter().all(|word| program.has(word))
        };
        self.added.iter().any(is_added)
            || built_in_rules(&program, details).any(|rule| !self.removed.iter().any(|name| name == rule))
    }
}

/// The rules that look at more than a name.
const CONDITIONAL: [&str; 16] = [
    "tmux",
    "zellij",
    "pm2",
    "supervisord",
    "tsp",
    "emacs",
    "op",
    "ssh",
    "adb",
    "gradle",
    "codex",
    "claude",
    "opencode",
    "git",
    "fuse",
    "application",
];

fn built_in_rules<'a>(program: &'a Program, details: &Details) -> impl Iterator<Item = &'static str> + 'a {
    let has_any = |words: &[&str]| words.iter().any(|word| program.has(word));
    let is_ssh_master = program.has("[mux]")
        || program.words.iter().any(|word| word.contains("controlmaster") && !word.ends_with("no"))
        || details
            .arguments
            .iter()
            .any(|word| word.starts_with('-') && word.len() <= 6 && word.contains('M'));
    let is_automated = details.has_headless_environment
        || program.words.iter().filter(|word| word.starts_with('-')).any(|flag| {
            AUTOMATION_FLAGS.iter().any(|automation| flag.trim_start_matches('-').starts_with(automation))
        });
    // A process loses its arguments as it exits, and that does not make a desktop browser of it.
    let is_for_a_person = !is_automated && !details.arguments.is_empty();
    // Its program may be named after its version, in a folder named after it.
    let runs_claudes_background_sessions = program.words.first().is_some_and(|path| path.contains("claude"))
        && (program.words.get(1..3).is_some_and(|verb| verb == ["daemon", "run"])
            || program.has("--bg-pty-host"));
    let holds = [
        program.is("tmux") && program.name != "tmux: client",
        program.is("zellij") && program.has("--server"),
        program.name.starts_with("pm2 v")
            || program.words.iter().any(|word| word.ends_with("pm2/lib/daemon.js")),
        program.is("supervisord") && !has_any(&["-n", "--nodaemon"]),
        program.is("tsp") && details.is_detached,
        program.is("emacs")
            && program.words.iter().any(|word| word.starts_with("--") && word.contains("daemon")),
        program.is("op") && program.has("daemon"),
        program.is("ssh") && is_ssh_master,
        program.is("adb") && has_any(&["fork-server", "server"]),
        program
            .words
            .iter()
            .any(|word| word.ends_with(".gradledaemon") || word.ends_with(".kotlincompiledaemon")),
        program.is("codex") && has_any(&["app-server", "daemon"]) && details.is_detached,
        runs_claudes_background_sessions && details.is_detached,
        program.is("opencode") && program.has("--service"),
        (program.is("git") && has_any(&["gc", "maintenance"]) && details.is_detached)
            || program.words.iter().take(2).any(|word| word.ends_with("credential-cache--daemon")),
        details.serves_a_mount,
        is_for_a_person && is_application(&details.arguments[0]),
    ];
    let desktop = BROWSERS.iter().chain(EDITORS).filter(move |_| is_for_a_person);
    let by_name = ALWAYS.iter().chain(desktop).copied().filter(|name| program.is(name));
    CONDITIONAL.into_iter().zip(holds).filter_map(|(rule, holds)| holds.then_some(rule)).chain(by_name)
}

pub fn is_browser(process: &Process) -> bool {
    BROWSERS.contains(&process.name.to_lowercase().as_str())
}

/// On macOS, `open` hands its whole environment, marker and all, to the application that it opens.
/// Python is an application too, but one inside a framework.
fn is_application(path: &str) -> bool {
    let is_installed = path.contains("/Applications/") || path.starts_with("/System/");
    is_installed && path.contains(".app/Contents/MacOS/") && !path.contains(".framework/")
}

/// A process's name and command line in lower case.
struct Program {
    name: String,
    words: Vec<String>,
    /// By its name, its program and its script.
    known_as: [Option<String>; 3],
}

impl Program {
    fn new(process: &Process, details: &Details) -> Self {
        let mut words: Vec<String> = details.arguments.iter().map(|word| word.to_lowercase()).collect();
        // A program that sets its own title leaves one string in place of its arguments.
        if let [title] = words.as_slice() {
            words = title.split_whitespace().map(str::to_owned).collect();
        }
        let word = |index: usize| words.get(index).map_or("", |word| file_name(word));
        let unversioned = word(0).trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
        // What follows `-c` is code, and not the name of a script.
        let script = (1..).find(|index| !word(*index).starts_with('-') || word(*index).ends_with('c'));
        let script = script.filter(|_| INTERPRETERS.contains(&unversioned)).map(word);
        let name = process.name.to_lowercase();
        let known_as = [name.split(':').next(), Some(word(0)), script].map(|it| it.map(str::to_owned));
        Self { name, words, known_as }
    }

    fn is(&self, name: &str) -> bool {
        self.known_as.iter().flatten().any(|known| known == name)
    }

    fn has(&self, argument: &str) -> bool {
        self.words.iter().skip(1).any(|word| word == argument || file_name(word) == argument)
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path).trim_end_matches(".exe")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::process;

    fn spares(list: &SpareList, name: &str, line: &str, is_detached: bool) -> bool {
        let arguments = line.split('|').map(str::to_owned).collect();
        list.matches(&process(9, 1, name), &Details { arguments, is_detached, ..Details::default() })
    }

    #[test]
    fn shared_programs_are_spared() {
        for (name, line) in [
            ("tmux: server", "tmux|new|-d"),
            ("screen", "SCREEN|-dm"),
            ("ssh", "ssh: /tmp/control [mux]"),
            ("ssh", "ssh|-fNM|host"),
            ("adb", "adb|-L|tcp:5037|fork-server|server"),
            ("java", "java|-cp|x.jar|org.gradle.launcher.daemon.bootstrap.GradleDaemon|8.5"),
            ("codex", "codex|app-server"),
            ("2.1.358", "/opt/claude/versions/2.1.358|daemon|run|--origin|transient"),
            ("claude.exe", "claude bg-pty-host|--bg-pty-host|/tmp/a.sock"),
            ("git", "git|gc|--auto"),
            ("firefox-esr", "/usr/lib/firefox-esr/firefox-esr|http://localhost:3000"),
            ("code", "/usr/share/code/code|."),
            ("Google Chrome", "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"),
            ("msedge", r"C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe|http://localhost"),
        ] {
            assert!(spares(&SpareList::default(), name, line, true), "{line}");
        }
    }

    #[test]
    fn clients_and_automated_browsers_are_not() {
        for (name, line) in [
            ("tmux: client", "tmux|attach"),
            ("ssh", "ssh|-L|80:a:80|host"),
            ("adb", "adb|logcat"),
            ("claude", "claude|daemon|run"),
            ("git", "git|gc"),
            ("vim", "vim|tmux"),
            ("chromium", "/usr/lib/chromium/chromium --headless=new about:blank"),
            ("chrome", "chrome|--remote-debugging-pipe"),
            ("chrome", "chrome --type=renderer"),
            ("firefox", "firefox|-marionette"),
            ("Google Chrome", "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome|--headless"),
            ("Python", "/Applications/Xcode.app/Python3.framework/Python.app/Contents/MacOS/Python|serve.py"),
        ] {
            assert!(!spares(&SpareList::default(), name, line, false), "{line}");
        }
    }

    #[test]
    fn a_browser_that_is_already_exiting_is_not() {
        assert!(!SpareList::default().matches(&process(9, 1, "chromium"), &Details::default()));
    }

    #[test]
    fn the_setting_adds_and_removes() {
        let mut list = SpareList::default();
        for entry in [" Ollama serve", "indexer.py", "!tmux"] {
            list.edit(entry).unwrap();
        }
        assert!(spares(&list, "ollama", "/bin/ollama|serve", false));
        assert!(!spares(&list, "ollama", "/bin/ollama|run", false));
        assert!(spares(&list, "python3", "python3.11|/opt/indexer.py", false));
        assert!(spares(&list, "python3", "python3|-u|indexer.py", false));
        assert!(spares(&list, "python", r"C:\Python\python.exe|indexer.py", false));
        assert!(!spares(&list, "sh", "sh|-c|make; ./indexer.py", false));
        assert!(!spares(&list, "tmux: server", "tmux", true));
        assert!(list.edit("!tmuxx").is_err());
    }
}

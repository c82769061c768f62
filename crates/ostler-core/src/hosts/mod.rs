//! The agent programs that ostler serves, and what it says to their models.
//!
//! A host that calls `ostler hook` is one file here with its profile, and its entry in [`ALL`].

pub mod calls;
pub mod claude;
pub mod codex;
pub mod dsh;
pub mod farewell;
mod gemini;
pub mod helpers;
pub mod hook;
pub mod news;
pub mod opencode;
pub mod profile;
pub mod promises;
pub mod start_up;
pub mod tools;
pub mod words;
pub mod zshenv;

use crate::model::lease::Lease;
use crate::model::process::{Process, ProcessId};
use profile::Profile;

pub static ALL: [&Profile; 4] = [&claude::PROFILE, &codex::PROFILE, &gemini::PROFILE, &opencode::PROFILE];

/// What may stand between a host and its hook.
const GO_BETWEENS: [&str; 12] =
    ["sh", "bash", "dash", "zsh", "ksh", "fish", "ash", "nu", "cmd", "powershell", "pwsh", "timeout"];

pub fn named(name: &str) -> Option<&'static Profile> {
    ALL.into_iter().find(|profile| profile.name == name)
}

pub fn has_hosts_name(process: &Process) -> bool {
    let name = process.name.split(' ').next().unwrap_or_default();
    name == dsh::NAME || ALL.iter().any(|it| it.name == name || it.other_process_names.contains(&name))
}

/// Some hosts are scripts, whose processes have the name of an interpreter.
pub fn is_host(process: &Process, arguments: &[String]) -> bool {
    let program = profile::program_of(arguments.iter().map(String::as_str));
    has_hosts_name(process) || program.is_some_and(|it| it == dsh::NAME || named(it).is_some())
}

/// The host that a command line starts, by itself, behind `env` or through a package runner.
pub fn launched_by(words: &[String]) -> Option<&'static Profile> {
    let is_preamble = |word: &&str| *word == "env" || word.contains('=');
    let program = profile::program_of(words.iter().map(String::as_str).skip_while(is_preamble))?;
    let package = program.split('@').next()?;
    ALL.into_iter().find(|host| host.name == package || host.marks.parts_of_path.contains(&package))
}

/// The name of the host that a new lease runs, or whose session it is in. Hooks, plugins and `run` all
/// begin a session's name with that of its program.
pub fn behind(lease: &Lease) -> Option<&'static str> {
    let agent = lease.command().filter(|command| command.holds_session);
    let program = agent.and_then(|command| profile::program_of(command.text.split_whitespace()));
    let sessions = lease.terms.lineage.iter().filter_map(|link| Some(link.session.rsplit_once('-')?.0));
    let known = |name| named(name).map(|it| it.name).or((name == dsh::NAME).then_some(dsh::NAME));
    program.into_iter().chain(sessions).find_map(known)
}

/// Whether a hook of this host, or of this conversation in it, would call its session so.
pub fn would_name(session: &str, host: ProcessId, conversation: Option<&str>) -> bool {
    ALL.iter().any(|it| session == it.session(host, conversation) || session == it.session(host, None))
}

pub fn is_go_between(process: &Process) -> bool {
    GO_BETWEENS.contains(&process.name.to_lowercase().trim_end_matches(".exe"))
}

/// Which of a hook's ancestors, the nearest first, has called it. `named` is the pid that the host
/// gives for itself, since a shell prefix of the user's may stand in between.
pub fn caller_among(ancestors: &[Process], named: Option<u32>) -> Option<&Process> {
    let mut own = ancestors.iter().take_while(|it| !it.is_ostler());
    // Above a keeper there is no host: the keeper has adopted the hook of one that has died.
    own.clone().find(|it| Some(it.id.pid) == named).or_else(|| own.find(|it| !is_go_between(it)))
}

#[cfg(test)]
mod tests {
    use super::profile::Launch;
    use super::*;
    use crate::fixtures::{id, process};
    use crate::model::process::Details;
    use crate::tree::spare::SpareList;

    #[test]
    fn a_reused_pid_or_another_conversation_is_another_session() {
        let names = [
            codex::PROFILE.session(id(7), None),
            codex::PROFILE.session(ProcessId { start: 8, ..id(7) }, None),
            codex::PROFILE.session(id(7), Some("a")),
            codex::PROFILE.session(id(7), Some("b")),
        ];
        assert_eq!(std::collections::BTreeSet::from_iter(&names).len(), 4);
        assert_eq!(names.map(|name| would_name(&name, id(7), Some("a"))), [true, false, true, false]);
    }

    #[test]
    fn each_host_is_known_as_an_agent_and_is_not_spared_as_an_editor() {
        for host in ALL {
            let details = Details { arguments: vec![host.name.to_owned()], ..Details::default() };
            assert!(has_hosts_name(&process(7, 1, host.name)), "{}", host.name);
            assert!(!SpareList::default().matches(&process(7, 1, host.name), &details), "{}", host.name);
        }
    }

    #[test]
    fn a_hook_is_called_by_the_host_that_names_itself_or_else_by_the_first_that_is_no_shell() {
        let line = [process(9, 8, "sh"), process(8, 7, "prefix"), process(7, 1, "claude")];
        let caller = |named| caller_among(&line, named).map(|it| it.id.pid);
        assert_eq!([caller(Some(7)), caller(None), caller(Some(3))], [Some(7), Some(8), Some(8)]);
        assert_eq!(caller_among(&line[..1], None), None);
    }

    #[test]
    fn only_a_launch_that_stays_can_be_woken() {
        let can_wake = |line: &str, has_terminal, entry: &str| {
            let arguments = shlex::split(line).unwrap();
            let launch =
                Launch { arguments: &arguments, has_terminal, variable: &|_| Some(entry.to_owned()) };
            named(&arguments[0]).unwrap().can_wake(&launch)
        };
        for line in ["claude --continue", "codex resume", "opencode"] {
            assert!(can_wake(line, Some(true), "cli"), "{line}");
        }
        for line in ["claude -p go", "codex exec go", "opencode run go", "gemini"] {
            assert!(!can_wake(line, Some(true), "cli"), "{line}");
        }
        assert!(!can_wake("claude", Some(false), "cli") && !can_wake("claude", Some(true), "sdk-cli"));
        assert!(can_wake("claude", None, "cli") && !can_wake("claude", None, "claude-vscode"));
    }
}

//! The first page of the help, grouped by what a person wants to do, and the answer to a guessed name.

use std::fmt::Write;

use clap::error::{ContextKind, ErrorKind};
use clap::{Command, CommandFactory};

use super::arguments::Cli;

const GROUPS: [(&str, &[&str]); 6] = [
    ("See what runs", &["show", "logs", "top", "list", "sessions", "status", "events", "leftovers"]),
    ("Stop or restart something", &["release", "restart", "end", "freeze", "thaw", "sweep"]),
    ("Keep something", &["pin", "unpin", "renew", "register"]),
    ("Start something", &["run", "start", "exec", "wait", "notices"]),
    ("Set up", &["setup", "doctor", "completions", "man", "daemon"]),
    ("For scripts and hosts", &["gate", "metrics", "mcp", "hook"]),
];

const GUESSES: [(&[&str], &str); 5] = [
    (&["stop", "kill", "rm", "close"], "`ostler release TARGET` stops something"),
    (&["ps", "ls"], "`ostler` shows what runs, and `ostler list` every lease"),
    (&["keep"], "`ostler pin TARGET` keeps something running"),
    (&["info", "inspect", "describe"], "`ostler show TARGET` tells all about one lease"),
    (&["log", "tail", "output"], "`ostler logs TARGET` prints a command's output"),
];

const NOTES: &str = "A TARGET is a lease's id, its whole label, or :PORT.

Examples:
  ostler                       See what runs, by project
  ostler show :5173            See whose that server is, and what it printed
  ostler release :5173         Stop it
  ostler run -- dsh web        Run an agent, and leave nothing behind";

/// It is built only when it is asked for, since every command would pay for it.
pub fn grouped() -> Command {
    let command = Cli::command();
    let (heading, literal) = (command.get_styles().get_header(), command.get_styles().get_literal());
    let mut groups = String::new();
    for (title, names) in GROUPS {
        let _ = writeln!(groups, "{heading}{title}:{heading:#}");
        for found in names.iter().filter_map(|name| command.find_subcommand(name)) {
            let about = found.get_about().cloned().unwrap_or_default();
            let _ = writeln!(groups, "  {literal}{:12}{literal:#} {about}", found.get_name());
        }
        groups.push('\n');
    }
    let start = "{about-with-newline}\n{usage-heading} {usage}\n\n";
    let template = format!("{start}{groups}{heading}Options:{heading:#}\n{{options}}{{after-help}}");
    command.help_template(template).after_help(NOTES)
}

/// Each action has one name, and a guess is pointed to it.
pub fn for_guess(error: &clap::Error) -> Option<String> {
    let typed =
        error.get(ContextKind::InvalidSubcommand).filter(|_| error.kind() == ErrorKind::InvalidSubcommand);
    let typed = typed?.to_string();
    if ostler_core::target::port_in(&typed).is_some() {
        return Some(format!("`{typed}` is a TARGET and needs a command, as in `ostler show {typed}`"));
    }
    let (_, hint) = GUESSES.iter().find(|(guesses, _)| guesses.contains(&typed.as_str()))?;
    Some(format!("there is no command `{typed}`; {hint}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_in_one_group() {
        let command = Cli::command();
        let mut all: Vec<_> =
            command.get_subcommands().filter(|it| !it.is_hide_set()).map(Command::get_name).collect();
        let mut grouped = GROUPS.map(|(_, names)| names).concat();
        all.sort_unstable();
        grouped.sort_unstable();
        assert_eq!(grouped, all);
    }
}

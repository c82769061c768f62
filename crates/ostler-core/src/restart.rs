//! What a restart would run. It refuses before anything is stopped, unless it has the whole command.

use crate::guard::broad_kill;
use crate::model::lease::{Command, Policy, Recipe, short_id};
use crate::model::process::ProcessId;
use crate::protocol::view::{self, LeaseView, SessionView};
use crate::target::Found;
use crate::text::{self, secrets};

#[derive(Debug, PartialEq, Eq)]
pub struct Plan {
    pub words: Vec<String>,
    pub directory: String,
    /// As it is shown to whoever is asked.
    pub text: String,
    /// What it gets on top of the caller's environment.
    pub variables: Vec<(String, String)>,
}

/// Why not, in words that follow "cannot restart it, since".
pub type Objection = &'static str;

const MASKED: Objection = "its command has a credential, which ostler masks and never stores";

/// `model` is the session of the model that asks, if one does.
pub fn of_found(
    Found { lease, part, .. }: &Found,
    view: &LeaseView,
    sessions: &[SessionView],
    model: Option<&str>,
    read: impl FnOnce(ProcessId) -> Result<Plan, Objection>,
) -> Result<Plan, Objection> {
    let holds_session = lease.command().is_some_and(|command| command.holds_session);
    match (*part, lease.command(), lease.root()) {
        _ if model.is_some_and(|model| !view::may_read(model, lease)) => {
            Err("it is another session's; leave it as it is, and ask the user")
        }
        _ if lease.terms.policy == Policy::System => Err("it is a shared program"),
        (Some(part), ..) => read(part),
        _ if holds_session || view.agent(sessions).is_some() => Err("an agent runs in it"),
        (_, Some(command), _) => of_command(command),
        (_, _, Some(root)) => read(root),
        _ => Err("it is not a command"),
    }
}

/// A restart must neither stop a server that was not named, nor start a second copy of one.
pub fn harm_to_others(
    found: &Found,
    view: &LeaseView,
    is_served_by_a_copy: impl Fn(u16) -> bool,
) -> Option<String> {
    let id = short_id(&view.id);
    if found.part.is_some() {
        let reloader = found.reloader.as_ref()?.in_words();
        return Some(format!("{reloader} runs it, and would start a second one"));
    }
    if let Some(port) = view.ports.first().filter(|_| found.is_past) {
        return Some(format!("it still listens on :{port}; `ostler restart {id}` restarts all of it"));
    }
    let had = found.lease.command()?.seen_ports.iter().filter(|port| !view.ports.contains(port));
    let taken = had.copied().find(|port| is_served_by_a_copy(*port))?;
    Some(format!("another process of its project now listens on its port {taken}"))
}

fn of_command(command: &Command) -> Result<Plan, Objection> {
    if command.is_service {
        return Err("its host started it for itself");
    }
    let Some(Recipe { directory, shell }) = command.recipe.clone() else {
        return Err(match &command.text {
            text if text.contains(secrets::MASK) => MASKED,
            text if text.ends_with('…') => "its command was too long to be stored whole",
            _ => "its exact command and directory were not stored",
        });
    };
    let text = command.text.clone();
    // The guard has judged that kill by the processes of another time.
    if !broad_kill::kills(&text).is_empty() {
        return Err("its command also kills processes, and might now hit others");
    }
    let words = match shell.as_slice() {
        [] => shlex::split(&text).ok_or("its command cannot be read back")?,
        _ => [shell, vec![text.clone()]].concat(),
    };
    Ok(Plan { words, directory, text, variables: Vec::new() })
}

/// For a live process that ostler did not start itself, from what the system shows of it. No script is
/// there to set its variables again, so it keeps them.
pub fn of_process(
    words: Vec<String>,
    directory: Option<String>,
    environment: &[String],
) -> Result<Plan, Objection> {
    let entries = environment.iter().filter(|entry| !entry.starts_with("OSTLER_"));
    let variables = entries
        .filter_map(|entry| entry.split_once('='))
        .map(|(name, value)| (name.into(), value.into()))
        .collect();
    let (text, directory) = (text::command_line(&words), directory.ok_or("its directory cannot be read")?);
    match words.first() {
        _ if secrets::mask(&text) != text => Err(MASKED),
        Some(program) if !program.contains(' ') => Ok(Plan { words, directory, text, variables }),
        _ => Err("it has replaced its command line with a title"),
    }
}

/// The words of a script that could be programs on a `PATH`.
pub fn bare_words(script: &str) -> impl Iterator<Item = &str> {
    let words = script.split(|letter: char| letter.is_whitespace() || ";&|()`".contains(letter));
    words.filter(|word| !word.is_empty() && !word.contains('/'))
}

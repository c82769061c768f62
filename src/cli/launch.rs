//! `run` and `exec`: starting a command under a keeper.

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use ostler_core::failure::{Code, Doing, Failure, Result};
use ostler_core::lease::{self, Policy};
use ostler_core::process::Process;
use ostler_core::session::{self, DEFAULT_SESSION, LEASE_VARIABLE, Owner, SESSION_VARIABLE};
use ostler_core::settings::Settings;
use ostler_core::text;
use ostler_os::child::{self, Launch};
use ostler_os::{clock, process, stand_in};

use super::arguments::{Exec, LeaseOptions, Run};
use super::owner;
use crate::front::{self, Role};
use crate::home::{HOME_VARIABLE, Home};
use crate::keeper::Brief;
use crate::{client, new_id, say, warn};

/// A command starts within a second, whatever is wrong with the daemon.
const DAEMON_PATIENCE: Duration = Duration::from_millis(800);
/// For what cannot go on without the daemon.
const LONG_PATIENCE: Duration = Duration::from_secs(5);

pub fn run(options: Run) -> Result<ExitCode> {
    let words = options.command.words;
    let session = options.session.unwrap_or_else(|| session_named_after(&words[0]));
    session::check_id(&session)?;
    if session == DEFAULT_SESSION {
        return Err(Code::Refused.because("`run` cannot use session default, which never has a holder"));
    }
    let (home, own) = match prerequisites() {
        Ok(found) => found,
        Err(failure) => return Ok(run_unkept(words, Some(failure))),
    };
    let settings = match home.settings() {
        (settings, None) => settings,
        (_, Some(problem)) => return Err(problem),
    };
    let owner = Owner { session: session.clone(), holder: None, parent: None, inherited: owner::inherited() };
    let terms = LeaseOptions { ttl: None, label: Some(label_of(&words)), pin: false };
    let brief = brief(home.clone(), settings, owner, terms, false);
    let launch = launch(&brief, words);
    let ended = front::run(brief, launch, Role { holds_session: true, is_quiet: false }, &own)?;
    let exit = ended.exit;
    front::summary::end_session(&home, session, ended);
    stand_in::exit_like(exit)
}

pub fn exec(mut options: Exec) -> Result<ExitCode> {
    let (words, is_quiet) = (options.command.words, options.quiet);
    let (home, own) = match prerequisites() {
        Ok(found) => found,
        Err(failure) => return Ok(run_unkept(words, Some(failure).filter(|_| !is_quiet))),
    };
    let owner = owner::resolve(options.owner)?;
    let (settings, problem) = home.settings();
    problem.filter(|_| !is_quiet).into_iter().for_each(warn);
    options.lease.label.get_or_insert_with(|| label_of(&words));
    options.lease.ttl.get_or_insert(settings.command_ttl);
    let mut brief = brief(home, settings, owner, options.lease, false);
    if let Some(id) = options.lease_id {
        brief.id = Some(id)
            .filter(|id| lease::is_id(id))
            .ok_or_else(|| Code::Usage.because("that is not a lease id"))?;
    }
    let launch = launch(&brief, words);
    stand_in::exit_like(front::run(brief, launch, Role { holds_session: false, is_quiet }, &own)?.exit)
}

fn prerequisites() -> Result<(Home, Process)> {
    Ok((Home::locate()?, process::own().doing("read this process")?))
}

/// With no home or no view of the processes, a keeper could do nothing, and the command must still run.
fn run_unkept(arguments: Vec<OsString>, why: Option<Failure>) -> ExitCode {
    why.into_iter()
        .for_each(|why| warn(format_args!("{why}; the command runs, and what it leaves is not reclaimed")));
    let program = arguments[0].clone();
    let error = Launch { arguments, ..Launch::default() }.replace_this_process();
    say(format_args!("cannot run {}: {error}", program.display()));
    (child::shell_code(&error) as u8).into()
}

pub fn brief(home: Home, settings: Settings, owner: Owner, terms: LeaseOptions, needs_daemon: bool) -> Brief {
    let deadline = clock::awake() + if needs_daemon { LONG_PATIENCE } else { DAEMON_PATIENCE };
    Brief {
        daemon: client::connect(&home, deadline),
        home,
        settings,
        id: new_id(),
        label: terms.label.unwrap_or_default(),
        owner,
        ttl: terms.ttl.and_then(lease::ttl_from),
        policy: if terms.pin { Policy::Pinned } else { Policy::Session },
        needs_daemon,
        deadline,
    }
}

fn launch(brief: &Brief, arguments: Vec<OsString>) -> Launch {
    let mut variables = vec![
        (SESSION_VARIABLE.into(), brief.owner.session.clone().into()),
        (LEASE_VARIABLE.into(), brief.id.clone().into()),
    ];
    // A relative home would mean another folder once the command changes directory.
    if std::env::var_os(HOME_VARIABLE).is_some_and(|typed| Path::new(&typed).is_relative()) {
        variables.extend(brief.home.chosen.clone().map(|folder| (HOME_VARIABLE.into(), folder.into())));
    }
    Launch { arguments, variables, ..Launch::default() }
}

fn label_of(words: &[OsString]) -> String {
    text::inner_command(&words.iter().map(|word| word.to_string_lossy()).collect::<Vec<_>>())
}

fn session_named_after(program: &OsString) -> String {
    let name = Path::new(program).file_name().unwrap_or_default().to_string_lossy();
    let name: String =
        name.chars().filter(|letter| letter.is_alphanumeric() || *letter == '-').take(20).collect();
    let name = name.trim_start_matches('-');
    format!("{}-{}", if name.is_empty() { "run" } else { name }, lease::short_id(&new_id()))
}

//! `run`, `exec` and `start`: starting a command under a keeper.

use std::ffi::OsString;
use std::io::Write;
use std::ops::ControlFlow;
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use ostler_core::model::failure::{Code, Doing, Failure, Result};
use ostler_core::model::lease::{self, Policy, Reason, Stop};
use ostler_core::model::process::{Exit, Process};
use ostler_core::model::session::{self, DEFAULT_SESSION, LEASE_VARIABLE, Owner, SESSION_VARIABLE};
use ostler_core::model::time::Awake;
use ostler_core::output::unattended;
use ostler_core::protocol::Until;
use ostler_core::settings::{Settings, Size};
use ostler_core::text;
use ostler_os::child::{self, Launch};
use ostler_os::{clock, process, stand_in};

use super::arguments::{Exec, LeaseOptions, Limits, Run, Start};
use super::limits::{self, Memory};
use super::output::Output;
use super::{Context, logs, owner, results};
use crate::front::{self, Ended, Trouble};
use crate::ipc::client;
use crate::keeper::{Parameters, Role};
use crate::setup::agents::{shared_daemon, start_up};
use crate::state::home::{HOME_VARIABLE, Home};
use crate::{new_id, say, warn};

/// A command starts within a second, whatever is wrong with the daemon.
const DAEMON_PATIENCE: Duration = Duration::from_millis(800);
/// The part of that which the question for its session may not use up.
const KEPT_FOR_THE_LEASE: Duration = Duration::from_millis(300);

/// How long a command waits for the daemon, over all that it has to ask.
pub struct Patience {
    needs_daemon: bool,
    deadline: Awake,
}

impl Patience {
    pub fn new(needs_daemon: bool) -> Self {
        let deadline = clock::awake() + if needs_daemon { client::START_PATIENCE } else { DAEMON_PATIENCE };
        Self { needs_daemon, deadline }
    }
}

pub fn run(mut options: Run, output: Output) -> Result<ExitCode> {
    if let Some(mebibytes) = options.cap {
        options.limits.memory = Some(Memory(Some(Size::Bytes(u64::from(mebibytes) << 20))));
    }
    let words = shared_daemon::opt_out(options.command.words);
    let session = options.session.unwrap_or_else(|| session_named_after(&words[0]));
    session::check_id(&session)?;
    if session == DEFAULT_SESSION {
        return Err(Code::Refused.because("`run` cannot use session default, which never has a holder"));
    }
    let (home, own) = match prerequisites() {
        Ok(found) => found,
        Err(failure) if options.dry_run => return Err(failure),
        Err(failure) => return Ok(run_unkept(words, Some(failure))),
    };
    let (settings, problem) = home.settings();
    problem.into_iter().for_each(warn);
    if options.dry_run {
        let command =
            text::command_line(&words.iter().map(|word| word.to_string_lossy()).collect::<Vec<_>>());
        return Ok(limits::dry_run(&command, &options.limits, &settings, output));
    }
    let owner = Owner { session: session.clone(), holder: None, parent: None, inherited: owner::inherited() };
    let terms = LeaseOptions { ttl: None, label: None, pin: false };
    let mut parameters =
        parameters(home.clone(), settings, owner, terms, Duration::ZERO, Patience::new(false));
    parameters.limit = options.limits.of_session(&parameters.settings);
    let mut launch = launch(&parameters, words, &options.limits);
    launch.variables.extend(start_up::variables(&home, &launch.arguments).unwrap_or_default());
    let ended = match stand_in_for(parameters, launch, Role::Holder, false, &own)? {
        ControlFlow::Continue(ended) => ended,
        ControlFlow::Break(code) => return Ok(code),
    };
    let exit = ended.exit;
    front::summary::end_session(&home, session, ended);
    exit_like(exit)
}

pub fn exec(options: Exec) -> Result<ExitCode> {
    match run_member(options, |_| Role::Member)? {
        ControlFlow::Continue(ended) => exit_like(ended.exit),
        ControlFlow::Break(code) => Ok(code),
    }
}

/// For a command of a host's own shell tool, whose model knows nothing of leases.
pub fn exec_for_host(options: Exec, role: impl FnOnce(&Settings) -> Role) -> Result<ExitCode> {
    let Ended { exit, summary, .. } = match run_member(options, role)? {
        ControlFlow::Continue(ended) => ended,
        ControlFlow::Break(code) => return Ok(code),
    };
    let stopped = summary.stopped.filter(|stop| stop.reason != Reason::Cancelled);
    stopped.iter().filter(|stop| !stop.reason.is_memory()).map(Stop::explain).for_each(say);
    // OpenCode waits for its whole time limit on a shell that has died of a signal.
    let is_our_doing = stopped.is_some() || !summary.explanations.is_empty();
    exit_like(exit.map(|exit| if is_our_doing { Exit::Code(exit.as_shell_code()) } else { exit }))
}

fn run_member(options: Exec, role: impl FnOnce(&Settings) -> Role) -> Result<ControlFlow<ExitCode, Ended>> {
    let is_quiet = options.quiet;
    let (home, own) = match prerequisites() {
        Ok(found) => found,
        Err(why) => {
            return Ok(ControlFlow::Break(run_unkept(
                options.command.words,
                Some(why).filter(|_| !is_quiet),
            )));
        }
    };
    let (settings, problem) = home.settings();
    problem.filter(|_| !is_quiet).into_iter().for_each(warn);
    let role = role(&settings);
    let (parameters, launch) = prepare(home, settings, options, false)?;
    let ended = stand_in_for(parameters, launch, role, is_quiet, &own)?;
    if let ControlFlow::Continue(ended) = &ended {
        ended.summary.explanations.iter().for_each(say);
    }
    Ok(ended)
}

pub fn start(Start { wait, attached, exec }: Start, output: Output) -> Result<ExitCode> {
    let (home, own) = prerequisites()?;
    let (settings, problem) = home.settings();
    problem.filter(|_| !exec.quiet).into_iter().for_each(warn);
    let (context, is_quiet) = (Context { home, settings, output }, exec.quiet);
    let role = Role::Captured { window: wait.unwrap_or(context.settings.wait), keeps_front: attached };
    let (parameters, mut launch) = prepare(context.home.clone(), context.settings.clone(), exec, true)?;
    let inherited = |name: &str| Some(std::env::var_os(name)?.to_string_lossy().into_owned());
    for (name, value) in unattended::changes(inherited) {
        match value {
            Some(value) => launch.variables.push((name.into(), value.into())),
            None => launch.removed_variables.push(name.into()),
        }
    }

    let id = parameters.id.clone();
    let ended = front::run(parameters, launch, role, is_quiet, &own).map_err(|trouble| match trouble {
        Trouble::NotStarted(why) if why.code == Code::DaemonUnavailable => why.code.because(format!(
            "{why}; `start` needs the daemon, which a sandbox may keep out of reach, and `exec` does not"
        )),
        other => other.into(),
    })?;
    ended.stand_in.step_down();
    let found = results::report_of(&context, &id, Until::Promotion);
    if attached {
        let captured =
            found.map(|found| logs::logged(&context.home, &found.lease, 0, context.settings.output_budget));
        let _ = std::io::stderr().write_all(captured.unwrap_or_default().output.as_bytes());
        ended.summary.explanations.iter().for_each(say);
        return exit_like(ended.exit);
    }
    let mut found = found
        .map_err(|failure| failure.code.because(format!("{failure}; `ostler wait {id}` has the result")))?;
    if ended.exit.is_none() {
        // It may have ended since its promotion, and that is for its notice to tell.
        found.lease.outcome = None;
        found.lease.command_mut().into_iter().for_each(|command| command.awaits_output = true);
    }
    results::show(&context, found, None)
}

fn prepare(
    home: Home,
    settings: Settings,
    options: Exec,
    needs_daemon: bool,
) -> Result<(Parameters, Launch)> {
    let patience = Patience::new(needs_daemon);
    let owner = owner::resolve_by(options.owner, patience.deadline.saturating_sub(KEPT_FOR_THE_LEASE))?;
    let default_ttl = settings.command_ttl;
    let mut parameters = parameters(home, settings, owner, options.lease, default_ttl, patience);
    if let Some(id) = options.lease_id {
        parameters.id = Some(id)
            .filter(|id| lease::is_id(id))
            .ok_or_else(|| Code::Usage.because("that is not a lease id"))?;
    }
    (parameters.is_service, parameters.habits) = (options.service, options.habits);
    parameters.limit = options.limits.of_command(&parameters.settings);
    parameters.unwrapped = options.unwrapped;
    let mut launch = launch(&parameters, options.command.words, &options.limits);
    launch.variables.splice(..0, options.variables);
    if let Some(directory) = options.directory {
        std::env::set_current_dir(&directory).doing(format_args!("enter {}", directory.display()))?;
        launch.variables.push(("PWD".into(), directory.into()));
    }
    Ok((parameters, launch))
}

/// Where the system allows no keeper, as under a limit on processes, the command takes this process's place.
fn stand_in_for(
    parameters: Parameters,
    launch: Launch,
    role: Role,
    is_quiet: bool,
    own: &Process,
) -> Result<ControlFlow<ExitCode, Ended>> {
    let words = launch.arguments.clone();
    match front::run(parameters, launch, role, is_quiet, own) {
        Err(Trouble::NotStarted(why)) if why.code == Code::System => {
            Ok(ControlFlow::Break(run_unkept(words, Some(why).filter(|_| !is_quiet))))
        }
        ended => Ok(ControlFlow::Continue(ended?)),
    }
}

fn exit_like(exit: Option<Exit>) -> Result<ExitCode> {
    crate::state::journal::flush();
    stand_in::exit_like(exit.ok_or_else(|| Code::System.because("the command's exit status is lost"))?)
}

fn prerequisites() -> Result<(Home, Process)> {
    Ok((Home::locate()?, process::own().doing("read this process")?))
}

/// With no home or no view of the processes, a keeper could do nothing, and the command must still run.
pub fn run_unkept(arguments: Vec<OsString>, why: Option<Failure>) -> ExitCode {
    why.into_iter()
        .for_each(|why| warn(format_args!("{why}; the command runs, and what it leaves is not reclaimed")));
    let program = text::label(&arguments[0].to_string_lossy());
    let error = Launch { arguments, ..Launch::default() }.replace_this_process();
    say(format_args!("cannot run {program}: {error}"));
    (child::shell_code(&error) as u8).into()
}

pub fn parameters(
    home: Home,
    settings: Settings,
    owner: Owner,
    terms: LeaseOptions,
    default_ttl: Duration,
    Patience { needs_daemon, deadline }: Patience,
) -> Parameters {
    Parameters {
        is_models_pin: terms.pin && owner::is_surely_a_model(&home),
        habits: Default::default(),
        daemon: client::connect(&home, deadline),
        home,
        settings,
        id: new_id(),
        label: terms.label.unwrap_or_default(),
        unwrapped: None,
        owner,
        ttl: lease::ttl_from(terms.ttl.unwrap_or(default_ttl)),
        counts_idle_time: terms.ttl.is_none(),
        policy: if terms.pin { Policy::Pinned } else { Policy::Session },
        limit: None,
        is_service: false,
        needs_daemon,
        deadline,
    }
}

fn launch(parameters: &Parameters, arguments: Vec<OsString>, limits: &Limits) -> Launch {
    let mut variables = vec![
        (SESSION_VARIABLE.into(), parameters.owner.session.clone().into()),
        (LEASE_VARIABLE.into(), parameters.id.clone().into()),
    ];
    // A relative home would mean another folder once the command changes directory.
    if std::env::var_os(HOME_VARIABLE).is_some_and(|typed| Path::new(&typed).is_relative()) {
        variables.extend(parameters.home.chosen.clone().map(|folder| (HOME_VARIABLE.into(), folder.into())));
    }
    Launch { arguments, variables, share: limits.share(), ..Launch::default() }
}

fn session_named_after(program: &OsString) -> String {
    let program = text::label(&program.to_string_lossy());
    let name = Path::new(&program).file_name().unwrap_or_default().to_string_lossy();
    let name: String =
        name.chars().filter(|letter| letter.is_alphanumeric() || *letter == '-').take(20).collect();
    let name = name.trim_start_matches('-');
    format!("{}-{}", if name.is_empty() { "run" } else { name }, lease::short_id(&new_id()))
}

//! The command line: reading it, choosing what to do, and the exit code.

pub mod arguments;
pub mod cells;
mod completions;
mod doctor;
mod events;
mod guard;
mod help;
pub mod launch;
pub mod leases;
mod leftovers;
mod limits;
pub mod logs;
mod manual;
mod metrics;
mod orders;
pub mod output;
mod overview;
pub mod owner;
mod question;
pub mod register;
mod restart;
pub mod results;
mod self_test;
mod setup;
mod show;
pub mod status;
mod tables;
mod targets;

use std::process::ExitCode;

use clap::Parser;
use ostler_core::guard::gate::ToolCall;
use ostler_core::model::event::Part;
use ostler_core::model::failure::{Code, Failure, Result};
use ostler_core::protocol::view::Sessions;
use ostler_core::protocol::{Filter, Request};
use ostler_core::settings::Settings;
use ostler_os::streams;

use crate::adapters::{bridge, hook, mcp};
use crate::daemon::control;
use crate::daemon::guard::{priorities, resumer};
use crate::ipc::client;
use crate::state::home::Home;
use crate::state::journal;
use crate::{top, warn};
use arguments::{Cli, Command, DaemonCommand, Logs, Wait};
use orders::Order;
use output::Output;

const FAILURE: u8 = 1;
const BAD_USAGE: u8 = 2;
/// For the commands whose other exit codes belong to the user's command.
const OWN_FAILURE: u8 = 125;
const WRAPPERS: [&str; 4] = ["run", "exec", "start", "wait"];

pub fn main() -> ExitCode {
    let own_words: Vec<_> = std::env::args_os().skip(1).take_while(|word| word != "--").collect();
    let name = own_words.iter().find(|word| !word.as_encoded_bytes().starts_with(b"-"));
    let is_wrapper = name.is_some_and(|name| WRAPPERS.iter().any(|wrapper| name == wrapper));
    let exit_code = |failure: &Failure| match failure.code {
        _ if is_wrapper => OWN_FAILURE,
        // A host would take 2 for a denial of its tool.
        Code::Usage if name.is_none_or(|name| name != "hook") => BAD_USAGE,
        _ => FAILURE,
    };
    let is_json = own_words.iter().any(|word| word == "--json");
    let (output, result) = match Cli::try_parse() {
        Ok(Cli { json, command }) => (Output { is_json: json }, dispatch(command, Output { is_json: json })),
        Err(error) if !error.use_stderr() => help::grouped().try_get_matches().err().unwrap_or(error).exit(),
        Err(error)
            if let Some(hint) = help::for_guess(&error).filter(|_| name.is_none_or(|it| it != "daemon")) =>
        {
            (Output { is_json }, Err(Code::Usage.because(hint)))
        }
        Err(error) => {
            let failure = Code::Usage.because(error.to_string().trim().trim_start_matches("error: "));
            if !is_json {
                let _ = error.print();
                return exit_code(&failure).into();
            }
            (Output { is_json: true }, Err(failure))
        }
    };
    result.unwrap_or_else(|failure| {
        output.failure(&failure);
        exit_code(&failure).into()
    })
}

/// What a command that talks to the daemon starts from.
pub struct Context {
    pub home: Home,
    pub settings: Settings,
    pub output: Output,
}

impl Context {
    /// A mistake in the settings is only a warning.
    fn load(output: Output) -> Result<Self> {
        let home = Home::locate()?;
        let (settings, problem) = home.settings();
        problem.into_iter().for_each(warn);
        Ok(Self { home, settings, output })
    }

    pub fn ask<T: serde::de::DeserializeOwned>(&self, request: &Request) -> Result<T> {
        client::ask(&self.home, request)
    }
}

fn dispatch(command: Option<Command>, output: Output) -> Result<ExitCode> {
    let context = || Context::load(output);
    let Some(command) = command else { return Ok(overview::print(&context()?)) };
    let give = |order, typed: &[String]| orders::give(&context()?, order, typed);
    match command {
        Command::Hook(_) => journal::play(Part::Hook, None),
        Command::Mcp(_) => journal::play(Part::Mcp, None),
        Command::Bridge { .. } => journal::play(Part::Bridge, None),
        _ => {}
    }
    match command {
        Command::Run(options) => launch::run(options, output),
        Command::Exec(options) => launch::exec(options),
        Command::Start(options) => launch::start(options, output),
        Command::Wait(options) => {
            let context = context()?;
            results::wait(&context, Wait { target: targets::id(&context, &options.target)?, ..options })
        }
        Command::Logs(options) => {
            let context = context()?;
            logs::logs(&context, Logs { target: targets::id(&context, &options.target)?, ..options })
        }
        Command::Notices { session, ack } => {
            let context = context()?;
            let session = session.map(|typed| targets::session(&context, typed)).transpose()?;
            let ids = ack.iter().map(|typed| targets::id(&context, typed)).collect::<Result<_>>()?;
            results::notices(&context, session, ids)
        }
        Command::List { session, port, project, all } => {
            let context = context()?;
            let session = session.map(|typed| targets::session(&context, typed)).transpose()?;
            let project = project.as_deref().map(leases::project_of).transpose()?;
            leases::list(&context, Filter { session, port, project, with_closed: all, ..Filter::default() })
        }
        Command::Show(lease) => show::show(&context()?, &lease.target),
        Command::Restart { lease, yes } => restart::restart(&context()?, &lease.target, yes),
        Command::Register(options) => register::register(context()?, options),
        Command::Pin { target } => give(Order::Pin, &target),
        Command::Unpin(lease) => give(Order::Unpin, &[lease.target]),
        Command::Renew { lease, ttl } => give(Order::Renew(ttl), &[lease.target]),
        Command::Release { project: Some(folder), force, .. } => {
            orders::release_project(&context()?, &folder, force)
        }
        Command::Release { target, force, .. } => give(Order::Release { force }, &target),
        Command::End { session } => leases::end(&context()?, session),
        Command::Sweep { dry_run } => leases::reclaim(
            &context()?,
            &Request::Sweep { dry_run, session: None, model_session: None, by: Some(leases::by("sweep")) },
        ),
        Command::Sessions => {
            let sessions: Sessions = context()?.ask(&Request::Sessions {})?;
            Ok(output.show(&sessions, || tables::sessions(&sessions.sessions)))
        }
        Command::Events(options) => events::print(&options, output),
        Command::Leftovers(options) => leftovers::run(&options, output),
        Command::Status => guard::status(&context()?),
        Command::Gate { tool, command, session } => {
            let session = session.or_else(owner::current_in_haste);
            Ok(guard::gate(ToolCall { tool, command, session, kills: Vec::new() }, output))
        }
        Command::FindKills => Ok(crate::adapters::gate::find_kills()),
        Command::Freeze(lease) => give(Order::Freeze, &[lease.target]),
        Command::Thaw(lease) => give(Order::Thaw, &[lease.target]),
        Command::Top => top::watch(&context()?),
        Command::Metrics(options) => metrics::print(&context()?, options),
        Command::Mcp(options) => mcp::serve(context()?, options),
        Command::Setup(options) => setup::setup(&options, output),
        Command::Hook(options) => hook::hook(options),
        Command::Doctor { self_test: true, patience } => Ok(self_test::run(patience, output)),
        Command::Doctor { .. } => doctor::examine(output),
        Command::SelfTestActor { role } => self_test::actor::play(role),
        Command::SelfTestSweeper { id, seconds } => self_test::sweep(&id, seconds),
        Command::Daemon(DaemonCommand::Run { detached: true }) => Ok(run_detached_daemon()),
        Command::Daemon(DaemonCommand::Run { .. }) => {
            control::run(context()?.home, || {}).map(|()| ExitCode::SUCCESS)
        }
        Command::Daemon(DaemonCommand::Stop) => {
            let stopped = control::stop(&Home::locate()?)?;
            let said = if stopped { "The daemon has stopped." } else { "No daemon was running." };
            Ok(output.show(&serde_json::json!({ "stopped": stopped }), || said.to_owned()))
        }
        Command::Daemon(DaemonCommand::Resume) => {
            resumer::keep_watch();
            Ok(ExitCode::SUCCESS)
        }
        Command::Daemon(DaemonCommand::Yield) => {
            priorities::keep_watch();
            Ok(ExitCode::SUCCESS)
        }
        Command::Completions { shell } => Ok(completions::script(shell)),
        Command::Targets => Ok(completions::targets(&context()?)),
        Command::Man { folder } => manual::pages(&folder, output),
        Command::Bridge { definitions: true, .. } => {
            Ok(output.show(&(), crate::setup::dsh::bundle::definitions))
        }
        Command::Bridge { owner, keep_closed, .. } => {
            bridge::serve(context()?.home, owner::resolve(owner)?, keep_closed)
        }
    }
}

/// Its starter reads its output until it closes, and takes any text there for the reason that it failed.
fn run_detached_daemon() -> ExitCode {
    match Home::locate().and_then(|home| control::run(home, || streams::let_go(false))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            output::print(failure.message.as_bytes());
            FAILURE.into()
        }
    }
}

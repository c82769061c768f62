//! `hook`: what an agent program calls around its turns and its tools.

mod caller;
pub mod calls;
mod helpers;
mod moves;
mod seam;
mod session_script;
mod status_line;
mod turns;
mod wake;

use std::io::Read;
use std::process::ExitCode;
use std::time::Duration;

use ostler_core::guard::gate::{Action, Ruling};
use ostler_core::hosts::calls::{Note, returned_count};
use ostler_core::hosts::hook::{Event, Input, Reply, TIME_LIMIT};
use ostler_core::hosts::news::{self, News, Route, Untold};
use ostler_core::hosts::profile::Seam;
use ostler_core::hosts::words;
use ostler_core::model::failure::{Code, Doing, Result};
use ostler_core::protocol::result::port_holders;
use ostler_core::protocol::view::Leases;
use ostler_core::protocol::{Filter, Request};
use ostler_core::text;
use ostler_os::clock;
use serde_json::{Value, json};

use super::resumed;
use crate::cli::arguments::Hook;
use crate::cli::output::Output;
use crate::cli::owner;
use crate::ipc::client::Connection;
use crate::warn;
use caller::Caller;
use turns::Turn;

/// A tool's whole result may be in it.
const MAX_INPUT_BYTES: u64 = 64 << 20;
/// With the wait for the daemon, it stays within the time that hosts are told to allow a hook.
const MAX_DELAY: Duration =
    TIME_LIMIT.saturating_sub(caller::PATIENCE).saturating_sub(Duration::from_secs(1));
/// After so many, a call of the shell no longer looks for what MCP servers started as they came up.
const EARLY_CALLS: usize = 3;
const TO_HOST: Output = Output { is_json: true };

pub fn hook(options: Hook) -> Result<ExitCode> {
    if let Some(script) = options.shell {
        return session_script::run(script);
    }
    if let Some(session) = &options.may_lease {
        return Ok(session_script::offer_lease(session));
    }
    if options.hidden_script {
        return Ok(session_script::print_hidden_script());
    }
    if options.may_restart {
        return Ok(seam::offer_restart(options.host));
    }
    if !options.words.is_empty() {
        return seam::run(options.host, options.conversation, options.words, None);
    }
    // Hosts take a failure for a denial, or show it at every call.
    Ok(answer(&options).inspect_err(|failure| warn(failure)).unwrap_or(ExitCode::SUCCESS))
}

fn answer(options: &Hook) -> Result<ExitCode> {
    let input = read_input()?;
    let caller = Caller::find(options.host, options.holder, input.session_id.as_deref())?;
    match input.event() {
        _ if options.status_line => status_line::print(&caller)?,
        // Were the turn made to go on, the reply to our notice would take the place of its answer.
        Some(Event::TurnEnd) if options.wake && (caller.can_be_woken() || !input.launches.is_empty()) => {
            return wake::watch(&caller, &input);
        }
        Some(Event::Start) => start(&caller, &input)?,
        Some(Event::Prompt) => prompt(&caller, &input)?,
        Some(Event::BeforeTool) => before_tool(&caller, &input)?,
        Some(Event::AfterTool) => after_tool(&caller, &input)?,
        Some(Event::End) => caller.end_if_over(&input)?,
        Some(Event::TurnEnd) | None => {}
    }
    Ok(ExitCode::SUCCESS)
}

fn read_input() -> Result<Input> {
    let mut bytes = Vec::new();
    std::io::stdin().take(MAX_INPUT_BYTES + 1).read_to_end(&mut bytes).doing("read the hook's input")?;
    if bytes.len() as u64 > MAX_INPUT_BYTES {
        return Err(Code::Usage.because("the hook's input is over the limit of 64 MiB"));
    }
    serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0).doing("read the hook's input as JSON")
}

fn start(caller: &Caller, input: &Input) -> Result<()> {
    let host = caller.host;
    // Commands get their leases even if no daemon can be had now.
    let prepared = if host.seam == Seam::SessionScript { session_script::prepare(caller) } else { Ok(()) };
    let greeted = caller.open().and_then(|mut daemon| daemon.ask::<bool>(&Request::Ping {}));
    let (settings, problem) = caller.home.settings();
    let mut answer = json!({});
    if settings.briefs_agents && input.needs_briefing() {
        let has_seam = cfg!(unix) && (!host.needs_launcher() || owner::inherited().is_some());
        answer = input.answer(host, Reply::Tell(words::briefing(has_seam)));
    }
    // Commands get no warning there, since the model would read it each time.
    if let Some(problem) = problem.filter(|_| host.shows_messages) {
        let lines: Vec<String> = problem.message.lines().map(text::printable).collect();
        answer["systemMessage"] = format!("ostler: {}", lines.join("\n")).into();
    }
    reply(caller, answer);
    turns::remove_old(caller);
    calls::remove_old(caller);
    greeted.and(prepared)
}

/// Our plugin is also told the session, which it passes on to commands, and by which it knows that ostler works.
fn reply(caller: &Caller, mut answer: Value) {
    if caller.host.has_plugin() {
        answer["session"] = caller.session.as_str().into();
    }
    if answer != json!({}) {
        TO_HOST.json(&answer);
    }
}

fn prompt(caller: &Caller, input: &Input) -> Result<()> {
    let _ = Turn::begin(caller);
    if caller.host.has_plugin() {
        reply(caller, json!({ "launches": caller.launches() }));
        return Ok(());
    }
    let mut daemon = caller.open()?;
    caller.lease_helpers(&mut daemon);
    tell(caller, input, &mut daemon, Vec::new())
}

fn before_tool(caller: &Caller, input: &Input) -> Result<()> {
    if let Some((command, waiter)) = &input.shell_call() {
        let _ = calls::note(caller, Note::Asked { command, waiter: *waiter });
    }
    let request = super::gate::request(input.tool_call(&caller.session));
    let ruling = caller.open().and_then(|mut daemon| daemon.ask::<Ruling>(&request));
    let refusal = ruling.as_ref().ok().filter(|ruling| ruling.action == Action::Deny).map(|ruling| {
        let [code, reason] = [&ruling.code, &ruling.reason].map(|it| it.as_deref().unwrap_or_default());
        input.answer(caller.host, Reply::Deny(format!("{code}: {reason}")))
    });
    reply(caller, refusal.unwrap_or_else(|| json!({})));
    std::thread::sleep(Duration::from_millis(ruling?.delay_ms).min(MAX_DELAY));
    Ok(())
}

fn after_tool(caller: &Caller, input: &Input) -> Result<()> {
    let is_shell = input.shell_call().is_some();
    if is_shell {
        let _ = calls::note(caller, Note::Returned);
    }
    let mut daemon = caller.open()?;
    if !is_shell || returned_count(&calls::notes(caller)) <= EARLY_CALLS {
        caller.lease_helpers(&mut daemon);
    }
    let mut remarks =
        Vec::from_iter(input.waits_for_itself(caller.host).then(|| words::WAITS_FOR_ITSELF.to_owned()));
    if let Some([output, command]) = input.port_failure() {
        let filter = Filter { model_session: Some(caller.session.clone()), ..Filter::default() };
        let Leases { leases } = daemon.ask(&Request::List(filter))?;
        remarks.extend(port_holders(&[&output, &command], &leases).first().map(|it| it.in_words(&[])));
    }
    tell(caller, input, &mut daemon, remarks)
}

/// Tells the model these remarks on its call, and any news.
fn tell(caller: &Caller, input: &Input, daemon: &mut Connection, remarks: Vec<String>) -> Result<()> {
    let mut lines: Vec<String> = remarks.iter().map(|remark| format!("{} {remark}", news::HEADING)).collect();
    let say = |lines: &[String]| {
        !lines.is_empty() && TO_HOST.json(&input.answer(caller.host, Reply::Tell(lines.join("\n"))))
    };
    if input.is_from_subagent() {
        say(&lines);
        return Ok(());
    }
    if let Some(conversation) = &caller.conversation {
        let sessions = [caller.session.clone()].into_iter().chain(owner::inherited()).collect();
        let resumed = resumed::news(&caller.home, daemon, conversation, caller.process.id, sessions)?;
        lines.extend(resumed.map(|news| news.text));
    }
    let has_news = news_of(caller, Route::Context, |request| daemon.ask(request))?.is_some();
    let tell_news = || {
        // Another hook may have told it since the first look.
        let News { text, ids } = news_of(caller, Route::Context, |request| daemon.ask(request)).ok()??;
        let is_told = say(&[&lines[..], &[text]].concat());
        is_told.then(|| daemon.ask::<bool>(&Request::Acknowledge { ids }))
    };
    match has_news.then(|| turns::alone(caller, tell_news)).flatten().flatten() {
        Some(acknowledged) => acknowledged.map(drop),
        None => {
            say(&lines);
            Ok(())
        }
    }
}

fn news_of(
    caller: &Caller,
    route: Route,
    ask: impl FnOnce(&Request) -> Result<Untold>,
) -> Result<Option<News>> {
    Ok(news::of(&ask(&Request::Untold { session: caller.session.clone() })?, route, clock::now()))
}

//! `hook`: what an agent program calls around its turns and its tools.

mod caller;
mod moves;
mod shell;
mod status_line;
mod turns;
mod wake;

use std::io::Read;
use std::process::ExitCode;
use std::time::Duration;

use ostler_core::activity::Stall;
use ostler_core::guard::gate::{Action, Ruling};
use ostler_core::hosts::hook::{Event, Input, Reply, TIME_LIMIT};
use ostler_core::hosts::news::{self, News, Route};
use ostler_core::hosts::words;
use ostler_core::model::failure::{Code, Doing, Result};
use ostler_core::model::lease::Lease;
use ostler_core::protocol::Request;
use ostler_core::text;
use ostler_os::clock;

use super::resumed;
use crate::cli::arguments::Hook;
use crate::cli::output::Output;
use crate::cli::owner;
use crate::warn;
use caller::Caller;
use turns::Turn;

/// A tool's whole result may be in it.
const MAX_INPUT_BYTES: u64 = 64 << 20;
/// With the wait for the daemon, it stays within the time that hosts are told to allow a hook.
const MAX_DELAY: Duration =
    TIME_LIMIT.saturating_sub(caller::PATIENCE).saturating_sub(Duration::from_secs(1));
const TO_HOST: Output = Output { is_json: true };

pub fn hook(options: Hook) -> Result<ExitCode> {
    if let Some(script) = options.shell {
        return shell::run(script);
    }
    if let Some(session) = &options.may_lease {
        return Ok(shell::offer_lease(session));
    }
    if options.hidden_script {
        return Ok(shell::print_hidden_script());
    }
    // Hosts take a failure for a denial, or show it at every call.
    Ok(answer(&options).inspect_err(|failure| warn(failure)).unwrap_or(ExitCode::SUCCESS))
}

fn answer(options: &Hook) -> Result<ExitCode> {
    let input = read_input()?;
    let caller = Caller::find(options.host, options.holder, input.session_id.as_deref())?;
    match input.event() {
        _ if options.status_line => status_line::print(&caller)?,
        _ if options.wake && caller.can_be_woken() => return wake::watch(&caller, &input),
        Some(Event::Start) => start(&caller)?,
        Some(Event::Prompt) => {
            let _ = Turn::begin(&caller);
            if !caller.host.has_plugin() {
                tell(&caller, &input)?;
            }
        }
        Some(Event::BeforeTool) => gate(&caller, &input)?,
        // Any other news comes with the next call.
        Some(Event::AfterTool) if input.waits_for_itself(caller.host) => {
            let warning = format!("{} {}", news::HEADING, words::WAITS_FOR_ITSELF);
            TO_HOST.json(&input.answer(caller.host, Reply::Tell(warning)));
        }
        Some(Event::AfterTool) if input.is_from_subagent() => {}
        Some(Event::AfterTool) => tell(&caller, &input)?,
        Some(Event::End) => caller.end_if_over(&input)?,
        // Were the turn made to go on, the reply to our notice would take the place of its answer.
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

fn start(caller: &Caller) -> Result<()> {
    // Commands get their leases even if no daemon can be had now.
    let prepared = if caller.host.leases_commands { shell::prepare(caller) } else { Ok(()) };
    // Commands get no warning there, since the model would read it each time.
    if let Some(problem) = caller.home.settings().1.filter(|_| caller.host.shows_messages) {
        let lines: Vec<String> = problem.message.lines().map(text::printable).collect();
        TO_HOST.json(&serde_json::json!({ "systemMessage": format!("ostler: {}", lines.join("\n")) }));
    }
    caller.open()?.ask::<bool>(&Request::Ping {})?;
    // Its plugin passes this on to commands. Other hosts would show it to the model.
    if caller.host.has_plugin() {
        TO_HOST.json(&serde_json::json!({ "session": caller.session }));
    }
    turns::remove_old(caller);
    prepared
}

fn gate(caller: &Caller, input: &Input) -> Result<()> {
    let request = super::gate::request(input.tool_call(&caller.session));
    let ruling: Ruling = caller.open()?.ask(&request)?;
    if ruling.action == Action::Deny {
        let [code, reason] = [ruling.code, ruling.reason].map(Option::unwrap_or_default);
        TO_HOST.json(&input.answer(caller.host, Reply::Deny(format!("{code}: {reason}"))));
    }
    std::thread::sleep(Duration::from_millis(ruling.delay_ms).min(MAX_DELAY));
    Ok(())
}

fn tell(caller: &Caller, input: &Input) -> Result<()> {
    let mut daemon = caller.open()?;
    if let Some(conversation) = &caller.conversation {
        let sessions = [caller.session.clone()].into_iter().chain(owner::inherited()).collect();
        if let Some(News { text, .. }) =
            resumed::news(&caller.home, &mut daemon, conversation, caller.process.id, sessions)?
        {
            // Any other news comes with the next call.
            TO_HOST.json(&input.answer(caller.host, Reply::Tell(text)));
            return Ok(());
        }
    }
    if news_of(caller, Route::Context, |request| daemon.ask(request))?.is_none() {
        return Ok(());
    }
    let told = turns::alone(caller, || {
        // Another hook may have told it since the first look.
        if let Some(News { text, ids }) = news_of(caller, Route::Context, |request| daemon.ask(request))?
            && TO_HOST.json(&input.answer(caller.host, Reply::Tell(text)))
        {
            daemon.ask::<bool>(&Request::Acknowledge { ids })?;
        }
        Ok(())
    });
    told.unwrap_or(Ok(()))
}

fn news_of(
    caller: &Caller,
    route: Route,
    mut ask: impl FnMut(&Request) -> Result<serde_json::Value>,
) -> Result<Option<News>> {
    let leases = ask(&Request::Notices { session: Some(caller.session.clone()) })?;
    let leases: Vec<Lease> = serde_json::from_value(leases).doing("read the notices")?;
    let stalls = ask(&Request::Stalls { session: caller.session.clone() }).unwrap_or_default();
    let stalls: Vec<Stall> = serde_json::from_value(stalls).unwrap_or_default();
    Ok(news::of(&leases, &stalls, route, clock::now()))
}

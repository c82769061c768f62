//! `hook`: what an agent program calls around its turns and its tools.

mod seat;
mod shell;
mod status_line;
mod wake;

use std::io::Read;
use std::process::ExitCode;
use std::time::Duration;

use ostler_core::guard::gate::{Action, Ruling};
use ostler_core::hosts::Agent;
use ostler_core::hosts::hook::{Event, Input, Reply, TIME_LIMIT};
use ostler_core::hosts::news::{self, News, Route};
use ostler_core::model::failure::{Code, Doing, Result};
use ostler_core::model::lease::Lease;
use ostler_core::protocol::Request;
use ostler_core::text;
use ostler_os::clock;

use crate::cli::arguments::Hook;
use crate::cli::output::Output;
use crate::warn;
use seat::Seat;

/// A tool's whole result may be in it.
const MAX_INPUT_BYTES: u64 = 64 << 20;
/// With the wait for the daemon, it stays within the time that hosts are told to allow a hook.
const MAX_DELAY: Duration = TIME_LIMIT.saturating_sub(seat::PATIENCE).saturating_sub(Duration::from_secs(1));
const TO_HOST: Output = Output { is_json: true };

pub fn hook(options: Hook) -> Result<ExitCode> {
    if let Some(script) = options.shell {
        return shell::run(script);
    }
    if let Some(session) = &options.may_lease {
        return Ok(shell::offer_lease(session));
    }
    // Hosts take a failure for a denial, or show it at every call.
    Ok(answer(&options).inspect_err(|failure| warn(failure)).unwrap_or(ExitCode::SUCCESS))
}

fn answer(options: &Hook) -> Result<ExitCode> {
    let input = read_input()?;
    let seat = Seat::find(options.host, options.holder, input.session_id.as_deref())?;
    match input.event() {
        _ if options.status_line => status_line::print(&seat)?,
        _ if options.wake && seat.can_be_woken() => return wake::watch(&seat, &input),
        Some(Event::Start) => start(&seat)?,
        Some(Event::Prompt) => {
            wake::dismiss_watcher(&seat);
            // OpenCode could only add a notice to the user's own words.
            if seat.agent != Agent::OpenCode {
                tell(&seat, &input)?;
            }
        }
        Some(Event::BeforeTool) => gate(&seat, &input)?,
        Some(Event::AfterTool) if input.is_from_subagent() => {}
        Some(Event::AfterTool) => tell(&seat, &input)?,
        Some(Event::End) => seat.end_if_over(&input)?,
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

fn start(seat: &Seat) -> Result<()> {
    // Commands get their leases even if no daemon can be had now.
    let prepared = if seat.agent == Agent::Claude { shell::prepare(seat) } else { Ok(()) };
    // Commands get no warning there, since the model would read it each time.
    if let Some(problem) = seat.home.settings().1.filter(|_| seat.agent == Agent::Claude) {
        let lines: Vec<String> = problem.message.lines().map(text::printable).collect();
        TO_HOST.json(&serde_json::json!({ "systemMessage": format!("ostler: {}", lines.join("\n")) }));
    }
    seat.open()?.ask::<bool>(&Request::Ping {})?;
    // Its plugin passes this on to commands. Other hosts would show it to the model.
    if seat.agent == Agent::OpenCode {
        TO_HOST.json(&serde_json::json!({ "session": seat.session }));
    }
    prepared
}

fn gate(seat: &Seat, input: &Input) -> Result<()> {
    let ruling: Ruling = seat.open()?.ask(&Request::Gate(input.tool_call(&seat.session)))?;
    if ruling.action == Action::Deny {
        let [code, reason] = [ruling.code, ruling.reason].map(Option::unwrap_or_default);
        TO_HOST.json(&input.answer(seat.agent, Reply::Deny(format!("{code}: {reason}"))));
    }
    std::thread::sleep(Duration::from_millis(ruling.delay_ms).min(MAX_DELAY));
    Ok(())
}

fn tell(seat: &Seat, input: &Input) -> Result<()> {
    let mut daemon = seat.open()?;
    let Some(News { text, ids }) = news_of(seat, Route::Context, |request| daemon.ask(request))? else {
        return Ok(());
    };
    if TO_HOST.json(&input.answer(seat.agent, Reply::Tell(text))) {
        daemon.ask::<bool>(&Request::Acknowledge { ids })?;
    }
    Ok(())
}

fn news_of(
    seat: &Seat,
    route: Route,
    ask: impl FnOnce(&Request) -> Result<Vec<Lease>>,
) -> Result<Option<News>> {
    let leases = ask(&Request::Notices { session: Some(seat.session.clone()) })?;
    Ok(news::of(&leases, route, clock::now()))
}

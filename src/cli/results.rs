//! `wait` and `notices`, and the result that `start` prints.

use std::process::ExitCode;

use ostler_core::activity::own_match;
use ostler_core::hosts::{news, words};
use ostler_core::model::failure::{Code, Result};
use ostler_core::model::lease::{Lease, Stop, short_id};
use ostler_core::output::promotion::STILL_RUNNING;
use ostler_core::output::render;
use ostler_core::protocol::result::{
    self, CommandResult, LeaseReport, Notice, Progress, Related, Relation, Summary,
};
use ostler_core::protocol::view::{self, Leases};
use ostler_core::protocol::{Filter, Request, Until};
use ostler_core::text;
use ostler_os::{clock, stand_in};

use super::arguments::Wait;
use super::output::print;
use super::{Context, OWN_FAILURE, logs, owner};
use crate::ipc::client;
use crate::state::home::Home;
use crate::{say, warn};

const TAIL_LINES: usize = 20;
const TAIL_CHARS: usize = 2000;

/// One more note for a result, with what to acknowledge once it has been printed.
struct Note {
    text: String,
    receipt: Option<String>,
}

pub fn report_of(context: &Context, id: &str, until: Until) -> Result<LeaseReport> {
    context.ask(&Request::Wait { id: id.to_owned(), until })
}

pub fn wait(context: &Context, options: Wait) -> Result<ExitCode> {
    let found = report_of(
        context,
        &options.target,
        if options.until_promoted { Until::Promotion } else { Until::Now },
    )?;
    let id = found.lease.id.clone();
    if found.lease.command().is_none() {
        return Err(
            Code::Refused.because(format!("lease {} is not a command, so it has no result", short_id(&id)))
        );
    }
    let parent = owner::ancestors().unwrap_or_default().first().copied();
    let takes_notice = news::is_for(&found.lease, owner::current().as_deref(), parent);
    let mut has_told_stall = false;
    let found = if options.until_promoted || found.lease.has_result() {
        found
    } else {
        let deadline = options.timeout.map(|timeout| clock::awake() + timeout);
        // A caller that waits for a stalled command may be cut off long before any result.
        let news = Request::Wait { id: id.clone(), until: Until::News };
        if !context.output.is_json
            && let Ok(Some(found)) = client::ask_until::<LeaseReport>(&context.home, &news, deadline)
            && let Some(stall) = found.untold_stall()
        {
            say(words::stalled(short_id(&id), &stall));
            acknowledge(context, takes_notice.then(|| stall.receipt()));
            has_told_stall = true;
        }
        let request = Request::Wait { id: id.clone(), until: Until::Result };
        client::ask_until(&context.home, &request, deadline)?
            .map_or_else(|| report_of(context, &id, Until::Now), Ok)?
    };
    let stall = found.untold_stall().filter(|_| !has_told_stall);
    let note = stall
        .map(|stall| Note { text: words::stalled(short_id(&id), &stall), receipt: Some(stall.receipt()) });
    print_result(context, found, note, options.budget, takes_notice)
}

/// Prints a result for the caller that started its command.
pub fn show(context: &Context, found: LeaseReport, budget: Option<usize>) -> Result<ExitCode> {
    let runs_on = found.lease.command().filter(|_| !found.lease.has_result());
    let is_endless = runs_on.is_some_and(|command| own_match::waits_for_itself(&command.text));
    let note = is_endless.then(|| Note { text: words::WAITS_FOR_ITSELF.to_owned(), receipt: None });
    print_result(context, found, note, budget, true)
}

/// `list` is asked only if another lease may have a port that the command has, or failed on.
pub fn result(
    home: &Home,
    LeaseReport { lease, view, twins }: LeaseReport,
    budget: usize,
    list: impl FnOnce(Filter) -> Result<Leases>,
) -> Result<CommandResult> {
    let command = lease.command().ok_or_else(client::vanished)?;
    let mut summary = Summary::new(&lease, command, clock::now());
    summary.peak_memory_bytes = summary.peak_memory_bytes.max(view.memory_bytes);
    let captured = logs::logged(home, &lease, 0, budget);

    let mut related = Vec::new();
    let lacks_a_port =
        summary.exit_code.is_some_and(|code| code != 0) && result::blames_a_port(&captured.output);
    if lacks_a_port || !view.ports.is_empty() {
        let filter =
            Filter { model_session: view::reader_of(&lease).map(str::to_owned), ..Filter::default() };
        let mut others = list(filter).unwrap_or_default().leases;
        others.retain(|other| other.id != lease.id);
        related = if lacks_a_port {
            result::port_holders(&[&command.text, &captured.output], &others)
        } else {
            result::port_sharers(&view, &others)
        };
    }

    related.extend(
        twins.iter().map(|twin| Related::new(twin, Relation::SameCommand, twin.ports.first().copied())),
    );
    let partial_stops = command.partial_stops.iter().map(Stop::explain);
    let notes = partial_stops
        .chain(summary.explanation.clone())
        .chain(summary.note_on_lost_time())
        .chain(related.iter().map(|other| other.in_words(&view.ports)))
        .collect();
    let (policy, expires_at, ports, processes) = (view.policy, view.expires_at, view.ports, view.processes);
    Ok(CommandResult {
        summary,
        captured,
        policy,
        expires_at,
        expires_if_idle: view.expires_if_idle,
        ports,
        processes,
        related,
        notes,
    })
}

/// A notice is acknowledged only once its result has been printed.
fn print_result(
    context: &Context,
    found: LeaseReport,
    note: Option<Note>,
    budget: Option<usize>,
    takes_notice: bool,
) -> Result<ExitCode> {
    let (has_notice, exit) =
        (found.lease.has_notice(), found.lease.command().and_then(|command| command.exit));
    let budget = budget.unwrap_or(context.settings.output_budget);
    let mut result = result(&context.home, found, budget, |filter| context.ask(&Request::List(filter)))?;
    let (text, receipt) = note.map(|note| (note.text, note.receipt)).unzip();
    result.notes.extend(text);
    let is_delivered =
        if context.output.is_json { context.output.json(&result) } else { tell_a_person(&result) };
    if is_delivered && takes_notice {
        acknowledge(context, has_notice.then_some(result.summary.id).into_iter().chain(receipt.flatten()));
    }
    Ok(match (result.summary.status, exit) {
        (Progress::Running, _) => STILL_RUNNING.into(),
        (_, Some(exit)) => stand_in::exit_code(exit.as_shell_code()),
        (_, None) => OWN_FAILURE.into(),
    })
}

fn acknowledge(context: &Context, ids: impl IntoIterator<Item = String>) {
    let ids = Vec::from_iter(ids);
    if !ids.is_empty()
        && let Err(failure) = context.ask::<bool>(&Request::Acknowledge { ids })
    {
        warn(failure);
    }
}

fn tell_a_person(result: &CommandResult) -> bool {
    let is_delivered = print(result.captured.output.as_bytes());
    if result.summary.status == Progress::Lost {
        say(format_args!("the command {}", result.summary.in_words()));
    }
    result.notes.iter().cloned().chain(words::what_remains_in_a_shell(result)).for_each(say);
    is_delivered
}

pub fn notices(context: &Context, session: Option<String>, acknowledged: Vec<String>) -> Result<ExitCode> {
    if !acknowledged.is_empty() {
        context.ask::<bool>(&Request::Acknowledge { ids: acknowledged })?;
    }
    let leases: Vec<Lease> = context.ask(&Request::Notices { session })?;
    let notices: Vec<Notice> = leases.iter().filter_map(|lease| notice(&context.home, lease)).collect();
    Ok(context.output.show(&serde_json::json!({ "notices": notices }), || match notices.as_slice() {
        [] => "No notices.".to_owned(),
        notices => notices.iter().map(in_words).collect::<Vec<_>>().join("\n\n"),
    }))
}

pub fn notice(home: &Home, lease: &Lease) -> Option<Notice> {
    let captured = logs::logged(home, lease, 0, 3 * TAIL_CHARS);
    let tail = render::last_lines(render::last_chars(&captured.output, TAIL_CHARS), TAIL_LINES).to_owned();
    let mut summary = Summary::new(lease, lease.command()?, clock::now());
    summary.explanation = words::lost_leftovers(short_id(&lease.id), lease).or(summary.explanation);
    Some(Notice { summary, tail, log_path: captured.log_path })
}

fn in_words(Notice { summary, tail, .. }: &Notice) -> String {
    let explanation = summary.explanation.as_deref().map(text::printable);
    [words::ended(short_id(&summary.id), summary)]
        .into_iter()
        .chain(explanation)
        .chain(tail.lines().map(|line| format!("  | {line}")))
        .collect::<Vec<_>>()
        .join("\n")
}

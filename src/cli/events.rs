//! `events`, which reads the journal and needs no daemon.

use std::process::ExitCode;
use std::time::{Duration, SystemTime};

use jiff::Timestamp;
use ostler_core::model::event::Event;
use ostler_core::model::failure::{Code, Result};
use ostler_core::settings::parse_duration;

use super::output::Output;
use super::owner;
use crate::state::home::Home;
use crate::state::journal;
use crate::warn;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  ostler events --since 10m
  ostler events | grep 'pid 4242'")]
pub struct Options {
    /// Only those of this last stretch of time, such as 10m or 2h
    #[arg(long, value_name = "D", value_parser = parse_duration)]
    since: Option<Duration>,
}

#[derive(serde::Serialize)]
struct Events {
    events: Vec<Event>,
}

pub fn print(options: &Options, output: Output) -> Result<ExitCode> {
    let since = options.since.and_then(|since| SystemTime::now().checked_sub(since)?.try_into().ok());
    let (events, failures) = journal::read(&Home::locate()?.journal(), since.unwrap_or(Timestamp::MIN));
    // "No events" would say that ostler has killed nothing.
    if let (true, Some(failure)) = (events.is_empty(), failures.first()) {
        return Err(Code::System.because(&failure.message));
    }
    failures.into_iter().for_each(warn);
    let session = owner::current_in_haste();
    let found = Events { events: events.into_iter().map(|it| it.shown_to(session.as_deref())).collect() };
    let line = |event: &Event| format!("{:.0} {}", event.at, event.in_words());
    Ok(output.show(&found, || match found.events.as_slice() {
        [] => "No events.".to_owned(),
        events => events.iter().map(line).collect::<Vec<_>>().join("\n"),
    }))
}

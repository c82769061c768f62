//! `show`: all about one lease.

use std::fmt::Write;
use std::process::ExitCode;

use jiff::Timestamp;
use ostler_core::model::event::Event;
use ostler_core::model::failure::Result;
use ostler_core::model::lease::Lease;
use ostler_core::model::process::Named;
use ostler_core::output::render;
use ostler_core::protocol::Until;
use ostler_core::protocol::result::LeaseReport;
use ostler_core::protocol::view::{self, LeaseView};
use ostler_core::text::{self, printable, secrets};
use ostler_os::{clock, process};
use serde::Serialize;

use super::status::between;
use super::{Context, cells, logs, owner, results, tables, targets};
use crate::machine::tree;
use crate::state::journal;

const OUTPUT_LINES: usize = 15;
const OUTPUT_CHARS: usize = 4000;
const MAX_PROCESSES: usize = 20;
const MAX_EVENTS: usize = 20;
const MAX_PROCESS_CHARS: usize = 100;

#[derive(Serialize)]
struct Shown {
    #[serde(flatten)]
    lease: LeaseView,
    /// The process that the port names, within a larger lease.
    listener_pid: Option<u32>,
    output: String,
    log_path: Option<std::path::PathBuf>,
    events: Vec<Event>,
}

pub fn show(context: &Context, typed: &str) -> Result<ExitCode> {
    let found = targets::present_or_past(context, typed)?;
    let LeaseReport { lease, view, .. } = results::report_of(context, &found.lease.id, Until::Now)?;
    let model = owner::model(&context.home)?;
    let may_read = model.as_deref().is_none_or(|model| view::may_read(model, &lease));
    let captured = may_read.then(|| logs::captured(&context.home, &lease, 0, 3 * OUTPUT_CHARS));
    let captured = captured.filter(|it| !it.output.is_empty());
    let masked = captured.as_ref().map(|it| secrets::mask(&it.output).into_owned()).unwrap_or_default();
    let output = render::last_chars(&masked, OUTPUT_CHARS);
    let (mut events, _) = journal::read(&context.home.journal(), lease.created.wall);
    events.retain(|event| event.subject.lease.as_ref() == Some(&lease.id));
    let shown = Shown {
        lease: view.shown_to(model.as_deref(), &lease),
        listener_pid: found.part.map(|part| part.pid),
        output: render::last_lines(output, OUTPUT_LINES).to_owned(),
        log_path: captured.map(|it| it.log_path),
        events: events.into_iter().map(|event| event.shown_to(model.as_deref())).collect(),
    };
    Ok(context.output.show(&shown, || in_words(&shown, &lease, typed, may_read)))
}

fn in_words(shown: &Shown, lease: &Lease, typed: &str, may_read: bool) -> String {
    let (view, now, mut page) = (&shown.lease, clock::now().wall, String::new());
    let mut section = |title: &str, lines: Vec<String>| {
        for (number, line) in lines.iter().enumerate() {
            let title = if number == 0 { title } else { "" };
            let _ = writeln!(page, "{title:11}{}", printable(&line.replace('\t', "    ")));
        }
    };
    let lines = |text: &str| text.lines().map(str::to_owned).collect::<Vec<_>>();
    let branch = view.branch.as_ref().map(|branch| format!(" ({branch})")).unwrap_or_default();
    let host = view.host.as_ref().map(|host| format!(", under {host}")).unwrap_or_default();
    section("Lease", vec![format!("{} ({}) in session {}{host}", view.id, view.kind, view.session)]);
    section("Label", lines(if view.command.as_ref() == Some(&view.label) { "" } else { &view.label }));
    section("Command", lines(view.command.as_deref().unwrap_or_default()));
    section("Project", view.project.iter().map(|project| format!("{project}{branch}")).collect());
    section("Directory", view.directory.iter().filter(|_| view.directory != view.project).cloned().collect());
    section("State", [tables::fate(view, now)].into_iter().chain(view.explanation.clone()).collect());
    section("Activity", activity(view).into_iter().chain(cells::remarks(view, now)).collect());
    section("Listens", view.urls.clone());
    let describe = |named: &Named| {
        let process = process::with_pid(named.pid).filter(|_| may_read);
        let label = process.map_or_else(|| named.name.clone(), |it| tree::label_of(&it));
        let mark = if shown.listener_pid == Some(named.pid) { format!("[{typed}] ") } else { String::new() };
        format!("{:<7} {mark}{}", named.pid, text::shorten(&label, MAX_PROCESS_CHARS))
    };
    let more =
        view.processes.len().checked_sub(MAX_PROCESSES + 1).map(|more| format!("and {} more", more + 1));
    section("Processes", view.processes.iter().take(MAX_PROCESSES).map(describe).chain(more).collect());
    let ago = |(at, what): (Timestamp, String)| format!("{} ago: {what}", between(at, now));
    section("History", history(shown, lease).into_iter().map(ago).collect());
    section("Log", shown.log_path.iter().map(|path| path.display().to_string()).collect());
    section("Output", lines(&shown.output));
    page.trim_end().to_owned()
}

fn activity(view: &LeaseView) -> Option<String> {
    let quiet = view.pulse.quiet_ms.filter(|quiet| *quiet >= 1000).map(std::time::Duration::from_millis);
    let parts = [
        cells::activity(view).map(str::to_owned),
        view.pulse.cpu_percent.map(|share| format!("CPU {share:.1}%")),
        (view.memory_bytes > 0).then(|| text::size(view.memory_bytes)),
        quiet.map(|quiet| format!("quiet for {}", text::duration(quiet))),
    ];
    text::listed(parts.into_iter().flatten(), usize::MAX)
}

/// The oldest first.
fn history(shown: &Shown, lease: &Lease) -> Vec<(Timestamp, String)> {
    let mut history = vec![(lease.created.wall, "it began".to_owned())];
    let latest = shown.events.iter().rev().take(MAX_EVENTS).rev();
    history.extend(latest.map(|event| (event.at, event.in_words())));
    if let Some(command) = lease.command() {
        let promoted = command.background_since.filter(|_| command.promoted_by.is_some());
        history.extend(promoted.map(|since| (since.wall, "it moved to the background".to_owned())));
        let how = cells::exit(&shown.lease).unwrap_or_else(|| "ended".to_owned());
        history.extend(command.ended.map(|ended| (ended.wall, format!("its first process {how}"))));
    }
    history.extend(shown.lease.closed_at.map(|at| (at, "it was closed".to_owned())));
    history.sort_by_key(|(at, _)| *at);
    history
}

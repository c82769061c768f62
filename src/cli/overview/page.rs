//! Laying out the overview for a terminal of some width.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use jiff::Timestamp;
use ostler_core::model::lease::{MIN_ID_PREFIX, Policy, Reason};
use ostler_core::protocol::view::{LeaseView, Overview};
use ostler_core::text::{self, printable};

use crate::cli::cells::{self, Projects};
use crate::cli::status::LeaseStatus;
use crate::cli::tables;

const GAP: usize = 2;
const MAX_OWNER_COLUMNS: usize = 10;
const LEAST_COLUMNS: usize = 6;
/// These two share what the other columns leave.
const PROJECT: usize = 1;
const WHAT: usize = 2;
const PLAIN: Style = Style::new();
const DIM: Style = Style::new().dimmed();
const NOTHING_RUNS: &str = "Nothing is running under ostler.
`ostler setup HOST` looks after an agent, and `ostler --help` lists the commands.
";

struct Row {
    cells: Vec<(String, Style)>,
    /// Each gets a line of its own beneath the cells.
    remarks: Vec<String>,
}

pub fn lay_out(Overview { leases, stopped }: &Overview, columns: usize, now: Timestamp) -> String {
    let all = || leases.iter().chain(stopped);
    let projects = Projects::of(all());
    let mut ids: Vec<&str> = all().map(|lease| lease.id.as_str()).collect();
    ids.sort_unstable();
    let shared =
        |pair: &[&str]| pair[0].bytes().zip(pair[1].bytes()).take_while(|(one, other)| one == other).count();
    let id_length = ids.windows(2).map(|pair| shared(pair) + 1).fold(MIN_ID_PREFIX, usize::max);
    let row = |lease: &LeaseView, middle: Vec<(String, Style)>, remarks| {
        let start = [
            (cells::ports(lease), AnsiColor::Cyan.on_default()),
            (projects.name(lease), Style::new().bold()),
            (printable(&lease.label.replace('\n', "; ")), PLAIN),
            (text::fit(&cells::owner(lease), MAX_OWNER_COLUMNS), PLAIN),
        ];
        let id = (lease.id.chars().take(id_length).collect(), DIM);
        Row { cells: start.into_iter().chain(middle).chain([id]).collect(), remarks }
    };

    let mut page = String::new();
    if leases.is_empty() {
        page += NOTHING_RUNS;
    } else {
        let mut leases: Vec<&LeaseView> = leases.iter().collect();
        leases.sort_by_key(|lease| (lease.project.is_none(), &lease.project, lease.ports.is_empty()));
        let header = ["PORT", "PROJECT", "WHAT", "WHO", "STATE", "AGE", "CPU", "MEM", "ID"];
        let header = Row { cells: header.map(|title| (title.to_owned(), DIM)).into(), remarks: Vec::new() };
        let rows = leases.iter().map(|lease| {
            let figures =
                [cells::age(lease.created_at, now), cells::cpu(lease), cells::memory(lease.memory_bytes)];
            let middle = [state(lease)].into_iter().chain(figures.map(|it| (it, PLAIN)));
            row(lease, middle.collect(), remarks(lease, now))
        });
        page += &table(&[header].into_iter().chain(rows).collect::<Vec<_>>(), columns);
        if leases.iter().any(|lease| lease.policy == Policy::Pinned) {
            let _ = writeln!(page, "{DIM}* pinned{DIM:#}");
        }
    }
    if !stopped.is_empty() {
        let rows = stopped.iter().map(|lease| {
            let ago = format!("{} ago", cells::age(lease.closed_at.unwrap_or(now), now));
            row(lease, vec![(why_stopped(lease), AnsiColor::Yellow.on_default()), (ago, PLAIN)], Vec::new())
        });
        let _ = write!(page, "\n{DIM}Lately stopped{DIM:#}\n{}", table(&rows.collect::<Vec<_>>(), columns));
    }
    page
}

fn state(lease: &LeaseView) -> (String, Style) {
    let (word, colour) = match LeaseStatus::of(lease) {
        LeaseStatus::Failed => ("FAILED", Some(AnsiColor::Red)),
        LeaseStatus::Delayed(_) => ("lingers", Some(AnsiColor::Yellow)),
        LeaseStatus::Paced(pacing) => (pacing.state.name(), Some(AnsiColor::Yellow)),
        LeaseStatus::Frozen => ("frozen", Some(AnsiColor::Yellow)),
        LeaseStatus::Spared => ("spared", None),
        _ => match cells::activity(lease) {
            Some(word) if lease.pulse.stalled => (word, Some(AnsiColor::Red)),
            Some(word) => (word, (!lease.ports.is_empty()).then_some(AnsiColor::Green)),
            None => ("active", None),
        },
    };
    let mark = if lease.policy == Policy::Pinned { "*" } else { "" };
    (format!("{word}{mark}"), Style::new().fg_color(colour.map(Into::into)))
}

fn remarks(lease: &LeaseView, now: Timestamp) -> Vec<String> {
    let is_held = matches!(
        LeaseStatus::of(lease),
        LeaseStatus::Failed | LeaseStatus::Delayed(_) | LeaseStatus::Paced(_)
    );
    is_held.then(|| tables::fate(lease, now)).into_iter().chain(cells::remarks(lease, now)).collect()
}

fn why_stopped(lease: &LeaseView) -> String {
    let words = match lease.close_reason {
        None | Some(Reason::Exited) => return cells::exit(lease).unwrap_or_else(|| "ended".to_owned()),
        Some(Reason::SessionEnd) => "session ended",
        Some(Reason::Ttl) => "time ran out",
        Some(Reason::Cancelled) => "cancelled",
        Some(Reason::MemoryCap) => "over its cap",
        Some(Reason::MemoryPressure) => "out of memory",
        Some(Reason::Release) => "released",
    };
    words.to_owned()
}

fn table(rows: &[Row], columns: usize) -> String {
    let width_of =
        |column: usize| rows.iter().map(|row| text::width(&row.cells[column].0)).max().unwrap_or(0);
    let mut widths: Vec<usize> = (0..rows.first().map_or(0, |row| row.cells.len())).map(width_of).collect();
    let (project, what) = (widths[PROJECT], widths[WHAT]);
    let others = widths.iter().filter(|it| **it > 0).map(|it| it + GAP).sum::<usize>() - GAP - project - what;
    let room = columns.saturating_sub(others).max(2 * LEAST_COLUMNS);
    widths[PROJECT] = project.min((room / 2).max(room.saturating_sub(what)));
    widths[WHAT] = what.min(room - widths[PROJECT]);

    let mut page = String::new();
    for Row { cells, remarks } in rows {
        let shown =
            cells.iter().zip(&widths).filter(|(_, width)| **width > 0).map(|((words, style), width)| {
                let words = text::fit(words, *width);
                format!("{style}{words}{style:#}{:1$}", "", width - text::width(&words))
            });
        let _ = writeln!(page, "{}", shown.collect::<Vec<_>>().join(&" ".repeat(GAP)).trim_end());
        let indent = " ".repeat(widths[0] + GAP);
        for remark in remarks.iter().map(|remark| printable(remark)) {
            let options = textwrap::Options::new(columns).initial_indent(&indent).subsequent_indent(&indent);
            let _ = writeln!(page, "{}", textwrap::fill(&remark, options));
        }
    }
    page
}

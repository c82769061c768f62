//! Drawing the view. Every text of a user passes through `printable` on its way here.

use jiff::Timestamp;
use ostler_core::guard::grade::Grade;
use ostler_core::model::lease::{Policy, short_id};
use ostler_core::protocol::view::{LeaseView, SessionView, Status};
use ostler_core::text::{self, printable};
use ostler_os::clock;
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Borders, Cell, Paragraph, Row as Cells, Table, Wrap};

use super::app::{App, Mode};
use super::board::{Board, Row};
use super::{bars, words};

const KEYS: &str = "↑↓ select  p pin  f freeze  x release  l log  / filter  q quit";
const LOG_KEYS: &str = "↑↓←→ scroll  g top  G follow  q back";
const MAX_DEPTH: usize = 4;

pub fn draw(frame: &mut Frame, app: &mut App) {
    let [body, keys] = frame.area().layout(&Layout::vertical([Fill(1), Length(1)]));
    frame.render_widget(key_line(app), keys);
    if let Mode::Log(log) = &mut app.mode {
        let block = section(format!("Log of {}", log.title));
        let (area, column) = (block.inner(body), log.column);
        frame.render_widget(block, body);
        app.window.1 = area.height.into();
        if log.lines.as_ref().is_some_and(Vec::is_empty) {
            return frame.render_widget("Nothing was captured for this lease.".dim(), area);
        }
        let lines: Vec<Line> = log.visible(app.window.1).iter().map(|line| line.as_str().into()).collect();
        return frame.render_widget(Paragraph::new(lines).scroll((0, column)), area);
    }
    let now = clock::now().wall;
    let stops_height = if app.board.stops.is_empty() { 0 } else { app.board.stops.len() as u16 + 1 };
    let [machine, leases, stops, details] =
        body.layout(&Layout::vertical([Length(3), Fill(1), Length(stops_height), Length(3)]));
    if let Some(status) = &app.status {
        let lines = vec![summary(status), bars::memory(status, body.width), bars::cpu(status, body.width)];
        frame.render_widget(Paragraph::new(lines), machine);
        draw_leases(frame, leases, app, now);
    }
    draw_stops(frame, stops, &app.board, now);
    let remark = Paragraph::new(remark(app, now)).wrap(Wrap { trim: true });
    frame.render_widget(remark.block(section(String::new())), details);
}

fn section(title: String) -> Block<'static> {
    Block::new().borders(Borders::TOP).border_style(Style::new().dim()).title(title.not_dim().bold())
}

fn summary(status: &Status) -> Line<'static> {
    let pressure = &status.pressure;
    let colour = match pressure.grade {
        Grade::Normal => Color::Green,
        Grade::Warn => Color::Yellow,
        Grade::Critical => Color::Red,
    };
    let failed = format!("{} failed", status.failed_leases);
    Line::from(vec![
        "Grade  ".into(),
        format!("{:10}", pressure.grade.to_string()).fg(colour).bold(),
        format!("Leases: {} active, ", status.active_leases).into(),
        if status.failed_leases > 0 { failed.fg(Color::Red) } else { failed.into() },
        format!("   Calls: {} denied, {} delayed", pressure.denied_calls, pressure.delayed_calls).into(),
    ])
}

/// Only the rows on the screen are laid out, so that a frame costs the same for any number of leases.
fn draw_leases(frame: &mut Frame, area: Rect, app: &mut App, now: Timestamp) {
    let (board, height) = (&app.board, usize::from(area.height.saturating_sub(1)).max(1));
    let mut first = app.window.0.min(board.rows.len().saturating_sub(height));
    let is_selected = |row: &Row| matches!(row, Row::Lease { lease, .. } if board.is_selected(lease));
    if let Some(at) = board.rows.iter().position(is_selected) {
        // The row above comes too, since it may be the lease's session.
        first = first.min(at.saturating_sub(1)).max((at + 1).saturating_sub(height));
    }
    app.window = (first, height);
    let rows = board.rows.iter().skip(first).take(height).map(|row| match row {
        Row::Session { id, open, depth } => session_cells(id, open.as_ref(), *depth),
        Row::Lease { lease, depth } => marked(board, lease, lease_cells(lease, *depth, now)),
    });
    let what = match board.rows.len() {
        all if all > height => format!("WHAT (rows {}-{} of {all})", first + 1, first + height),
        _ => "WHAT".to_owned(),
    };
    let header = Cells::new(["", "ID", &what, "MEMORY", "PORTS", "STATE"]).reversed();
    let widths = [Length(1), Length(6), Fill(1), Length(10), Length(11), Length(13)];
    frame.render_widget(Table::new(rows, widths).header(header), area);
    if board.rows.is_empty() {
        let [_, below] = area.layout(&Layout::vertical([Length(1), Fill(1)]));
        frame.render_widget(
            if board.filter().is_empty() { "No sessions." } else { "No lease matches." },
            below,
        );
    }
}

fn indent(depth: usize) -> String {
    "  ".repeat(depth.min(MAX_DEPTH))
}

fn session_cells(id: &str, open: Option<&SessionView>, depth: usize) -> Cells<'static> {
    let note = match open.map(|session| session.holder_pid) {
        Some(Some(pid)) => format!(" held by {pid}"),
        Some(None) => String::new(),
        None => " ended".to_owned(),
    };
    let name = Line::from(vec![format!("{}{}", indent(depth), printable(id)).bold(), note.dim()]);
    let memory = open.map(|session| memory(session.memory_bytes)).unwrap_or_default();
    let cpu = open.and_then(|session| session.cpu_percent).map(|share| format!("CPU {share:.0}%"));
    Cells::new([
        Cell::from(name).column_span(3),
        memory.into(),
        Cell::default(),
        cpu.unwrap_or_default().into(),
    ])
}

fn memory(bytes: u64) -> String {
    if bytes == 0 { String::new() } else { text::size(bytes) }
}

fn lease_cells(lease: &LeaseView, depth: usize, now: Timestamp) -> [Span<'static>; 4] {
    let ports = match lease.ports.as_slice() {
        [] => String::new(),
        [only] => only.to_string(),
        [first, second] => format!("{first},{second}"),
        [first, rest @ ..] => format!("{first} +{}", rest.len()),
    };
    let label = indent(depth) + &printable(&lease.label);
    [label.into(), memory(lease.memory_bytes).into(), ports.into(), words::state(lease, now)]
}

/// A lease's row begins with the cursor, if it has it, and its id.
fn marked(board: &Board, lease: &LeaseView, rest: impl IntoIterator<Item = Span<'static>>) -> Cells<'static> {
    let (mark, style) =
        if board.is_selected(lease) { (">", Style::new().bold().underlined()) } else { ("", Style::new()) };
    Cells::new([mark.into(), short_id(&lease.id).to_owned().into()].into_iter().chain(rest)).style(style)
}

fn draw_stops(frame: &mut Frame, area: Rect, board: &Board, now: Timestamp) {
    let rows = board.stops.iter().map(|lease| {
        let ago = format!("{} ago", crate::cli::status::between(lease.closed_at.unwrap_or(now), now));
        marked(board, lease, [printable(&lease.label).into(), words::why_stopped(lease).into(), ago.into()])
    });
    let longest = board.stops.iter().map(|lease| words::why_stopped(lease).len()).max().unwrap_or(0);
    let widths = [Length(1), Length(6), Fill(1), Length(longest as u16 + 1), Length(13)];
    frame.render_widget(Table::new(rows, widths).block(section("Recent stops ".to_owned())), area);
}

fn remark(app: &App, now: Timestamp) -> Span<'static> {
    match (&app.mode, &app.trouble) {
        (Mode::Confirming(lease), _) => {
            let caveat = match lease.policy {
                Policy::Session => "",
                Policy::Pinned => " It is pinned.",
                Policy::System => " It may be serving others.",
            };
            format!("Stop everything on {}?{caveat}", words::name(lease)).fg(Color::Yellow).bold()
        }
        _ if !app.message.is_empty() => printable(&app.message).bold(),
        (_, Some(trouble)) => format!("Not current: {}", printable(trouble)).fg(Color::Red),
        _ => app.board.selection().map(|lease| words::details(lease, now)).unwrap_or_default().into(),
    }
}

fn key_line(app: &App) -> Span<'static> {
    match (&app.mode, printable(app.board.filter())) {
        (Mode::Confirming(_), _) => "y release  any other key cancels".into(),
        (Mode::Log(_), _) => LOG_KEYS.dim(),
        (Mode::Filtering, filter) => format!("/{filter}_").into(),
        (Mode::Leases, filter) if filter.is_empty() => KEYS.dim(),
        (Mode::Leases, filter) => format!("{KEYS}  /{filter}").dim(),
    }
}

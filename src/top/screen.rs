//! Drawing the view. Every text of a user passes through `printable` on its way here.

use std::path::Path;

use jiff::Timestamp;
use ostler_core::guard::grade::Grade;
use ostler_core::model::lease::{Policy, short_id};
use ostler_core::protocol::view::{LeaseView, Status};
use ostler_core::text::printable;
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
use crate::cli::cells;

const KEYS: &str = "↑↓ select  p pin  f freeze  x release  l log  / filter  q quit";
const LOG_KEYS: &str = "↑↓←→ scroll  g top  G follow  q back";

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
    let heights = [Length(3), Fill(1), Length(stops_height), Length(body.height / 4), Length(3)];
    let [machine, leases, stops, output, details] = body.layout(&Layout::vertical(heights));
    if let Some(status) = &app.status {
        let lines = vec![summary(status), bars::memory(status, body.width), bars::cpu(status, body.width)];
        frame.render_widget(Paragraph::new(lines), machine);
        draw_leases(frame, leases, app, now);
    }
    draw_stops(frame, stops, &app.board, now);
    draw_output(frame, output, app);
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
    let is_selected = |row: &Row| matches!(row, Row::Lease(lease) if board.is_selected(lease));
    if let Some(at) = board.rows.iter().position(is_selected) {
        // The row above comes too, since it may be the lease's project.
        first = first.min(at.saturating_sub(1)).max((at + 1).saturating_sub(height));
    }
    app.window = (first, height);
    let rows = board.rows.iter().skip(first).take(height).map(|row| match row {
        Row::Project { name, memory_bytes, cpu_percent } => project_cells(name, *memory_bytes, *cpu_percent),
        Row::Lease(lease) => marked(board, lease, lease_cells(lease, now)),
    });
    let what = match board.rows.len() {
        all if all > height => format!("WHAT {}-{}/{all}", first + 1, first + height),
        _ => "WHAT".to_owned(),
    };
    let header = Cells::new(["", "ID", &what, "PORT", "WHO", "DOING", "CPU", "MEM", "STATE"]).reversed();
    let widths =
        [Length(1), Length(6), Fill(1), Length(8), Length(8), Length(7), Length(4), Length(5), Length(12)];
    frame.render_widget(Table::new(rows, widths).header(header), area);
    if board.rows.is_empty() {
        let [_, below] = area.layout(&Layout::vertical([Length(1), Fill(1)]));
        frame.render_widget(
            if board.filter().is_empty() { "Nothing is running." } else { "No lease matches." },
            below,
        );
    }
}

fn project_cells(name: &str, memory_bytes: u64, cpu_percent: f64) -> Cells<'static> {
    let home = std::env::home_dir().unwrap_or_default();
    let in_home = Path::new(name).strip_prefix(&home).ok().filter(|_| home.parent().is_some());
    let name =
        in_home.map_or_else(|| name.to_owned(), |rest| Path::new("~").join(rest).display().to_string());
    let name = Cell::from(printable(&name).bold()).column_span(6);
    Cells::new([name, format!("{cpu_percent:.0}%").into(), cells::memory(memory_bytes).into()])
}

fn lease_cells(lease: &LeaseView, now: Timestamp) -> [Span<'static>; 7] {
    let activity = cells::activity(lease).unwrap_or_default();
    [
        printable(&lease.label).into(),
        cells::ports(lease).into(),
        cells::owner(lease).into(),
        if lease.pulse.stalled { activity.fg(Color::Red).bold() } else { activity.into() },
        cells::cpu(lease).into(),
        cells::memory(lease.memory_bytes).into(),
        words::state(lease, now),
    ]
}

fn draw_output(frame: &mut Frame, area: Rect, app: &mut App) {
    let block = section("Output ".to_owned());
    let is_current = app.board.selection().is_some_and(|lease| lease.id == app.preview.id);
    let lines = if is_current { app.preview.visible(block.inner(area).height.into()) } else { &[] };
    let lines: Vec<Line> = lines.iter().map(|line| line.as_str().into()).collect();
    frame.render_widget(Paragraph::new(lines).block(block), area);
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

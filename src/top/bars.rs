//! The machine's memory and processors, as bars of what agents use, what others use and what is free.

use ostler_core::protocol::view::Status;
use ostler_core::text;
use ratatui::style::{Color, Stylize};
use ratatui::text::{Line, Span};

/// Each has its own shade too, for a terminal without colours.
const SEGMENTS: [(&str, &str, Color); 3] =
    [("agents", "█", Color::Cyan), ("others", "▒", Color::Blue), ("free", "░", Color::DarkGray)];
const TITLE_WIDTH: usize = 7;
const FIGURE_WIDTH: usize = 9;
const LEGEND_WIDTH: usize = 52;

pub fn memory(status: &Status, width: u16) -> Line<'static> {
    let free = status.pressure.available_bytes;
    let used = status.pressure.total_bytes.saturating_sub(free);
    let agents = status.agents_bytes.min(used);
    bar("Memory", [agents, used - agents, free].map(|bytes| (bytes as f64, text::size(bytes))), width)
}

pub fn cpu(status: &Status, width: u16) -> Line<'static> {
    let Some((all, agents)) = status.pressure.cpu_percent.zip(status.agents_cpu_percent) else {
        return Line::from(format!("{:TITLE_WIDTH$}measuring…", "CPU"));
    };
    bar("CPU", [agents, all - agents, 100.0 - all].map(|share| (share, format!("{share:.0}%"))), width)
}

fn bar(title: &str, parts: [(f64, String); 3], width: u16) -> Line<'static> {
    let cells = usize::from(width).saturating_sub(TITLE_WIDTH + LEGEND_WIDTH);
    let whole: f64 = parts.iter().map(|(amount, _)| amount).sum();
    let mut line = Line::from(format!("{title:TITLE_WIDTH$}"));
    let (mut sum, mut filled) = (0.0, 0);
    for ((amount, _), (_, shade, colour)) in parts.iter().zip(SEGMENTS) {
        // The edges are rounded, and not the lengths, so that they add up.
        sum += amount;
        let edge = ((sum / whole * cells as f64).round() as usize).clamp(filled, cells);
        line.push_span(shade.repeat(edge - filled).fg(colour));
        filled = edge;
    }
    for ((_, figure), (name, _, colour)) in parts.iter().zip(SEGMENTS) {
        line.extend([format!(" {name} ").fg(colour), Span::from(format!("{figure:FIGURE_WIDTH$} "))]);
    }
    line
}

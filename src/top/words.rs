//! What the view says about a lease.

use jiff::Timestamp;
use ostler_core::model::lease::{Reason, State, short_id};
use ostler_core::protocol::view::LeaseView;
use ostler_core::text::{self, printable};
use ratatui::style::{Color, Stylize};
use ratatui::text::Span;

use crate::cli::cells;
use crate::cli::status::{LeaseStatus, between};

const MAX_NAME_CHARS: usize = 24;

/// The STATE column.
pub fn state(lease: &LeaseView, now: Timestamp) -> Span<'static> {
    let status = LeaseStatus::of(lease);
    let words = status.short(now);
    match status {
        LeaseStatus::Failed => words.fg(Color::Red).bold(),
        LeaseStatus::Closed | LeaseStatus::Spared => words.dim(),
        LeaseStatus::Delayed(_) | LeaseStatus::Paced(_) | LeaseStatus::Frozen => words.fg(Color::Cyan),
        LeaseStatus::Pinned => words.fg(Color::Yellow),
        LeaseStatus::Active { .. } => words.into(),
    }
}

pub fn name(lease: &LeaseView) -> String {
    format!("{} ({})", short_id(&lease.id), text::shorten(&printable(&lease.label), MAX_NAME_CHARS))
}

pub fn why_stopped(lease: &LeaseView) -> &'static str {
    lease.close_reason.map_or("", Reason::in_words)
}

/// What a row has no room for, the most pressing first.
pub fn details(lease: &LeaseView, now: Timestamp) -> String {
    let facts = match &lease.closed_by {
        Some(by) if lease.state == State::Closed => format!("Closed by {by}"),
        _ if lease.processes.is_empty() => format!("Leased for {}", between(lease.created_at, now)),
        _ => format!("{}, leased for {}", text::processes(&lease.processes), between(lease.created_at, now)),
    };
    let trouble =
        lease.failure.iter().chain(&lease.explanation).map(|it| format!("{it} ")).collect::<String>();
    let turn =
        lease.pacing.iter().map(|pacing| format!("Held back: {}. ", pacing.reason)).collect::<String>();
    let remarks = cells::remarks(lease, now).iter().map(|remark| format!("{remark} ")).collect::<String>();
    let command = lease.command.as_ref().unwrap_or(&lease.label);
    printable(&format!("{turn}{trouble}{remarks}{facts}. {} in {}: {command}", lease.kind, lease.session))
}

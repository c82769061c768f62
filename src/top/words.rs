//! What the view says about a lease.

use std::time::Duration;

use jiff::Timestamp;
use ostler_core::model::lease::{Policy, Reason, State, short_id};
use ostler_core::protocol::view::LeaseView;
use ostler_core::text::{self, printable};
use ratatui::style::{Color, Stylize};
use ratatui::text::Span;

const MAX_NAME_CHARS: usize = 24;

/// The STATE column.
pub fn state(lease: &LeaseView, now: Timestamp) -> Span<'static> {
    match (lease.state, lease.policy, lease.expires_at) {
        (State::Failed, ..) => "FAILED".fg(Color::Red).bold(),
        (State::Closed, ..) => "closed".dim(),
        _ if let Some(pacing) = &lease.pacing => {
            format!("{} #{}", pacing.state.name(), pacing.place).fg(Color::Cyan)
        }
        _ if lease.frozen => "frozen".fg(Color::Cyan),
        (_, Policy::Pinned, _) => "pinned".fg(Color::Yellow),
        (_, Policy::System, _) => "spared".dim(),
        (.., Some(deadline)) => format!("{} left", between(now, deadline)).into(),
        (.., None) => "active".into(),
    }
}

pub fn between(earlier: Timestamp, later: Timestamp) -> String {
    match earlier.duration_until(later).as_secs() {
        seconds @ 1.. => text::duration(Duration::from_secs(seconds.unsigned_abs())),
        _ => "0s".to_owned(),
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
    printable(&format!("{turn}{trouble}{facts}. {} in {}: {}", lease.kind, lease.session, lease.label))
}

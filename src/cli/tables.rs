//! Leases, sessions and the status, laid out for a person.

use comfy_table::{Table, presets};
use jiff::Timestamp;
use ostler_core::lease::{Policy, State, short_id};
use ostler_core::text::{self, printable};
use ostler_core::view::{LeaseView, SessionView, Status};
use ostler_os::clock;

const MAX_LABEL_CHARS: usize = 48;
const MAX_PORTS: usize = 6;
const NOTHING: &str = "-";

pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header).add_rows(rows);
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table.trim_fmt()
}

fn between(earlier: Timestamp, later: Timestamp) -> String {
    match earlier.duration_until(later).try_into().unwrap_or_default() {
        span if span < std::time::Duration::from_secs(1) => "0s".to_owned(),
        span => text::duration(span),
    }
}

fn memory(bytes: u64) -> String {
    if bytes == 0 { NOTHING.to_owned() } else { text::size(bytes) }
}

pub fn leases(leases: &[LeaseView], if_none: &str) -> String {
    if leases.is_empty() {
        return if_none.to_owned();
    }
    let now = clock::now().wall;
    let rows = leases.iter().map(|lease| {
        let mut ports: Vec<String> = lease.ports.iter().take(MAX_PORTS).map(u16::to_string).collect();
        ports.extend((lease.ports.len() > MAX_PORTS).then(|| "…".to_owned()));
        [
            short_id(&lease.id).to_owned(),
            printable(&lease.kind),
            text::shorten(&printable(&lease.label), MAX_LABEL_CHARS),
            printable(&lease.session),
            between(lease.created_at, now),
            memory(lease.memory_bytes),
            if ports.is_empty() { NOTHING.to_owned() } else { ports.join(",") },
            fate(lease, now),
        ]
    });
    table(["ID", "KIND", "WHAT", "SESSION", "AGE", "MEMORY", "PORTS", "STATE"], rows)
}

fn fate(lease: &LeaseView, now: Timestamp) -> String {
    match (lease.state, lease.policy, lease.expires_at) {
        (State::Failed, ..) => format!("FAILED: {}", printable(lease.failure.as_deref().unwrap_or_default())),
        (State::Closed, ..) => {
            let why = lease.close_reason.map_or("closed", |reason| reason.in_words());
            format!("closed by {} ({why})", printable(lease.closed_by.as_deref().unwrap_or_default()))
        }
        (_, Policy::Pinned, _) => "pinned".to_owned(),
        (_, Policy::System, _) => "system: spared".to_owned(),
        (.., Some(deadline)) => format!("{} left", between(now, deadline)),
        (.., None) => "active".to_owned(),
    }
}

pub fn sessions(sessions: &[SessionView]) -> String {
    if sessions.is_empty() {
        return "No sessions.".to_owned();
    }
    let now = clock::now().wall;
    let rows = sessions.iter().map(|session| {
        [
            printable(&session.id),
            printable(session.parent.as_deref().unwrap_or(NOTHING)),
            session.holder_pid.map_or(NOTHING.to_owned(), |pid| pid.to_string()),
            between(session.opened_at, now),
            session.lease_count.to_string(),
            memory(session.memory_bytes),
        ]
    });
    table(["SESSION", "PARENT", "HOLDER", "AGE", "LEASES", "MEMORY"], rows)
}

pub fn status(status: &Status) -> String {
    let (available, total) = (text::size(status.available_bytes), text::size(status.total_bytes));
    format!(
        "Memory: {available} available of {total}\nLeases: {} active, {} failed\nDaemon: pid {}, version {}\n\n{}",
        status.active_leases,
        status.failed_leases,
        status.daemon_pid,
        status.daemon_version,
        sessions(&status.sessions)
    )
}

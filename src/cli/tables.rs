//! Leases, sessions and the status, laid out for a person.

use comfy_table::{Table, presets};
use jiff::Timestamp;
use ostler_core::guard::pacing::Pacing;
use ostler_core::model::lease::{Reason, short_id};
use ostler_core::protocol::view::{LeaseView, Pressure, SessionView, Status};
use ostler_core::text::{self, printable};
use ostler_os::clock;

use super::cells::{self, Projects};
use super::status::{LeaseStatus, between};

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

fn memory(bytes: u64) -> String {
    if bytes == 0 { NOTHING.to_owned() } else { text::size(bytes) }
}

pub fn leases(leases: &[LeaseView], if_none: &str) -> String {
    if leases.is_empty() {
        return if_none.to_owned();
    }
    let (now, projects) = (clock::now().wall, Projects::of(leases));
    let rows = leases.iter().map(|lease| {
        let mut ports: Vec<String> = lease.ports.iter().take(MAX_PORTS).map(u16::to_string).collect();
        ports.extend((lease.ports.len() > MAX_PORTS).then(|| "…".to_owned()));
        [
            short_id(&lease.id).to_owned(),
            printable(&lease.kind),
            text::shorten(&printable(&lease.label), MAX_LABEL_CHARS),
            text::shorten(&projects.name(lease), MAX_LABEL_CHARS),
            printable(&lease.session),
            between(lease.created_at, now),
            cells::activity(lease).unwrap_or(NOTHING).to_owned(),
            cells::cpu(lease),
            memory(lease.memory_bytes),
            if ports.is_empty() { NOTHING.to_owned() } else { ports.join(",") },
            fate(lease, now),
        ]
    });
    table(
        ["ID", "KIND", "WHAT", "PROJECT", "SESSION", "AGE", "ACTIVITY", "CPU", "MEMORY", "PORTS", "STATE"],
        rows,
    )
}

pub fn fate(lease: &LeaseView, now: Timestamp) -> String {
    match LeaseStatus::of(lease) {
        LeaseStatus::Failed => format!("FAILED: {}", printable(lease.failure.as_deref().unwrap_or_default())),
        LeaseStatus::Closed => {
            let why = lease.close_reason.map_or("closed", |reason| reason.in_words());
            let exit = cells::exit(lease).filter(|_| lease.close_reason == Some(Reason::Exited));
            let why = exit.map_or_else(|| why.to_owned(), |exit| format!("it {exit}"));
            format!("closed by {} ({why})", printable(lease.closed_by.as_deref().unwrap_or_default()))
        }
        LeaseStatus::Paced(pacing) => turn(pacing),
        LeaseStatus::Delayed(why) => format!("lingers: {}", printable(why)),
        LeaseStatus::Spared => "system: spared, since others may be using it".to_owned(),
        status => status.short(now),
    }
}

fn turn(Pacing { state, reason, place }: &Pacing) -> String {
    format!("{}, place {place}: {}", state.name(), printable(reason))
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
            percent(session.cpu_percent),
        ]
    });
    table(["SESSION", "PARENT", "HOLDER", "AGE", "LEASES", "MEMORY", "CPU"], rows)
}

fn percent(share: Option<f64>) -> String {
    share.map_or(NOTHING.to_owned(), |share| format!("{share:.1}%"))
}

pub fn status(status: &Status) -> String {
    let Pressure { summary, total_bytes, available_bytes, cpu_percent, denied_calls, delayed_calls, .. } =
        &status.pressure;
    let used = total_bytes.saturating_sub(*available_bytes);
    let (agents, agents_cpu) = (status.agents_bytes.min(used), status.agents_cpu_percent);
    let row = |who: &str, bytes, cpu| [who.to_owned(), text::size(bytes), percent(cpu)];
    let shares = [
        row("agents", agents, agents_cpu),
        row("others", used - agents, cpu_percent.zip(agents_cpu).map(|(all, agents)| all - agents)),
        row("free", *available_bytes, cpu_percent.map(|all| 100.0 - all)),
    ];
    let mut largest_first = status.sessions.clone();
    largest_first.sort_by_key(|session| std::cmp::Reverse(session.memory_bytes));
    format!(
        "{summary}\n\n{}\n\n{}\n\nLeases: {} active, {} failed\nCalls:  {denied_calls} denied, {delayed_calls} delayed\nDaemon: pid {}, version {}",
        table(["WHO", "MEMORY", "CPU"], shares),
        sessions(&largest_first),
        status.active_leases,
        status.failed_leases,
        status.daemon_pid,
        status.daemon_version,
    )
}

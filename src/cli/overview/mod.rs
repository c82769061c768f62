//! Bare `ostler`: what runs, by project, and what was lately stopped. It starts no daemon.

mod page;

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::time::Duration;

use ostler_core::lifecycle::registry::Registry;
use ostler_core::model::failure::Result;
use ostler_core::model::lease::{Lease, State};
use ostler_core::model::process::Liveness;
use ostler_core::protocol::Request;
use ostler_core::protocol::view::Overview;
use ostler_os::{clock, process};

use super::{Context, owner};
use crate::daemon::{ledger, trees::Trees, views};
use crate::ipc::client::Connection;
use crate::state::records;
use crate::warn;

const PATIENCE: Duration = Duration::from_secs(2);
const USUAL_COLUMNS: u16 = 80;

pub fn print(context: &Context) -> ExitCode {
    let overview = look(context);
    if context.output.is_json {
        return context.output.show(&overview, String::new);
    }
    let size = io::stdout().is_terminal().then(ratatui::crossterm::terminal::size).and_then(io::Result::ok);
    let columns = size.map(|(columns, _)| columns).filter(|it| *it > 0).unwrap_or(USUAL_COLUMNS);
    let page = page::lay_out(&overview, columns.into(), clock::now().wall);
    // It leaves out the colours where they are not wanted, as with `NO_COLOR`.
    let _ = anstream::stdout().write_all(page.as_bytes());
    ExitCode::SUCCESS
}

pub fn look(context: &Context) -> Overview {
    let daemon = Connection::if_running(&context.home, clock::awake() + PATIENCE);
    let ask = |mut daemon: Connection| -> Result<Overview> {
        let model_session = daemon.ask(&Request::ModelBehind { named: owner::current_in_haste() })?;
        daemon.ask(&Request::Overview { model_session })
    };
    let complain = |failure| warn(format_args!("{failure}; this is what the state folder says"));
    daemon.and_then(|daemon| ask(daemon).map_err(complain).ok()).unwrap_or_else(|| from_files(context))
}

/// Keepers go on without a daemon, and their records are what a new one would start from.
fn from_files(Context { home, settings, .. }: &Context) -> Overview {
    let mut registry = Registry::default();
    let lives = |lease: &Lease| lease.anchor().is_some_and(|top| process::liveness(top) != Liveness::Dead);
    let recorded = records::all(home).into_iter().map(|entry| entry.lease.into_owned());
    for lease in recorded.filter(|lease| lease.state() == State::Closed || lives(lease)) {
        registry.absorb(lease, clock::now());
    }
    let stored = ledger::Ledger::peek(&home.ledger()).and_then(|it| it.lately_stopped(clock::now().wall));
    let trees = Trees { home, settings, registry: &registry };
    views::overview(trees, owner::inherited().as_deref(), stored.unwrap_or_default())
}

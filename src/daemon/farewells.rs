//! The line on the terminal of a host that has exited with no launcher around it to say what became of its leases.

use std::collections::HashMap;
use std::time::Duration;

use jiff::Timestamp;
use ostler_core::hosts::farewell::{self, OwnTree};
use ostler_core::model::process::{Liveness, ProcessId};
use ostler_os::terminal::Terminal;
use ostler_os::{clock, process};

use super::Daemon;

/// A host may end its session a moment before it exits. What ended earlier was another conversation.
const JUST_BEFORE: Duration = Duration::from_secs(15);

#[derive(Default)]
pub struct Farewells(HashMap<ProcessId, Farewell>);

struct Farewell {
    terminal: Terminal,
    exited_at: Option<Timestamp>,
}

impl Farewells {
    /// Those whose deaths the daemon has to hear of, even if their sessions have ended.
    pub fn hosts(&self) -> impl Iterator<Item = ProcessId> {
        self.0.iter().filter(|(_, farewell)| farewell.exited_at.is_none()).map(|(host, _)| *host)
    }

    pub fn hear_deaths(&mut self, dead: &[ProcessId]) {
        for (_, farewell) in self.0.iter_mut().filter(|(host, _)| dead.contains(host)) {
            farewell.exited_at = Some(clock::now().wall);
        }
    }
}

/// A host has greeted the daemon for this session.
pub fn note_host(daemon: &mut Daemon, session: &str) {
    let lineage = daemon.lifecycle.registry().lineage(session);
    let Some(host) = lineage.first().and_then(|link| link.holder) else { return };
    let is_launched = lineage.len() > 1;
    if !is_launched
        && !daemon.farewells.0.contains_key(&host)
        && process::liveness(host) == Liveness::Alive
        && let Some(terminal) = Terminal::of(host)
    {
        daemon.farewells.0.insert(host, Farewell { terminal, exited_at: None });
    }
}

pub fn say_if_due(daemon: &mut Daemon) {
    let exited = daemon.farewells.0.iter().filter_map(|(host, farewell)| Some((*host, farewell.exited_at?)));
    for (host, exited_at) in exited.collect::<Vec<_>>() {
        let Some(ids) = daemon.lifecycle.left_by(host) else { continue };
        let mut leases = daemon.views().leases(None, &ids).leases;
        leases.retain(|lease| lease.closed_at.is_none_or(|at| at + JUST_BEFORE >= exited_at));
        let line = farewell::for_person(&leases, OwnTree::default());
        if let Some((Farewell { terminal, .. }, line)) = daemon.farewells.0.remove(&host).zip(line) {
            // The shell's prompt may be there already.
            let _ = terminal.write(&format!("\r\nostler: {line}\r\n"));
        }
    }
}

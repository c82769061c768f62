//! Carrying out a stop over memory, and telling the victim's keeper why.
//!
//! Whoever stops a command may be an enclosing keeper, with no daemon alive to pass the word on. So
//! the stop is left in a file beside the keeper's record, and the keeper is nudged before the kill.

use std::fs;
use std::io::Write;

use ostler_core::guard::victim::{MemoryStop, Victim};
use ostler_core::model::event::{Cause, Subject};
use ostler_core::model::process::ProcessId;
use ostler_os::{files, process, signal, streams};

use crate::state::home::Home;
use crate::state::{journal, records};

pub fn carry_out(victim: &Victim, memory_stop: &MemoryStop) {
    // A whole command has a front or a result to say this.
    for part in victim.processes.iter().filter(|_| victim.part.is_some() && !victim.is_agent) {
        let _ = streams::write_to_stderr_of(*part, &format!("ostler: {}\n", memory_stop.stop.explain()));
    }
    // First, so that no script goes on to its next step. Without a keeper, the daemon's reclaim asks them.
    let asked = victim.bystanders.iter().copied().filter(|_| victim.lease.keeper().is_some());
    journal::signal(asked, &[signal::TERMINATE, signal::CONTINUE], victim.lease, &memory_stop.stop);
    journal::signal(victim.holders(), &[signal::KILL], victim.lease, &memory_stop.stop);
}

/// On a full disk the explanation is lost, and the stop goes ahead.
pub fn deliver(home: &Home, keeper: ProcessId, memory_stop: &MemoryStop) {
    let line = serde_json::to_string(memory_stop).unwrap_or_default() + "\n";
    let file = files::private().append(true).open(records::memory_stops_path(home, keeper));
    if file.and_then(|mut file| file.write_all(line.as_bytes())).is_ok() {
        let cause = Cause::unasked("it has to hear of a stop over memory");
        journal::signal(process::localize(keeper), &[signal::NUDGE], Subject::NONE, cause);
    }
}

pub fn take(home: &Home, keeper: ProcessId) -> Vec<MemoryStop> {
    let path = records::memory_stops_path(home, keeper);
    let Ok(lines) = fs::read_to_string(&path) else { return Vec::new() };
    let _ = fs::remove_file(path);
    lines.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

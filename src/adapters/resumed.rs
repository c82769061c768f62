//! Telling a resumed conversation's model what was stopped when its last host exited.
//!
//! A small file for each conversation names the host process that had it last, and that host's sessions.

use std::fs;
use std::io::Write;
use std::time::Duration;

use jiff::Timestamp;
use ostler_core::hosts::farewell;
use ostler_core::hosts::news::News;
use ostler_core::model::failure::Result;
use ostler_core::model::process::ProcessId;
use ostler_core::protocol::view::Leases;
use ostler_core::protocol::{Filter, Request};
use ostler_os::{clock, files};
use serde::{Deserialize, Serialize};

use crate::ipc::client::Connection;
use crate::state::files::in_folder;
use crate::state::home::Home;

const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 3600);
const MAX_LEASES: u32 = 200;

#[derive(Serialize, Deserialize)]
struct Visit {
    host: ProcessId,
    /// The conversation's own, and the launcher's.
    sessions: Vec<String>,
    since: Timestamp,
}

/// Notes that this host has the conversation now. There is news only the first time.
pub fn news(
    home: &Home,
    daemon: &mut Connection,
    conversation: &str,
    host: ProcessId,
    sessions: Vec<String>,
) -> Result<Option<News>> {
    let folder = home.state.join("conversations");
    let path = folder.join(farewell::file_name_for(conversation));
    let earlier: Option<Visit> = fs::read(&path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    if earlier.as_ref().is_some_and(|earlier| earlier.host == host) {
        return Ok(None);
    }
    let mut stopped = Vec::new();
    for session in earlier.iter().flat_map(|earlier| earlier.sessions.clone()) {
        let filter = Filter {
            session: Some(session),
            with_closed: true,
            closed_limit: Some(MAX_LEASES),
            ..Filter::default()
        };
        stopped.extend(daemon.ask::<Leases>(&Request::List(filter))?.leases);
    }
    stopped.retain(|lease| lease.closed_at >= earlier.as_ref().map(|earlier| earlier.since));
    crate::state::files::remove_older(&folder, KEPT_FOR);
    let visit = serde_json::to_vec(&Visit { host, sessions, since: clock::now().wall }).unwrap_or_default();
    // If this could not be noted, the model would be told at every step.
    let is_noted = in_folder(&path, || files::private().truncate(true).open(&path))
        .and_then(|mut file| file.write_all(&visit))
        .is_ok();
    Ok(farewell::for_resumed_model(&stopped).filter(|_| is_noted))
}

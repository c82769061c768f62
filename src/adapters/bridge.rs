//! `bridge`: the daemon's socket as a child's standard streams, so that a plugin need not find it.

use std::io::Read;
use std::process::ExitCode;
use std::time::Duration;

use ostler_core::model::failure::{Doing, Result};
use ostler_core::model::session::Owner;
use ostler_core::protocol::{Call, Envelope, Request};
use ostler_os::wait::{Interest, Wait};
use ostler_os::{clock, streams};

use crate::cli::output::print;
use crate::ipc::client;
use crate::state::home::Home;

const PATIENCE: Duration = Duration::from_secs(4);
/// Plugins count from 1.
const GREETING_ID: u64 = 0;

pub fn serve(home: &Home, owner: Owner, keep_closed: Option<Duration>) -> Result<ExitCode> {
    let mut daemon = client::connect(home, clock::awake() + PATIENCE)?;
    daemon.send(&Call::new(Some(GREETING_ID), &Request::Host { owner, keep_closed }));
    let mut plugin = streams::stdin().doing("read standard input")?;
    let mut is_greeted = false;
    let mut chunk = vec![0; 64 << 10];
    loop {
        let mut wait = Wait::default();
        wait.on(daemon.stream(), daemon.interest(), false);
        wait.on(&plugin, Interest::Read, true);
        if wait.until(None).contains(&true) {
            match plugin.read(&mut chunk).doing("read standard input")? {
                0 => return Ok(ExitCode::SUCCESS),
                count => daemon.send_bytes(&chunk[..count]),
            }
        }
        daemon.exchange();
        while let Some(line) = daemon.next_line().map_err(|_| client::vanished())? {
            let envelope = (!is_greeted).then(|| serde_json::from_slice::<Envelope>(&line).ok()).flatten();
            if let Some(reply) = envelope.filter(|envelope| envelope.id == Some(GREETING_ID)) {
                is_greeted = reply.into_answer()?;
            } else if !print(&line) {
                return Ok(ExitCode::SUCCESS);
            }
        }
    }
}

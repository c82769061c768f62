//! `bridge`: the DSH plugin's one line to ostler, as JSON-RPC on a child's standard streams.
//!
//! The daemon's own methods and events pass through. Those of [`Method`] are answered here, each on a
//! thread with a connection of its own. The bridge ends with its daemon, so no thread has to start one.

mod methods;

use std::collections::HashSet;
use std::io::Read;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use ostler_core::hosts::tools::guard;
use ostler_core::hosts::{dsh, hook};
use ostler_core::model::failure::{Code, Doing, Result};
use ostler_core::model::session::Owner;
use ostler_core::protocol::{Call, Envelope, Event, MAX_REQUEST_BYTES, Request};
use ostler_os::wait::{Interest, Wait};
use ostler_os::{clock, streams};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::adapters::gate;
use crate::cli::output::{Output, print};
use crate::ipc::channel::Channel;
use crate::ipc::client;
use crate::state::home::Home;
use methods::{Method, Plugin};

const PATIENCE: Duration = Duration::from_secs(4);
/// Plugins count from 1.
const GREETING_ID: u64 = 0;
const OWN_METHODS: &str = "plugin.";
const MAX_THREADS: usize = 512;

struct Bridge {
    daemon: Channel,
    /// Each thread holds a reference.
    plugin: Arc<Plugin>,
    is_greeted: bool,
    /// The requests for `stats` that the daemon has yet to answer.
    stats: HashSet<u64>,
}

pub fn serve(home: Home, owner: Owner, keep_closed: Option<Duration>) -> Result<ExitCode> {
    let mut daemon = client::connect(&home, clock::awake() + PATIENCE)?;
    let plugin = Arc::new(Plugin::new(home, owner, keep_closed)?);
    daemon.send(&Call::new(Some(GREETING_ID), &plugin.greeting));
    let mut bridge = Bridge { daemon, plugin, is_greeted: false, stats: HashSet::new() };
    let mut input = streams::stdin().doing("read standard input")?;
    let (mut chunk, mut line) = (vec![0; 64 << 10], Vec::new());
    loop {
        let mut wait = Wait::default();
        wait.on(bridge.daemon.stream(), bridge.daemon.interest(), false);
        wait.on(&input, Interest::Read, true);
        if wait.until(None).contains(&true) {
            let count = input.read(&mut chunk).doing("read standard input")?;
            if count == 0 {
                return Ok(ExitCode::SUCCESS);
            }
            for piece in chunk[..count].split_inclusive(|byte| *byte == b'\n') {
                line.extend(piece);
                if line.len() > MAX_REQUEST_BYTES {
                    let rule = format!("a message is over the limit of {MAX_REQUEST_BYTES} bytes");
                    return Err(Code::BadMessage.because(rule));
                }
                if piece.ends_with(b"\n") {
                    bridge.hear_plugin(&std::mem::take(&mut line));
                }
            }
        }
        bridge.daemon.exchange();
        while let Some(line) = bridge.daemon.next_line().map_err(|_| client::vanished())? {
            if !bridge.hear_daemon(&line)? {
                return Ok(ExitCode::SUCCESS);
            }
        }
    }
}

impl Bridge {
    fn hear_plugin(&mut self, line: &[u8]) {
        // The daemon says what is wrong with a line that is no message.
        let message: Envelope = serde_json::from_slice(line).unwrap_or_default();
        let id = message.id;
        match message.method.as_deref() {
            Some(method) if method.starts_with(OWN_METHODS) => {
                if let Err(failure) = self.answer_in_thread(message) {
                    send(&Envelope::reply(id, Err(failure)));
                }
                return;
            }
            Some("gate") => {
                if let Ok(Request::Gate(call)) = message.into_call() {
                    return self.daemon.send(&Call::new(id, &gate::request(hook::for_gate(call))));
                }
            }
            Some("stats") => self.stats.extend(id),
            _ => {}
        }
        self.daemon.send_bytes(line);
    }

    fn answer_in_thread(&self, message: Envelope) -> Result<()> {
        if Arc::strong_count(&self.plugin) > MAX_THREADS {
            return Err(
                Code::Refused.because(format!("ostler is at its limit of {MAX_THREADS} calls at once"))
            );
        }
        let (id, plugin) = (message.id, Arc::clone(&self.plugin));
        let method: Method = message.into_call().doing("understand the plugin")?;
        let answer = move || send(&Envelope::reply(id, plugin.answer(method)));
        std::thread::Builder::new().spawn(answer).map(drop).doing("start a thread")
    }

    /// Returns whether the plugin still listens.
    fn hear_daemon(&mut self, line: &[u8]) -> Result<bool> {
        #[derive(Deserialize)]
        struct Heading {
            id: Option<u64>,
            method: Option<String>,
        }
        let read = || serde_json::from_slice::<Envelope>(line).doing("understand the daemon");
        let Heading { id, method } = serde_json::from_slice(line).doing("understand the daemon")?;
        if !self.is_greeted && id == Some(GREETING_ID) {
            self.is_greeted = read()?.into_answer()?;
            return Ok(true);
        }
        if id.is_some_and(|id| self.stats.remove(&id)) {
            return Ok(send(&Envelope::reply(id, read()?.into_answer().and_then(with_guard))));
        }
        if method.as_deref() == Some("reclaim") {
            return Ok(pass_on_reclaim(&read()?.into_call().doing("understand the daemon")?));
        }
        Ok(print(line))
    }
}

fn send(message: &impl Serialize) -> bool {
    Output { is_json: true }.json(message)
}

/// Only this connection has the host's own thresholds, so `resource_guard` is answered from its reply.
fn with_guard(mut stats: Value) -> Result<Value> {
    stats["guard"] = guard::document(&Deserialize::deserialize(&stats).doing("understand the daemon")?);
    Ok(stats)
}

/// Adds what the plugin is to do if the resource is a job. Any other event is dropped.
fn pass_on_reclaim(event: &Event) -> bool {
    let Event::Reclaim { reference, reason, by, explanation, .. } = event else { return true };
    let mut message = json!(Call::new(None, event));
    message["params"]["job"] = json!(dsh::job_stop(reference, &reason.by(by), explanation));
    send(&message)
}

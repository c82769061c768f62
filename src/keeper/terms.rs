//! Reading what the daemon says to a keeper, which is mostly its lease's terms.

use ostler_core::model::failure::{Code, Failure, Result};
use ostler_core::model::lease::Terms;
use ostler_core::model::time::Awake;
use ostler_core::protocol::{Envelope, Event};

use crate::ipc::channel::Channel;
use crate::ipc::client;

/// What has come since the last call.
#[derive(Default)]
pub struct Heard {
    pub newest_terms: Option<Terms>,
    pub is_asked_to_inspect: bool,
    pub cpu_wait_ms: Option<u64>,
}

pub fn hear(daemon: &mut Channel) -> Heard {
    daemon.exchange();
    let mut heard = Heard::default();
    for event in std::iter::from_fn(|| daemon.next_line().ok()?).filter_map(|line| event_in(&line)) {
        match event {
            Event::Terms(terms) => {
                let both = heard.newest_terms.into_iter().chain([*terms]);
                heard.newest_terms = both.max_by_key(|terms| terms.revision);
            }
            Event::Inspect {} => heard.is_asked_to_inspect = true,
            Event::Waited { millis } => heard.cpu_wait_ms = Some(millis),
            _ => {}
        }
    }
    heard
}

/// The reply to a keeper that had stopped waiting for it brings terms too.
fn event_in(line: &[u8]) -> Option<Event> {
    let message: Envelope = serde_json::from_slice(line).ok()?;
    if message.method.is_none() {
        return message.into_answer().ok().map(Event::Terms);
    }
    message.into_call().ok()
}

/// Waits for the reply to a new lease.
pub fn granted(daemon: &mut Channel, deadline: Awake) -> Result<Terms> {
    let garbled = |_| -> Failure { Code::BadMessage.because("the reply on ostler's socket is not JSON-RPC") };
    loop {
        let line =
            daemon.wait_for_line(Some(deadline)).map_err(|_| client::vanished())?.ok_or_else(client::hung)?;
        let message: Envelope = serde_json::from_slice(&line).map_err(garbled)?;
        if message.method.is_none() {
            return message.into_answer();
        }
    }
}

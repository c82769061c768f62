//! Reading a lease's terms from the line to the daemon.

use ostler_core::model::failure::{Code, Failure, Result};
use ostler_core::model::lease::Terms;
use ostler_core::model::time::Awake;
use ostler_core::protocol::{Envelope, Event};

use crate::ipc::channel::Channel;
use crate::ipc::client;

/// Of those that have come since the last call.
pub fn newest(daemon: &mut Channel) -> Option<Terms> {
    daemon.exchange();
    let lines = std::iter::from_fn(|| daemon.next_line().ok()?);
    lines.filter_map(|line| terms_in(&line)).max_by_key(|terms| terms.revision)
}

/// The reply to a keeper that had stopped waiting for it brings terms too.
fn terms_in(line: &[u8]) -> Option<Terms> {
    let message: Envelope = serde_json::from_slice(line).ok()?;
    if message.method.is_none() {
        return message.into_answer().ok();
    }
    if let Event::Terms(terms) = message.into_call().ok()? { Some(*terms) } else { None }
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

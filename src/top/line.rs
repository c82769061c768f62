//! The view's line to the daemon. Nothing waits for a reply, so keys work during a slow reclaim.

use std::collections::HashMap;
use std::time::Duration;

use ostler_core::model::failure::Result;
use ostler_core::model::time::Awake;
use ostler_core::protocol::{Call, Envelope, Event, Request};
use ostler_os::clock;

use crate::ipc::channel::Channel;
use crate::ipc::client;
use crate::state::home::Home;

/// What a request was sent for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Status,
    Leases,
    Log,
    /// With the word for it once it is done.
    Change(&'static str),
}

pub enum News {
    Reply(Purpose, Envelope),
    Warning(String),
}

pub struct Line {
    channel: Channel,
    last_id: u64,
    unanswered: HashMap<u64, Purpose>,
}

impl Line {
    pub fn open(home: &Home, deadline: Awake) -> Result<Self> {
        Ok(Self { channel: client::connect(home, deadline)?, last_id: 0, unanswered: HashMap::new() })
    }

    pub fn send(&mut self, purpose: Purpose, request: &Request) {
        self.last_id += 1;
        self.unanswered.insert(self.last_id, purpose);
        self.channel.send(&Call::new(Some(self.last_id), request));
    }

    pub fn is_waiting(&self) -> bool {
        !self.unanswered.is_empty()
    }

    pub fn awaits(&self, purpose: Purpose) -> bool {
        self.unanswered.values().any(|awaited| *awaited == purpose)
    }

    /// Gives `None` if nothing came in that time.
    pub fn hear(&mut self, patience: Duration) -> Result<Option<News>> {
        let line =
            self.channel.wait_for_line(Some(clock::awake() + patience)).map_err(|_| client::vanished())?;
        let Some(line) = line else { return Ok(None) };
        let message: Envelope = serde_json::from_slice(&line).map_err(|_| client::vanished())?;
        if message.method.is_some() {
            let Ok(Event::Warning { message, .. }) = message.into_call() else { return Ok(None) };
            return Ok(Some(News::Warning(message)));
        }
        match message.id.and_then(|id| self.unanswered.remove(&id)) {
            Some(purpose) => Ok(Some(News::Reply(purpose, message))),
            // The daemon refuses the whole connection.
            None => message.into_answer::<serde_json::Value>().map(|_| None),
        }
    }
}

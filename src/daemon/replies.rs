//! Replies that go out once the changes so far are stored.

use ostler_core::lifecycle::{Answer, Caller};
use serde_json::Value;

pub enum Reply {
    Ready(Value),
    Answer(Answer),
}

#[derive(Default)]
pub struct Replies(Vec<(Caller, Reply)>);

impl Replies {
    pub fn add(&mut self, caller: Caller, reply: Reply) {
        if caller.request.is_some() {
            self.0.push((caller, reply));
        }
    }

    pub fn need_ledger(&self) -> bool {
        self.0.iter().any(|(_, reply)| !matches!(reply, Reply::Answer(Answer::Progress(_))))
    }

    pub fn take(&mut self) -> Vec<(Caller, Reply)> {
        std::mem::take(&mut self.0)
    }
}

//! What is said on the daemon's socket: JSON-RPC 2.0, one message a line.
//!
//! The protocol is private, but keepers and daemons of older releases may still be running, so
//! methods and fields are only ever added, and every added field has a default.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::failure::{Code, Failure};
use crate::lease::{Lease, Terms};
use crate::process::ProcessId;
use crate::session::Owner;

/// The longest line that the daemon reads.
pub const MAX_REQUEST_BYTES: usize = 1 << 20;
/// The most that may wait to be sent to one peer, and so the longest reply.
pub const MAX_REPLY_BYTES: usize = 64 << 20;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "method", content = "params", rename_all = "snake_case")]
pub enum Request {
    /// A keeper asks to record a new lease. The reply is its [`Terms`].
    Attach {
        lease: Box<Lease>,
        owner: Owner,
    },
    /// A keeper's whole copy of its lease. Sending one twice is harmless.
    Report {
        lease: Box<Lease>,
    },
    Register(Registration),
    List(Filter),
    Pin {
        id: String,
    },
    Unpin {
        id: String,
        by: String,
    },
    Renew {
        id: String,
        ttl: Duration,
    },
    Release {
        id: String,
        force: bool,
        by: String,
    },
    Sessions {},
    /// With `holder`, it is about the session that this process held, even if that has just ended.
    End {
        session: String,
        holder: Option<ProcessId>,
        by: String,
    },
    Sweep {
        dry_run: bool,
    },
    Status {},
    Shutdown {},
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Registration {
    pub owner: Owner,
    pub process: ProcessId,
    pub port: Option<u16>,
    pub label: Option<String>,
    pub ttl: Option<Duration>,
    pub pin: bool,
    pub force: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Filter {
    pub id: Option<String>,
    pub session: Option<String>,
    pub port: Option<u16>,
    pub with_closed: bool,
}

/// What the daemon says unasked.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "method", content = "params", rename_all = "snake_case")]
pub enum Event {
    Terms(Terms),
    /// Something that the person behind this connection should know.
    Warning {
        message: String,
    },
}

/// Any message, before its method is understood.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Envelope {
    #[serde(default, skip_deserializing)]
    jsonrpc: Version,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    params: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<RpcError>,
}

#[derive(Debug, Clone, Default, Serialize)]
enum Version {
    #[default]
    #[serde(rename = "2.0")]
    Two,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct RpcError {
    code: i32,
    message: String,
    data: Code,
}

/// A [`Request`] or an [`Event`] on its way out. It gets a reply only if it has an id.
#[derive(Debug, Serialize)]
pub struct Call<'a, T> {
    jsonrpc: Version,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<u64>,
    #[serde(flatten)]
    body: &'a T,
}

impl<'a, T> Call<'a, T> {
    pub fn new(id: Option<u64>, body: &'a T) -> Self {
        Self { jsonrpc: Version::Two, id, body }
    }
}

impl Envelope {
    pub fn reply(id: Option<u64>, answer: Result<Value, Failure>) -> Self {
        const INVALID_REQUEST: i32 = -32600;
        const SERVER_ERROR: i32 = -32000;
        match answer {
            Ok(result) => Self { id, result: Some(result), ..Self::default() },
            Err(Failure { code: data, message }) => {
                let code = if data == Code::BadMessage { INVALID_REQUEST } else { SERVER_ERROR };
                Self { id, error: Some(RpcError { code, message, data }), ..Self::default() }
            }
        }
    }

    /// Reads a [`Request`] or an [`Event`].
    pub fn into_call<T: serde::de::DeserializeOwned>(self) -> serde_json::Result<T> {
        let params = self.params.unwrap_or_else(|| Value::Object(Default::default()));
        let fields = [("method".to_owned(), Value::from(self.method)), ("params".to_owned(), params)];
        serde_json::from_value(Value::Object(fields.into_iter().collect()))
    }

    pub fn into_answer<T: serde::de::DeserializeOwned>(self) -> Result<T, Failure> {
        match self.error {
            Some(error) => Err(error.data.because(error.message)),
            None => serde_json::from_value(self.result.unwrap_or_default()).map_err(|error| {
                Code::BadMessage
                    .because(format!("the daemon's reply makes no sense ({error}); {RESTART_HINT}"))
            }),
        }
    }
}

pub const RESTART_HINT: &str = "if ostler was upgraded, run `ostler daemon stop` and try again";

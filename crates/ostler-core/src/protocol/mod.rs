//! What is said on the daemon's socket: JSON-RPC 2.0, one message a line.
//!
//! The protocol is private, but keepers and daemons of older releases may still be running, so
//! methods and fields are only ever added, and every added field has a default.

pub mod result;
pub mod view;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::activity::Finding;
use crate::guard::gate::ToolCall;
use crate::guard::grade::Grade;
use crate::guard::rules::Overrides;
use crate::model::failure::{Code, Failure};
use crate::model::lease::{Lease, Origin, Reason, Terms};
use crate::model::process::ProcessId;
use crate::model::session::{Link, Owner};
use crate::target::Search;

/// How long a client waits for a daemon to start, and so how late its command may attach.
pub const START_PATIENCE: Duration = Duration::from_secs(5);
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
    /// A keeper's answer to [`Event::Inspect`].
    Found {
        finding: Finding,
    },
    Register(Registration),
    List(Filter),
    /// The reply is an [`Overview`](view::Overview).
    Overview {
        model_session: Option<String>,
    },
    /// The reply is a [`Found`](crate::target::Found).
    Find(Search),
    Pin(Target),
    Unpin(Target),
    Renew {
        #[serde(flatten)]
        target: Target,
        ttl: Duration,
    },
    Release(Target),
    Freeze(Target),
    Thaw(Target),
    Sessions {},
    End(Ending),
    Sweep {
        dry_run: bool,
        /// Its leases count as due.
        session: Option<String>,
        #[serde(rename = "asker")]
        model_session: Option<String>,
        by: Option<String>,
    },
    /// The reply is a [`LeaseReport`](crate::protocol::result::LeaseReport).
    Wait {
        id: String,
        until: Until,
    },
    /// The reply is the leases that have a notice.
    Notices {
        session: Option<String>,
    },
    /// The reply is what this session's model has [not been told of](crate::hosts::news::Untold).
    Untold {
        session: String,
    },
    /// Each id is a lease's, or the receipt of a stall or of leftovers.
    Acknowledge {
        ids: Vec<String>,
    },
    Status {},
    Gate(ToolCall),
    /// The reply is the session that hooks have opened for the agent which started the caller, if any.
    AgentSession {
        conversation: Option<String>,
        inherited: Option<String>,
    },
    /// The reply is the session of the model behind the caller, unless that is a person.
    ModelBehind {
        named: Option<String>,
    },
    Ping {},
    /// The reply says whether the daemon can see the caller's process.
    SeesMe {},
    Shutdown {},

    /// This connection speaks for a host, whose process holds `owner`. The rest are a host's requests.
    Host {
        owner: Owner,
        keep_closed: Option<Duration>,
    },
    Open {
        session: String,
        parent: Option<String>,
    },
    Offer(Offer),
    /// From here on the host is told of each change of its grade.
    Guard(Box<Overrides>),
    Stats {
        /// The top of the host's tree, if that is above the host itself.
        root_pid: Option<u32>,
    },
    /// A job or tab, or every one of a kind, is no more. `by` is who closed it, if anyone did.
    Gone {
        kind: String,
        reference: Option<String>,
        by: Option<String>,
    },
    /// A session has used its tabs, or whatever else is of this kind, so their idle time starts anew.
    Used {
        kind: String,
        session: String,
    },
    /// The answer to [`Event::Reclaim`].
    Reclaimed {
        id: String,
        error: Option<String>,
    },
}

impl Request {
    /// Whether a person or a model asks with it for a change to leases.
    pub fn is_order(&self) -> bool {
        use Request::{End, Freeze, Pin, Register, Release, Renew, Sweep, Thaw, Unpin};
        matches!(
            self,
            Register(_)
                | Pin(_)
                | Unpin(_)
                | Renew { .. }
                | Release(_)
                | Freeze(_)
                | Thaw(_)
                | End(_)
                | Sweep { dry_run: false, .. }
        )
    }

    /// The session of the model that will read the reply, if a model will.
    pub fn model_session(&self) -> Option<&str> {
        match self {
            Self::List(Filter { model_session, .. }) | Self::Sweep { model_session, .. } => {
                model_session.as_deref()
            }
            Self::Pin(target)
            | Self::Unpin(target)
            | Self::Release(target)
            | Self::Renew { target, .. }
            | Self::Freeze(target)
            | Self::Thaw(target) => target.model_session.as_deref(),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Until {
    Now,
    /// Or its result, if that comes first.
    Promotion,
    Result,
    /// Its result, or a stall that its model has not been told of.
    News,
    Closing,
}

/// A lease that someone wants to change.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Target {
    /// An id, or the start of one.
    pub id: String,
    pub force: bool,
    pub by: String,
    /// The session of the model that asks. A person may change any lease.
    #[serde(rename = "asker")]
    pub model_session: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Ending {
    pub session: String,
    /// It is about the session that this process held, even if that has just ended. The reply then
    /// also has the leases that stay.
    pub holder: Option<ProcessId>,
    pub by: String,
    /// Leases that listen on a port pass to the parent session.
    pub hands_over: bool,
    /// Its conversation goes on in this session, which gets all that it has.
    pub moves_to: Option<Link>,
    pub model_session: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Offer {
    pub session: String,
    pub kind: String,
    pub reference: Option<String>,
    pub label: String,
    pub ttl: Option<Duration>,
    /// The TTL was given for this very lease, and does not come from a setting.
    #[serde(default)]
    pub is_ttl_hard: bool,
    /// The lease of the command that this job runs.
    pub command: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Registration {
    pub owner: Owner,
    pub process: ProcessId,
    pub port: Option<u16>,
    pub label: Option<String>,
    pub ttl: Option<Duration>,
    #[serde(default)]
    pub counts_idle_time: bool,
    pub pin: bool,
    pub force: bool,
    #[serde(default)]
    pub model_session: Option<String>,
    /// The caller reads it, since a file system may hang.
    #[serde(default)]
    pub origin: Option<Origin>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Filter {
    pub id: Option<String>,
    pub session: Option<String>,
    pub port: Option<u16>,
    pub project: Option<String>,
    pub with_closed: bool,
    /// Only so many of the closed ones, the newest first.
    pub closed_limit: Option<u32>,
    /// The session of the model that asks, who is not shown the command lines of other conversations.
    #[serde(rename = "asker")]
    pub model_session: Option<String>,
}

/// What the daemon says unasked.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "method", content = "params", rename_all = "snake_case")]
pub enum Event {
    Terms(Box<Terms>),
    /// Asks a keeper what its processes wait for.
    Inspect {},
    /// Tells a keeper how long its command has waited for a processor so far.
    Waited {
        millis: u64,
    },
    /// Something that the person behind this connection should know.
    Warning {
        message: String,
        request: Option<u64>,
    },
    /// The first thing that a host hears.
    Ready {
        daemon_pid: u32,
    },
    Grade {
        grade: Grade,
    },
    /// Asks a host to close its job or tab.
    Reclaim {
        id: String,
        kind: String,
        reference: String,
        session: String,
        reason: Reason,
        by: String,
        /// For the model.
        explanation: String,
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

//! The five `lease_*` tools.

use std::cmp::Reverse;
use std::time::Duration;

use ostler_core::model::failure::{Code, Failure, Result};
use ostler_core::model::lease::{State, ttl_from};
use ostler_core::model::session::Owner;
use ostler_core::protocol::result::Outlook;
use ostler_core::protocol::view::{LeaseView, Leases};
use ostler_core::protocol::{Filter, Offer, Request, Target, Until};
use ostler_core::text;
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::children::{self, Children, Report};
use super::relay::Errand;
use super::session::Caller;
use crate::cli::owner;

const MAX_LISTED: usize = 200;
const RECENTLY_CLOSED: u32 = 50;
const DEFAULT_TTL_MINUTES: f64 = 240.0;
const REMINDER: &str = "custom";

#[derive(Deserialize, JsonSchema)]
pub struct List {
    /// Include other sessions, and recently closed leases.
    all: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Register {
    kind: Option<Kind>,
    pid: Option<u32>,
    /// The lease owns the process that listens on it.
    port: Option<u16>,
    label: Option<String>,
    /// Default 240; 0 for no expiry.
    ttl_minutes: Option<f64>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
enum Kind {
    Process,
    Port,
    Custom,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Pin {
    /// From lease_list, or from a tool result.
    lease_id: String,
    /// Default true; false removes the pin.
    pinned: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Release {
    /// From lease_list, or from a tool result.
    lease_id: String,
    /// Needed for a pinned or system lease.
    force: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Sweep {
    /// A session as lease_list names it.
    session_id: Option<String>,
}

pub async fn list(children: &Children, caller: &Caller, List { all }: List) -> Result<String> {
    let all = all.unwrap_or(false);
    let asker = Some(caller.session.clone());
    let filter = Filter { with_closed: all, closed_limit: Some(RECENTLY_CLOSED), asker, ..Filter::default() };
    let Leases { mut leases } = children.ask(Request::List(filter)).await?;
    if all {
        leases.sort_by_key(|lease| {
            let newest_first = Reverse(lease.closed_at.unwrap_or(lease.created_at));
            (lease.state != State::Failed, lease.state == State::Closed, newest_first)
        });
    } else {
        leases.retain(|lease| caller.owns(&lease.session) && !caller.runs_in(lease));
    }
    Ok(listing(&leases).to_string())
}

pub async fn register(children: &Children, caller: &Caller, wanted: Register) -> Result<String> {
    let ttl = Duration::try_from_secs_f64(wanted.ttl_minutes.unwrap_or(DEFAULT_TTL_MINUTES) * 60.0)
        .map_err(|_| Code::Usage.because("ttlMinutes has to be a number of minutes, from 0"))?;
    let label = wanted.label.as_deref().map(text::label).filter(|label| !label.is_empty());
    let resource = match (wanted.kind, wanted.pid, wanted.port) {
        (Some(Kind::Custom), ..) | (None, None, None) => return remind(children, caller, label, ttl).await,
        (Some(Kind::Port), _, Some(port)) | (_, None, Some(port)) => format!("--port={port}"),
        (_, Some(pid), _) => format!("--pid={pid}"),
        (Some(_), None, None) => return Err(Code::Usage.because("this kind of lease needs a pid or a port")),
    };
    let mut command = children.command(["register", &resource]);
    command.arg(format!("--ttl={}ms", ttl.as_nanos().div_ceil(1_000_000))).args(caller.owner_options());
    done(children::report(command.args(label.map(|label| format!("--label={label}")))).await?)
}

async fn remind(
    children: &Children,
    caller: &Caller,
    label: Option<String>,
    ttl: Duration,
) -> Result<String> {
    let (session, label) = (caller.session.clone(), label.unwrap_or_else(|| REMINDER.to_owned()));
    let no_holder = || Code::Refused.because(format!("a reminder needs a holder, and {session} has none"));
    let holder = Some(caller.holder().ok_or_else(no_holder)?);
    let reference = Some(json!([session, label]).to_string());
    let filter = Filter { session: Some(session.clone()), ..Filter::default() };
    let Leases { leases } = children.ask(Request::List(filter)).await?;
    if let Some(earlier) = leases.iter().find(|lease| lease.reference == reference) {
        return Err(Code::Refused.because(format!("lease {} already has this label", earlier.id)));
    }
    let host = Owner { session: session.clone(), holder, parent: None, inherited: owner::inherited() };
    let (kind, ttl) = (REMINDER.to_owned(), ttl_from(ttl));
    let request = Request::Offer(Offer { session, kind, reference, label, ttl, command: None });
    done(children.relay(&Errand { request, as_host: Some(host) }).await?)
}

pub async fn pin(children: &Children, caller: &Caller, Pin { lease_id, pinned }: Pin) -> Result<String> {
    let target = target(children, caller, lease_id, "lease_pin").await?;
    let request = if pinned.unwrap_or(true) { Request::Pin(target) } else { Request::Unpin(target) };
    done(children.relay(&Errand { request, as_host: None }).await?)
}

pub async fn release(children: &Children, caller: &Caller, wanted: Release) -> Result<String> {
    let target = target(children, caller, wanted.lease_id, "lease_release").await?;
    let request = Request::Release(Target { force: wanted.force.unwrap_or(false), ..target });
    done(children.relay(&Errand { request, as_host: None }).await?)
}

pub async fn sweep(children: &Children, caller: &Caller, Sweep { session_id }: Sweep) -> Result<String> {
    let request = |dry_run| Request::Sweep {
        dry_run,
        session: session_id.clone().filter(|session| !session.is_empty()),
        asker: Some(caller.session.clone()),
        by: Some("lease_sweep".to_owned()),
    };
    let Leases { leases: doomed } = children.ask(request(true)).await?;
    if let Some(agent) = doomed.iter().find(|lease| caller.runs_in(lease)) {
        return Err(is_the_agent(&agent.id));
    }
    let Leases { leases } = children.ask(request(false)).await?;
    let mut answer = listing(&leases);
    answer["ok"] = leases.iter().all(|lease| lease.state != State::Failed).into();
    Ok(answer.to_string())
}

/// Under `ostler run` the agent is itself a lease of the model's session.
async fn target(children: &Children, caller: &Caller, id: String, tool: &str) -> Result<Target> {
    let Outlook { lease, .. } = children.ask(Request::Wait { id, until: Until::Now }).await?;
    if lease.anchor().is_some_and(|anchor| caller.runs_under(anchor)) {
        return Err(is_the_agent(&lease.id));
    }
    Ok(Target { id: lease.id, force: false, by: tool.to_owned(), asker: Some(caller.session.clone()) })
}

fn is_the_agent(id: &str) -> Failure {
    Code::Refused.because(format!("lease {id} is the agent itself; pin or release other leases by their ids"))
}

fn listing(leases: &[LeaseView]) -> Value {
    let listed = leases.iter().take(MAX_LISTED).map(|lease| without_blanks(json!(lease)));
    json!({ "count": leases.len(), "leases": listed.collect::<Value>() })
}

fn done(Report { body: lease, warnings }: Report<LeaseView>) -> Result<String> {
    let mut answer = json!(lease);
    answer["ok"] = (lease.state != State::Failed).into();
    answer["warnings"] = warnings.into();
    Ok(without_blanks(answer).to_string())
}

/// Empty fields would only cost tokens.
fn without_blanks(mut document: Value) -> Value {
    if let Some(fields) = document.as_object_mut() {
        fields.retain(|_, value| !value.is_null() && *value != "" && *value != json!([]));
    }
    document
}

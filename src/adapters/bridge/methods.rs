//! What the plugin asks of the bridge itself: all that needs a log, or ends in words for the model.

use std::time::Duration;

use ostler_core::activity::own_match;
use ostler_core::guard::gate::ToolCall;
use ostler_core::hosts::tools::leases::{self, Model};
use ostler_core::hosts::{hook, news, words};
use ostler_core::model::failure::Result;
use ostler_core::model::lease::{Lease, Policy, State};
use ostler_core::model::process::ProcessId;
use ostler_core::model::session::Owner;
use ostler_core::output::render;
use ostler_core::protocol::result::{LeaseReport, Progress};
use ostler_core::protocol::view::Leases;
use ostler_core::protocol::{Filter, Request, Until};
use ostler_core::text::{self, secrets};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::adapters::resumed;
use crate::adapters::tools::{LeaseTools, ToolRequest};
use crate::cli::{logs, owner, results};
use crate::ipc::client::{self, Connection};
use crate::state::home::Home;

const PANEL_LINES: usize = 200;

#[derive(Deserialize)]
#[serde(tag = "method", content = "params")]
pub enum Method {
    #[serde(rename = "plugin.tool")]
    Tool { request: ToolRequest, session: String, has_own_pids: bool },
    /// For the panel.
    #[serde(rename = "plugin.leases")]
    Leases {},
    /// The end of a lease's output, for the panel.
    #[serde(rename = "plugin.output")]
    Output { id: String },
    /// The notes that a tool's result may get about this lease.
    #[serde(rename = "plugin.describe")]
    Describe { id: String },
    /// A command's output from its start, once it has come that far.
    #[serde(rename = "plugin.result")]
    Result { id: String, until: Until },
    #[serde(rename = "plugin.read")]
    Read { id: String, from: u64 },
    /// Sends a command's output as `output` events, until it has ended.
    #[serde(rename = "plugin.follow")]
    Follow { id: String, from: u64 },
    /// What to add to DSH's notice that the command's job has ended.
    #[serde(rename = "plugin.ending")]
    Ending { id: String },
    /// What to tell a model that has made this call, if anything.
    #[serde(rename = "plugin.warning")]
    Warning(ToolCall),
    /// The session's notices. None is acknowledged.
    #[serde(rename = "plugin.news")]
    News { session: String, except: Vec<String> },
}

pub struct Plugin {
    pub greeting: Request,
    home: Home,
    owner: Owner,
    ancestors: Vec<ProcessId>,
}

impl Plugin {
    pub fn new(home: Home, owner: Owner, keep_closed: Option<Duration>) -> Result<Self> {
        let greeting = Request::Host { owner: owner.clone(), keep_closed };
        Ok(Self { greeting, home, owner, ancestors: owner::ancestors()? })
    }

    pub fn answer(&self, method: Method) -> Result<Value> {
        let channel = client::dial(&self.home).map_err(|_| client::vanished())?;
        let mut daemon = Connection::keeping_events(channel);
        match method {
            Method::Tool { request, session, has_own_pids } => {
                let owner = Owner { session, parent: None, ..self.owner.clone() };
                let model = Model { owner, ancestors: self.ancestors.clone(), has_own_pids };
                let (home, greeting) = (&self.home, Some(&self.greeting));
                let text = LeaseTools { home, daemon: &mut daemon, model, greeting }.call(&request);
                // After a greeting, the daemon takes this connection for the host's.
                for event in daemon.events() {
                    super::pass_on_reclaim(event);
                }
                Ok(text?.into())
            }
            Method::Leases {} => {
                let Leases { mut leases } = daemon.ask(&Request::List(leases::everything(None)))?;
                leases::sort(&mut leases);
                Ok(json!(leases))
            }
            Method::Output { id } => {
                let read = logs::captured(&self.home, &find(&mut daemon, id)?, 0, render::DEFAULT_BUDGET);
                let masked = secrets::mask(&read.output);
                let output = render::last_lines(&masked, PANEL_LINES);
                Ok(json!({ "output": output, "log_path": read.log_path.to_string_lossy() }))
            }
            Method::Describe { id } => describe(&mut daemon, id),
            Method::Result { id, until } => {
                let found: LeaseReport = daemon.ask(&Request::Wait { id, until })?;
                let command = found.lease.command().map(|command| text::printable(&command.text));
                let list = |filter| daemon.ask(&Request::List(filter));
                let mut result = results::result(&self.home, found, self.budget(), list)?;
                result.notes.extend(result.summary.pacing.iter().map(words::held));
                Ok(json!({
                    "is_running": result.summary.status == Progress::Running,
                    "label": result.summary.label,
                    "command": command,
                    "listening": words::listening(&result.ports),
                    "lines": words::shown(&result.captured.output, &result.notes),
                    "output": result.captured.output,
                    "next_offset": result.captured.next_offset,
                }))
            }
            Method::Read { id, from } => {
                let lease = find(&mut daemon, id)?;
                let read = logs::logged(&self.home, &lease, from, self.budget());
                // Only silence needs explaining.
                let notes =
                    Vec::from_iter(lease.pacing().filter(|_| read.output.is_empty()).map(words::held));
                let lines = words::shown(&read.output, &notes);
                Ok(json!({ "lines": lines, "output": read.output, "next_offset": read.next_offset }))
            }
            Method::Follow { id, from } => {
                let lease = find(&mut daemon, id)?;
                let send = |text: &[u8], next_offset: u64| {
                    let text = String::from_utf8_lossy(text);
                    let params = json!({ "id": lease.id, "text": text, "next_offset": next_offset });
                    text.is_empty() || super::send(&json!({ "method": "output", "params": params }))
                };
                logs::stream(&self.home, &lease, from, daemon.into_channel(), send).map(|()| true.into())
            }
            Method::Ending { id } => self.ending(&find(&mut daemon, id)?),
            Method::Warning(call) => {
                let is_endless =
                    hook::for_gate(call).command.is_some_and(|it| own_match::waits_for_itself(&it));
                Ok(json!(is_endless.then(|| words::remark(words::WAITS_FOR_ITSELF))))
            }
            Method::News { session, except } => {
                let sessions = vec![session.clone()];
                let resumed = self
                    .owner
                    .holder
                    .map(|host| resumed::news(&self.home, &mut daemon, &session, host, sessions));
                let news::Untold { endings: leases, mut stalls, .. } =
                    daemon.ask(&Request::Untold { session })?;
                stalls.retain(|stall| !except.contains(&stall.receipt()));
                let stalls = stalls
                    .iter()
                    .map(|it| json!({ "id": it.receipt(), "lines": [words::stalled(&it.id, it)] }));
                // What has a notice of its own is told of by that.
                let resumed = resumed.transpose()?.flatten().and_then(|news::News { text, ids }| {
                    let id = ids.iter().find(|id| leases.iter().all(|lease| lease.id != **id))?;
                    Some(json!({ "id": id, "lines": [text] }))
                });
                let unheard = leases.iter().filter(|lease| !except.contains(&lease.id));
                Ok(unheard
                    .filter_map(|lease| self.notice(lease))
                    .chain(stalls)
                    .take(news::MAX_AT_ONCE)
                    .chain(resumed)
                    .collect())
            }
        }
    }

    fn budget(&self) -> usize {
        self.home.settings().0.output_budget
    }

    fn ending(&self, lease: &Lease) -> Result<Value> {
        let notice = results::notice(&self.home, lease).ok_or_else(client::vanished)?;
        let summary = &notice.summary;
        let why = words::why_job_ended(summary);
        let remarks = Vec::from_iter(why.as_deref().map(words::remark));
        Ok(json!({
            "why": why,
            "details": ([remarks, vec![words::cost(summary)], words::tail(&notice.tail)].concat()),
            "is_running": summary.status == Progress::Running,
            "was_stopped": summary.stopped_by.is_some(),
            "is_news": news::wakes(summary.stopped_by),
        }))
    }

    fn notice(&self, lease: &Lease) -> Option<Value> {
        if let Some(sentence) = words::lost_leftovers(&lease.id, lease) {
            return Some(json!({ "id": lease.id, "lines": [sentence] }));
        }
        let notice = results::notice(&self.home, lease)?;
        let remarks = Vec::from_iter(notice.summary.explanation.as_deref().map(words::remark));
        let lines =
            [vec![words::ended(&lease.id, &notice.summary)], remarks, words::tail(&notice.tail)].concat();
        let job = lease.terms.hosted.as_ref().map(|hosted| &hosted.reference);
        Some(json!({ "id": lease.id, "job": job, "lines": lines }))
    }
}

fn find(daemon: &mut Connection, id: String) -> Result<Lease> {
    Ok(daemon.ask::<LeaseReport>(&Request::Wait { id, until: Until::Now })?.lease)
}

fn describe(daemon: &mut Connection, id: String) -> Result<Value> {
    let Leases { leases } = daemon.ask(&Request::List(Filter { id: Some(id), ..Filter::default() }))?;
    let Some(lease) = leases.first() else { return Ok(json!({})) };
    let terms = words::terms(&lease.id, lease.policy, lease.expires_at, lease.expires_if_idle);
    let is_active = lease.state == State::Active;
    if lease.exit_code.is_some() && !lease.processes.is_empty() {
        let ids = vec![format!("{}{}", lease.id, news::LEFTOVERS_RECEIPT)];
        daemon.ask::<bool>(&Request::Acknowledge { ids })?;
    }
    Ok(json!({
        "leftovers": words::leftovers(&lease.processes, &lease.ports, &terms),
        "terms": is_active.then_some(terms),
        "outlives_kill": (is_active && lease.policy == Policy::Pinned).then(|| words::outlives_kill(&lease.id)),
    }))
}

//! `mcp --relay`: the child that talks to the daemon for one call of the server.

use std::process::ExitCode;

use ostler_core::guard::gate::ToolCall;
use ostler_core::hosts::tools::leases::{self, Model};
use ostler_core::model::failure::{Code, Doing, Result};
use ostler_core::model::process::ProcessId;
use ostler_core::model::session::Owner;
use ostler_core::protocol::Request;
use ostler_core::protocol::view::Sessions;
use ostler_os::clock;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::adapters::gate;
use crate::adapters::tools::{LeaseTools, ToolRequest};
use crate::cli::{Context, owner};
use crate::daemon::control;
use crate::ipc::client::{self, Connection};

/// How many daemons may die under one call of a tool.
const TRIES: u32 = 3;

#[derive(Serialize, Deserialize)]
pub enum Task {
    Gate(ToolCall),
    /// The answer is a [`Model`].
    Identify(Origin),
    CallTool(Origin, ToolRequest),
    /// A server may be older than the file that it runs, so this form must not change.
    #[serde(untagged)]
    Ask {
        request: Request,
    },
}

/// Where a call comes from.
#[derive(Serialize, Deserialize)]
pub struct Origin {
    /// Those of the server, the client first.
    pub ancestors: Vec<ProcessId>,
    /// The client's own id for it, where the client tells.
    pub conversation: Option<String>,
}

pub fn carry_out(context: &Context) -> Result<ExitCode> {
    let answer: Value = match serde_json::from_reader(std::io::stdin()).doing("read the request")? {
        Task::Ask { request } => context.ask(&request)?,
        Task::Gate(call) => context.ask(&gate::request(call))?,
        Task::Identify(origin) => json!(identify(context, origin)?),
        Task::CallTool(origin, request) => call_tool(context, &identify(context, origin)?, &request)?.into(),
    };
    Ok(context.output.show(&answer, String::new))
}

fn call_tool(Context { home, .. }: &Context, model: &Model, request: &ToolRequest) -> Result<String> {
    for _ in 0..TRIES {
        let channel = client::connect(home, clock::awake() + client::START_PATIENCE)?;
        let daemon = &mut Connection::keeping_events(channel);
        match (LeaseTools { home, daemon, model: model.clone(), greeting: None }).call(request) {
            Err(failure) if failure == client::vanished() => {}
            answer => return answer,
        }
    }
    Err(client::vanished())
}

/// It is done for each call, since hooks open and end sessions while the server runs.
fn identify(context: &Context, Origin { ancestors, conversation }: Origin) -> Result<Model> {
    let inherited = owner::inherited();
    let of_hooks: Option<String> =
        context.ask(&Request::AgentSession { conversation, inherited: inherited.clone() })?;
    let mut found = of_hooks.or(inherited.clone());
    // The pids of a daemon that we cannot see mean nothing here.
    if found.is_none() && control::running(&context.home).is_some() {
        let Sessions { sessions } = context.ask(&Request::Sessions {})?;
        found = leases::session_of_nearest_holder(&sessions, &ancestors);
    }
    let (session, holder) = match (found, ancestors.first()) {
        (Some(session), _) => (session, None),
        // The same pid is in use in each sandbox.
        (None, Some(client)) if context.home.is_outer => {
            (format!("mcp-{}-{}", client.pid, client.namespace), Some(*client))
        }
        (None, Some(client)) => (format!("mcp-{}", client.pid), Some(*client)),
        (None, None) => return Err(Code::NotFound.because("cannot see the client; set OSTLER_SESSION")),
    };
    Ok(Model { owner: Owner { session, holder, parent: None, inherited }, ancestors, has_own_pids: false })
}

//! `mcp --relay`: the child that carries one request of the server to the daemon.

use std::process::ExitCode;

use ostler_core::model::failure::{Doing, Result};
use ostler_core::model::session::Owner;
use ostler_core::protocol::Request;
use ostler_os::clock;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::cli::Context;
use crate::ipc::client::{self, Visit};

#[derive(Serialize, Deserialize)]
pub struct Errand {
    pub request: Request,
    /// For a request that only a host may make.
    pub as_host: Option<Owner>,
}

pub fn carry(context: &Context) -> Result<ExitCode> {
    let Errand { request, as_host } = serde_json::from_reader(std::io::stdin()).doing("read the request")?;
    let answer: Value = match as_host {
        Some(owner) => ask_as_host(context, owner, &request)?,
        None => context.ask(&request)?,
    };
    Ok(context.output.show(&answer, String::new))
}

fn ask_as_host(context: &Context, owner: Owner, request: &Request) -> Result<Value> {
    let mut daemon = Visit::new(&context.home, clock::awake() + client::START_PATIENCE)?;
    daemon.ask::<Value>(&Request::Host { owner, keep_closed: None })?;
    daemon.ask(request)
}

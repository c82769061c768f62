//! `mcp --relay`: the child that carries one request of the server to the daemon.

use std::process::ExitCode;

use ostler_core::failure::{Doing, Result};
use ostler_core::protocol::{Call, Envelope, Request};
use ostler_core::session::Owner;
use ostler_os::clock;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::cli::Context;
use crate::client;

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
    let deadline = clock::awake() + client::START_PATIENCE;
    let mut daemon = client::connect(&context.home, deadline)?;
    let mut ask = |request: &Request| {
        daemon.send(&Call::new(Some(1), request));
        loop {
            let line = daemon.wait_for_line(Some(deadline)).map_err(|_| client::vanished())?;
            let message: Envelope =
                serde_json::from_slice(&line.ok_or_else(client::hung)?).doing("understand the daemon")?;
            if message.method.is_none() {
                return message.into_answer();
            }
        }
    };
    ask(&Request::Host { owner, keep_closed: None })?;
    ask(request)
}

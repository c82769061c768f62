//! Preparing a tool's call for the gate. Its script is parsed by a child, whose crash or delay costs nothing.

use std::io::{self, Write};
use std::process::{ExitCode, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use ostler_core::guard::broad_kill::{self, Kill};
use ostler_core::guard::gate::ToolCall;
use ostler_core::model::event::Subject;
use ostler_core::protocol::Request;
use ostler_os::detach;

use crate::cli::output::Output;
use crate::state::journal;

const TIME_LIMIT: Duration = Duration::from_secs(1);

/// A script that cannot be parsed in time is let through.
pub fn request(mut call: ToolCall) -> Request {
    if let Some(script) = call.command.as_deref().filter(|script| broad_kill::may_kill(script)) {
        call.kills = ask_child(script).unwrap_or_else(|error| {
            let about = call.session.as_deref().map_or(Subject::NONE, Subject::session);
            journal::fault(about, format_args!("a script was not examined for a broad kill: {error}"));
            Vec::new()
        });
    }
    Request::Gate(call)
}

fn ask_child(script: &str) -> io::Result<Vec<Kill>> {
    let mut child = detach::start_companion(&["find-kills"], Stdio::piped())?;
    let written = child.stdin.take().map(|mut input| input.write_all(script.as_bytes())).transpose();
    let answer = child.wait_with_output()?.stdout;
    written?;
    serde_json::from_slice(&answer).map_err(|_| io::Error::other("the parser gave no answer in time"))
}

/// The child's part.
pub fn find_kills() -> ExitCode {
    let (sender, found) = mpsc::channel();
    std::thread::spawn(move || sender.send(io::read_to_string(io::stdin()).map(|it| broad_kill::kills(&it))));
    match found.recv_timeout(TIME_LIMIT) {
        Ok(Ok(kills)) if (Output { is_json: true }).json(&kills) => ExitCode::SUCCESS,
        _ => ExitCode::FAILURE,
    }
}

//! `run_command` and `job_output`. A job is a command lease, under that lease's id.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ostler_core::guard::gate::{Action, Ruling, ToolCall};
use ostler_core::hosts::tools::Tool;
use ostler_core::hosts::tools::leases::Model;
use ostler_core::hosts::words;
use ostler_core::model::failure::{Code, Result};
use ostler_core::model::session::SESSION_VARIABLE;
use ostler_core::protocol::result::{CommandResult, LeaseReport, Progress};
use ostler_core::protocol::{Request, Until, view};
use ostler_core::text;
use ostler_os::child;
use serde::Deserialize;
use tokio::sync::Mutex;

use super::children::{self, Children, Report};
use super::relay::Task;

/// Linux takes no longer argument than 128 KiB, with its end. Windows takes a line of 32,767 characters,
/// and quoting may double a script.
const MAX_COMMAND_BYTES: usize = if cfg!(windows) { 15_000 } else { 100_000 };
/// Within the shortest time that a known client gives a call.
const DEFAULT_WAIT_MS: f64 = 30_000.0;
const MAX_WAIT_MS: f64 = 600_000.0;

#[derive(Deserialize)]
pub struct Run {
    command: String,
    cwd: Option<PathBuf>,
    description: Option<String>,
}

#[derive(Deserialize)]
pub struct Read {
    job_id: String,
    wait: Option<bool>,
    timeout_ms: Option<f64>,
}

pub struct Jobs {
    /// The words before a script.
    shell: &'static [&'static str],
    /// By running job, where its next reading begins.
    offsets: Mutex<HashMap<String, u64>>,
}

impl Jobs {
    pub fn new() -> Self {
        // Models write for bash, which the system's own shell often is not. On Windows, `bash` is WSL's,
        // or Git's, which would take backslashes out of the script.
        let has_bash = cfg!(unix) && which::which("bash").is_ok();
        Self { shell: if has_bash { &["bash", "-c"] } else { child::SHELL }, offsets: Mutex::default() }
    }

    pub fn shell_name(&self) -> String {
        Path::new(self.shell[0]).file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub async fn run(&self, children: &Children, model: &Model, wanted: Run) -> Result<String> {
        let Run { command: script, cwd, description } = wanted;
        if script.trim().is_empty() || script.len() > MAX_COMMAND_BYTES || script.contains('\0') {
            let rule = format!("a command is 1 to {MAX_COMMAND_BYTES} bytes of text without NUL");
            return Err(Code::Usage.because(rule));
        }
        let mut start = children.command(["start", &format!("--session={}", model.session())]);
        if let Some(folder) = cwd.filter(|folder| !folder.as_os_str().is_empty()) {
            if !folder.is_dir() {
                let why = words::fill(words::NO_FOLDER, &[("folder", &folder.to_string_lossy())]);
                return Err(Code::NotFound.because(why));
            }
            start.current_dir(folder);
        }
        start.args(description.map(|label| format!("--label={}", text::label(&label))));
        start.args(model.owner.holder.map(|holder| format!("--holder={}", holder.pid)));
        start.arg("--").args(self.shell).arg(&script);

        let (tool, session) = (Tool::RunCommand.name().to_owned(), Some(model.session().to_owned()));
        pass_gate(children, ToolCall { tool, command: Some(script), session, kills: Vec::new() }).await?;
        let Report { body: mut result, warnings } = children::report::<CommandResult>(&mut start).await?;
        result.notes.extend(warnings);
        self.note_reading(&result).await;
        let text = words::command_result(&result);
        if result.summary.status != Progress::Running {
            return Ok(text);
        }
        Ok(format!("{} {}\n{text}", words::MOVED, words::fill(words::IS_JOB, &[("job", &result.summary.id)])))
    }

    pub async fn read(&self, children: &Children, model: &Model, wanted: Read) -> Result<String> {
        let LeaseReport { lease, .. } =
            children.ask(Request::Wait { id: wanted.job_id, until: Until::Now }).await?;
        if !view::may_read(model.session(), &lease) {
            return Err(Code::Refused.because(format!("that belongs to session {}", lease.session)));
        }
        let patience = wanted.timeout_ms.unwrap_or(DEFAULT_WAIT_MS).clamp(0.0, MAX_WAIT_MS).ceil();
        let timeout = format!("--timeout={}ms", if wanted.wait == Some(true) { patience as u64 } else { 0 });
        let mut wait = children.command(["wait", &lease.id, &timeout, "--budget=0"]);
        // So it takes the notice of this session's own job, and leaves that of a subagent's.
        wait.env(SESSION_VARIABLE, model.session());
        let mut result: CommandResult = children::report(&mut wait).await?.body;
        let from = format!("--from={}", self.offsets.lock().await.get(&lease.id).unwrap_or(&0));
        result.captured = children::report(&mut children.command(["logs", &lease.id, &from])).await?.body;
        self.note_reading(&result).await;
        Ok(words::command_result(&result))
    }

    async fn note_reading(&self, result: &CommandResult) {
        let mut offsets = self.offsets.lock().await;
        if result.summary.status == Progress::Running || !result.processes.is_empty() {
            offsets.insert(result.summary.id.clone(), result.captured.next_offset);
        } else {
            offsets.remove(&result.summary.id);
        }
    }
}

/// Waits out a delay. A fault of ours lets the call through.
async fn pass_gate(children: &Children, call: ToolCall) -> Result<()> {
    let Ruling { action, delay_ms, code, reason } =
        children.relay(&Task::Gate(call)).await.unwrap_or_default();
    if action == Action::Deny {
        let [code, reason] = [code, reason].map(Option::unwrap_or_default);
        return Err(Code::Refused.because(format!("{code}: {reason}")));
    }
    tokio::time::sleep(Duration::from_millis(delay_ms)).await;
    Ok(())
}

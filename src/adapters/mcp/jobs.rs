//! `run_command` and `job_output`. A job is a command lease, under that lease's id.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::PathBuf;

use jiff::Timestamp;
use ostler_core::guard::gate::ToolCall;
use ostler_core::model::failure::{Code, Result};
use ostler_core::model::lease::Policy;
use ostler_core::model::process::Named;
use ostler_core::output::render;
use ostler_core::protocol::result::Outlook;
use ostler_core::protocol::view;
use ostler_core::protocol::{Request, Until};
use ostler_core::text;
use ostler_os::child;
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use tokio::sync::Mutex;

use super::children::{self, Children, Report};
use super::guard;
use super::session::Caller;

/// Linux takes no longer argument than 128 KiB, with its end.
const MAX_COMMAND_BYTES: usize = 100_000;
/// Within the shortest time that a known client gives a call.
const DEFAULT_WAIT_MS: f64 = 30_000.0;
const MAX_WAIT_MS: f64 = 600_000.0;

#[derive(Deserialize, JsonSchema)]
pub struct Run {
    command: String,
    /// Default: the server's directory, against which a relative path resolves.
    cwd: Option<PathBuf>,
    /// A few words that label it for the user.
    description: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Read {
    /// From run_command, or the id of a command's lease.
    job_id: String,
    /// First wait until it ends. If the time runs out, it runs on.
    wait: Option<bool>,
    /// How long to wait. Default 30000.
    timeout_ms: Option<f64>,
}

/// What `logs` prints.
#[derive(Deserialize)]
struct Reading {
    output: String,
    next_offset: u64,
}

/// What `start` and `wait` print.
#[derive(Deserialize)]
struct Job {
    id: String,
    status: String,
    exit_code: Option<i32>,
    signal: Option<i32>,
    #[serde(flatten)]
    reading: Reading,
    policy: Policy,
    expires_at: Option<Timestamp>,
    ports: Vec<u16>,
    processes: Vec<Named>,
    notes: Vec<String>,
}

pub struct Jobs {
    has_bash: bool,
    /// By running job, where its next reading begins.
    offsets: Mutex<HashMap<String, u64>>,
}

impl Jobs {
    pub fn new() -> Self {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let has_bash = std::env::split_paths(&path).any(|folder| folder.join("bash").is_file());
        Self { has_bash, offsets: Mutex::default() }
    }

    /// Models write for bash, which the system's own shell often is not.
    pub fn shell(&self, script: &str) -> Vec<OsString> {
        let shell = if self.has_bash { &["bash", "-c"] } else { child::SHELL };
        shell.iter().chain([&script]).map(Into::into).collect()
    }

    pub async fn run(&self, children: &Children, caller: &Caller, wanted: Run) -> Result<String> {
        let Run { command: script, cwd, description } = wanted;
        if script.trim().is_empty() || script.len() > MAX_COMMAND_BYTES || script.contains('\0') {
            let rule = format!("a command is 1 to {MAX_COMMAND_BYTES} bytes of text without NUL");
            return Err(Code::Usage.because(rule));
        }
        let mut start = children.command(["start"]);
        if let Some(folder) = cwd.filter(|folder| !folder.as_os_str().is_empty()) {
            if !folder.is_dir() {
                return Err(Code::NotFound.because(format!("there is no directory {}", folder.display())));
            }
            start.current_dir(folder);
        }
        start.args(description.map(|label| format!("--label={}", text::label(&label))));
        start.args(caller.owner_options()).arg("--").args(self.shell(&script));

        let session = Some(caller.session.clone());
        let call = ToolCall { tool: "run_command".to_owned(), command: Some(script), session };
        guard::pass_gate(children, call).await?;
        let Report { body: mut job, warnings } = children::report::<Job>(&mut start).await?;
        job.notes.extend(warnings);
        self.note_reading(&job).await;
        let heading =
            job.is_running().then(|| format!("[Command moved to background] It is job {}.\n", job.id));
        Ok(heading.unwrap_or_default() + &job.in_words())
    }

    pub async fn read(&self, children: &Children, caller: &Caller, wanted: Read) -> Result<String> {
        let Outlook { lease, .. } =
            children.ask(Request::Wait { id: wanted.job_id, until: Until::Now }).await?;
        if !view::may_read(&caller.session, &lease) {
            return Err(Code::Refused.because(format!("that belongs to session {}", lease.session)));
        }
        let patience = wanted.timeout_ms.unwrap_or(DEFAULT_WAIT_MS).clamp(0.0, MAX_WAIT_MS).ceil();
        let timeout = format!("--timeout={}ms", if wanted.wait == Some(true) { patience as u64 } else { 0 });
        let mut wait = children.command(["wait", &lease.id, &timeout, "--budget=0"]);
        let mut job: Job = children::report(&mut wait).await?.body;
        let from = format!("--from={}", self.offsets.lock().await.get(&job.id).unwrap_or(&0));
        job.reading = children::report(&mut children.command(["logs", &job.id, &from])).await?.body;
        self.note_reading(&job).await;
        Ok(job.in_words())
    }

    async fn note_reading(&self, job: &Job) {
        let mut offsets = self.offsets.lock().await;
        if job.is_running() || !job.processes.is_empty() {
            offsets.insert(job.id.clone(), job.reading.next_offset);
        } else {
            offsets.remove(&job.id);
        }
    }
}

impl Job {
    fn is_running(&self) -> bool {
        self.status == "running"
    }

    fn in_words(&self) -> String {
        let output = match self.reading.output.as_str() {
            "" => "(no output)".to_owned(),
            output => render::fenced(output),
        };
        let remarks = self.notes.iter().cloned().chain(self.what_remains());
        let status = match (self.exit_code, self.signal) {
            _ if self.is_running() => format!(
                "[still running] Do not poll. Nothing will wake you when it ends: if you need the result, \
                 call job_output {{\"job_id\":\"{}\",\"wait\":true}}.",
                self.id
            ),
            (Some(code), _) => format!("[exit code: {code}]"),
            (_, Some(signal)) => format!("[killed by signal: {signal}]"),
            (None, None) => "[it has ended, and its exit status is lost]".to_owned(),
        };
        let lines = [output].into_iter().chain(remarks.map(|remark| format!("[ostler: {remark}]")));
        lines.chain([status]).collect::<Vec<_>>().join("\n")
    }

    fn what_remains(&self) -> Option<String> {
        let processes = (!self.processes.is_empty()).then(|| text::processes(&self.processes))?;
        let ports = self.ports.iter().map(u16::to_string).collect::<Vec<_>>().join(", ");
        let listening = if ports.is_empty() { ports } else { format!(", listening on port {ports}") };
        let (id, deadline) =
            (&self.id, self.expires_at.map(|at| format!(", or at {at:.0}")).unwrap_or_default());
        let terms = match self.policy {
            Policy::Session => format!(
                "is reclaimed when this session ends{deadline}. \
                 If the user wants it kept, call lease_pin {{\"leaseId\":\"{id}\"}}"
            ),
            Policy::Pinned | Policy::System => "outlives this session".to_owned(),
        };
        Some(format!("still running: {processes}{listening}. Lease {id} {terms}."))
    }
}

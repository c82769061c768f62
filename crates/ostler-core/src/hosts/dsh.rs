//! DeepSeek Harness. Its plugin talks to the daemon, so it has no hooks and needs no profile.

use serde::Serialize;
use serde_json::{Value, json};

use super::profile::Marks;
use super::tools::Tool;
use super::{news, words};
use crate::model::lease::{ID_ALPHABET, ID_LENGTH, Reason, Stop};

pub const NAME: &str = "dsh";
pub const TITLE: &str = "DSH";
pub static MARKS: Marks = Marks {
    variables: &["DSH_SESSION_ID", "DSH_SHELL"],
    pid: None,
    term: Some("dumb"),
    gives_terminals: true,
    conversations_move: false,
    parts_of_path: &["deepseek", "runtime-bootstrap.mjs"],
};
/// The host's own tool that ends a job.
const JOB_KILL: &str = "job_kill";

/// What the plugin needs before it has reached ostler, and when it cannot.
pub fn definitions() -> Value {
    json!({
        "LEASE_TOOLS": Tool::LEASE_TOOLS.map(Tool::definition),
        "RESOURCE_GUARD": Tool::ResourceGuard.definition(),
        "RUN_COMMAND": Tool::RunCommand.definition(),
        "PHRASES": Value::from_iter(words::PHRASES.iter().copied()),
        "LEASE_ID": { "alphabet": String::from_utf8_lossy(ID_ALPHABET), "length": ID_LENGTH },
        // Those of the plugins that this one replaces.
        "DEFAULTS": {
            "jobTtlMinutes": 360,
            "tabTtlMinutes": 240,
            "keepClosedHours": 72,
            "waitMsBeforeAsync": 10_000,
        },
    })
}

/// What the plugin does with a job whose lease is being reclaimed. DSH wakes the model when a job ends,
/// unless the plugin has stopped that job.
#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct JobStop {
    pub action: JobAction,
    /// For the model's next step, if the plugin does stop the job.
    pub notice: Option<String>,
}

#[derive(Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum JobAction {
    /// DSH itself is stopping it, and knows whether to tell the model.
    Leave,
    /// If a command is behind it, the keeper stops that, and DSH wakes the model.
    StopUnlessCommand,
    Stop,
}

/// `explanation` is that of the stop, as the daemon gives it.
pub fn job_stop(job: &str, stop: &Stop, explanation: &str) -> JobStop {
    let action = match stop.reason {
        Reason::Cancelled => JobAction::Leave,
        reason if news::wakes(Some(reason)) => JobAction::StopUnlessCommand,
        _ => JobAction::Stop,
    };
    let is_models_own_act = stop.by == JOB_KILL || Tool::named(&stop.by).is_ok();
    let is_news = action != JobAction::Leave && stop.reason != Reason::SessionEnd && !is_models_own_act;
    JobStop { action, notice: is_news.then(|| words::job_stopped(job, explanation)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_stop_that_nobody_asked_for_wakes_the_model_and_its_own_are_no_news() {
        for (stop, action, is_told) in [
            (Stop::expired(), JobAction::StopUnlessCommand, true),
            (Reason::MemoryCap.by("its cap"), JobAction::StopUnlessCommand, true),
            (Reason::Release.by("the panel"), JobAction::Stop, true),
            (Reason::Release.by("lease_sweep"), JobAction::Stop, false),
            (Reason::Release.by("job_kill"), JobAction::Stop, false),
            (Reason::SessionEnd.by("archiving"), JobAction::Stop, false),
            (Reason::Cancelled.by("its caller"), JobAction::Leave, false),
        ] {
            let found = job_stop("bash-1", &stop, "Why.");
            assert_eq!((found.action, found.notice.is_some()), (action, is_told), "{stop:?}");
        }
    }
}

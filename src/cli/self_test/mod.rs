//! `doctor --self-test`: the promises, tried on real processes in a home of their own.

pub mod actor;
mod stage;

use std::io;
use std::process::ExitCode;
use std::time::Duration;

use ostler_core::model::failure::{Code, Failure, Result};
use ostler_core::model::lease::Reason;
use ostler_core::protocol::result::{CommandResult, Progress};
use ostler_core::text;

use super::doctor::{self, Check, Level};
use super::limits;
use super::output::Output;
use actor::{ANSWER, ANSWER_CODE, GO, ROLL_CALL, Role};
use stage::Stage;

/// With the time for tidying up, the whole takes less than 30 s.
pub const PATIENCE: &str = "20s";
const CAP: &str = "64MiB";

pub fn run(patience: Duration, output: Output) -> ExitCode {
    let checks = match Stage::new(patience) {
        Ok(stage) => try_promises(stage),
        Err(failure) => vec![judge("setup", Err(failure))],
    };
    doctor::report(limits::containment(false), checks, output)
}

/// Tidies up after a test that was interrupted or killed. The test holds our input open.
pub fn sweep(id: &str, seconds: u32) -> Result<ExitCode> {
    let stage = Stage::named(id, Duration::from_secs(seconds.into()))?;
    let _ = io::copy(&mut io::stdin(), &mut io::sink());
    stage.clear().map(|()| ExitCode::SUCCESS)
}

fn try_promises(stage: Stage) -> Vec<Check> {
    let session = run_session(&stage);
    let after_session = |look: &dyn Fn() -> Result<String>| session.clone().and_then(|()| look());
    vec![
        judge("reclaim", after_session(&|| reclaim(&stage))),
        judge("pin", after_session(&|| survival(&stage, Role::Pin, "a pinned process outlived its session"))),
        judge(
            "stranger",
            after_session(&|| {
                survival(&stage, Role::Stranger, "a process outside the session was left alone")
            }),
        ),
        judge("promotion", promotion(&stage)),
        judge("cap", cap(&stage)),
        judge("tidying", stage.clear().map(|()| "its processes and its folder are gone".to_owned())),
    ]
}

fn judge(name: &'static str, finding: Result<String>) -> Check {
    finding.map_or_else(
        |why| doctor::check(name, Level::Error, why),
        |seen| doctor::check(name, Level::Ok, seen),
    )
}

fn broken(why: impl Into<String>) -> Failure {
    Code::System.because(why.into())
}

/// The stranger starts during the session, and is the same program as the leak.
fn run_session(stage: &Stage) -> Result<()> {
    // `run` would not wait for a daemon that is slow to start.
    stage.ostler(&["status"], None)?.succeeded()?;
    let mut session = stage.spawn_ostler(&["run"], Some(Role::Agent))?;
    stage.wait_until("the session to start", || stage.has_started(Role::Agent) || session.has_ended())?;
    stage.spawn_actor(Role::Stranger)?;
    stage.finish(session)?.succeeded()
}

fn reclaim(stage: &Stage) -> Result<String> {
    if stage.is_alive(Role::Leak) {
        return Err(broken("a detached process outlived its session"));
    }
    Ok("a detached process ended with its session".to_owned())
}

fn survival(stage: &Stage, role: Role, finding: &str) -> Result<String> {
    stage.touch(ROLL_CALL)?;
    stage.wait_until("it to answer", || stage.has_answered(role) || !stage.is_alive(role))?;
    if stage.has_answered(role) {
        Ok(finding.to_owned())
    } else {
        Err(broken("it was stopped with the session"))
    }
}

fn promotion(stage: &Stage) -> Result<String> {
    let CommandResult { summary, .. } =
        stage.ostler(&["start", "--json", "--wait=100ms"], Some(Role::Slow))?.json()?;
    if summary.status != Progress::Running {
        return Err(broken("a long command did not go on in the background"));
    }
    stage.touch(GO)?;
    let CommandResult { summary, captured, .. } =
        stage.ostler(&["wait", "--json", &summary.id], None)?.json()?;
    if summary.exit_code != Some(ANSWER_CODE.into()) || captured.output != ANSWER {
        return Err(broken("a command in the background lost its output or its exit code"));
    }
    Ok("a long command moved to the background, and its result was collected".to_owned())
}

fn cap(stage: &Stage) -> Result<String> {
    let options = ["start", "--json", "--wait=1h", "--memory", CAP];
    let CommandResult { summary, .. } = stage.ostler(&options, Some(Role::Runaway))?.json()?;
    if summary.stopped_by != Some(Reason::MemoryCap) || stage.is_alive(Role::Runaway) {
        return Err(broken(format!("a runaway was not stopped by its cap of {CAP}")));
    }
    Ok(format!("a runaway under a cap of {CAP} was stopped at {}", text::size(summary.peak_memory_bytes)))
}

//! What a model is told about its commands and leases, on any host.

use std::time::Duration;

use jiff::Timestamp;

use crate::activity::Stall;
use crate::guard::pacing::Pacing;
use crate::model::lease::{Lease, Policy, Reason, short_id};
use crate::model::process::{Exit, Named};
use crate::output::render;
use crate::protocol::result::{CommandResult, Progress, Summary};
use crate::protocol::view::LeaseView;
use crate::text;

const MAX_NAMED: usize = 5;
pub const PIN_ON_A_TERMINAL: &str = "it runs on a terminal, and no pin outlives the closing of that; `ostler start --pin` gives a command none";
pub const WAITS_FOR_ITSELF: &str = "`pgrep -f` in this loop also finds the shell that runs the loop, so it never comes \
    up empty; start a job with `ostler start` and wait for it with `ostler wait ID` instead.";

/// At most 120 tokens, and the same in every conversation, so that it keeps the model's cache. Where commands
/// have leases it does not send the model to `ostler start`, which the user's permission rules cannot see into.
pub fn briefing(has_seam: bool) -> String {
    let start = if has_seam {
        "A server that you run in the foreground may be moved to the background: status 124 with a lease ID \
         means that it is still running."
    } else {
        "Outside a sandbox, `ostler start -- CMD` runs a server or long job in the background, as a lease."
    };
    format!(
        "ostler looks after the processes that you start. {start} `ostler` lists leases, `ostler logs ID` shows \
         one's output and `ostler release ID` stops it; do not kill by name. Leases end with this session. If \
         the user wants one kept, run `ostler pin ID`."
    )
}

macro_rules! phrases {
    ($($name:ident = $text:literal;)*) => {
        $(pub const $name: &str = $text;)*
        /// By name. The DSH plugin gets these when it is installed, since it needs them without the binary too.
        pub const PHRASES: &[(&str, &str)] = &[$((stringify!($name), $name)),*];
    };
}

// A word in braces is a hole for `fill`.
phrases! {
    REMARK = "[ostler: {note}]";
    UNKNOWN_ARGUMENT = "{tool} has no argument \"{name}\"; it takes {{known}}";
    NO_OUTPUT = "(no output)";
    EXIT_CODE = "[exit code: {code}]";
    KILLED = "[killed by signal: {signal}]";
    MOVED = "[Command moved to background]";
    IS_JOB = "It is job {job}.";
    WILL_WAKE = "Do not poll: you are woken when it ends. Go on with other work, or end your turn.";
    WILL_NOT_WAKE = "Do not poll. Nothing will wake you when it ends: if you need the result, call job_output \
        {\"job_id\":\"{job}\",\"wait\":true} before your final answer.";
    NOT_A_JOB = "It runs as lease {lease}. DSH did not take it as a job: {why}. Do not poll. Nothing will wake \
        you, but your first step after its end is told of it. `{program} logs {lease}` prints its output.";
    NOT_KEPT = "the command was stopped, since ostler is not there to keep it and DSH did not take it as a \
        job: {why}.";
    OUTPUT_ENDS = "Its output ends:";
    LEFT_OUT = "[output is left out here]";
    LEFT_OUT_IN = "[output is left out here; it is in {files}]";
    UNREADABLE = "the output cannot be read now ({why}); `ostler logs {lease}` has it later.";
    EMPTY_COMMAND = "the command is empty";
    NO_FOLDER = "the command cannot start in {folder}, which is not a folder";
    DID_NOT_START = "the command did not start: {why}";
    SHELL_ADVICE = "run_command takes {shell} script text, as you would type it at a prompt. Never wrap the \
        whole command in quotes, or the shell looks for a program of that name. Put what ssh is to run \
        remotely in single quotes, so that the local shell does not expand it. To tell whether two files are \
        the same, compare their bytes ({compare}) and not their printed text, which hides line endings and \
        encodings.";
    WIDER_SANDBOX = "Only to retry, once, a command that the sandbox has just denied: the narrowest wider mode \
        that is enough. The user has to approve it.";
    JUSTIFICATION = "Goes with sandbox_permissions: a sentence that tells the user why it is needed.";
    NO_SANDBOX = "this shell has no sandbox, so sandbox_permissions does not apply";
    SANDBOX_FAILED = "[sandbox: {mode} mode could not be set up, so nothing ran]";
}

/// Fills the holes in order, so text that may have braces of its own goes last.
pub fn fill(phrase: &str, holes: &[(&str, &str)]) -> String {
    holes.iter().fold(phrase.to_owned(), |text, (name, value)| text.replace(&format!("{{{name}}}"), value))
}

/// Sets a note apart from what a command printed.
pub fn remark(note: &str) -> String {
    fill(REMARK, &[("note", note)])
}

/// Output and the notes on it, as lines of a tool's result.
pub fn shown(output: &str, notes: &[String]) -> Vec<String> {
    let fenced = (!output.is_empty()).then(|| render::fenced(output));
    fenced.into_iter().chain(notes.iter().map(|note| remark(note))).collect()
}

fn listed(ports: &[u16]) -> Option<String> {
    (!ports.is_empty()).then(|| ports.iter().map(u16::to_string).collect::<Vec<_>>().join(", "))
}

fn and_listening(ports: &[u16]) -> String {
    listed(ports).map(|ports| format!(", listening on port {ports}")).unwrap_or_default()
}

pub fn listening(ports: &[u16]) -> Option<String> {
    Some(format!("It is listening on port {}.", listed(ports)?))
}

pub fn held(pacing: &Pacing) -> String {
    format!("it is {}. It goes on by itself, so do not run it again.", pacing.in_words())
}

/// What follows the name of a stalled command.
pub fn no_progress(quiet_for: Duration, waiting_for: &str) -> String {
    format!("has made no progress for {} and is left running: {waiting_for}", text::duration(quiet_for))
}

/// `id` is the lease's, whole or cut short.
pub fn stalled(id: &str, stall: &Stall) -> String {
    let label = text::shorten(&text::printable(&stall.label), 60);
    format!("Lease {id} ({label}) {}", no_progress(stall.quiet_for, &stall.waiting_for))
}

fn deadline(at: Timestamp, if_idle: bool) -> String {
    format!("at {at:.0}{}", if if_idle { " if it stays idle" } else { "" })
}

/// When a lease ends, and how to keep it.
pub fn terms(id: &str, policy: Policy, expires_at: Option<Timestamp>, if_idle: bool) -> String {
    let deadline = expires_at.map(|at| format!(", or {}", deadline(at, if_idle))).unwrap_or_default();
    match policy {
        Policy::Session => format!(
            "Lease {id} is reclaimed when this session ends{deadline}. \
             If the user wants it kept, call lease_pin {{\"leaseId\":\"{id}\"}}."
        ),
        Policy::Pinned => format!("Lease {id} is pinned, and outlives this session."),
        Policy::System => format!("Lease {id} is a shared program, and outlives this session."),
    }
}

/// What a command has left running, if anything, and on which terms.
pub fn leftovers(processes: &[Named], ports: &[u16], terms: &str) -> Option<String> {
    let name = |it: &Named| format!("{} (pid {})", text::printable(&it.name), it.pid);
    let mut names: Vec<String> = processes.iter().take(MAX_NAMED).map(name).collect();
    if processes.len() > MAX_NAMED {
        names.push(format!("{} more", processes.len() - MAX_NAMED));
    }
    (!names.is_empty())
        .then(|| format!("still running: {}{}. {terms}", names.join(", "), and_listening(ports)))
}

/// The same in one sentence, for a model that has only its host's own tools.
pub fn left_running(lease: &LeaseView) -> String {
    let (id, label) = (short_id(&lease.id), text::shorten(&text::printable(&lease.label), 60));
    let (left, listening) =
        (text::printable(&text::processes(&lease.processes)), and_listening(&lease.ports));
    let until = if lease.policy == Policy::Session { " until this session ends" } else { "" };
    format!(
        "Lease {id} ({label}) has left {left} running{until}{listening}; `ostler release {id}` stops that."
    )
}

/// `id` is the lease's, whole or cut short.
pub fn lost_leftovers(id: &str, lease: &Lease) -> Option<String> {
    let reason = lease.outcome.as_ref().filter(|_| lease.has_lost_leftovers())?.stop.reason;
    let fate = match (reason, lease.command()?.leftover_failure) {
        (Reason::Exited, Some(Exit::Code(code))) => format!("has exited with {code}"),
        (Reason::Exited, Some(Exit::Signal(signal))) => format!("was ended by signal {signal}"),
        _ => format!("was stopped because {}", reason.in_words()),
    };
    Some(format!(
        "What lease {id} ({}) left running {fate}; `ostler logs {id}` may have its last output.",
        text::shorten(&text::printable(&lease.label), 60)
    ))
}

/// For a command that a host's own tool was waiting for.
pub fn moved(id: &str, urls: &[String], is_logged: bool) -> String {
    let (at, then) = match urls {
        [] => (String::new(), format!("you are told when it ends, and `ostler wait {id}` waits for that")),
        _ => (format!(" at {}", urls.join(" and ")), format!("`ostler release {id}` stops it")),
    };
    let output = if is_logged {
        format!("`ostler logs {id}` prints its later output")
    } else {
        "its later output is not kept (`ostler start` keeps a command's)".to_owned()
    };
    format!(
        "the command is still running{at}, in the background as lease {id}, until this session ends; \
         {output}, {then}."
    )
}

/// The same for a caller that has ostler's command line and not its tools.
pub fn what_remains_in_a_shell(result: &CommandResult) -> Option<String> {
    let (id, listening) = (short_id(&result.summary.id), and_listening(&result.ports));
    let until = match (result.policy, result.expires_at) {
        (Policy::Session, Some(at)) => {
            format!("It ends with its session or {}, unless pinned.", deadline(at, result.expires_if_idle))
        }
        (Policy::Session, None) => "It ends with its session, unless pinned.".to_owned(),
        (Policy::Pinned | Policy::System, _) => "It is pinned.".to_owned(),
    };
    if result.summary.status == Progress::Running {
        return Some(format!(
            "Lease {id} {}{listening}. {until}\nNothing will wake you when it ends, unless ostler's hooks are \
             set up: `ostler wait {id}` waits for the result, and `ostler logs {id}` reads on.",
            result.summary.in_words()
        ));
    }
    let left = (!result.processes.is_empty()).then(|| text::processes(&result.processes))?;
    Some(format!("Lease {id} still has {left}{listening}. {until}"))
}

/// The whole result of `run_command` or `job_output` on a host that has no jobs of its own.
pub fn command_result(result: &CommandResult) -> String {
    let CommandResult { summary, captured, .. } = result;
    let terms = terms(&summary.id, result.policy, result.expires_at, result.expires_if_idle);
    let mut notes = result.notes.clone();
    notes.extend(summary.pacing.iter().map(held).chain(leftovers(&result.processes, &result.ports, &terms)));
    let status = match (summary.status, summary.exit_code, summary.signal) {
        (Progress::Running, ..) => {
            format!("[still running] {}", fill(WILL_NOT_WAKE, &[("job", &summary.id)]))
        }
        (_, Some(code), _) => fill(EXIT_CODE, &[("code", &code.to_string())]),
        (_, _, Some(signal)) => fill(KILLED, &[("signal", &signal.to_string())]),
        (_, None, None) => format!("[it {}]", summary.in_words()),
    };
    let nothing = captured.output.is_empty().then(|| NO_OUTPUT.to_owned());
    nothing.into_iter().chain(shown(&captured.output, &notes)).chain([status]).collect::<Vec<_>>().join("\n")
}

/// The first line of a notice. `id` is the lease's, whole or cut short.
pub fn ended(id: &str, summary: &Summary) -> String {
    let (label, peak) =
        (text::shorten(&text::printable(&summary.label), 60), text::size(summary.peak_memory_bytes));
    format!("Lease {id} ({label}) {}; peak memory {peak}.", summary.in_words())
}

/// What a host's own notice of a job's end does not say.
pub fn cost(summary: &Summary) -> String {
    let (seconds, peak) = (summary.duration_ms as f64 / 1000.0, summary.peak_memory_bytes.div_ceil(1 << 20));
    format!("It ran for {seconds:.1} s, and its memory peaked at {peak} MiB.")
}

pub fn tail(output: &str) -> Vec<String> {
    if output.is_empty() { Vec::new() } else { vec![OUTPUT_ENDS.to_owned(), render::fenced(output)] }
}

/// Why a host's job has ended, unless its command simply exited.
pub fn why_job_ended(summary: &Summary) -> Option<String> {
    let runs_on = || format!("the job has ended, but its command runs on as lease {}.", summary.id);
    summary.explanation.clone().or_else(|| (summary.status == Progress::Running).then(runs_on))
}

pub fn job_stopped(job: &str, explanation: &str) -> String {
    format!("Background job {job} has ended. {explanation}")
}

pub fn outlives_kill(id: &str) -> String {
    format!("lease {id} is pinned, so its command runs on. Ask the user before you end it.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crowd_of_leftovers_is_cut_short_and_none_is_not_mentioned() {
        let processes: Vec<Named> = (1..=7).map(|pid| Named { pid, name: "n\x1b".into() }).collect();
        let said = leftovers(&processes, &[80, 81], "Terms.").unwrap();
        assert!(said.ends_with(r"n\u{1b} (pid 5), 2 more, listening on port 80, 81. Terms."), "{said}");
        assert_eq!(leftovers(&[], &[], "Terms."), None);
    }

    #[test]
    fn the_call_that_a_model_is_told_to_make_is_json() {
        for said in [fill(WILL_NOT_WAKE, &[("job", "3fk9")]), terms("3fk9", Policy::Session, None, false)] {
            let call = &said[said.find('{').unwrap()..=said.rfind('}').unwrap()];
            let arguments: serde_json::Map<_, _> = serde_json::from_str(call).unwrap();
            assert!(arguments.values().any(|value| value == "3fk9"), "{said}");
        }
    }
}

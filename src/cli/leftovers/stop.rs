//! `leftovers --stop`.

use std::collections::HashSet;
use std::process::ExitCode;

use ostler_core::leftovers::stopping::Stopping;
use ostler_core::leftovers::{Leftover, Survey};
use ostler_core::model::event::{Cause, Subject};
use ostler_core::model::failure::{Code, Result};
use ostler_core::model::lease::Outcome;
use ostler_core::model::process::Liveness;
use ostler_core::tree::reclaim::Signal;
use ostler_os::{clock, process, signal};

use super::{machine, table};
use crate::cli::{Context, FAILURE, leases};
use crate::machine::tree::signals_for;
use crate::say;
use crate::state::journal;

#[derive(Default, serde::Serialize)]
pub struct Stopped {
    pub stopped: Vec<Leftover>,
    /// The pids that no process had.
    pub already_gone: Vec<u32>,
    /// Those that were named and still run, and the descendants that were not named.
    pub remaining: Vec<Leftover>,
    /// Why one that was named still runs.
    pub failure: Option<String>,
}

pub fn stop(
    context: &Context,
    survey: &Survey,
    leftovers: Vec<Leftover>,
    pids: &[u32],
    is_model: bool,
) -> Result<ExitCode> {
    let already_gone = check(survey, pids, is_model).map_err(|why| {
        journal::refused(Subject::NONE, "stopping leftovers", &why);
        Code::Refused.because(why)
    })?;
    let outcome = carry_out(context, Stopping::new(survey, pids, context.settings.grace, clock::now()));

    let (mut result, mut concerned) = (Stopped { already_gone, ..Stopped::default() }, HashSet::new());
    for leftover in leftovers {
        let is_named = pids.contains(&leftover.pid);
        if !is_named && !leftover.parent_pid.is_some_and(|parent| concerned.contains(&parent)) {
            continue;
        }
        concerned.insert(leftover.pid);
        match survey.find(leftover.pid).map(|it| process::liveness(it.id)) {
            Ok(Liveness::Dead) => result.stopped.extend(is_named.then_some(leftover)),
            _ => {
                result.failure = result.failure.or(outcome.failure.clone().filter(|_| is_named));
                result.remaining.push(leftover);
            }
        }
    }
    context.output.show(&result, || table::stopped(&result));
    Ok(if result.failure.is_some() { FAILURE.into() } else { ExitCode::SUCCESS })
}

/// Gives the pids that are gone already. One wrong pid casts doubt on the others, so then none is stopped.
fn check(survey: &Survey, pids: &[u32], is_model: bool) -> std::result::Result<Vec<u32>, String> {
    if is_model {
        return Err(
            "a leftover is not this session's, and may be in use; leave it as it is, and ask the user"
                .to_owned(),
        );
    }
    let (mut gone, mut objections) = (Vec::new(), Vec::new());
    for &pid in pids {
        match survey.find(pid) {
            Ok(_) => {}
            Err(_) if process::try_with_pid(pid) == Ok(None) => gone.push(pid),
            Err(why) => objections.push(format!("pid {pid} is no leftover: {why}")),
        }
    }
    if objections.is_empty() {
        Ok(gone)
    } else {
        Err(format!("{}\nnothing was stopped", objections.join("\n")))
    }
}

fn carry_out(context: &Context, mut stopping: Stopping) -> Outcome {
    let (by, mut has_told) = (leases::by("leftovers --stop"), false);
    let pause = |stopping: &Stopping| std::thread::sleep(stopping.next_look().saturating_sub(clock::awake()));
    let mut step = |stopping: &mut Stopping| {
        let round = stopping.advance(&machine(context), clock::now());
        for (kind, targets) in round.signals {
            let why = match kind {
                Signal::Suspend => "it is a leftover, and has to wait for its turn to be asked to end",
                Signal::Resume | Signal::Wake => "it need not wait any longer",
                Signal::Terminate | Signal::TerminateLater | Signal::Kill => "an agent had left it running",
            };
            journal::signal(targets, signals_for(kind), Subject::NONE, Cause::new(why, &by));
        }
        if let Some(delay) = round.delay.filter(|_| !std::mem::replace(&mut has_told, true)) {
            say(format_args!("{}; it gets up to 90 s, and Ctrl-C leaves it to finish", delay.why));
        }
        round.outcome
    };
    loop {
        // An interrupt has to wait while a process is suspended, since nobody else would continue that.
        let outcome = signal::with_all_blocked(|| {
            let mut outcome = step(&mut stopping);
            while stopping.is_holding() {
                pause(&stopping);
                outcome = step(&mut stopping);
            }
            journal::flush();
            outcome
        });
        match outcome {
            Some(outcome) => return outcome,
            None => pause(&stopping),
        }
    }
}

//! `restart`: stopping a command, and running it again from this process.

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use ostler_core::model::failure::{Code, Result};
use ostler_core::model::lease::{Lease, Policy, State, short_id};
use ostler_core::model::process::ProcessId;
use ostler_core::output::promotion::STILL_RUNNING;
use ostler_core::protocol::view::{LeaseView, Sessions};
use ostler_core::protocol::{Request, Target, Until};
use ostler_core::restart::{self, Objection, Plan};
use ostler_core::settings::Size;
use ostler_core::text;
use ostler_os::{origins, ports, process};

use super::arguments::{CommandLine, Exec, LeaseOptions, Limits, OwnerOptions, Start};
use super::limits::Memory;
use super::targets::{self, Part};
use super::{Context, FAILURE, launch, leases, owner, question, results};
use crate::machine::project;
use crate::say;

pub fn restart(context: &Context, typed: &str, is_confirmed: bool) -> Result<ExitCode> {
    let found = targets::present_or_past(context, typed)?;
    let (part, lease, model) = (Part::of(&found, typed), &found.lease, owner::model(&context.home)?);
    let Sessions { sessions } = context.ask(&Request::Sessions {})?;
    let view = results::report_of(context, &lease.id, Until::Now)?.view;
    let plan = restart::of_found(&found, &view, &sessions, model.as_deref(), plan_of_process);
    let name = if part.is_some() { typed.to_owned() } else { format!("lease {}", short_id(&lease.id)) };
    let refusal = |why: &str| Code::Refused.because(format!("cannot restart {name}, since {why}"));
    let plan = plan.and_then(|plan| check_place(plan, lease)).map_err(refusal)?;
    if let Some(why) = restart::harm_to_others(&found, &view, |port| is_served_by_a_copy(port, &view)) {
        return Err(refusal(&why));
    }

    let is_open = lease.state() != State::Closed;
    let members = if part.is_none() && !view.processes.is_empty() {
        format!(" with {}", text::processes(&view.processes))
    } else {
        String::new()
    };
    let first = if is_open { format!("stops {name}{members}, and ") } else { String::new() };
    let whose = if plan.variables.is_empty() { "your" } else { "its present" };
    say(format_args!("this {first}runs the following in {}, with {whose} environment:", plan.directory));
    plan.text.lines().for_each(|line| say(format_args!("  {line}")));
    if !is_confirmed && !question::can_ask() {
        return Err(Code::Usage.because("there is no terminal to ask on; add --yes to go ahead"));
    }
    if !is_confirmed && !question::is_yes("go ahead?")? {
        return Err(Code::Refused.because(format!("{name} was left as it is")));
    }
    if is_open {
        stop(context, lease, part, model)?;
    }
    let session = sessions.iter().any(|it| it.id == lease.session).then(|| lease.session.clone());
    let exec =
        Exec { owner: OwnerOptions { session, ..OwnerOptions::default() }, ..again(lease, part, plan) };
    let code = launch::start(Start { wait: None, attached: false, exec }, context.output)?;
    let is_well = [ExitCode::SUCCESS, STILL_RUNNING.into()].contains(&code);
    Ok(if is_well { ExitCode::SUCCESS } else { FAILURE.into() })
}

fn plan_of_process(id: ProcessId) -> std::result::Result<Plan, Objection> {
    process::read(id).ok_or("ostler did not start it, and its command line has gone with it")?;
    let directory = process::directory(id).and_then(|it| it.into_os_string().into_string().ok());
    restart::of_process(process::arguments(id), directory, &origins::environment(id))
}

/// Or else the old one would be stopped, and no new one started.
fn check_place(plan: Plan, lease: &Lease) -> std::result::Result<Plan, Objection> {
    if !Path::new(&plan.directory).is_dir() {
        return Err("its directory is gone");
    }
    let own = plan.variables.iter().find(|(name, _)| name == "PATH").map(|(_, path)| path.clone());
    let new = own.or_else(|| std::env::var("PATH").ok());
    let old = lease.anchor().and_then(|keeper| process::variable(keeper, "PATH"));
    let is_on =
        |path: &Option<String>, word: &str| which::which_in(word, path.as_ref(), &plan.directory).is_ok();
    let is_lost = |word: &str| is_on(&old, word) && !is_on(&new, word);
    if !plan.words.first().is_some_and(|it| is_on(&new, it)) || restart::bare_words(&plan.text).any(is_lost) {
        return Err("its program is not on your PATH");
    }
    Ok(plan)
}

fn is_served_by_a_copy(port: u16, view: &LeaseView) -> bool {
    ports::listeners(port).iter().any(|listener| {
        !view.pids.contains(&listener.id.pid)
            && project::origin_of_process(listener.id).map(|it| it.project) == view.project
    })
}

fn stop(context: &Context, lease: &Lease, part: Option<Part>, model_session: Option<String>) -> Result<()> {
    let force = lease.terms.policy == Policy::Pinned;
    let id = match part {
        Some(part) => targets::set_apart(context, lease, part, false, force)?.id,
        None => lease.id.clone(),
    };
    let target = Target { id: id.clone(), force, by: leases::by("restart"), model_session };
    leases::ask_for_change(context, &Request::Release(target))?;
    // One that is still saving has its port and its files.
    results::report_of(context, &id, Until::Closing).map(drop)
}

/// The new lease has the old one's label, pin, cap and hard TTL.
fn again(lease: &Lease, part: Option<Part>, plan: Plan) -> Exec {
    let whole = Some(lease).filter(|_| part.is_none());
    let hard_ttl = |it: &Lease| (!it.terms.counts_idle_time).then(|| it.terms.ttl.unwrap_or_default());
    let cap = whole.and_then(|it| it.command()?.cap_bytes);
    Exec {
        lease: LeaseOptions {
            ttl: whole.and_then(hard_ttl),
            label: whole.map(|it| it.label.clone()),
            pin: lease.terms.policy == Policy::Pinned,
        },
        limits: Limits { memory: cap.map(|bytes| Memory(Some(Size::Bytes(bytes)))), ..Limits::default() },
        directory: Some(plan.directory.into()),
        variables: plan.variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect(),
        command: CommandLine { words: plan.words.into_iter().map(OsString::from).collect() },
        ..Exec::default()
    }
}

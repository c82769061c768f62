//! The commands that give leases an order: `pin`, `unpin`, `renew`, `release`, `freeze` and `thaw`.

use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use ostler_core::model::failure::{Code, Failure, Result};
use ostler_core::model::lease::{Lease, short_id};
use ostler_core::model::session::LEASE_VARIABLE;
use ostler_core::project::{Fate, Release};
use ostler_core::protocol::view::{LeaseView, Leases, Sessions};
use ostler_core::protocol::{Filter, Request, Target, Until};
use ostler_core::target::Found;
use ostler_os::process;
use serde::Serialize;

use super::targets::{self, Part};
use super::{Context, FAILURE, leases, owner, question, register, results, tables};
use crate::machine::project;
use crate::say;

/// Each reclaim may take its whole grace period, so they run side by side.
const MAX_AT_ONCE: usize = 32;

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    Pin,
    Unpin,
    Renew(Duration),
    Release { force: bool },
    Freeze,
    Thaw,
}

impl Order {
    fn name(self) -> &'static str {
        match self {
            Self::Pin => "pin",
            Self::Unpin => "unpin",
            Self::Renew(_) => "renew",
            Self::Release { .. } => "release",
            Self::Freeze => "freeze",
            Self::Thaw => "thaw",
        }
    }

    fn request(self, target: Target) -> Request {
        match self {
            Self::Pin => Request::Pin(target),
            Self::Unpin => Request::Unpin(target),
            Self::Renew(ttl) => Request::Renew { target, ttl },
            Self::Release { force } => Request::Release(Target { force, ..target }),
            Self::Freeze => Request::Freeze(target),
            Self::Thaw => Request::Thaw(target),
        }
    }
}

struct Aim {
    lease: Lease,
    part: Option<Part>,
}

/// Nothing is changed unless every target is found.
pub fn give(context: &Context, order: Order, typed: &[String]) -> Result<ExitCode> {
    let mut aims: Vec<Aim> = Vec::new();
    for typed in typed {
        let found: Found = targets::present(context, typed)?;
        let aim = Aim { part: Part::of(&found, typed), lease: found.lease };
        if aim.part.is_some() && matches!(order, Order::Unpin | Order::Thaw) {
            return Err(targets::only_a_part(typed, &aim.lease));
        }
        let key = |it: &Aim| (it.lease.id.clone(), it.part.map(|part| part.process));
        if aims.iter().all(|earlier| key(earlier) != key(&aim)) {
            aims.push(aim);
        }
    }
    let model = owner::model(&context.home)?;
    if order == (Order::Release { force: false }) && model.is_none() && question::can_ask() {
        let mut wholes = aims.iter().filter(|aim| aim.part.is_none());
        wholes.try_for_each(|aim| ask_if_it_has_an_agent(context, &aim.lease.id))?;
    }
    if let ([_], [aim]) = (typed, aims.as_slice()) {
        return Ok(leases::print_one(context, &carry_out(context, order, aim, model)?));
    }
    Ok(carry_out_all(context, order, &aims, model))
}

/// It leaves the agents that work in the project, and says what else it has left.
pub fn release_project(context: &Context, directory: &Path, force: bool) -> Result<ExitCode> {
    let project = leases::project_of(directory)?;
    let filter = Filter { project: Some(project.clone()), ..Filter::default() };
    let Leases { leases } = context.ask(&Request::List(filter))?;
    let Sessions { sessions } = context.ask(&Request::Sessions {})?;
    let (model, own, ancestors) =
        (owner::model(&context.home)?, std::env::var(LEASE_VARIABLE).ok(), owner::ancestors()?);
    let release =
        Release { model: model.as_deref(), own_lease: own.as_deref(), ancestors: &ancestors, force };
    let mut aims = Vec::new();
    for view in leases {
        let lease = results::report_of(context, &view.id, Until::Now)?.lease;
        match release.fate_of(&lease, &view, &sessions, |pid| works_elsewhere(pid, &project)) {
            Fate::Ends => aims.push(Aim { lease, part: None }),
            Fate::IsOwn => {}
            Fate::Stays(why) => {
                say(format_args!("lease {} was left as it is, since {why}", short_id(&view.id)))
            }
        }
    }
    Ok(carry_out_all(context, Order::Release { force }, &aims, model))
}

/// A folder such as `/`, to which a daemon moves, is no other project.
fn works_elsewhere(pid: u32, project: &str) -> bool {
    let directory = process::with_pid(pid).and_then(|it| process::directory(it.id)).filter(|it| it.is_dir());
    directory.is_some_and(|it| project::worktree(&it).is_some_and(|it| it != Path::new(project)))
}

fn carry_out(context: &Context, order: Order, aim: &Aim, model_session: Option<String>) -> Result<LeaseView> {
    let id = match (aim.part, order) {
        (None, _) => aim.lease.id.clone(),
        (Some(_), Order::Pin) if aim.lease.is_protected() => aim.lease.id.clone(),
        (Some(part), Order::Pin) => return targets::set_apart(context, &aim.lease, part, true, false),
        (Some(part), _) => {
            targets::set_apart(context, &aim.lease, part, false, order == Order::Release { force: true })?.id
        }
    };
    let target = Target { id, force: false, by: leases::by(order.name()), model_session };
    leases::ask_for_change(context, &order.request(target))
}

#[derive(Default, Serialize)]
struct Outcomes {
    leases: Vec<LeaseView>,
    errors: Vec<Failure>,
}

fn carry_out_all(context: &Context, order: Order, aims: &[Aim], model: Option<String>) -> ExitCode {
    let mut outcomes = Outcomes::default();
    for batch in aims.chunks(MAX_AT_ONCE) {
        std::thread::scope(|scope| {
            let model = &model;
            let start = |aim| scope.spawn(move || carry_out(context, order, aim, model.clone()));
            for thread in batch.iter().map(start).collect::<Vec<_>>() {
                match thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)) {
                    Ok(lease) => outcomes.leases.push(lease),
                    Err(failure) => outcomes.errors.push(failure),
                }
            }
        });
    }
    context.output.show(&outcomes, || tables::leases(&outcomes.leases, "Nothing was changed."));
    outcomes.errors.iter().filter(|_| !context.output.is_json).for_each(say);
    if outcomes.errors.is_empty() { ExitCode::SUCCESS } else { FAILURE.into() }
}

/// Under the launcher, `list --port` finds a server in the same lease as the agent that started it.
fn ask_if_it_has_an_agent(context: &Context, id: &str) -> Result<()> {
    let view = results::report_of(context, id, Until::Now)?.view;
    let Sessions { sessions } = context.ask(&Request::Sessions {})?;
    let Some(agent) = view.agent(&sessions) else { return Ok(()) };
    let id = short_id(&view.id);
    say(format_args!("the agent {} runs in lease {id}, and would end with it", agent.in_words()));
    let is_anothers = |port: &&u16| register::listener_of(**port).is_ok_and(|it| it.pid != agent.pid);
    for port in view.ports.iter().filter(is_anothers) {
        say(format_args!("to stop only what listens on port {port}, run `ostler release :{port}`"));
    }
    if question::is_yes("end the agent?")? {
        return Ok(());
    }
    Err(Code::Refused.because(format!("lease {id} was left as it is")))
}

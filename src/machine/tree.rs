//! Looking at real process trees, and signalling them.

use ostler_core::guard::census::Footprint;
use ostler_core::hosts::codex;
use ostler_core::model::lease::{Lease, Outcome, Spared};
use ostler_core::model::process::{KEEPER_NAME, Liveness, Named, Process, ProcessId};
use ostler_core::model::session::LEASE_VARIABLE;
use ostler_core::protocol::view::Usage;
use ostler_core::text;
use ostler_core::tree::reclaim::{Reclaim, Step};
use ostler_core::tree::spare::SpareList;
use ostler_core::tree::survey::{Survey, World};
use ostler_core::tree::wrappers;
use ostler_os::ports::Ports;
use ostler_os::process::{self, Family};
use ostler_os::{clock, signal};

/// The machine for the length of one look.
pub struct Machine<'a, Claims> {
    family: Family,
    /// A look that signals nothing can do without, which makes it much cheaper.
    spare: Option<&'a SpareList>,
    claims: Claims,
}

impl<'a, Claims: Fn(&Process) -> Option<Lease>> Machine<'a, Claims> {
    pub fn new(spare: Option<&'a SpareList>, claims: Claims) -> Self {
        Self { family: Family::default(), spare, claims }
    }
}

impl<Claims: Fn(&Process) -> Option<Lease>> World for Machine<'_, Claims> {
    fn process(&self, id: ProcessId) -> Option<Process> {
        process::read(process::localize(id)?)
    }

    fn children(&self, parent: ProcessId) -> Vec<Process> {
        self.family.children(parent)
    }

    fn liveness(&self, id: ProcessId) -> Liveness {
        process::liveness(id)
    }

    fn claim(&self, process: &Process) -> Option<Lease> {
        (self.claims)(process)
    }

    fn is_on_spare_list(&self, process: &Process) -> bool {
        self.spare.is_some_and(|list| {
            let is_listed = |process: &Process| list.matches(process, &process::details(process));
            is_listed(process) || server_beside(process).is_some_and(|server| is_listed(&server))
        })
    }

    fn footprint(&self, process: &Process) -> Footprint {
        process::footprint(process.id)
    }
}

/// What is detached inside tmux, screen or Codex's shared daemon falls to the keeper that adopted the server itself.
fn server_beside(orphan: &Process) -> Option<Process> {
    let is_adopted = process::with_pid(orphan.parent).is_some_and(|parent| parent.name == KEEPER_NAME);
    // Under `scan` both fall to the system's first process, like the server that the agent itself may run in.
    let marker = |process: &Process| process::variable(process.id, LEASE_VARIABLE);
    let is_beside =
        |server: &Process| server.parent == orphan.parent && (is_adopted || marker(server) == marker(orphan));
    if !is_adopted && orphan.parent != 1 {
        return None;
    }
    let tmux = || process::variable(orphan.id, "TMUX")?.rsplit(',').nth(1)?.parse().ok();
    let screen = || process::variable(orphan.id, "STY")?.split('.').next()?.parse().ok();
    let codex = || {
        process::variable(orphan.id, "CODEX_SESSION_ID")?;
        let mut siblings = process::all().into_iter().filter(|it| it.parent == orphan.parent);
        siblings.find(|it| codex::is_shared_daemon(&process::arguments(it.id))).map(|it| it.id.pid)
    };
    let mut servers = [tmux(), screen(), codex()].into_iter().flatten().filter_map(process::with_pid);
    servers.find(is_beside)
}

/// The members that would die of this signal, and take a sandbox with them.
pub fn wrappers(survey: &Survey, signal: i32) -> Vec<ProcessId> {
    wrappers::among(&survey.members, process::namespaces, |id| process::would_die_of(id, signal))
}

/// Takes the next step of a reclaim, and gives the outcome once there is one.
pub fn advance(reclaim: &mut Reclaim, survey: &Survey) -> Option<Outcome> {
    let held = reclaim.hold_back(clock::awake(), || wrappers(survey, signal::TERMINATE));
    signal::send_all(held, &[signal::STOP]);
    match reclaim.step(survey, clock::now()) {
        Step::Terminate(targets) => signal::send_all(targets, &[signal::TERMINATE, signal::CONTINUE]),
        Step::Kill(targets) => signal::send_all(targets, &[signal::KILL]),
        Step::Finish(outcome) => return Some(outcome),
    }
    None
}

pub fn label_of(process: &Process) -> String {
    match process::arguments(process.id).as_slice() {
        [] => process.name.clone(),
        [title] => text::label(title),
        arguments => text::label(&text::command_line(arguments)),
    }
}

pub fn spared(survey: &Survey) -> impl Iterator<Item = Spared> {
    survey.spared.iter().map(|process| Spared { id: process.id, label: label_of(process) })
}

pub fn ports_of(survey: &Survey, ports: &mut Ports) -> Vec<u16> {
    let mut found: Vec<u16> = survey.workload().flat_map(|process| ports.of(process.id)).collect();
    found.sort_unstable();
    found.dedup();
    found
}

/// Summed resident sizes would count shared pages many times.
pub fn memory_of(survey: &Survey) -> u64 {
    match survey.workload().collect::<Vec<_>>().as_slice() {
        [only] => only.resident_bytes,
        many => many.iter().map(|process| process::proportional_bytes(process)).sum(),
    }
}

/// Cheap enough to sample, at the price of counting twice what a fork shares with its parent.
pub fn private_memory_of(survey: &Survey) -> u64 {
    survey.workload().map(|process| process::private_bytes(process.id)).sum()
}

pub fn usage(survey: &Survey, ports: &mut Ports) -> Usage {
    Usage {
        processes: survey.workload().filter(|it| !process::is_exiting(it)).map(Named::from).collect(),
        ports: ports_of(survey, ports),
        memory_bytes: memory_of(survey),
    }
}

//! What only the daemon can say of an agent's command: whose it is, and whom its kill would hit.

use ostler_core::guard::broad_kill::exact::{self, Exact};
use ostler_core::guard::broad_kill::{self, Kill, MAX_KILLS, Scene};
use ostler_core::guard::gate::{Ruling, ToolCall};
use ostler_core::hosts::would_name;
use ostler_core::lifecycle::Caller;
use ostler_core::lifecycle::registry::Registry;
use ostler_core::model::process::{Process, ProcessId};
use ostler_core::model::session::SESSION_VARIABLE;
use ostler_os::{ports, process};

use super::trees::Trees;

/// The process that asks, its parent, and so on.
pub fn ancestry_of(caller: Caller) -> Vec<Process> {
    caller.pid.and_then(process::with_pid).map(|caller| process::ancestry(caller.id)).unwrap_or_default()
}

pub fn session_of(
    registry: &Registry,
    caller: Caller,
    conversation: Option<&str>,
    inherited: Option<&str>,
) -> Option<String> {
    let (host, session) = ancestry_of(caller).into_iter().find_map(|ancestor| {
        let mut held = registry.held_by(ancestor.id).into_iter();
        Some((ancestor.id, held.find(|session| would_name(session, ancestor.id, conversation))?))
    })?;
    // A session that was named on the way from the host to the caller is somebody's choice.
    let is_chosen = inherited.is_some() && process::variable(host, SESSION_VARIABLE).as_deref() != inherited;
    (!is_chosen).then_some(session)
}

pub fn refuse_broad_kill(trees: Trees, caller: Caller, call: &ToolCall) -> Option<Ruling> {
    let session = call.session.as_deref().filter(|_| trees.settings.refuse_broad_kills)?;
    if let Some(refusal) = refuse_exact_kill(trees, session, call) {
        return Some(refusal);
    }
    let selectors: Vec<_> = call.kills.iter().flat_map(Kill::selectors).take(MAX_KILLS).collect();
    if selectors.is_empty() {
        return None;
    }
    let mut all = process::all();
    // `ostler gate` has the pattern among its own arguments.
    all.retain(|process| Some(process.id.pid) != caller.pid);
    let picks = selectors.iter().flat_map(|it| it.pick(&all, |process| process::arguments(process.id)));
    let mut picked: Vec<&Process> = picks.collect();
    picked.sort_by_key(|process| process.id);
    picked.dedup_by_key(|process| process.id);

    let holders = trees.registry.lineage(session).into_iter().filter_map(|link| link.holder);
    let hosts: Vec<ProcessId> = holders.flat_map(process::ancestry).map(|process| process.id).collect();
    let world = trees.machine_with_spare_list();
    let scene = Scene { world: &world, registry: trees.registry, session, hosts: &hosts };
    let hits = picked.into_iter().filter_map(|hit| {
        let line = Some(process::ancestry(hit.id)).filter(|line| !line.is_empty())?;
        Some((hit, scene.standing(&line, process::variable(hit.id, SESSION_VARIABLE).as_deref())))
    });
    broad_kill::rule(&hits.collect::<Vec<_>>())
}

fn refuse_exact_kill(trees: Trees, session: &str, call: &ToolCall) -> Option<Ruling> {
    let mut hits = call.kills.iter().flat_map(Kill::exact).take(MAX_KILLS).flat_map(|wanted| match wanted {
        Exact::Pid(pid) => Vec::from_iter(process::with_pid(pid)),
        Exact::Port(port) => ports::listeners(port),
    });
    let world = trees.machine_with_spare_list();
    hits.find_map(|hit| exact::rule(&world, trees.registry, session, &process::ancestry(hit.id), project_of))
}

/// The git worktree that it works in, or else its directory.
fn project_of(process: &Process) -> Option<String> {
    crate::machine::project::origin_of_process(process.id).map(|origin| origin.project)
}

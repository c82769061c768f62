//! Which lease or session a person means. Where that is not certain, nothing is guessed.

use serde::{Deserialize, Serialize};

use crate::hosts;
use crate::model::failure::{Code, Failure, Result};
use crate::model::lease::{Lease, MIN_ID_PREFIX, short_id};
use crate::model::process::{Named, Process, ProcessId};
use crate::text;
use crate::tree::kin::Kin;
use crate::tree::runners;
use crate::tree::scan::Table;
use crate::tree::snapshot::Snapshot;

const MAX_NAMED: usize = 5;
const PLAIN_RUNNERS: [&str; 8] = ["npm", "npx", "pnpm", "yarn", "bun", "uv", "go", "make"];

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Search {
    /// An id or the start of one, a whole label, or `:PORT`.
    pub typed: String,
    /// A port may also name what listened on it last.
    pub looks_back: bool,
    pub model_session: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Found {
    pub lease: Lease,
    /// The listener, if the lease holds more than that server.
    pub part: Option<ProcessId>,
    /// What runs that listener, and would stay without it.
    pub reloader: Option<Named>,
    /// It was found by a port that it no longer listens on.
    pub is_past: bool,
}

impl From<Lease> for Found {
    fn from(lease: Lease) -> Self {
        Self { lease, part: None, reloader: None, is_past: false }
    }
}

pub fn port_in(typed: &str) -> Option<u16> {
    typed.trim().strip_prefix(':')?.parse().ok()
}

pub fn starts_id(typed: &str, lease: &Lease) -> bool {
    typed.len() >= MIN_ID_PREFIX && lease.id.starts_with(&typed.to_lowercase())
}

/// The only one of these, if there is any.
pub fn only(typed: &str, mut found: Vec<Found>) -> Result<Option<Found>> {
    if found.len() > 1 {
        return Err(ambiguous(typed, found.iter().map(|it| &it.lease)));
    }
    Ok(found.pop())
}

/// The newest of these closed leases, provided that they are all runs of one command in one place.
pub fn latest_run(typed: &str, newest_first: Vec<Lease>) -> Result<Option<Lease>> {
    let mut kinds: Vec<Lease> = Vec::new();
    let kind = |lease: &Lease| {
        (lease.command().map(|it| it.text.clone()), lease.origin.as_ref().map(|it| it.directory.clone()))
    };
    for lease in newest_first {
        if kinds.len() <= MAX_NAMED && kinds.iter().all(|newer| kind(newer) != kind(&lease)) {
            kinds.push(lease);
        }
    }
    Ok(only(typed, kinds.into_iter().map(Found::from).collect())?.map(|found| found.lease))
}

fn ambiguous<'a>(typed: &str, leases: impl Iterator<Item = &'a Lease>) -> Failure {
    let name = |lease: &Lease| match &lease.origin {
        Some(origin) => format!("{} in {}", short_id(&lease.id), origin.directory),
        None => format!("{} in session {}", short_id(&lease.id), lease.session),
    };
    let names = text::listed(leases.map(name), MAX_NAMED).unwrap_or_default();
    Code::Ambiguous.because(format!("`{typed}` fits more than one lease ({names}); give an id"))
}

/// The process that stands for a port, unless the whole lease does: then it holds nothing but that server and
/// what exists to run it. `listeners` are the members that listen on the port, parents first.
pub fn part(
    table: &impl Table,
    lease: &Lease,
    tree: &Snapshot,
    listeners: &[&Process],
) -> Result<Option<ProcessId>> {
    let workload: Vec<Process> = tree.workload().cloned().collect();
    let kin = Kin::of(&workload);
    let line_of = |process| Vec::from_iter(kin.line(process));
    let is_served = |process| line_of(process).iter().any(|it| listeners.contains(it));
    let Some(first) = listeners.first() else { return Ok(None) };
    let line = line_of(first);
    let runner = runners::highest(table, lease, &line);
    let above: Vec<_> = line.iter().skip_while(|it| it.id != runner.id).skip(1).collect();
    let only_runs_it = |process: &Process| {
        line.contains(&process)
            && !table.senses().listens(process.id)
            && (!above.contains(&&process) || hosts::is_go_between(process))
    };
    let is_agent = |process: &Process| lease.terms.holders().any(|holder| holder == process.id);
    if tree.workload().all(|it| is_served(it) || (only_runs_it(it) && !is_agent(it))) {
        return Ok(None);
    }
    if listeners.iter().all(|it| line_of(it).contains(first)) {
        return Ok(Some(first.id));
    }
    let names = text::listed(listeners.iter().map(|it| it.id.pid.to_string()), MAX_NAMED).unwrap_or_default();
    Err(Code::Ambiguous
        .because(format!("several processes of lease {} listen there ({names})", short_id(&lease.id))))
}

/// A runner of this listener, such as `nodemon`, other than those that are known to end with their child.
pub fn reloader(table: &impl Table, lease: &Lease, tree: &Snapshot, listener: &Process) -> Option<Named> {
    let workload: Vec<Process> = tree.workload().cloned().collect();
    let line: Vec<_> = Kin::of(&workload).line(listener).collect();
    let highest = runners::highest(table, lease, &line);
    let ends_with_it = |process: &Process| {
        let words = table.arguments(process).unwrap_or_default();
        let program =
            |word: &String| word.split(' ').next()?.rsplit('/').next()?.split('.').next().map(str::to_owned);
        let mut programs = words.iter().take(2).filter_map(program);
        hosts::is_go_between(process) || programs.any(|it| PLAIN_RUNNERS.contains(&it.as_str()))
    };
    let runners = &line[1..=line.iter().position(|it| it.id == highest.id)?];
    runners.iter().find(|it| !ends_with_it(it)).map(|it| table.named(it))
}

/// The open session whose name begins so, if only one does. `job1` is a name of its own, and not short for `job12`.
pub fn session<'a>(typed: &str, open: impl Iterator<Item = &'a str>) -> Result<Option<&'a str>> {
    let is_number =
        |rest: &str| rest.trim_start_matches(['-', '_']).bytes().all(|byte| byte.is_ascii_digit());
    let is_cut = |name: &&str| name.strip_prefix(typed).is_some_and(|rest| !is_number(rest));
    match open.filter(is_cut).collect::<Vec<_>>().as_slice() {
        _ if typed.chars().count() < MIN_ID_PREFIX => Ok(None),
        [] => Ok(None),
        [only] => Ok(Some(only)),
        several => {
            let names =
                text::listed(several.iter().map(|it| (*it).to_owned()), MAX_NAMED).unwrap_or_default();
            Err(Code::Ambiguous.because(format!("more than one session starts with {typed} ({names})")))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_session_is_cut_short_only_where_that_leaves_no_doubt() {
        let open = ["claude-3fk9ab12", "claude-77k9ab12", "job12", "build-2", "review"];
        let found = |typed| session(typed, open.into_iter()).map_err(|failure| failure.code);
        assert_eq!([found("claude-3"), found("revi")], [Ok(Some(open[0])), Ok(Some("review"))]);
        assert_eq!([found("job1"), found("build"), found("rev")], [Ok(None); 3]);
        assert_eq!(found("claude"), Err(Code::Ambiguous));
    }
}

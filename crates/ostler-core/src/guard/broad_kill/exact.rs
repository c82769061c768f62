//! Kills by pid or by port. These are refused only if they would hit a lease that the model may not end.

use serde::{Deserialize, Serialize};

use super::REFUSED;
use super::script::Word;
use crate::guard::gate::Ruling;
use crate::lifecycle::authority::{self, Deed};
use crate::lifecycle::registry::Registry;
use crate::model::lease::short_id;
use crate::model::process::Process;
use crate::text;
use crate::tree::snapshot::World;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exact {
    Pid(u32),
    Port(u16),
}

/// Of `kill`. A negative operand is a group, which counts as its leader.
pub(super) fn pids(arguments: &[Word]) -> Vec<Exact> {
    let signal_words = match arguments.first().and_then(Option::as_deref) {
        Some("-s" | "-n" | "--signal") => 2,
        first => usize::from(first.is_some_and(|word| word.starts_with('-'))),
    };
    let operands = arguments.iter().skip(signal_words).flatten();
    operands.filter_map(|word| word.trim_start_matches('-').parse().ok()).map(Exact::Pid).collect()
}

/// As `lsof -i:3000`, `fuser 3000/tcp` and `kill-port 3000,3001` write them.
pub(super) fn ports(arguments: &[Word]) -> Vec<Exact> {
    let port = |word: &str| word.rsplit(':').next()?.trim_end_matches("/tcp").parse().ok();
    arguments.iter().flatten().flat_map(|word| word.split(',')).filter_map(port).map(Exact::Port).collect()
}

/// `line` is a process that would be hit, and its ancestors. `project` gives the project that one works in.
pub fn rule(
    world: &impl World,
    registry: &Registry,
    session: &str,
    line: &[Process],
    project: impl Fn(&Process) -> Option<String>,
) -> Option<Ruling> {
    let (hit, lease) = (line.first()?, line.iter().find_map(|process| world.claim(process).ok()?)?);
    // Under the launcher, what has no lease of its own is in the session around the model's.
    if !lease.is_protected() && registry.is_within(session, &lease.session) {
        return None;
    }
    let objection = authority::objection(registry, session, Deed::Stop, &lease)?;
    let project = project(hit).map(|project| format!(" in the project {project}")).unwrap_or_default();
    let reason = format!(
        "The command was not run, because it would kill {} (pid {}){project}. Its lease {} {objection}. \
         Leave it running: use another port, or ask the user.",
        hit.name,
        hit.id.pid,
        short_id(&lease.id)
    );
    Some(Ruling::denial(REFUSED, text::printable(&reason)))
}

//! The guard against a kill by name that would reach beyond the session.
//!
//! It prevents a slip, and stops nobody who is determined. What it cannot work out, it lets through.

pub mod exact;
mod script;
mod selector;
#[cfg(test)]
mod tests;

pub use script::{MAX_KILLS, MAX_SCRIPT_BYTES, kills, may_kill};
pub use selector::{Kill, Selector};

use crate::guard::gate::Ruling;
use crate::lifecycle::registry::Registry;
use crate::model::lease::{Lease, short_id};
use crate::model::process::{Process, ProcessId};
use crate::text;
use crate::tree::snapshot::World;

const REFUSED: &str = "BROAD_KILL_REFUSED";
const MAX_NAMED: usize = 8;

/// Whose a process is, as one session sees it.
#[derive(Debug, Clone, PartialEq)]
pub enum Standing {
    /// The agent, or something that it runs in.
    Host,
    /// Another session's, nobody's, pinned or shared.
    Outside,
    /// With the lease that could be released in its place.
    Own(Option<Box<Lease>>),
}

pub struct Scene<'a, W> {
    pub world: &'a W,
    pub registry: &'a Registry,
    pub session: &'a str,
    /// The holders of the session and of those around it, with all their ancestors.
    pub hosts: &'a [ProcessId],
}

impl<W: World> Scene<'_, W> {
    /// `line` is the process and its ancestors. `marker` is the session in its environment.
    pub fn standing(&self, line: &[Process], marker: Option<&str>) -> Standing {
        let is_own = |session: &str| self.registry.is_within(session, self.session);
        let by_marker = if marker.is_some_and(is_own) { Standing::Own(None) } else { Standing::Outside };
        match line.first() {
            Some(process) if self.hosts.contains(&process.id) => return Standing::Host,
            Some(process) if process.is_ostler_service() && !process.is_keeper() => {
                return Standing::Outside;
            }
            _ => {}
        }
        for process in line {
            let Ok(claim) = self.world.claim(process) else { return Standing::Outside };
            let held = self.registry.held_by(process.id);
            let mut owners = held.iter().chain(claim.iter().map(|lease| &lease.session));
            if self.hosts.contains(&process.id) {
                // No lease says which conversation of this host or launcher started it.
                let encloses = owners
                    .any(|other| self.registry.is_within(self.session, other) && self.is_alone_in(other));
                return if encloses && self.is_sole_tenant(process.id) {
                    Standing::Own(None)
                } else {
                    by_marker
                };
            }
            // A keeper that was orphaned inside tmux would pass for a part of it.
            let is_shared = !process.is_keeper() && self.world.is_on_spare_list(process) != Ok(false);
            if is_shared || owners.any(|other| !is_own(other)) {
                return Standing::Outside;
            }
            if let Some(lease) = claim {
                return if lease.is_protected() {
                    Standing::Outside
                } else {
                    Standing::Own(Some(lease.into()))
                };
            }
        }
        by_marker
    }

    fn is_unrelated(&self, other: &str) -> bool {
        !self.registry.is_within(other, self.session) && !self.registry.is_within(self.session, other)
    }

    fn is_alone_in(&self, outer: &str) -> bool {
        !self
            .registry
            .sessions()
            .any(|other| self.registry.is_within(&other.id, outer) && self.is_unrelated(&other.id))
    }

    fn is_sole_tenant(&self, holder: ProcessId) -> bool {
        !self.registry.held_by(holder).iter().any(|other| self.is_unrelated(other))
    }
}

/// Refuses a kill that would hit anything but the session's own.
pub fn rule(hits: &[(&Process, Standing)]) -> Option<Ruling> {
    let named = |wanted: &Standing| {
        // What is named as the session's own is offered for a kill.
        let may_name = |process: &Process| !process.is_ostler() || *wanted != Standing::Own(None);
        let those = hits.iter().filter(|(process, standing)| standing == wanted && may_name(process));
        listed(
            those.map(|(process, _)| format!("{} (pid {})", text::printable(&process.name), process.id.pid)),
        )
    };
    let harm = [
        named(&Standing::Host).map(|those| format!("this agent or what it runs in: {those}")),
        named(&Standing::Outside)
            .map(|those| format!("what is pinned, shared or not known to be this session's: {those}")),
    ];
    let harm = harm.into_iter().flatten().reduce(|first, second| format!("{first}; and {second}"))?;

    let mut leases: Vec<&Lease> = hits
        .iter()
        .filter_map(|(_, standing)| if let Standing::Own(lease) = standing { lease.as_deref() } else { None })
        .collect();
    leases.sort_by_key(|lease| &lease.id);
    leases.dedup_by_key(|lease| &lease.id);
    let describe = |lease: &Lease| {
        format!("{} ({})", short_id(&lease.id), text::shorten(&text::printable(&lease.label), 60))
    };
    let offers = [
        listed(leases.into_iter().map(describe)).map(|those| {
            format!("This session's matching leases are {those}; `ostler release ID` ends one.")
        }),
        named(&Standing::Own(None))
            .map(|those| format!("Without a lease, this session has {those}; `kill PID` ends one.")),
    ];
    let advice = offers.into_iter().flatten().reduce(|first, second| format!("{first} {second}"));
    let advice = advice.unwrap_or_else(|| {
        "No lease of this session matches. End by its pid a process that you started, and ask the user about any other."
            .to_owned()
    });
    Some(Ruling::denial(
        REFUSED,
        format!("The command was not run, because its kill would hit {harm}. {advice}"),
    ))
}

fn listed(items: impl Iterator<Item = String>) -> Option<String> {
    text::listed(items, MAX_NAMED)
}

//! Sorting a process tree into what a lease owns and what it must leave alone.

use std::collections::HashSet;

use crate::guard::census::Footprint;
use crate::model::lease::{Lease, Reason, Resource, State, Stop};
use crate::model::process::{Liveness, Process, ProcessId};
use crate::model::session::DEFAULT_SESSION;

/// The machine, as far as a survey looks at it.
pub trait World {
    fn process(&self, id: ProcessId) -> Option<Process>;
    fn children(&self, parent: ProcessId) -> Vec<Process>;
    fn liveness(&self, id: ProcessId) -> Liveness;
    /// The lease whose tree starts at this process.
    fn claim(&self, process: &Process) -> Option<Lease>;
    fn is_on_spare_list(&self, process: &Process) -> bool;
    fn footprint(&self, process: &Process) -> Footprint;
}

#[derive(Debug, Default, PartialEq)]
pub struct Survey {
    /// The lease's own processes, parents before their children.
    pub members: Vec<Process>,
    /// Processes that a nested keeper is already reclaiming.
    pub awaited: Vec<Process>,
    /// The tops of subtrees that are on the spare list and have no lease yet.
    pub spared: Vec<Process>,
    /// The leases whose subtrees stay.
    pub kept: Vec<Lease>,
}

impl Survey {
    pub fn is_empty(&self) -> bool {
        self.members.is_empty() && self.awaited.is_empty()
    }

    /// The members without ostler's own fronts.
    pub fn workload(&self) -> impl Iterator<Item = &Process> {
        self.members.iter().filter(|member| !member.is_ostler())
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Role {
    Member,
    Awaited,
}

/// Walks the trees under `tops`, which are included. `stop` is why the lease is being reclaimed;
/// without one, the survey only describes.
pub fn survey(world: &impl World, lease: &Lease, tops: &[ProcessId], stop: Option<&Stop>) -> Survey {
    let mut found = Survey::default();
    let mut seen = HashSet::new();
    let mut queue: Vec<(Process, Role)> =
        tops.iter().rev().filter_map(|top| Some((world.process(*top)?, Role::Member))).collect();
    while let Some((process, mut role)) = queue.pop() {
        if !seen.insert(process.id) {
            continue;
        }
        let claim =
            world.claim(&process).filter(|claim| claim.id != lease.id && claim.state() != State::Closed);
        let owner = claim.as_ref().unwrap_or(lease);
        let orphans = if owner.keeper() == Some(process.id) { owner.orphans().to_vec() } else { Vec::new() };
        if let Some(claim) = claim {
            match stop.and_then(|stop| role_of_claimed(world, &claim, stop)) {
                Some(claimed_role) => role = claimed_role,
                None => {
                    found.kept.push(claim);
                    continue;
                }
            }
        } else if !process.is_ostler() && may_spare(lease, &process, stop) && world.is_on_spare_list(&process)
        {
            found.spared.push(process);
            continue;
        }
        queue.extend(orphans.into_iter().filter_map(|orphan| Some((world.process(orphan)?, role))));
        queue.extend(world.children(process.id).into_iter().rev().map(|child| (child, role)));
        match role {
            _ if process.is_ostler_service() => {}
            Role::Member => found.members.push(process),
            Role::Awaited => found.awaited.push(process),
        }
    }
    found
}

/// What becomes of another lease's subtree. `None` keeps it.
fn role_of_claimed(world: &impl World, claim: &Lease, stop: &Stop) -> Option<Role> {
    if claim.is_protected() || matches!(claim.resource, Resource::Custom { .. }) {
        return None;
    }
    if claim.terms.holders().any(|holder| world.liveness(holder) == Liveness::Dead) {
        // Its own keeper has seen the same death, and a second TERM makes some programs skip their clean-up.
        let is_kept = claim.keeper().is_some_and(|keeper| world.liveness(keeper) == Liveness::Alive);
        return Some(if is_kept { Role::Awaited } else { Role::Member });
    }
    (is_unplaced(claim) && stop.reason == Reason::SessionEnd).then_some(Role::Member)
}

/// No daemon has placed its session and it has no holder, so only the tree around it can end it.
pub fn is_unplaced(lease: &Lease) -> bool {
    lease.terms.revision == 0
        && lease.terms.holders().next().is_none()
        && lease.session != DEFAULT_SESSION
        && !lease.is_protected()
}

/// A name never spares the very process that someone registered, or asked to end.
fn may_spare(lease: &Lease, process: &Process, stop: Option<&Stop>) -> bool {
    if lease.root() != Some(process.id) {
        return lease.terms.policy != crate::model::lease::Policy::System;
    }
    let is_incidental = stop
        .is_some_and(|stop| matches!(stop.reason, Reason::SessionEnd | Reason::Ttl | Reason::MemoryPressure));
    is_incidental && lease.command().is_some_and(|command| !command.holds_session)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::fixtures::{FakeWorld, command_lease, id, process_lease, seeded};
    use crate::model::lease::Policy;
    use crate::model::process::KEEPER_NAME;
    use crate::model::session::Link;

    fn pids(processes: &[Process]) -> Vec<u32> {
        processes.iter().map(|process| process.id.pid).collect()
    }

    fn ending(world: &FakeWorld, reason: Reason) -> Survey {
        survey(world, &command_lease("outer", 10, 11), &[id(10)], Some(&reason.by("test")))
    }

    /// Keeper 10 runs 11, which started keeper 20 of another lease, which runs 21.
    fn nested(policy: Policy, holder: Option<u32>) -> FakeWorld {
        let mut world = FakeWorld::of(&[
            (5, 1, "host"),
            (10, 1, KEEPER_NAME),
            (11, 10, "sh"),
            (20, 11, KEEPER_NAME),
            (21, 20, "x"),
        ]);
        let mut inner = command_lease("inner", 20, 21);
        inner.terms.policy = policy;
        inner.terms.lineage = vec![Link { session: "s".into(), holder: holder.map(id) }];
        world.claims.insert(20, inner);
        world
    }

    #[test]
    fn a_pin_holds_even_when_its_holder_is_dead() {
        let found = ending(&nested(Policy::Pinned, Some(99)), Reason::SessionEnd);
        assert_eq!((pids(&found.members), found.awaited.len(), found.kept.len()), (vec![11], 0, 1));
    }

    #[test]
    fn a_nested_lease_goes_by_its_own_holder() {
        assert_eq!(ending(&nested(Policy::Session, Some(5)), Reason::SessionEnd).kept.len(), 1);
        assert_eq!(pids(&ending(&nested(Policy::Session, Some(99)), Reason::SessionEnd).awaited), [21]);
    }

    #[test]
    fn a_holder_that_cannot_be_read_is_not_dead() {
        let mut world = nested(Policy::Session, Some(99));
        world.unreadable.push(99);
        assert_eq!(ending(&world, Reason::SessionEnd).kept.len(), 1);
    }

    #[test]
    fn a_nested_lease_of_a_session_that_is_known_to_have_no_holder_stays() {
        let mut world = nested(Policy::Session, None);
        world.claims.values_mut().for_each(|inner| inner.terms.revision = 1);
        assert_eq!(pids(&ending(&world, Reason::SessionEnd).members), [11]);
    }

    #[test]
    fn a_nested_lease_that_no_daemon_has_placed_ends_with_the_session_only() {
        assert_eq!(pids(&ending(&nested(Policy::Session, None), Reason::SessionEnd).members), [11, 21]);
        assert_eq!(pids(&ending(&nested(Policy::Session, None), Reason::Ttl).members), [11]);
    }

    #[test]
    fn a_spared_program_keeps_its_descendants_unless_it_is_what_was_released() {
        let world =
            FakeWorld::of(&[(10, 1, KEEPER_NAME), (11, 10, "spared"), (12, 11, "sh"), (13, 10, "sleep")]);
        let at_session_end = ending(&world, Reason::SessionEnd);
        assert_eq!((pids(&at_session_end.spared), pids(&at_session_end.members)), (vec![11], vec![13]));
        assert_eq!(pids(&ending(&world, Reason::Release).members), [11, 12, 13]);
    }

    proptest! {
        #![proptest_config(seeded())]
        #[test]
        fn members_are_exactly_the_unprotected_descendants(
            nodes in prop::collection::vec((any::<prop::sample::Index>(), 0..8u8), 1..40),
        ) {
            // Pid 2 is the keeper and pid 3 a stranger; each further process hangs under an earlier one.
            let mut rows = vec![(2, 1, KEEPER_NAME), (3, 1, "stranger")];
            let mut owned = vec![true, false];
            let mut pins = Vec::new();
            for (parent, kind) in nodes {
                let (parent, pid) = (parent.index(rows.len()), rows.len() as u32 + 2);
                rows.push((pid, rows[parent].0, if kind == 0 { "spared" } else { "work" }));
                owned.push(owned[parent] && kind > 1);
                pins.extend((kind == 1).then_some(pid));
            }
            let mut world = FakeWorld::of(&rows);
            for pid in pins {
                let mut pin = process_lease(&format!("pin{pid}"), pid);
                pin.terms.policy = Policy::Pinned;
                world.claims.insert(pid, pin);
            }
            let stop = Reason::SessionEnd.by("test");
            let mut members = pids(&survey(&world, &command_lease("l", 2, 999), &[id(2)], Some(&stop)).members);
            members.sort_unstable();
            let expected: Vec<u32> = rows.iter().zip(owned).skip(1).filter(|row| row.1).map(|row| row.0.0).collect();
            prop_assert_eq!(members, expected);
        }
    }
}

//! Sorting a process tree into what a lease owns and what it must leave alone.

use std::collections::{HashMap, HashSet};

use crate::model::lease::{Lease, Reason, State, Stop};
use crate::model::process::{Children, Liveness, Process, ProcessId, Seen, Unreadable};
use crate::model::session::{DEFAULT_SESSION, LEASE_VARIABLE};

/// The machine, as far as a walk of a tree looks at it.
pub trait World {
    /// `None` if it is surely gone.
    fn process(&self, id: ProcessId) -> Seen<Option<Process>>;
    fn children(&self, parent: ProcessId) -> Children;
    fn liveness(&self, id: ProcessId) -> Liveness;
    /// The lease whose tree starts at this process.
    fn claim(&self, process: &Process) -> Seen<Option<Lease>>;
    /// A variable as it was when the process started.
    fn variable(&self, process: &Process, name: &str) -> Seen<Option<String>>;
    fn lease(&self, id: &str) -> Seen<Option<Lease>>;
    fn is_on_spare_list(&self, process: &Process) -> Seen<bool>;
    /// Whether whoever looks will reclaim this other lease too, when its time comes.
    fn looks_after(&self, _other: &Lease) -> bool {
        false
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Snapshot {
    /// The lease's own processes, parents before their children.
    pub members: Vec<Process>,
    /// Processes that a nested keeper is to reclaim.
    pub awaited: Vec<Process>,
    /// The tops of subtrees that are on the spare list and have no lease yet.
    pub spared: Vec<Process>,
    /// The leases whose subtrees stay.
    pub kept: Vec<Lease>,
    /// The tops of subtrees that stay because a lease's terms say so, though their records do not.
    pub pinned: Vec<Process>,
    /// Nested keepers whose records are lost, or may be behind. Only they know whether they hold a pin.
    pub silent: Vec<ProcessId>,
    /// Nested keepers whose trees are members or awaited.
    pub entered: Vec<ProcessId>,
    /// What could not be read. Whatever is beneath it is left alone.
    pub unreadable: Vec<Unreadable>,
    /// See [`Children::ended`].
    pub ended: Vec<u32>,
}

impl Snapshot {
    /// Nothing of the lease's was found, and nothing is in doubt.
    pub fn is_empty(&self) -> bool {
        self.members.is_empty() && self.awaited.is_empty() && self.doubt().is_none()
    }

    /// Why a part of the tree is unknown, if one is.
    pub fn doubt(&self) -> Option<String> {
        let silent =
            |keeper: &ProcessId| format!("keeper {} has not said whether it holds a pin", keeper.pid);
        self.silent.first().map(silent).or_else(|| self.unreadable.first().map(Unreadable::to_string))
    }

    /// Whether the tree is gone. A process moves up when its parent ends, and a walk can miss it then. So
    /// it takes two empty snapshots, with no death in between.
    pub fn confirms(&self, earlier: &Self) -> bool {
        let ended: HashSet<&u32> = earlier.ended.iter().collect();
        self.is_empty() && earlier.is_empty() && self.ended.iter().all(|pid| ended.contains(pid))
    }

    /// The members without ostler's own fronts.
    pub fn workload(&self) -> impl Iterator<Item = &Process> {
        self.members.iter().filter(|member| !member.is_ostler())
    }

    pub(super) fn note<T>(&mut self, seen: Seen<T>) -> Option<T> {
        seen.map_err(|why| self.unreadable.push(why)).ok()
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Standing {
    Member,
    Awaited,
}

/// Walks the trees under `tops`, which are included and name parents first. `stop` is why the lease is being reclaimed;
/// without one, the snapshot only describes.
pub fn snapshot(world: &impl World, lease: &Lease, tops: &[ProcessId], stop: Option<&Stop>) -> Snapshot {
    let (pins, adopters, marked) = (lease.terms.pins.clone(), HashMap::new(), HashMap::new());
    let mut walk =
        Walk { world, lease, stop, pins, adopters, marked, queue: Vec::new(), found: Snapshot::default() };
    walk.enqueue(tops, Standing::Member);
    let (mut seen, mut left_alone) = (HashSet::new(), HashSet::new());
    while let Some((process, standing)) = walk.queue.pop() {
        if !seen.insert(process.id) {
            continue;
        }
        // A top may lie beneath a process that has been pinned since it was first met.
        let (pid, is_beneath) = (process.id.pid, left_alone.contains(&process.parent));
        let visited = if is_beneath { Ok(false) } else { walk.visit(process, standing) };
        if walk.found.note(visited) != Some(true) {
            left_alone.insert(pid);
        }
    }
    // The end of its front would cancel a command that has gone along with its conversation.
    let moved = walk.found.kept.iter().filter(|kept| kept.terms.has_moved);
    let fronts: Vec<ProcessId> = moved.filter_map(|kept| kept.command()?.front).collect();
    walk.found.members.retain(|member| !fronts.contains(&member.id));
    walk.found
}

struct Walk<'a, W> {
    world: &'a W,
    lease: &'a Lease,
    stop: Option<&'a Stop>,
    /// Those of this lease, and of the nested ones that the walk has entered.
    pins: Vec<ProcessId>,
    /// The pid of each front and keeper that the walk has entered, and the id of the lease that it is in.
    adopters: HashMap<u32, String>,
    /// What [`Self::lease_that_lost`] has found for each marker.
    marked: HashMap<String, Option<Lease>>,
    queue: Vec<(Process, Standing)>,
    found: Snapshot,
}

impl<W: World> Walk<'_, W> {
    fn enqueue(&mut self, ids: &[ProcessId], standing: Standing) {
        for id in ids.iter().rev() {
            if let Some(Some(process)) = self.found.note(self.world.process(*id)) {
                self.queue.push((process, standing));
            }
        }
    }

    /// Returns whether the walk goes on beneath it.
    fn visit(&mut self, process: Process, mut standing: Standing) -> Seen<bool> {
        let (world, lease) = (self.world, self.lease);
        let is_own_keeper = lease.keeper() == Some(process.id);
        let claim = match if is_own_keeper { Ok(None) } else { world.claim(&process) } {
            Ok(None) | Err(_) if process.is_keeper() && !is_own_keeper => {
                let children = world.children(process.id);
                if !children.alive.is_empty() || !children.unreadable.is_empty() {
                    self.found.silent.push(process.id);
                }
                self.found.ended.extend(children.ended);
                return Ok(false);
            }
            claim => claim.map(|it| it.filter(|it| it.id != lease.id && it.state() != State::Closed)),
        };
        if self.pins.contains(&process.id) && !matches!(&claim, Ok(Some(claim)) if claim.is_protected()) {
            self.found.pinned.push(process);
            return Ok(false);
        }
        let claim = claim?;
        if claim.is_none()
            && let Some(other) = self.lease_that_lost(&process)?
            && (world.looks_after(&other) || self.standing_of(&other).is_none())
        {
            self.found.kept.push(other);
            return Ok(false);
        }
        let owner = claim.as_ref().unwrap_or(lease);
        let is_keeper = owner.keeper() == Some(process.id);
        // A keeper has children of its own too, so only a reclaim takes the time to ask whose they are.
        let may_have_adopted = if is_keeper { self.stop.is_some() } else { process.is_ostler() };
        if may_have_adopted {
            self.adopters.insert(process.id.pid, owner.id.clone());
        }
        let orphans = if is_keeper { owner.orphans().to_vec() } else { Vec::new() };
        if let Some(claim) = claim {
            let Some(claimed) = self.standing_of(&claim) else {
                self.found.kept.push(claim);
                return Ok(false);
            };
            standing = claimed;
            self.found.entered.extend(is_keeper.then_some(process.id));
            self.pins.extend(claim.terms.pins);
        } else if !process.is_ostler()
            && may_spare(lease, &process, self.stop)
            && world.is_on_spare_list(&process)?
        {
            self.found.spared.push(process);
            return Ok(false);
        }
        self.enqueue(&orphans, standing);
        let Children { alive, ended, unreadable } = world.children(process.id);
        self.queue.extend(alive.into_iter().rev().map(|child| (child, standing)));
        self.found.ended.extend(ended);
        self.found.unreadable.extend(unreadable);
        match standing {
            _ if is_keeper || process.is_ostler_service() => {}
            Standing::Member => self.found.members.push(process),
            Standing::Awaited => self.found.awaited.push(process),
        }
        Ok(true)
    }

    /// What a killed keeper leaves falls to its front or the keeper around it, and has no record until a daemon has
    /// found it. Its marker still tells whose it is.
    fn lease_that_lost(&mut self, process: &Process) -> Seen<Option<Lease>> {
        let Some(adopter) = self.adopters.get(&process.parent) else {
            return Ok(None);
        };
        let Some(id) = self.world.variable(process, LEASE_VARIABLE)?.filter(|id| id != adopter) else {
            return Ok(None);
        };
        if !self.marked.contains_key(&id) {
            let has_lost_keeper = |other: &Lease| {
                other.keeper().is_some_and(|keeper| self.world.liveness(keeper) != Liveness::Alive)
            };
            let found =
                self.world.lease(&id)?.filter(|it| it.id != self.lease.id && it.state() != State::Closed);
            self.marked.insert(id.clone(), found.filter(has_lost_keeper));
        }
        Ok(self.marked[&id].clone())
    }

    /// What becomes of another lease's subtree. `None` keeps it.
    fn standing_of(&mut self, claim: &Lease) -> Option<Standing> {
        let stop = self.stop?;
        if claim.is_protected() || claim.needs_clean_up() || claim.delay().is_some() {
            return None;
        }
        let is_dead = |id| self.world.liveness(id) == Liveness::Dead;
        if !claim.terms.holders().any(is_dead) {
            return (is_unplaced(claim) && stop.reason == Reason::SessionEnd).then_some(Standing::Member);
        }
        let Some(keeper) = claim.keeper().filter(|keeper| !is_dead(*keeper)) else {
            return Some(Standing::Member);
        };
        // That keeper has seen the same death. If it has not acted on it, it may know of a pin.
        if claim.terms.stop.is_none() {
            self.found.silent.push(keeper);
        }
        // A second TERM makes some programs skip their clean-up.
        Some(Standing::Awaited)
    }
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

    fn ending(world: &FakeWorld, reason: Reason) -> Snapshot {
        snapshot(world, &command_lease("outer", 10, 11), &[id(10)], Some(&reason.by("test")))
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

    #[test]
    fn what_a_keeper_without_a_record_holds_is_left_alone_and_in_doubt() {
        let (mut lost, mut damaged) = (nested(Policy::Pinned, None), nested(Policy::Pinned, None));
        lost.claims.clear();
        damaged.damaged.push(20);
        for found in [lost, damaged].map(|world| ending(&world, Reason::SessionEnd)) {
            assert_eq!(
                (pids(&found.members), found.awaited.len(), found.silent),
                (vec![11], 0, vec![id(20)])
            );
        }
    }

    #[test]
    fn a_keeper_that_has_not_acted_on_its_holders_death_may_know_of_a_pin() {
        let mut world = nested(Policy::Session, Some(99));
        assert_eq!(ending(&world, Reason::SessionEnd).silent, [id(20)]);
        world.claims.get_mut(&20).unwrap().terms.stop = Some(Stop::holder_gone(id(99)));
        assert_eq!(ending(&world, Reason::SessionEnd).silent, []);
    }

    #[test]
    fn what_cannot_be_read_is_neither_a_member_nor_gone() {
        let mut world = FakeWorld::of(&[(10, 1, KEEPER_NAME), (11, 10, "a"), (12, 11, "b"), (13, 10, "c")]);
        world.damaged.push(11);
        assert_eq!(pids(&ending(&world, Reason::Release).members), [13]);
        for unreadable in [13, 10] {
            world.unreadable.push(unreadable);
            let found = ending(&world, Reason::Release);
            assert!(found.members.is_empty() && !found.is_empty());
        }
    }

    #[test]
    fn a_program_that_is_only_named_like_a_keeper_is_a_member() {
        let mut world = FakeWorld::of(&[(10, 1, KEEPER_NAME), (11, 10, KEEPER_NAME)]);
        world.processes[1].is_ours = false;
        assert_eq!(ending(&world, Reason::Release).workload().count(), 1);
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
            let mut members = pids(&snapshot(&world, &command_lease("l", 2, 999), &[id(2)], Some(&stop)).members);
            members.sort_unstable();
            let expected: Vec<u32> = rows.iter().zip(owned).skip(1).filter(|row| row.1).map(|row| row.0.0).collect();
            prop_assert_eq!(members, expected);
        }
    }
}

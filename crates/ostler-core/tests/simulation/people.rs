//! What agents and people do: start commands, register processes, pin, release and end.

use std::time::Duration;

use ostler_core::lifecycle::Answer;
use ostler_core::model::lease::{Command, Lease, Policy, Resource, id_from};
use ostler_core::model::session::Owner;
use ostler_core::protocol::{Ending, Registration, Request, Target};

use crate::disk::Record;
use crate::expectations::{KnownLease, KnownSession, session_name};
use crate::kernel::{INIT, Program};
use crate::world::{World, tell};
use crate::{daemon, keeper};

/// What a reply of success promises.
pub enum Wish {
    Nothing,
    Pin { lease: usize, attempts_to_unpin: u32 },
    Register { lease: usize, pin: bool },
}

pub fn act(world: &mut World) {
    // Some commands cannot start a daemon, as in a sandbox.
    if !world.one_in(5) {
        daemon::start_if_missing(world);
    }
    match world.rng.u8(..20) {
        0..8 => start_command(world),
        8 => start_stranger(world),
        _ if !daemon::is_running(world) => {}
        9..12 => register(world),
        12 => {
            if let Some(session) = world.rng.choice(0..world.expected.sessions.len()) {
                end_session(world, session);
            }
        }
        choice => {
            let Some(lease) = any_lease(world) else { return };
            match choice {
                13..17 => pin(world, lease),
                17 => unpin(world, lease),
                _ => {
                    let force = world.one_in(3);
                    release(world, lease, force);
                }
            }
        }
    }
}

fn any_lease(world: &mut World) -> Option<usize> {
    let (expected, kernel) = (&world.expected, &world.kernel);
    let is_alive =
        |it: &usize| !expected.leases[*it].id.is_empty() && expected.owned(*it, kernel).next().is_some();
    world.rng.choice((0..expected.leases.len()).filter(is_alive).collect::<Vec<_>>())
}

fn any_session(world: &mut World) -> Option<usize> {
    let live = (0..world.expected.sessions.len()).filter(|it| !world.expected.is_over(*it, &world.kernel));
    world.rng.choice(live.collect::<Vec<_>>())
}

fn new_session(world: &mut World, session: KnownSession) -> usize {
    world.expected.sessions.push(session);
    world.expected.sessions.len() - 1
}

fn any_ttl(world: &mut World) -> Option<Duration> {
    world.one_in(4).then(|| Duration::from_secs(world.rng.u64(1..20)))
}

fn start_stranger(world: &mut World) {
    if world.kernel.has_room() {
        let stranger = world.kernel.fork(INIT, Program::Ordinary).id;
        tell!(world, "stranger {} starts", stranger.pid);
    }
}

fn start_command(world: &mut World) {
    if !world.kernel.has_room() {
        return;
    }
    let caller = world.any_worker().filter(|_| !world.one_in(3));
    let (known, program) = (world.expected.leases.len(), world.any_program());
    let keeper = world.kernel.fork(caller.as_ref().map_or(INIT, |it| it.id.pid), Program::Keeper).id;
    // It has to be there when it is let go.
    let root =
        world.kernel.fork(keeper.pid, if program == Program::Restless { Program::Ordinary } else { program });
    (root.command, root.registrations) = (Some(known), Vec::new());
    let root = root.id;

    let joined = any_session(world).filter(|_| !world.one_in(3));
    let holder = match world.rng.u8(..4) {
        _ if joined.is_some() => None,
        0 => None,
        1 => world.kernel.pick(|it| !it.is_ours() && it.command.is_none()).map(|it| it.id),
        _ => Some(root),
    };
    let session =
        joined.unwrap_or_else(|| new_session(world, KnownSession { holder, ..KnownSession::default() }));
    let inherited = caller.as_ref().and_then(|it| it.command).map(|it| world.expected.leases[it].session);
    let owner = Owner {
        session: session_name(session),
        holder,
        parent: None,
        inherited: inherited.map(session_name),
    };

    let id = id_from(std::array::from_fn(|_| world.rng.u8(..)));
    let command = Command { holds_session: holder == Some(root), ..Command::new(keeper, root) };
    let resource = Resource::Command(Box::new(command));
    let mut lease = Lease::new(id.clone(), owner.session.clone(), "work", resource, world.kernel.now());
    (lease.terms.ttl, lease.terms.lineage) = (any_ttl(world), owner.assumed_lineage());
    if world.one_in(8) {
        lease.terms.policy = Policy::Pinned;
    }
    let (from, held_by) = (caller.as_ref().map(|it| it.id.pid), holder.map(|it| it.pid));
    tell!(world, "{from:?} starts {} under keeper {}, in s{session} of {held_by:?}", root.pid, keeper.pid);
    tell!(world, "  as {}, with TTL {:?}", daemon::summary(&lease), lease.terms.ttl);
    world.expected.leases.push(KnownLease {
        keeper: Some(keeper),
        around: caller.into_iter().flat_map(|it| it.registrations.into_iter().chain(it.command)).collect(),
        earliest_expiry: lease.terms.ttl.map(|ttl| world.kernel.awake + ttl),
        may_be_pinned: lease.is_protected(),
        ..KnownLease::new(id, session, root)
    });
    keeper::start(world, known, lease, owner);
}

/// A session that the daemon does not have open becomes a child of the one around its first command.
pub fn note_nesting(world: &mut World, id: &str) {
    let (Some(daemon), Some(lease)) = (&world.daemon, world.expected.find(id)) else { return };
    let leases = &world.expected.leases;
    let session = leases[lease].session;
    let registry = daemon.lifecycle.registry();
    if registry.session(&session_name(session)).is_some() || registry.lease(id).is_some() {
        return;
    }
    let mut around = leases[lease].around.clone();
    while let Some(outer) = around.pop().map(|outer| &leases[outer]) {
        world.expected.sessions[session].parents.push(outer.session);
        around.extend(&outer.around);
    }
}

fn register(world: &mut World) {
    let Some((task, session)) = world.any_worker().zip(any_session(world)) else { return };
    let own = task.command.map(|command| world.expected.leases[command].session);
    let (session, ttl, pin) =
        (own.filter(|_| !world.one_in(4)).unwrap_or(session), any_ttl(world), world.rng.bool());
    let lease = world.expected.leases.len();
    world.expected.leases.push(KnownLease {
        earliest_expiry: ttl.map(|ttl| world.kernel.awake + ttl),
        may_be_pinned: pin,
        ..KnownLease::new(String::new(), session, task.id)
    });
    tell!(world, "{} is registered in s{session}, with TTL {ttl:?} and pin: {pin}", task.id.pid);
    mark_subtree(world, lease);
    let owner = Owner { session: session_name(session), holder: None, parent: None, inherited: None };
    let wanted = Registration {
        owner,
        process: task.id,
        port: None,
        label: None,
        ttl,
        counts_idle_time: false,
        pin,
        force: true,
        model_session: None,
        origin: None,
    };
    daemon::ask(world, None, Request::Register(wanted), Wish::Register { lease, pin });
}

fn mark_subtree(world: &mut World, lease: usize) {
    let mut queue = vec![world.expected.leases[lease].root];
    while let Some(task) = queue.pop().and_then(|id| world.kernel.get_mut(id)) {
        task.registrations.push(lease);
        let id = task.id;
        match world.expected.leases.iter_mut().find(|it| it.keeper == Some(id)) {
            Some(command) => command.around.push(lease),
            None => queue.extend(world.kernel.children(id.pid).map(|child| child.id)),
        }
    }
}

fn target(world: &World, lease: usize, force: bool) -> Target {
    Target { id: world.expected.leases[lease].id.clone(), force, ..Target::default() }
}

fn pin(world: &mut World, lease: usize) {
    let known = &mut world.expected.leases[lease];
    known.may_be_pinned = true;
    let wish = Wish::Pin { lease, attempts_to_unpin: known.attempts_to_unpin };
    tell!(world, "pin {}", world.expected.leases[lease].id);
    daemon::ask(world, None, Request::Pin(target(world, lease, false)), wish);
}

fn take_back_pin(known: &mut KnownLease) {
    known.is_pinned = false;
    known.attempts_to_unpin += 1;
}

fn unpin(world: &mut World, lease: usize) {
    take_back_pin(&mut world.expected.leases[lease]);
    tell!(world, "unpin {}", world.expected.leases[lease].id);
    daemon::ask(world, None, Request::Unpin(target(world, lease, false)), Wish::Nothing);
}

/// With force, and also those whose registration had no reply.
pub fn release_all(world: &mut World) {
    for known in &mut world.expected.leases {
        take_back_pin(known);
        known.was_released = true;
    }
    let listed = world.daemon.iter().flat_map(|daemon| daemon.lifecycle.registry().leases());
    let ids: Vec<String> =
        listed.filter(|it| it.terms.policy != Policy::System).map(|it| it.id.clone()).collect();
    for id in ids {
        tell!(world, "release {id}, with force");
        daemon::ask(
            world,
            None,
            Request::Release(Target { id, force: true, ..Target::default() }),
            Wish::Nothing,
        );
    }
}

fn release(world: &mut World, lease: usize, force: bool) {
    let known = &mut world.expected.leases[lease];
    if force {
        take_back_pin(known);
    }
    known.was_released |= !known.is_pinned;
    tell!(world, "release {}, with force: {force}", world.expected.leases[lease].id);
    daemon::ask(world, None, Request::Release(target(world, lease, force)), Wish::Nothing);
}

pub fn end_session(world: &mut World, session: usize) {
    world.expected.sessions[session].was_ended = true;
    tell!(world, "end s{session}");
    let ending = Ending { session: session_name(session), ..Ending::default() };
    daemon::ask(world, None, Request::End(ending), Wish::Nothing);
}

/// `answer` is `None` for a failure.
pub fn hear(world: &mut World, wish: Wish, answer: Option<Answer>) {
    match (wish, answer) {
        (Wish::Pin { lease, attempts_to_unpin }, Some(_))
            if world.expected.leases[lease].attempts_to_unpin == attempts_to_unpin =>
        {
            world.expected.confirm_pin(lease);
        }
        (Wish::Register { lease, pin }, Some(Answer::Lease { id, .. })) => {
            let known = &mut world.expected.leases[lease];
            let recorded = world.disk.records.get(&known.root).and_then(Record::lease);
            (known.has_lost_record, known.id) = (recorded.is_none_or(|it| it.id != id), id);
            if pin {
                world.expected.confirm_pin(lease);
            }
        }
        (Wish::Register { lease, .. }, None) => {
            world.kernel.tasks.values_mut().for_each(|task| task.registrations.retain(|it| *it != lease));
        }
        _ => {}
    }
}

//! The daemon's loop around the core's [`Lifecycle`], and its connections.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use ostler_core::lifecycle::registry::Registry;
use ostler_core::lifecycle::{Action, Answer, Caller, Input, Lifecycle, Peer};
use ostler_core::model::lease::{Lease, State};
use ostler_core::model::process::ProcessId;
use ostler_core::protocol::{Event, Request};

use crate::keeper::Message;
use crate::kernel::{INIT, Program};
use crate::people::{self, Wish};
use crate::world::{World, tell};

pub struct Daemon {
    pub id: ProcessId,
    pub lifecycle: Lifecycle,
    connections: BTreeMap<Peer, Connection>,
    last_peer: Peer,
    /// The requests of people that have had no reply.
    wishes: BTreeMap<Peer, Wish>,
    unstored_leases: BTreeSet<String>,
    unstored_sessions: BTreeSet<String>,
    /// So many more actions are carried out before it is killed.
    actions_left: Option<u32>,
}

struct Connection {
    pid: u32,
    unread: VecDeque<Request>,
    is_closed: bool,
}

pub fn summary(lease: &Lease) -> String {
    let (terms, stop) = (&lease.terms, lease.terms.stop.as_ref().map(|stop| stop.reason));
    let pins: Vec<u32> = terms.pins.iter().map(|pin| pin.pid).collect();
    format!("{} {:?} r{} {:?} {stop:?} pins {pins:?}", lease.id, lease.state(), terms.revision, terms.policy)
}

/// As any command does that finds none.
pub fn start_if_missing(world: &mut World) {
    if world.daemon.is_some() {
        return;
    }
    let id = world.kernel.fork(INIT, Program::Daemon).id;
    tell!(world, "daemon {} starts", id.pid);
    world.expected.counts.daemons += 1;
    let open = world.disk.leases.values().filter(|lease| lease.state() != State::Closed);
    let registry =
        Registry::restore(world.disk.sessions.values().cloned().collect(), open.cloned().collect());
    world.daemon = Some(Daemon {
        id,
        lifecycle: Lifecycle::new(registry),
        connections: BTreeMap::new(),
        last_peer: 0,
        wishes: BTreeMap::new(),
        unstored_leases: BTreeSet::new(),
        unstored_sessions: BTreeSet::new(),
        actions_left: None,
    });
    give(world, Input::Tidy);
}

pub fn kill(world: &mut World) {
    let Some(daemon) = world.daemon.take() else { return };
    tell!(world, "the daemon is killed");
    world.expected.has_lost_ledger |= !daemon.unstored_leases.is_empty();
    world.keepers.iter_mut().for_each(|keeper| keeper.peer = None);
    world.end(daemon.id);
}

pub fn kill_in_mid_step(world: &mut World) {
    if let Some(daemon) = &mut world.daemon {
        daemon.actions_left = Some(world.rng.u32(..6));
    }
}

pub fn connect(world: &mut World, keeper: ProcessId) -> Option<Peer> {
    let daemon = world.daemon.as_mut()?;
    daemon.last_peer += 1;
    let connection = Connection { pid: keeper.pid, unread: VecDeque::new(), is_closed: false };
    daemon.connections.insert(daemon.last_peer, connection);
    Some(daemon.last_peer)
}

fn connection(world: &mut World, peer: Option<Peer>) -> Option<&mut Connection> {
    world.daemon.as_mut()?.connections.get_mut(&peer?)
}

pub fn send(world: &mut World, peer: Option<Peer>, request: Request) {
    if let Some(connection) = connection(world, peer) {
        connection.unread.push_back(request);
    }
}

pub fn hang_up(world: &mut World, peer: Option<Peer>) {
    if let Some(connection) = connection(world, peer) {
        connection.is_closed = true;
    }
}

pub fn has_heard_all(world: &mut World, peer: Option<Peer>) -> bool {
    connection(world, peer).is_some_and(|connection| connection.unread.is_empty())
}

/// Whatever was under way in either direction is lost.
pub fn break_connection(world: &mut World) {
    let Some(keeper) = world.rng.choice(&mut world.keepers) else { return };
    if keeper.inbox.drain(..).count() > 0 {
        world.expected.leases[keeper.known].holders = keeper.state.lease.terms.holders().collect();
    }
    let (id, peer) = (keeper.id, keeper.peer.take());
    tell!(world, "the connection of keeper {} breaks", id.pid);
    if let Some(connection) = connection(world, peer) {
        (connection.unread, connection.is_closed) = (VecDeque::new(), true);
    }
}

pub fn is_running(world: &World) -> bool {
    world.daemon.as_ref().is_some_and(|daemon| world.kernel.can_run(daemon.id))
}

/// A person's request, whose reply goes to [`people::hear`].
pub fn ask(world: &mut World, pid: Option<u32>, request: Request, wish: Wish) {
    let Some(daemon) = &mut world.daemon else { return };
    daemon.last_peer += 1;
    let caller = Caller { peer: daemon.last_peer, request: Some(1), pid };
    daemon.wishes.insert(caller.peer, wish);
    give(world, Input::Request(caller, Box::new(request)));
}

/// Takes up one of the things that are waiting.
pub fn run(world: &mut World) {
    match world.rng.u8(..100) {
        _ if !is_running(world) => {}
        0 => give(world, Input::Tidy),
        1..25 => tick(world),
        25..45 => hear_deaths(world),
        _ => _ = read_one(world),
    }
}

pub fn run_everything(world: &mut World) {
    while read_one(world) {}
    hear_deaths(world);
    tick(world);
}

fn tick(world: &mut World) {
    let due = world.daemon.as_ref().and_then(|daemon| daemon.lifecycle.next_due(&world.settings));
    if due.is_some_and(|due| due <= world.kernel.awake) {
        give(world, Input::Tick);
    }
}

fn hear_deaths(world: &mut World) {
    let Some(daemon) = &world.daemon else { return };
    let dead: Vec<ProcessId> =
        daemon.lifecycle.registry().watched().filter(|it| !world.kernel.is_alive(*it)).collect();
    if !dead.is_empty() {
        tell!(world, "the daemon sees {:?} dead", dead.iter().map(|it| it.pid).collect::<Vec<_>>());
        give(world, Input::Died(dead));
    }
}

fn read_one(world: &mut World) -> bool {
    let Some(daemon) = &mut world.daemon else { return false };
    let ready = daemon.connections.iter_mut().filter(|(_, it)| it.is_closed || !it.unread.is_empty());
    let Some((&peer, connection)) = world.rng.choice(ready.collect::<Vec<_>>()) else { return false };
    let pid = connection.pid;
    let Some(request) = connection.unread.pop_front() else {
        daemon.connections.remove(&peer);
        give(world, Input::Disconnected(peer));
        return true;
    };
    let caller =
        Caller { peer, request: matches!(request, Request::Attach { .. }).then_some(1), pid: Some(pid) };
    tell!(world, "the daemon reads from keeper {pid}");
    if let Request::Attach { lease, .. } | Request::Report { lease } = &request {
        people::note_nesting(world, &lease.id);
    }
    give(world, Input::Request(caller, Box::new(request)));
    true
}

/// One round of the loop. Replies go out once the ledger has been written.
pub fn give(world: &mut World, input: Input) {
    if matches!(input, Input::Tidy) {
        let recorded = world.disk.records.values().filter_map(|record| Some(record.lease()?.id.clone()));
        recorded.collect::<Vec<_>>().iter().for_each(|id| people::note_nesting(world, id));
    }
    let (mut replies, mut next) = (Vec::new(), Some(input));
    while let Some((input, mut daemon)) = next.take().and_then(|input| Some((input, world.daemon.take()?))) {
        let actions = world.look(daemon.id, |view, settings| daemon.lifecycle.step(input, view, settings));
        let is_alive = actions.into_iter().all(|action| daemon.carry_out(world, action, &mut replies));
        let changes = daemon.lifecycle.registry_mut().take_changes();
        for lease in changes.leases.iter().filter_map(|id| daemon.lifecycle.registry().lease(id)) {
            tell!(world, "the daemon has {}", summary(lease));
            world.expected.check_outcome(lease, &world.kernel);
        }
        daemon.unstored_leases.extend(changes.leases);
        daemon.unstored_sessions.extend(changes.sessions);
        if !is_alive {
            world.daemon = Some(daemon);
            return kill(world);
        }
        next = if daemon.lifecycle.is_settled() {
            daemon.store(world).map(Input::Stored)
        } else {
            Some(Input::Settle)
        };
        world.daemon = Some(daemon);
    }
    for (wish, answer) in replies {
        people::hear(world, wish, answer);
    }
}

impl Daemon {
    /// Returns whether it still lives.
    fn carry_out(
        &mut self,
        world: &mut World,
        action: Action,
        replies: &mut Vec<(Wish, Option<Answer>)>,
    ) -> bool {
        match &mut self.actions_left {
            Some(0) => return false,
            Some(left) => *left -= 1,
            None => {}
        }
        match action {
            Action::Signal { signal, targets, .. } => world.signal(None, signal, &targets),
            Action::Tell(peer, Event::Terms(terms)) => post(world, peer, Message::Terms(*terms)),
            Action::Reply(caller, answer) => {
                tell!(world, "the daemon replies {:?}", answer.as_ref().map(drop).map_err(|it| &it.message));
                match (self.wishes.remove(&caller.peer), answer) {
                    (Some(wish), answer) => replies.push((wish, answer.ok())),
                    (None, Ok(Answer::Terms { terms, .. })) => {
                        post(world, caller.peer, Message::Granted(*terms))
                    }
                    (None, _) => post(world, caller.peer, Message::Refused),
                }
            }
            Action::WriteRecord { top, lease } => {
                tell!(world, "the daemon writes the record of {}: {}", top.pid, summary(&lease));
                if !world.disk.replace(top, &lease) {
                    world.expected.note_lost_record(&lease.id);
                }
            }
            Action::RemoveRecord(top) => {
                tell!(world, "the daemon removes the record of {}", top.pid);
                world.disk.records.remove(&top);
            }
            Action::Retired(_) => world.expected.counts.closed += 1,
            Action::Fault { message, .. } => tell!(world, "the daemon notes: {message}"),
            Action::Tell(..) | Action::Changed(_) | Action::Spared { .. } => {}
        }
        true
    }

    /// Gives the leases that were written, if any were.
    fn store(&mut self, world: &mut World) -> Option<Vec<String>> {
        if world.disk.is_full {
            return None;
        }
        let registry = self.lifecycle.registry();
        for id in std::mem::take(&mut self.unstored_sessions) {
            match registry.session(&id) {
                Some(session) => world.disk.sessions.insert(id, session.clone()),
                None => world.disk.sessions.remove(&id),
            };
        }
        let ids: Vec<String> = std::mem::take(&mut self.unstored_leases).into_iter().collect();
        for lease in ids.iter().filter_map(|id| registry.lease(id)) {
            world.disk.leases.insert(lease.id.clone(), lease.clone());
        }
        (!ids.is_empty()).then_some(ids)
    }
}

fn post(world: &mut World, peer: Peer, message: Message) {
    if let Some(keeper) = world.keepers.iter_mut().find(|keeper| keeper.peer == Some(peer)) {
        if let Message::Granted(terms) | Message::Terms(terms) = &message {
            world.expected.leases[keeper.known].holders = terms.holders().collect();
        }
        keeper.inbox.push_back(message);
    }
}

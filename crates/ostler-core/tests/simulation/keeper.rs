//! A keeper's loop around the core's [`KeeperState`], in the order of the real one.

use std::collections::VecDeque;
use std::time::Duration;

use ostler_core::keeper::{KeeperState, REDIAL_PERIOD};
use ostler_core::lifecycle::Peer;
use ostler_core::model::lease::{Lease, Outcome, Spared, State, Stop, Terms};
use ostler_core::model::process::{Exit, ProcessId};
use ostler_core::model::session::Owner;
use ostler_core::model::time::Awake;
use ostler_core::protocol::Request;
use ostler_core::tree::snapshot::{Snapshot, is_unplaced, snapshot};

use crate::daemon;
use crate::disk::Record;
use crate::world::{World, tell};

const PATIENCE: Duration = Duration::from_secs(1);

pub enum Message {
    Granted(Terms),
    Refused,
    Terms(Terms),
}

pub struct Keeper {
    pub id: ProcessId,
    pub state: KeeperState,
    pub peer: Option<Peer>,
    pub inbox: VecDeque<Message>,
    /// Its place among the expected leases.
    pub known: usize,
    root: ProcessId,
    attaching_until: Option<Awake>,
    /// A keeper of an earlier release does.
    ignores_late_reply: bool,
    has_file: bool,
    dialled: Awake,
}

pub fn start(world: &mut World, known: usize, lease: Lease, owner: Owner) {
    let (id, root) = (lease.keeper().expect("a command"), world.expected.leases[known].root);
    let peer = daemon::connect(world, id);
    daemon::send(world, peer, Request::Attach { lease: Box::new(lease.clone()), owner });
    world.keepers.push(Keeper {
        id,
        state: KeeperState::new(lease),
        peer,
        inbox: VecDeque::new(),
        known,
        root,
        attaching_until: Some(world.kernel.awake + PATIENCE),
        ignores_late_reply: world.rng.bool(),
        has_file: false,
        dialled: world.kernel.awake,
    });
}

pub fn run_one(world: &mut World) {
    if !world.keepers.is_empty() {
        let keeper = world.keepers[world.rng.usize(..world.keepers.len())].id;
        run(world, keeper);
    }
}

pub fn run(world: &mut World, id: ProcessId) {
    let Some(place) = world.keepers.iter().position(|it| it.id == id && world.kernel.can_run(id)) else {
        return;
    };
    let mut keeper = world.keepers.swap_remove(place);
    let stays = if keeper.is_attaching() { keeper.begin(world) } else { keeper.take_turn(world) };
    world.keepers.push(keeper);
    if !stays {
        leave(world, id);
    }
}

pub fn leave(world: &mut World, id: ProcessId) {
    let peer = world.keepers.extract_if(.., |keeper| keeper.id == id).next().and_then(|keeper| keeper.peer);
    daemon::hang_up(world, peer);
    world.end(id);
}

impl Keeper {
    pub fn is_attaching(&self) -> bool {
        self.attaching_until.is_some()
    }

    pub fn holds_back(&self, process: ProcessId) -> bool {
        self.is_attaching() && self.root == process
    }

    fn begin(&mut self, world: &mut World) -> bool {
        let is_granted = match self.inbox.pop_front() {
            Some(Message::Refused) => {
                world.end(self.root);
                return false;
            }
            Some(Message::Granted(terms) | Message::Terms(terms)) => self.state.take_terms(terms),
            None if self.peer.is_some() && self.attaching_until > Some(world.kernel.awake) => return true,
            None => false,
        };
        tell!(world, "keeper {} begins, with terms: {is_granted}", self.id.pid);
        self.attaching_until = None;
        self.write_record(world);
        // Without a record, its caller is warned that the pin may not hold.
        if self.state.lease.is_protected()
            && self.has_file
            && world.expected.leases[self.known].attempts_to_unpin == 0
        {
            world.expected.confirm_pin(self.known);
        }
        if self.peer.is_none() {
            self.reconnect(world);
        } else if !is_granted {
            self.report(world);
        }
        true
    }

    fn take_turn(&mut self, world: &mut World) -> bool {
        self.listen(world);
        let is_nudged = world.kernel.get_mut(self.id).is_some_and(|own| std::mem::take(&mut own.is_nudged));
        if is_nudged || (self.peer.is_none() && self.dialled + REDIAL_PERIOD <= world.kernel.awake) {
            self.reconnect(world);
            if is_nudged || self.peer.is_some() {
                self.has_file |= world.disk.replace(self.id, &self.state.lease);
            }
        }
        self.hear_children(world);
        self.continue_reclaim(world);
        if daemon::has_heard_all(world, self.peer) {
            world.expected.leases[self.known].is_placed = true;
        }
        self.state.lease.state() != State::Closed || world.kernel.is_alive(self.root)
    }

    fn listen(&mut self, world: &mut World) {
        while let Some(message) = self.inbox.pop_front() {
            let terms = match message {
                Message::Granted(_) if self.ignores_late_reply => continue,
                Message::Refused => continue,
                Message::Granted(terms) | Message::Terms(terms) => terms,
            };
            if self.state.take_terms(terms) {
                self.publish(world);
            }
        }
        let dead = self.state.holders().find(|holder| !world.kernel.is_alive(*holder));
        if dead.is_some_and(|holder| self.state.stop(Stop::holder_gone(holder)))
            || self.state.expire(world.kernel.awake, false)
        {
            self.publish(world);
        }
    }

    fn hear_children(&mut self, world: &mut World) {
        if !world.kernel.get_mut(self.id).is_some_and(|own| std::mem::take(&mut own.has_lost_child)) {
            return;
        }
        let had_exited = self.state.lease.command().is_some_and(|command| command.exit.is_some());
        if world.kernel.is_alive(self.root) {
            return;
        }
        if !had_exited {
            self.state.root_ended(Exit::Code(0), world.kernel.now());
        }
        let (has_children, now) = (world.kernel.children(self.id.pid).next().is_some(), world.kernel.now());
        let mut latest = Snapshot::default();
        let look = || {
            latest = world.look(self.id, |view, _| snapshot(view, &self.state.lease, &[self.id], None));
            latest.clone()
        };
        let outcome = self.state.is_over(has_children, look, now);
        self.note_spared(&latest);
        match outcome {
            Some(outcome) => self.conclude(world, outcome),
            None if !had_exited => self.publish(world),
            None => {}
        }
    }

    fn continue_reclaim(&mut self, world: &mut World) {
        if self.state.next_look().is_none_or(|due| world.kernel.awake < due) {
            return;
        }
        let found =
            world.look(self.id, |view, _| snapshot(view, &self.state.lease, &[self.id], self.state.order()));
        let now = world.kernel.now();
        let round =
            world.look(self.id, |view, settings| self.state.reclaim(view, &found, settings.grace, now));
        for (signal, targets) in round.signals {
            world.signal(Some(&self.state.lease), signal, &targets);
        }
        if let Some(outcome) = round.outcome {
            self.note_spared(&found);
            self.hear_children(world);
            self.conclude(world, outcome);
        }
    }

    fn note_spared(&mut self, found: &Snapshot) {
        let Some(command) = self.state.lease.command_mut() else { return };
        for process in &found.spared {
            if command.spared.iter().all(|known| known.id != process.id) {
                command.spared.push(Spared { id: process.id, label: process.name.clone() });
            }
        }
    }

    fn conclude(&mut self, world: &mut World, outcome: Outcome) {
        tell!(world, "keeper {} concludes, with failure {:?}", self.id.pid, outcome.failure);
        world.expected.counts.failed += u64::from(outcome.failure.is_some());
        self.state.conclude(outcome);
        world.expected.check_outcome(&self.state.lease, &world.kernel);
        self.publish(world);
    }

    fn publish(&mut self, world: &mut World) {
        tell!(world, "keeper {} has {}", self.id.pid, daemon::summary(&self.state.lease));
        self.write_record(world);
        self.report(world);
    }

    fn write_record(&mut self, world: &mut World) {
        world.expected.leases[self.known].has_lost_record |= world.disk.is_full;
        let recorded = world.disk.records.get(&self.id).and_then(Record::lease);
        if world.disk.is_full && recorded.is_some_and(is_unplaced) && !is_unplaced(&self.state.lease) {
            world.disk.records.remove(&self.id);
            self.has_file = false;
        } else if self.has_file {
            world.disk.append(self.id, &self.state.lease, world.rng.bool());
        } else {
            self.has_file = world.disk.replace(self.id, &self.state.lease);
        }
    }

    fn report(&self, world: &mut World) {
        daemon::send(world, self.peer, Request::Report { lease: Box::new(self.state.lease.clone()) });
    }

    fn reconnect(&mut self, world: &mut World) {
        self.dialled = world.kernel.awake;
        if self.state.lease.state() != State::Closed {
            self.inbox.clear();
            daemon::hang_up(world, self.peer);
            self.peer = daemon::connect(world, self.id);
            self.report(world);
        }
    }
}

//! Stands in for the daemon's loop.

use std::time::Duration;

use crate::fixtures::{FakeWorld, at, command_lease, id};
use crate::lifecycle::registry::Registry;
use crate::lifecycle::{Action, Answer, Caller, Input, Lifecycle, Machine, Peer};
use crate::model::failure::Result;
use crate::model::lease::{Lease, State, Terms};
use crate::model::process::{Process, ProcessId, Seen};
use crate::model::session::Owner;
use crate::model::time::Moment;
use crate::protocol::{Ending, Event, Registration, Request, Target};
use crate::settings::Settings;
use crate::tree::reclaim::Signal;
use crate::tree::snapshot::World;

pub use crate::model::process::KEEPER_NAME as KEEPER;

const CLIENT: Peer = 1000;

impl Machine for FakeWorld {
    fn now(&self) -> Moment {
        at(0).later_by(self.elapsed)
    }

    fn new_id(&self) -> String {
        format!("n{:011}", self.ids_given.replace(self.ids_given.get() + 1))
    }

    fn own_pid(&self) -> u32 {
        2
    }

    fn record(&self, top: ProcessId) -> Seen<Option<Lease>> {
        self.claim(&crate::fixtures::process(top.pid, 1, ""))
    }

    fn records(&self) -> Seen<Vec<(ProcessId, Lease)>> {
        Ok(self.claims.keys().filter_map(|pid| Some((id(*pid), self.record(id(*pid)).ok()??))).collect())
    }

    fn is_record_held(&self, _: ProcessId) -> Seen<bool> {
        Ok(true)
    }

    fn stored(&self, _: &str) -> Seen<Vec<Lease>> {
        Ok(Vec::new())
    }

    fn has_stored_session(&self, _: &str) -> bool {
        false
    }

    fn is_foreign(&self, _: ProcessId) -> bool {
        false
    }

    fn is_in_inner_namespace(&self, _: ProcessId) -> bool {
        false
    }

    fn listens(&self, process: &Process) -> Seen<bool> {
        Ok(process.name == "server")
    }
}

pub struct Rig {
    pub world: FakeWorld,
    pub settings: Settings,
    pub is_disk_full: bool,
    /// Since they were last taken.
    pub actions: Vec<Action>,
    lifecycle: Lifecycle,
}

pub fn owner(session: &str, holder: Option<u32>) -> Owner {
    Owner { session: session.to_owned(), holder: holder.map(id), parent: None, inherited: None }
}

pub fn target(lease: &str) -> Target {
    Target { id: lease.to_owned(), by: "test".to_owned(), ..Target::default() }
}

pub fn end(session: &str) -> Request {
    Request::End(Ending { session: session.to_owned(), ..Ending::default() })
}

pub fn registration(owner: Owner, pid: u32, pin: bool) -> Request {
    Request::Register(Registration {
        counts_idle_time: false,
        model_session: None,
        owner,
        process: id(pid),
        port: None,
        label: None,
        ttl: None,
        pin,
        force: true,
        origin: None,
    })
}

impl Rig {
    /// Rows are pid, parent and name.
    pub fn new(rows: &[(u32, u32, &str)]) -> Self {
        let (world, lifecycle) = (FakeWorld::of(rows), Lifecycle::new(Registry::default()));
        Self { world, settings: Settings::default(), is_disk_full: false, actions: Vec::new(), lifecycle }
    }

    pub fn registry(&self) -> &Registry {
        self.lifecycle.registry()
    }

    pub fn lease(&self, id: &str) -> Lease {
        self.registry().lease(id).unwrap().clone()
    }

    pub fn state(&self, id: &str) -> State {
        self.lease(id).state()
    }

    /// What a ledger would hold now.
    pub fn ledger(&self) -> Registry {
        Registry::restore(
            self.registry().sessions().cloned().collect(),
            self.registry().leases().cloned().collect(),
        )
    }

    pub fn restart(&mut self, ledger: Registry) {
        self.lifecycle = Lifecycle::new(ledger);
        self.step(Input::Tidy);
    }

    pub fn step(&mut self, input: Input) {
        let mut next = Some(input);
        while let Some(input) = next {
            for action in self.lifecycle.step(input, &self.world, &self.settings) {
                match &action {
                    Action::WriteRecord { top, lease } if !self.is_disk_full => {
                        self.world.claims.insert(top.pid, (**lease).clone());
                    }
                    Action::RemoveRecord(top) => drop(self.world.claims.remove(&top.pid)),
                    _ => {}
                }
                self.actions.push(action);
            }
            next = (!self.lifecycle.is_settled()).then_some(Input::Settle);
        }
    }

    pub fn pass(&mut self, milliseconds: u64) {
        let until = self.world.elapsed + Duration::from_millis(milliseconds);
        while let Some(due) = self.lifecycle.next_due(&self.settings).filter(|due| *due <= until) {
            self.world.elapsed = self.world.elapsed.max(due);
            self.step(Input::Tick);
        }
        self.world.elapsed = until;
    }

    /// It is gone, and the daemon has yet to hear. Its children fall to the first process.
    pub fn remove(&mut self, pid: u32) {
        self.world.processes.retain(|process| process.id.pid != pid);
        self.world.processes.iter_mut().filter(|it| it.parent == pid).for_each(|orphan| orphan.parent = 1);
    }

    pub fn kill(&mut self, pid: u32) {
        self.remove(pid);
        self.step(Input::Disconnected(pid.into()));
        if self.registry().watched().any(|watched| watched == id(pid)) {
            self.step(Input::Died(vec![id(pid)]));
        }
    }

    /// Each process has a connection of its own. The reply is `None` while it waits.
    pub fn ask_from(&mut self, pid: u32, request: Request) -> Option<Result<Answer>> {
        let caller = Caller { peer: pid.into(), request: Some(1), pid: Some(pid) };
        self.step(Input::Request(caller, Box::new(request)));
        self.reply()
    }

    pub fn ask(&mut self, request: Request) -> Option<Result<Answer>> {
        self.step(Input::Request(Caller { peer: CLIENT, request: Some(1), pid: None }, Box::new(request)));
        self.reply()
    }

    pub fn reply(&mut self) -> Option<Result<Answer>> {
        self.take(|action| if let Action::Reply(_, answer) = action { Some(answer.clone()) } else { None })
            .pop()
    }

    pub fn take<T>(&mut self, pick: impl Fn(&Action) -> Option<T>) -> Vec<T> {
        self.actions.extract_if(.., |it| pick(it).is_some()).filter_map(|it| pick(&it)).collect()
    }

    /// The pids that have got this signal, each once.
    pub fn signalled(&mut self, wanted: Signal) -> Vec<u32> {
        let lists = self.take(|action| match action {
            Action::Signal { signal, targets, .. } if *signal == wanted => Some(targets.clone()),
            _ => None,
        });
        let mut pids: Vec<u32> = lists.into_iter().flatten().map(|target| target.pid).collect();
        pids.sort_unstable();
        pids.dedup();
        pids
    }

    pub fn told(&mut self, pid: u32) -> Vec<Event> {
        self.take(|action| match action {
            Action::Tell(peer, event) if *peer == Peer::from(pid) => Some(event.clone()),
            _ => None,
        })
    }

    /// A keeper attaches the command whose first process has the next pid.
    pub fn attach(&mut self, keeper: u32, owner: Owner) -> String {
        let id = format!("k{keeper:011}");
        let lease = Box::new(command_lease(&id, keeper, keeper + 1));
        self.ask_from(keeper, Request::Attach { lease, owner }).unwrap().unwrap();
        self.world.claims.insert(keeper, self.lease(&id));
        id
    }

    pub fn report(&mut self, lease: Lease) {
        let keeper = lease.keeper().unwrap().pid;
        if !self.is_disk_full {
            self.world.claims.insert(keeper, lease.clone());
        }
        let caller = Caller { peer: keeper.into(), request: None, pid: Some(keeper) };
        self.step(Input::Request(caller, Box::new(Request::Report { lease: Box::new(lease) })));
    }

    /// The keeper takes the newest terms that it was sent.
    pub fn confirm(&mut self, lease: &str) -> Terms {
        let lease = self.lease(lease);
        let Some(Event::Terms(terms)) = self.told(lease.keeper().unwrap().pid).pop() else {
            panic!("no terms")
        };
        self.report(Lease { terms: (*terms).clone(), ..lease });
        *terms
    }

    pub fn register(&mut self, owner: Owner, pid: u32) -> String {
        let Some(Ok(Answer::Lease { id, .. })) = self.ask(registration(owner, pid, false)) else {
            panic!("refused")
        };
        id
    }
}

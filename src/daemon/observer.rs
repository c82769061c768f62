//! The real machine, as one step of the lifecycle sees it.

use std::cell::RefCell;

use ostler_core::lifecycle;
use ostler_core::model::failure::Failure;
use ostler_core::model::lease::Lease;
use ostler_core::model::process::{Children, Liveness, Process, ProcessId, Seen, Unreadable};
use ostler_core::model::time::Moment;
use ostler_core::settings::Settings;
use ostler_core::tree::scan::Table;
use ostler_core::tree::senses::Senses;
use ostler_core::tree::snapshot::World;
use ostler_os::ports::Ports;
use ostler_os::{clock, process};

use super::store::Store;
use crate::machine::tree::Machine;
use crate::state::home::Home;
use crate::state::records;

type Claims = fn(&Process) -> Seen<Option<Lease>>;

pub struct Observer<'a> {
    home: &'a Home,
    processes: Machine<'a, Claims>,
    store: RefCell<&'a mut Store>,
    ports: RefCell<Ports>,
}

impl<'a> Observer<'a> {
    pub fn new(home: &'a Home, settings: &'a Settings, store: &'a mut Store) -> Self {
        let no_claims: Claims = |_| Ok(None);
        let processes = Machine::new(Some(&settings.spare), no_claims);
        Self { home, processes, store: RefCell::new(store), ports: RefCell::default() }
    }
}

impl lifecycle::Machine for Observer<'_> {
    fn now(&self) -> Moment {
        clock::now()
    }

    fn new_id(&self) -> String {
        crate::new_id()
    }

    fn own_pid(&self) -> u32 {
        std::process::id()
    }

    fn record(&self, top: ProcessId) -> Seen<Option<Lease>> {
        records::read(self.home, top)
    }

    fn records(&self) -> Seen<Vec<(ProcessId, Lease)>> {
        Ok(records::all(self.home).into_iter().map(|entry| (entry.top, entry.lease.into_owned())).collect())
    }

    fn is_record_held(&self, keeper: ProcessId) -> Seen<bool> {
        records::is_held(self.home, keeper)
    }

    fn stored(&self, prefix: &str) -> Seen<Vec<Lease>> {
        let found = self.store.borrow_mut().try_read(|ledger| ledger.starting_with(prefix));
        found.map_err(|why| Unreadable::Failed(why.message))
    }

    fn why_missing(&self, typed: &str) -> Option<Failure> {
        Some(self.store.borrow_mut().why_missing(typed))
    }

    fn has_stored_session(&self, session: &str) -> bool {
        !self.store.borrow_mut().read(|ledger| ledger.closed(Some(session), 1)).is_empty()
    }

    fn is_foreign(&self, id: ProcessId) -> bool {
        process::is_foreign(id)
    }

    fn is_in_inner_namespace(&self, id: ProcessId) -> bool {
        process::is_in_inner_namespace(id)
    }

    fn stand_in_parent(&self, orphan: &Process) -> Option<Process> {
        process::ancestry(orphan.id).into_iter().nth(1)
    }

    fn listens(&self, process: &Process) -> Seen<bool> {
        // A failure to read would pass for a process without ports.
        Ok(!self.ports.borrow_mut().of(process.id).is_empty()
            || process::try_read(process.id).map(|_| false)?)
    }
}

impl World for Observer<'_> {
    fn claim(&self, process: &Process) -> Seen<Option<Lease>> {
        records::claim(self.home, process)
    }

    fn process(&self, id: ProcessId) -> Seen<Option<Process>> {
        self.processes.process(id)
    }

    fn children(&self, parent: ProcessId) -> Children {
        self.processes.children(parent)
    }

    fn liveness(&self, id: ProcessId) -> Liveness {
        self.processes.liveness(id)
    }

    fn variable(&self, process: &Process, name: &str) -> Seen<Option<String>> {
        self.processes.variable(process, name)
    }

    fn lease(&self, id: &str) -> Seen<Option<Lease>> {
        records::find(self.home, id)
    }

    fn is_on_spare_list(&self, process: &Process) -> Seen<bool> {
        self.processes.is_on_spare_list(process)
    }
}

impl Table for Observer<'_> {
    fn everyone(&self) -> Seen<Vec<Process>> {
        self.processes.everyone()
    }

    fn pids(&self) -> Seen<Vec<u32>> {
        self.processes.pids()
    }

    fn with_pid(&self, pid: u32) -> Seen<Option<Process>> {
        self.processes.with_pid(pid)
    }

    fn arguments(&self, process: &Process) -> Seen<Vec<String>> {
        self.processes.arguments(process)
    }

    fn is_listed(&self, process: &Process) -> Seen<bool> {
        self.processes.is_listed(process)
    }

    fn may_adopt(&self, process: &Process) -> bool {
        self.processes.may_adopt(process)
    }

    fn is_this_users(&self, process: &Process) -> Seen<bool> {
        self.processes.is_this_users(process)
    }

    fn senses(&self) -> &dyn Senses {
        self.processes.senses()
    }
}

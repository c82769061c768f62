//! The machine as one of ostler's processes reads it: any read may fail, and trees move between reads.

use std::cell::RefCell;

use ostler_core::lifecycle::Machine;
use ostler_core::model::lease::{Lease, id_from};
use ostler_core::model::process::{Children, Liveness, Process, ProcessId, Seen, Unreadable};
use ostler_core::model::session::LEASE_VARIABLE;
use ostler_core::model::time::Moment;
use ostler_core::tree::scan::Table;
use ostler_core::tree::snapshot::World;

use crate::disk::{Disk, Record};
use crate::expectations::Expectations;
use crate::kernel::{INIT, Kernel, Program, Task};

pub struct View<'a> {
    pub kernel: RefCell<&'a mut Kernel>,
    pub disk: &'a Disk,
    pub expected: &'a Expectations,
    pub reader: ProcessId,
    /// The share of reads that fail, as when the reader is out of descriptors.
    pub failure_rate: f32,
}

impl View<'_> {
    fn read<T>(&self, read: impl FnOnce(&Kernel) -> T) -> Seen<T> {
        let mut kernel = self.kernel.borrow_mut();
        if kernel.rng.u8(..16) == 0 {
            self.let_one_move(&mut kernel);
        }
        if self.failure_rate > 0.0 && kernel.rng.f32() < self.failure_rate {
            return Err(Unreadable::failed("a file", "too many are open"));
        }
        Ok(read(&kernel))
    }

    fn let_one_move(&self, kernel: &mut Kernel) {
        let Some(task) = kernel.pick(|task| task.program == Program::Restless && !task.is_dying) else {
            return;
        };
        if task.command.is_some() {
            let program = if kernel.rng.u8(..4) == 0 { Program::Ordinary } else { Program::Restless };
            kernel.fork(task.id.pid, program);
            kernel.exit(task.id);
        }
    }
}

impl World for View<'_> {
    fn process(&self, id: ProcessId) -> Seen<Option<Process>> {
        self.read(|kernel| kernel.get(id).map(Task::as_read))
    }

    fn children(&self, parent: ProcessId) -> Children {
        let pids = self.read(|kernel| kernel.children(parent.pid).map(|child| child.id.pid).collect());
        Children::of(parent, pids, |pid| self.with_pid(pid))
    }

    fn liveness(&self, id: ProcessId) -> Liveness {
        match self.read(|kernel| kernel.is_alive(id)) {
            Ok(true) => Liveness::Alive,
            Ok(false) => Liveness::Dead,
            Err(_) => Liveness::Unknown,
        }
    }

    fn claim(&self, process: &Process) -> Seen<Option<Lease>> {
        match self.disk.records.get(&process.id) {
            None => Ok(None),
            Some(Record::Torn(lease)) if !lease.is_protected() => {
                Err(Unreadable::failed("a record", "it is torn"))
            }
            Some(_) => self.record(process.id),
        }
    }

    fn variable(&self, process: &Process, name: &str) -> Seen<Option<String>> {
        let command = self.read(|kernel| kernel.get(process.id)?.command)?;
        Ok(command.filter(|_| name == LEASE_VARIABLE).map(|it| self.expected.leases[it].id.clone()))
    }

    fn lease(&self, id: &str) -> Seen<Option<Lease>> {
        let all = self.read(|_| self.disk.records.values())?.filter_map(Record::lease);
        Ok(all.filter(|lease| lease.id == id).max_by_key(|lease| lease.terms.revision).cloned())
    }

    fn is_on_spare_list(&self, process: &Process) -> Seen<bool> {
        self.is_listed(process)
    }
}

impl Table for View<'_> {
    fn everyone(&self) -> Seen<Vec<Process>> {
        self.read(|kernel| kernel.tasks.values().map(Task::as_read).collect())
    }

    fn pids(&self) -> Seen<Vec<u32>> {
        self.read(|kernel| kernel.tasks.keys().copied().collect())
    }

    fn with_pid(&self, pid: u32) -> Seen<Option<Process>> {
        self.read(|kernel| kernel.tasks.get(&pid).map(Task::as_read))
    }

    fn arguments(&self, _: &Process) -> Seen<Vec<String>> {
        self.read(|_| Vec::new())
    }

    fn is_listed(&self, process: &Process) -> Seen<bool> {
        self.read(|_| process.name == "tmux")
    }

    fn may_adopt(&self, process: &Process) -> bool {
        process.id.pid == INIT || process.is_keeper()
    }

    fn is_this_users(&self, process: &Process) -> Seen<bool> {
        self.read(|_| process.id.pid != INIT)
    }
}

impl Machine for View<'_> {
    fn now(&self) -> Moment {
        self.kernel.borrow().now()
    }

    fn new_id(&self) -> String {
        id_from(std::array::from_fn(|_| self.kernel.borrow_mut().rng.u8(..)))
    }

    fn own_pid(&self) -> u32 {
        self.reader.pid
    }

    fn record(&self, top: ProcessId) -> Seen<Option<Lease>> {
        match self.read(|_| self.disk.records.get(&top))? {
            None => Ok(None),
            Some(Record::Whole(lease) | Record::Torn(lease)) => Ok(Some(lease.clone())),
            Some(Record::Damaged) => Err(Unreadable::failed("a record", "it is damaged")),
        }
    }

    fn records(&self) -> Seen<Vec<(ProcessId, Lease)>> {
        let tops = self.read(|_| self.disk.records.keys())?;
        Ok(tops.filter_map(|top| Some((*top, self.record(*top).ok()??))).collect())
    }

    fn is_record_held(&self, keeper: ProcessId) -> Seen<bool> {
        self.read(|kernel| kernel.is_alive(keeper) && self.disk.records.contains_key(&keeper))
    }

    fn stored(&self, id: &str) -> Seen<Vec<Lease>> {
        Ok(self.disk.leases.get(id).cloned().into_iter().collect())
    }

    fn has_stored_session(&self, session: &str) -> bool {
        self.disk.leases.values().any(|lease| lease.session == session)
    }

    fn is_foreign(&self, _: ProcessId) -> bool {
        false
    }

    fn is_in_inner_namespace(&self, _: ProcessId) -> bool {
        false
    }

    fn listens(&self, _: &Process) -> Seen<bool> {
        self.read(|_| false)
    }
}

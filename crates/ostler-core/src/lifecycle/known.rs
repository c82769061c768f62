//! The machine together with what the registry knows of it.

use super::Machine;
use super::registry::Registry;
use crate::model::lease::Lease;
use crate::model::process::{Children, Liveness, Process, ProcessId, Seen, Unreadable};
use crate::text;
use crate::tree::scan::Table;
use crate::tree::senses::Senses;
use crate::tree::snapshot::World;

pub struct Known<'a, M> {
    pub registry: &'a Registry,
    pub machine: &'a M,
}

impl<'a, M: Machine> Known<'a, M> {
    /// A process's name in our pid namespace.
    pub fn localize(&self, id: ProcessId) -> Option<ProcessId> {
        if self.machine.is_foreign(id) { Some(self.process(id).ok()??.id) } else { Some(id) }
    }

    pub fn is_dead(&self, id: ProcessId) -> bool {
        self.liveness(id) == Liveness::Dead
    }

    /// `Ok(true)` if it is surely gone. One that is out of our sight shows by its lock whether it lives.
    pub fn is_keeper_gone(&self, keeper: ProcessId) -> Seen<bool> {
        if self.process(keeper)?.is_some() {
            return Ok(false);
        }
        if self.machine.is_foreign(keeper) && self.machine.is_record_held(keeper)? {
            return Err(Unreadable::failed(
                format!("keeper {}", keeper.pid),
                "it is in another pid namespace",
            ));
        }
        Ok(true)
    }

    /// The open lease whose tree starts at this process.
    pub fn lease_at(&self, id: ProcessId) -> Option<&'a Lease> {
        self.registry.claim(id, |top| self.localize(top))
    }

    /// The process, its parent, and so on, as far as the system shows them.
    pub fn ancestry(&self, id: ProcessId) -> Seen<Vec<Process>> {
        self.line_from(self.process(id))
    }

    pub fn ancestry_of_pid(&self, pid: Option<u32>) -> Seen<Vec<Process>> {
        self.line_from(pid.map_or(Ok(None), |pid| self.with_pid(pid)))
    }

    fn line_from(&self, first: Seen<Option<Process>>) -> Seen<Vec<Process>> {
        let (mut line, mut next) = (Vec::<Process>::new(), Unreadable::unless_hidden(first)?);
        while let Some(child) = next.filter(|it| line.iter().all(|seen| seen.id != it.id)) {
            // A parent that is younger than its child is a stranger with a reused pid.
            next = Unreadable::unless_hidden(self.with_pid(child.parent))?
                .filter(|parent| parent.id.start <= child.id.start)
                .or_else(|| self.machine.stand_in_parent(&child));
            line.push(child);
        }
        Ok(line)
    }

    pub fn label_of(&self, process: &Process) -> String {
        match self.arguments(process).unwrap_or_default().as_slice() {
            [] => process.name.clone(),
            [title] => text::label(title),
            arguments => text::label(&text::command_line(arguments)),
        }
    }
}

impl<M: Machine> World for Known<'_, M> {
    fn claim(&self, process: &Process) -> Seen<Option<Lease>> {
        self.registry.claim_or(process.id, |top| self.localize(top), || self.machine.claim(process))
    }

    fn process(&self, id: ProcessId) -> Seen<Option<Process>> {
        self.machine.process(id)
    }

    fn children(&self, parent: ProcessId) -> Children {
        self.machine.children(parent)
    }

    fn liveness(&self, id: ProcessId) -> Liveness {
        self.machine.liveness(id)
    }

    fn variable(&self, process: &Process, name: &str) -> Seen<Option<String>> {
        self.machine.variable(process, name)
    }

    fn lease(&self, id: &str) -> Seen<Option<Lease>> {
        let known = self.registry.lease(id).map(|it| self.registry.check_verified(it).map(|()| it.clone()));
        known.map_or_else(|| self.machine.lease(id), |known| known.map(Some))
    }

    fn looks_after(&self, other: &Lease) -> bool {
        self.registry.lease(&other.id).is_some()
    }

    fn is_on_spare_list(&self, process: &Process) -> Seen<bool> {
        self.machine.is_on_spare_list(process)
    }
}

impl<M: Machine> Table for Known<'_, M> {
    fn everyone(&self) -> Seen<Vec<Process>> {
        self.machine.everyone()
    }

    fn pids(&self) -> Seen<Vec<u32>> {
        self.machine.pids()
    }

    fn with_pid(&self, pid: u32) -> Seen<Option<Process>> {
        self.machine.with_pid(pid)
    }

    fn arguments(&self, process: &Process) -> Seen<Vec<String>> {
        self.machine.arguments(process)
    }

    fn is_listed(&self, process: &Process) -> Seen<bool> {
        self.machine.is_listed(process)
    }

    fn may_adopt(&self, process: &Process) -> bool {
        self.machine.may_adopt(process)
    }

    fn is_this_users(&self, process: &Process) -> Seen<bool> {
        self.machine.is_this_users(process)
    }

    fn senses(&self) -> &dyn Senses {
        self.machine.senses()
    }
}

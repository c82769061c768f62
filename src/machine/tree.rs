//! Looking at real process trees, and signalling them.

use ostler_core::guard::members::{Footprint, Scale};
use ostler_core::model::lease::{Lease, Outcome, Spared, Stop};
use ostler_core::model::process::{Children, Liveness, Named, Process, ProcessId, Seen};
use ostler_core::protocol::view::Usage;
use ostler_core::text;
use ostler_core::tree::reclaim::{Round, Signal};
use ostler_core::tree::scan::Table;
use ostler_core::tree::senses::Senses;
use ostler_core::tree::snapshot::{Snapshot, World};
use ostler_core::tree::spare::SpareList;
use ostler_core::tree::{servers, wrappers};
use ostler_os::environments::Environments;
use ostler_os::ports::Ports;
use ostler_os::process::{self, Family};
use ostler_os::senses::SystemSenses;
use ostler_os::signal;

use crate::state::home::Home;
use crate::state::{journal, records};

/// The machine for the length of one look.
pub struct Machine<'a, Claims> {
    family: Family,
    environments: Environments,
    senses: SystemSenses,
    /// A look that signals nothing can do without, which makes it much cheaper.
    spare: Option<&'a SpareList>,
    claims: Claims,
    home: Option<&'a Home>,
}

impl<'a, Claims: Fn(&Process) -> Seen<Option<Lease>>> Machine<'a, Claims> {
    pub fn new(spare: Option<&'a SpareList>, claims: Claims) -> Self {
        let (family, environments, senses) = Default::default();
        Self { family, environments, senses, spare, claims, home: None }
    }

    /// For a reclaim, which also looks up in the records whose a process is.
    pub fn with_records(self, home: &'a Home) -> Self {
        Self { home: Some(home), ..self }
    }
}

impl<Claims: Fn(&Process) -> Seen<Option<Lease>>> World for Machine<'_, Claims> {
    fn process(&self, id: ProcessId) -> Seen<Option<Process>> {
        process::try_localize(id)?.map_or(Ok(None), process::try_read)
    }

    fn children(&self, parent: ProcessId) -> Children {
        self.family.children(parent)
    }

    fn liveness(&self, id: ProcessId) -> Liveness {
        process::liveness(id)
    }

    fn claim(&self, process: &Process) -> Seen<Option<Lease>> {
        (self.claims)(process)
    }

    fn variable(&self, process: &Process, name: &str) -> Seen<Option<String>> {
        self.environments.variable(process.id, name)
    }

    fn lease(&self, id: &str) -> Seen<Option<Lease>> {
        self.home.map_or(Ok(None), |home| records::find(home, id))
    }

    fn is_on_spare_list(&self, process: &Process) -> Seen<bool> {
        Ok(self.spare.is_some() && servers::is_spared(self, process)?)
    }
}

/// Measures the memory of real processes.
pub struct Memory;

impl Scale for Memory {
    fn unbacked_bytes(&self, process: &Process) -> u64 {
        process::unbacked_bytes(process.id)
    }

    fn footprint(&self, process: &Process) -> Footprint {
        process::footprint(process.id)
    }
}

impl<Claims: Fn(&Process) -> Seen<Option<Lease>>> Table for Machine<'_, Claims> {
    fn everyone(&self) -> Seen<Vec<Process>> {
        process::try_all()
    }

    fn pids(&self) -> Seen<Vec<u32>> {
        process::pids()
    }

    fn with_pid(&self, pid: u32) -> Seen<Option<Process>> {
        process::try_with_pid(pid)
    }

    fn arguments(&self, process: &Process) -> Seen<Vec<String>> {
        process::try_arguments(process.id)
    }

    fn is_listed(&self, process: &Process) -> Seen<bool> {
        self.spare.map_or(Ok(false), |list| Ok(list.matches(process, &process::try_details(process)?)))
    }

    fn may_adopt(&self, process: &Process) -> bool {
        process::may_adopt(process)
    }

    fn is_this_users(&self, process: &Process) -> Seen<bool> {
        process::is_this_users(process.id)
    }

    fn senses(&self) -> &dyn Senses {
        &self.senses
    }
}

/// The members that would die of this signal, and take a sandbox with them.
pub fn wrappers(snapshot: &Snapshot, signal: i32) -> Vec<ProcessId> {
    wrappers::among(&snapshot.members, process::namespaces, |id| process::would_die_of(id, signal))
}

/// Sends the signals of one round of a reclaim, and gives its outcome.
pub fn carry_out(round: Round, lease: &Lease, stop: &Stop) -> Option<Outcome> {
    for (kind, targets) in round.signals {
        journal::signal(targets, signals_for(kind), lease, kind.cause(stop));
    }
    round.outcome
}

pub fn signals_for(kind: Signal) -> &'static [i32] {
    match kind {
        Signal::Suspend => &[signal::STOP],
        Signal::Resume => &[signal::CONTINUE],
        Signal::Wake => &[signal::CONTINUE, signal::NUDGE],
        Signal::Terminate => &[signal::TERMINATE, signal::CONTINUE],
        Signal::TerminateLater => &[signal::TERMINATE],
        Signal::Kill => &[signal::KILL],
    }
}

pub fn label_of(process: &Process) -> String {
    match process::arguments(process.id).as_slice() {
        [] => process.name.clone(),
        [title] => text::label(title),
        arguments => text::label(&text::command_line(arguments)),
    }
}

pub fn spared(snapshot: &Snapshot) -> impl Iterator<Item = Spared> {
    snapshot.spared.iter().map(|process| Spared { id: process.id, label: label_of(process) })
}

pub fn ports_of(snapshot: &Snapshot, ports: &mut Ports) -> Vec<u16> {
    let mut found: Vec<u16> = snapshot.workload().flat_map(|process| ports.of(process.id)).collect();
    found.sort_unstable();
    found.dedup();
    found
}

/// Summed resident sizes would count shared pages many times.
pub fn memory_of(snapshot: &Snapshot) -> u64 {
    match snapshot.workload().collect::<Vec<_>>().as_slice() {
        [only] => process::held_bytes(only),
        many => many.iter().map(|process| process::proportional_bytes(process)).sum(),
    }
}

/// Cheap enough to sample, at the price of counting twice what a fork shares with its parent.
pub fn private_memory_of(snapshot: &Snapshot) -> u64 {
    snapshot.workload().map(|process| process::private_bytes(process.id)).sum()
}

pub fn usage(snapshot: &Snapshot, ports: &mut Ports) -> Usage {
    Usage {
        processes: snapshot.workload().filter(|it| !process::is_exiting(it)).map(named).collect(),
        addresses: snapshot.workload().flat_map(|process| ports.addresses(process.id)).collect(),
        memory_bytes: memory_of(snapshot),
    }
}

pub fn named(process: &Process) -> Named {
    Machine::new(None, |_: &Process| Ok(None)).named(process)
}

//! Everything in one run, and the choice of what happens next.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;
use ostler_core::model::lease::Lease;
use ostler_core::model::process::ProcessId;
use ostler_core::settings::Settings;
use ostler_core::tree::reclaim::Signal;

use crate::daemon::{self, Daemon};
use crate::disk::{Disk, Record};
use crate::expectations::{Expectations, Scene};
use crate::keeper::{self, Keeper};
use crate::kernel::{Kernel, Program};
use crate::people;
use crate::view::View;

/// Prints a line of the history, in the repeat of a run that went wrong.
macro_rules! tell {
    ($world:expr, $($words:tt)*) => {
        if $world.tells_history {
            println!("{:>9.3} {}", $world.kernel.awake.as_secs_f64(), format_args!($($words)*));
        }
    };
}
pub(crate) use tell;

type Event = fn(&mut World);

/// With how often each is chosen.
const ROUTINE: [(u32, Event); 7] = [
    (300, keeper::run_one),
    (250, daemon::run),
    (100, World::pass_time),
    (100, World::let_one_die),
    (40, World::fork),
    (8, World::exit),
    (70, people::act),
];
const FAULTS: [(u32, Event); 10] = [
    (3, daemon::kill_in_mid_step),
    (3, daemon::kill),
    (1, World::kill_keeper),
    (4, World::suspend_one_of_ours),
    (4, World::starve),
    (3, daemon::break_connection),
    (4, World::spoil_record),
    (1, World::lose_ledger),
    (2, World::fill_disk),
    (2, World::jump_clock),
];

pub struct World {
    pub kernel: Kernel,
    pub disk: Disk,
    pub daemon: Option<Daemon>,
    pub keepers: Vec<Keeper>,
    pub expected: Expectations,
    pub settings: Settings,
    pub rng: Rng,
    pub tells_history: bool,
    /// The share of each process's reads that fail.
    failure_rates: BTreeMap<ProcessId, f32>,
    /// Each run has only some kinds of fault, so that one kind does not hide what another would show.
    events: Vec<Event>,
}

impl World {
    pub fn new(seed: u64, tells_history: bool) -> Self {
        let mut rng = Rng::with_seed(seed);
        let faults = FAULTS.into_iter().filter(|_| rng.bool());
        let chosen = ROUTINE.into_iter().chain(faults).chain([(8, Self::mend_something as Event)]);
        let events = chosen.flat_map(|(weight, event)| (0..weight).map(move |_| event)).collect();
        Self {
            kernel: Kernel::new(rng.fork()),
            disk: Disk::default(),
            daemon: None,
            keepers: Vec::new(),
            expected: Expectations::default(),
            settings: Settings { grace: Duration::from_millis(500), ..Settings::default() },
            rng,
            tells_history,
            failure_rates: BTreeMap::new(),
            events,
        }
    }

    pub fn step(&mut self) {
        self.kernel.collect_the_dead();
        self.events[self.rng.usize(..self.events.len())](self);
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    /// Lets one of ostler's processes look at the machine.
    pub fn look<T>(&mut self, reader: ProcessId, look: impl FnOnce(&View, &Settings) -> T) -> T {
        let failure_rate = self.failure_rates.get(&reader).copied().unwrap_or(0.0);
        let (kernel, disk, expected) = (RefCell::new(&mut self.kernel), &self.disk, &self.expected);
        look(&View { kernel, disk, expected, reader, failure_rate }, &self.settings)
    }

    /// As through a handle, so it never reaches a later process with the same pid.
    pub fn signal(&mut self, sender: Option<&Lease>, signal: Signal, targets: &[ProcessId]) {
        for target in targets {
            let Some(task) = self.kernel.get(*target) else { continue };
            tell!(self, "{} sends {signal:?} to {}", sender.map_or("the daemon", |it| &it.id), target.pid);
            self.expected.check_signal(signal, task, Scene { kernel: &self.kernel, sender });
            let Some(task) = self.kernel.get_mut(*target) else { continue };
            task.is_stopped = signal == Signal::Suspend;
            task.is_nudged |= signal == Signal::Wake;
            task.is_dying |= signal == Signal::Kill
                || (signal == Signal::Terminate && task.program != Program::IgnoresTerm);
        }
    }

    pub fn any_program(&mut self) -> Program {
        match self.rng.u8(..10) {
            0 => Program::Restless,
            1..4 => Program::IgnoresTerm,
            _ => Program::Ordinary,
        }
    }

    /// A process that could do something now. A command's first one is held until its keeper lets it go.
    pub fn any_worker(&mut self) -> Option<crate::kernel::Task> {
        let is_held = |id| self.keepers.iter().any(|keeper| keeper.holds_back(id));
        self.kernel
            .pick(|it| !it.is_ours() && !it.is_dying && it.program != Program::Shared && !is_held(it.id))
    }

    pub fn end(&mut self, id: ProcessId) {
        tell!(self, "{} dies", id.pid);
        self.kernel.exit(id);
    }

    pub fn mend_everything(&mut self) {
        tell!(self, "all is mended");
        self.failure_rates.clear();
        self.disk.is_full = false;
        self.kernel.tasks.values_mut().for_each(|task| task.is_stopped = false);
    }

    fn pass_time(&mut self) {
        self.kernel.pass(Duration::from_millis(self.rng.u64(1..400)));
    }

    pub fn let_one_die(&mut self) {
        if let Some(task) = self.kernel.pick(|task| task.is_dying) {
            self.end(task.id);
        }
    }

    fn fork(&mut self) {
        let Some(parent) = self.any_worker().filter(|_| self.kernel.has_room()) else { return };
        let program = if self.one_in(20) { Program::Shared } else { self.any_program() };
        let child = self.kernel.fork(parent.id.pid, program).id;
        tell!(self, "{} forks {} ({program:?})", parent.id.pid, child.pid);
    }

    fn exit(&mut self) {
        if let Some(task) = self.kernel.pick(|task| !task.is_ours()) {
            self.end(task.id);
        }
    }

    fn kill_keeper(&mut self) {
        let is_holding = |id| self.keepers.iter().any(|keeper| keeper.id == id && keeper.is_attaching());
        if let Some(keeper) = self.kernel.pick(|task| task.program == Program::Keeper && !is_holding(task.id))
        {
            tell!(self, "keeper {} is killed", keeper.id.pid);
            keeper::leave(self, keeper.id);
        }
    }

    fn one_of_ours(&mut self) -> Option<ProcessId> {
        let program = if self.rng.bool() { Program::Daemon } else { Program::Keeper };
        self.kernel.pick(|task| task.program == program).map(|task| task.id)
    }

    fn suspend_one_of_ours(&mut self) {
        let Some(id) = self.one_of_ours() else { return };
        tell!(self, "{} is suspended", id.pid);
        if let Some(task) = self.kernel.get_mut(id) {
            task.is_stopped = true;
        }
    }

    fn starve(&mut self) {
        let Some(id) = self.one_of_ours() else { return };
        let rate = [0.05, 0.3, 1.0][self.rng.usize(..3)];
        tell!(self, "{rate} of the reads of {} fail", id.pid);
        self.failure_rates.insert(id, rate);
    }

    fn spoil_record(&mut self) {
        let Some(top) = self.rng.choice(self.disk.records.keys().copied()) else { return };
        if let Some(Record::Whole(lease) | Record::Torn(lease)) = self.disk.records.remove(&top) {
            self.expected.note_lost_record(&lease.id);
        }
        let is_damaged = self.rng.bool();
        tell!(self, "the record of {} is {}", top.pid, if is_damaged { "damaged" } else { "deleted" });
        if is_damaged {
            self.disk.records.insert(top, Record::Damaged);
        }
    }

    fn lose_ledger(&mut self) {
        daemon::kill(self);
        tell!(self, "the ledger is lost");
        (self.disk.leases, self.disk.sessions) = Default::default();
        self.expected.has_lost_ledger = true;
    }

    fn fill_disk(&mut self) {
        tell!(self, "the disk is full");
        self.disk.is_full = true;
    }

    fn jump_clock(&mut self) {
        let leap = Duration::from_secs(self.rng.u64(1..1_000_000));
        tell!(self, "a clock jumps");
        match self.rng.u8(..3) {
            0 => self.kernel.wall += leap,
            1 => self.kernel.wall -= leap,
            // Everything has stood still, as in a machine that thrashes.
            _ => self.kernel.pass(leap.min(Duration::from_secs(10))),
        }
    }

    fn mend_something(&mut self) {
        if self.rng.bool() {
            self.mend_everything();
        } else if let Some(id) = self.one_of_ours() {
            tell!(self, "{} is mended", id.pid);
            self.failure_rates.remove(&id);
            if let Some(task) = self.kernel.get_mut(id) {
                task.is_stopped = false;
            }
        }
    }
}

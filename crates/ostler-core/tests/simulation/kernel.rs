//! Processes and clocks. There are few pids, so each is soon used again.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use fastrand::Rng;
use ostler_core::model::process::{DAEMON_NAME, KEEPER_NAME, Process, ProcessId};
use ostler_core::model::time::{Awake, Moment};

pub const INIT: u32 = 1;
const PIDS: u32 = 64;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Program {
    Ordinary,
    IgnoresTerm,
    /// It forks and exits, even in the middle of a look at its tree.
    Restless,
    /// It is on the spare list.
    Shared,
    Keeper,
    Daemon,
}

#[derive(Debug, Clone)]
pub struct Task {
    pub id: ProcessId,
    pub parent: u32,
    pub program: Program,
    pub is_stopped: bool,
    /// It dies the next time that it runs.
    pub is_dying: bool,
    pub is_nudged: bool,
    pub has_lost_child: bool,
    /// The innermost command that it was started under, which is also its marker.
    pub command: Option<usize>,
    /// The registrations that it has been beneath within that command.
    pub registrations: Vec<usize>,
}

impl Task {
    pub fn is_ours(&self) -> bool {
        matches!(self.program, Program::Keeper | Program::Daemon)
    }

    pub fn as_read(&self) -> Process {
        let name = match self.program {
            Program::Keeper => KEEPER_NAME,
            Program::Daemon => DAEMON_NAME,
            Program::Shared => "tmux",
            Program::Ordinary | Program::IgnoresTerm | Program::Restless => "work",
        };
        Process {
            id: self.id,
            parent: self.parent,
            group: self.id.pid,
            session: 0,
            name: name.to_owned(),
            is_ours: self.is_ours(),
            is_stopped: self.is_stopped,
            has_terminal: false,
            resident_bytes: 0,
            cpu_time: Duration::ZERO,
        }
    }
}

pub struct Kernel {
    pub tasks: BTreeMap<u32, Task>,
    pub awake: Awake,
    pub wall: SystemTime,
    pub rng: Rng,
    started: u64,
    /// Their pids are not yet free.
    zombies: Vec<u32>,
}

impl Kernel {
    pub fn new(rng: Rng) -> Self {
        let init = Task {
            id: ProcessId { pid: INIT, start: 0, boot: 1, namespace: 1 },
            parent: 0,
            program: Program::IgnoresTerm,
            is_stopped: false,
            is_dying: false,
            is_nudged: false,
            has_lost_child: false,
            command: None,
            registrations: Vec::new(),
        };
        let wall = SystemTime::UNIX_EPOCH + Duration::from_secs(1_800_000_000);
        Self {
            tasks: [(INIT, init)].into(),
            awake: Duration::from_secs(1),
            wall,
            rng,
            started: 1,
            zombies: Vec::new(),
        }
    }

    pub fn now(&self) -> Moment {
        Moment::new(self.wall, self.awake)
    }

    pub fn pass(&mut self, time: Duration) {
        self.awake += time;
        self.wall += time;
    }

    pub fn get(&self, id: ProcessId) -> Option<&Task> {
        self.tasks.get(&id.pid).filter(|task| task.id == id)
    }

    pub fn get_mut(&mut self, id: ProcessId) -> Option<&mut Task> {
        self.tasks.get_mut(&id.pid).filter(|task| task.id == id)
    }

    pub fn is_alive(&self, id: ProcessId) -> bool {
        self.get(id).is_some()
    }

    pub fn can_run(&self, id: ProcessId) -> bool {
        self.get(id).is_some_and(|task| !task.is_stopped)
    }

    /// Some pids are held back, for a daemon and for the restless.
    pub fn has_room(&self) -> bool {
        self.tasks.len() < PIDS as usize * 3 / 4
    }

    pub fn pick(&mut self, is_wanted: impl Fn(&Task) -> bool) -> Option<Task> {
        let wanted = || self.tasks.values().filter(|task| task.id.pid != INIT && is_wanted(task));
        let count = wanted().count();
        wanted().nth(self.rng.usize(..count.max(1))).cloned()
    }

    /// The task, its parent, and so on.
    pub fn ancestry(&self, pid: u32) -> impl Iterator<Item = &Task> {
        std::iter::successors(self.tasks.get(&pid), |task| self.tasks.get(&task.parent))
    }

    pub fn children(&self, parent: u32) -> impl Iterator<Item = &Task> {
        self.tasks.values().filter(move |task| task.parent == parent)
    }

    pub fn fork(&mut self, parent: u32, program: Program) -> &mut Task {
        if self.tasks.len() + self.zombies.len() + 2 >= PIDS as usize {
            self.collect_the_dead();
        }
        let mut pids = std::iter::repeat_with(|| self.rng.u32(2..PIDS));
        let pid = pids
            .find(|pid| !self.tasks.contains_key(pid) && !self.zombies.contains(pid))
            .expect("a free pid");
        // The clock of start times is coarse, though no pid is used twice within one tick.
        self.started += u64::from(self.rng.u8(..3) == 0);
        let like = self.tasks[&parent].clone();
        let id = ProcessId { pid, start: self.started, ..like.id };
        let child = Task { id, parent, program, is_stopped: false, is_dying: false, ..like };
        self.tasks.entry(pid).or_insert(Task { is_nudged: false, has_lost_child: false, ..child })
    }

    pub fn collect_the_dead(&mut self) {
        self.zombies.clear();
    }

    /// Its children fall to the nearest keeper above it.
    pub fn exit(&mut self, id: ProcessId) {
        let Some(parent) = self.get(id).map(|task| task.parent) else { return };
        self.tasks.remove(&id.pid);
        self.zombies.push(id.pid);
        self.started += 1;
        let keeper = self.ancestry(parent).find(|task| task.program == Program::Keeper);
        let adopter = keeper.map_or(INIT, |keeper| keeper.id.pid);
        for task in self.tasks.values_mut() {
            task.has_lost_child |= task.id.pid == parent;
            if task.parent == id.pid {
                task.parent = adopter;
            }
        }
    }
}

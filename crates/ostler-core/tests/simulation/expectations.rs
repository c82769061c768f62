//! What people have asked for and been promised, kept apart from what ostler believes.

use ostler_core::model::lease::{Lease, State};
use ostler_core::model::process::ProcessId;
use ostler_core::model::time::Awake;
use ostler_core::tree::reclaim::Signal;

use crate::Counts;
use crate::kernel::{Kernel, Program, Task};

#[derive(Debug, Default)]
pub struct KnownSession {
    pub holder: Option<ProcessId>,
    /// Those that it was opened within.
    pub parents: Vec<usize>,
    pub was_ended: bool,
}

#[derive(Debug)]
pub struct KnownLease {
    /// Empty while a registration has had no reply.
    pub id: String,
    pub session: usize,
    pub root: ProcessId,
    pub keeper: Option<ProcessId>,
    /// For a command, the leases of the process that started it.
    pub around: Vec<usize>,
    pub earliest_expiry: Option<Awake>,
    pub was_released: bool,
    /// A pin was confirmed, and nobody has tried to take it back since they asked for it.
    pub is_pinned: bool,
    pub may_be_pinned: bool,
    pub attempts_to_unpin: u32,
    /// Its keeper and the daemon have heard each other out. Until then the tree around it may end it.
    pub is_placed: bool,
    /// The holders that the daemon last sent to its keeper.
    pub holders: Vec<ProcessId>,
    /// A record of it was lost or never written.
    pub has_lost_record: bool,
}

#[derive(Default)]
pub struct Expectations {
    pub sessions: Vec<KnownSession>,
    pub leases: Vec<KnownLease>,
    pub has_lost_ledger: bool,
    pub counts: Counts,
    fault: Option<String>,
}

/// What a signal is judged by.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub kernel: &'a Kernel,
    /// The lease of the keeper that sends it. The daemon has none.
    pub sender: Option<&'a Lease>,
}

pub fn session_name(session: usize) -> String {
    format!("s{session}")
}

impl KnownLease {
    pub fn new(id: String, session: usize, root: ProcessId) -> Self {
        Self {
            id,
            session,
            root,
            keeper: None,
            around: Vec::new(),
            earliest_expiry: None,
            was_released: false,
            is_pinned: false,
            may_be_pinned: false,
            attempts_to_unpin: 0,
            is_placed: false,
            holders: Vec::new(),
            has_lost_record: false,
        }
    }
}

impl Expectations {
    pub fn check(&mut self) -> Result<(), String> {
        self.fault.take().map_or(Ok(()), Err)
    }

    pub fn find(&self, id: &str) -> Option<usize> {
        self.leases.iter().position(|lease| lease.id == id)
    }

    pub fn confirm_pin(&mut self, lease: usize) {
        self.leases[lease].is_pinned = true;
        self.counts.pins += 1;
    }

    pub fn note_lost_record(&mut self, id: &str) {
        if let Some(lease) = self.find(id) {
            self.leases[lease].has_lost_record = true;
        }
    }

    pub fn is_over(&self, session: usize, kernel: &Kernel) -> bool {
        let (mut line, mut done) = (vec![session], 0);
        while let Some(known) = line.get(done).map(|it| &self.sessions[*it]) {
            if known.was_ended || known.holder.is_some_and(|holder| !kernel.is_alive(holder)) {
                return true;
            }
            let new: Vec<usize> = known.parents.iter().filter(|it| !line.contains(it)).copied().collect();
            line.extend(new);
            done += 1;
        }
        false
    }

    fn may_be_stopped(&self, lease: usize, scene: Scene) -> bool {
        let (known, Scene { kernel, .. }) = (&self.leases[lease], scene);
        let is_loose = known.keeper.is_some_and(|keeper| !known.is_placed || !kernel.is_alive(keeper));
        // Only its record tells the keeper around a registered process that it is another session's.
        let is_unknown = known.keeper.is_none() && known.has_lost_record && scene.sender.is_some();
        !self.has_knowable_pin(lease, scene)
            && (known.was_released
                || is_unknown
                || known.earliest_expiry.is_some_and(|expiry| expiry <= kernel.awake)
                || self.is_over(known.session, kernel)
                || (is_loose && self.may_fall_to_one_that_stops(known, scene)))
    }

    fn may_fall_to_one_that_stops(&self, lease: &KnownLease, scene: Scene) -> bool {
        lease.around.iter().any(|place| {
            let outer = &self.leases[*place];
            let has_gone = outer.keeper.is_some_and(|keeper| !scene.kernel.is_alive(keeper));
            self.may_be_stopped(*place, scene) || (has_gone && self.may_fall_to_one_that_stops(outer, scene))
        })
    }

    /// With no record and no keeper of its own, only the ledger or the sender's terms can tell of a pin.
    fn has_knowable_pin(&self, lease: usize, Scene { kernel, sender }: Scene) -> bool {
        let lease = &self.leases[lease];
        let is_told = sender.map_or(!self.has_lost_ledger, |keeper| keeper.terms.pins.contains(&lease.root));
        lease.is_pinned && (!lease.has_lost_record || lease.keeper.map_or(is_told, |it| kernel.is_alive(it)))
    }

    /// The innermost registration that it is beneath now.
    fn registration_of(&self, task: &Task, kernel: &Kernel) -> Option<usize> {
        let mut line = kernel.ancestry(task.id.pid).take_while(|above| !above.is_ours());
        line.find_map(|above| task.registrations.iter().rfind(|it| self.leases[**it].root == above.id))
            .copied()
    }

    pub fn check_signal(&mut self, signal: Signal, task: &Task, scene: Scene) {
        let kernel = scene.kernel;
        self.counts.signals += 1;
        let owners = || task.registrations.iter().copied().chain(task.command);
        let innermost = self.registration_of(task, kernel).or(task.command);
        let is_for_a_keeper = matches!(signal, Signal::Wake | Signal::Resume);
        let objection = if is_for_a_keeper || task.is_ours() {
            (!is_for_a_keeper || task.program != Program::Keeper).then_some("is the wrong process for it")
        } else if innermost.is_none() && task.registrations.is_empty() {
            Some("is a stranger")
        } else if task.program == Program::Shared {
            Some("is a shared program")
        } else if owners().any(|it| self.may_be_stopped(it, scene) && self.leases[it].keeper.is_none())
            && innermost == task.command
        {
            // A registration's reclaim follows what it has met, after that has fallen back to the command.
            None
        } else if !task.registrations.is_empty()
            && innermost == task.command
            && innermost.and_then(|it| self.leases[it].keeper).is_some_and(|keeper| !kernel.is_alive(keeper))
        {
            // It has outlived both its registration and its command, so it belongs to the tree around those.
            None
        } else if innermost.is_some_and(|it| self.has_knowable_pin(it, scene)) {
            Some("is pinned")
        } else {
            (!owners().any(|it| self.may_be_stopped(it, scene))).then_some("nobody has asked to end")
        };
        // A reclaim that was rightly begun is carried through.
        if objection.is_none()
            && signal == Signal::Terminate
            && let Some(command) =
                task.command.filter(|it| innermost == Some(*it) && !self.leases[*it].is_placed)
        {
            self.leases[command].was_released = true;
        }
        if let Some(objection) = objection {
            let lease = innermost.map_or("", |it| &self.leases[it].id);
            self.fault
                .get_or_insert(format!("{signal:?} went to {} of {lease}, which {objection}", task.id.pid));
        }
    }

    /// The processes that are this lease's and nobody else's.
    pub fn owned<'a>(&self, lease: usize, kernel: &'a Kernel) -> impl Iterator<Item = &'a Task> {
        let known = &self.leases[lease];
        kernel.tasks.values().filter(move |task| match known.keeper {
            Some(_) => {
                task.command == Some(lease)
                    && !task.is_ours()
                    && task.program != Program::Shared
                    && task.registrations.is_empty()
            }
            None => task.id == known.root,
        })
    }

    pub fn check_outcome(&mut self, lease: &Lease, kernel: &Kernel) {
        let Some(known) = self.find(&lease.id).filter(|_| lease.state() == State::Closed) else { return };
        let alive = self.owned(known, kernel).next().map(|task| task.id.pid);
        if let Some(pid) = alive {
            self.fault.get_or_insert(format!("{} is closed, and {pid} is alive", lease.id));
        }
    }
}

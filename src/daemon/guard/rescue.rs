//! The rescue's thread, which stops a runaway whatever the daemon's loop is busy with.
//!
//! It works on its own copy of the leases. The loop locks that copy only to change one entry, and the thread
//! holds it from a look to the kill, so nothing is killed after its pin was confirmed.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use ostler_core::guard::members::{self, Snapshots};
use ostler_core::guard::memory::Reading;
use ostler_core::guard::rescue::{self, Rescue};
use ostler_core::guard::victim::MemoryStop;
use ostler_core::lifecycle::registry::Registry;
use ostler_core::model::event::Subject;
use ostler_core::model::lease::{Lease, Policy, State};
use ostler_core::model::process::{Process, ProcessId};
use ostler_core::model::time::Awake;
use ostler_core::settings::Settings;
use ostler_core::tree::snapshot::snapshot;
use ostler_os::{clock, process, resident, signal};

use super::cgroups::Cgroups;
use crate::daemon::lock::LockCheck;
use crate::machine::tree::{Machine, Memory};
use crate::state::home::Home;
use crate::state::{journal, memory_stops, records};

/// While memory stands still, going through the processes takes at most this part of one processor.
const QUIET_SHARE: u32 = 200;
/// Far from the line it takes this part, as long as that leaves a look in each such period.
const FAR_SHARE: (u32, Duration) = (2000, Duration::from_secs(10));
/// In sample intervals. It rests this long only where memory could not run out in that time.
const LONGEST_REST: u32 = 2;

/// The leases that have processes, and what else the thread has to know.
#[derive(Default)]
struct Watched {
    /// Each with the processes at its top.
    leases: BTreeMap<String, (Lease, Vec<ProcessId>)>,
    /// By session.
    holders: HashMap<String, ProcessId>,
    settings: Settings,
    has_new_settings: bool,
    is_over: bool,
}

#[derive(Default)]
struct Shared {
    watched: Mutex<Watched>,
    wake: Condvar,
    /// By lease, the stops that the loop has yet to hear of.
    stops: Mutex<BTreeMap<String, MemoryStop>>,
    looks: AtomicU64,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The loop's end. Once it is dropped, nothing more is killed.
pub struct Rescuer {
    home: Home,
    lock: LockCheck,
    shared: Arc<Shared>,
    has_thread: bool,
}

impl Rescuer {
    pub fn new(home: &Home, lock: LockCheck) -> Self {
        Self { home: home.clone(), lock, shared: Arc::default(), has_thread: false }
    }

    pub fn adopt_settings(&self, settings: &Settings) {
        let mut watched = lock(&self.shared.watched);
        (watched.settings, watched.has_new_settings) = (settings.clone(), true);
        self.shared.wake.notify_one();
    }

    pub fn follow(&self, registry: &Registry, lease: &Lease) {
        let (mut copy, tops) = (lease.clone(), registry.tops_of(lease));
        // A lease that may be pinned is a pin.
        if registry.check_verified(lease).is_err() {
            copy.terms.policy = Policy::Pinned;
        }
        let entry = (lease.state() != State::Closed && !tops.is_empty()).then_some((copy, tops));
        let mut watched = lock(&self.shared.watched);
        let Some(entry) = entry else { return drop(watched.leases.remove(&lease.id)) };
        if watched.leases.is_empty() {
            self.shared.wake.notify_one();
        }
        watched.leases.insert(lease.id.clone(), entry);
    }

    pub fn follow_session(&self, id: &str, holder: Option<ProcessId>) {
        let holders = &mut lock(&self.shared.watched).holders;
        match holder {
            Some(holder) => holders.insert(id.to_owned(), holder),
            None => holders.remove(id),
        };
    }

    /// Starts the thread unless it runs. A system that is out of threads may have one at the next call.
    pub fn start(&mut self) {
        if self.has_thread {
            return;
        }
        let (watch, shared) = (Watch::new(self.home.clone(), self.lock.clone()), Arc::clone(&self.shared));
        match signal::with_all_blocked(|| std::thread::Builder::new().spawn(move || watch.run(&shared))) {
            Ok(_) => self.has_thread = true,
            Err(error) => journal::fault(Subject::NONE, format_args!("cannot start the rescue: {error}")),
        }
    }

    /// The leases that were stopped whole. Each is here before its first process dies.
    pub fn take_stops(&self) -> BTreeMap<String, MemoryStop> {
        std::mem::take(&mut lock(&self.shared.stops))
    }

    /// How often it has gone through the processes, and acted on what it saw.
    pub fn looks(&self) -> u64 {
        self.shared.looks.load(Ordering::Acquire)
    }
}

impl Drop for Rescuer {
    fn drop(&mut self) {
        lock(&self.shared.watched).is_over = true;
        self.shared.wake.notify_one();
    }
}

/// The thread's end.
struct Watch {
    home: Home,
    lock: LockCheck,
    cgroups: Cgroups,
    /// For the machine under `None`, and for each cgroup with a limit.
    rescues: HashMap<Option<u64>, Rescue>,
    next_quiet_look: Awake,
    is_resident: bool,
}

impl Watch {
    fn new(home: Home, lock: LockCheck) -> Self {
        let (cgroups, rescues) = Default::default();
        Self { home, lock, cgroups, rescues, next_quiet_look: Awake::ZERO, is_resident: false }
    }

    fn run(mut self, shared: &Shared) {
        let (mut watched, mut due) = (lock(&shared.watched), Awake::ZERO);
        while !watched.is_over {
            if std::mem::take(&mut watched.has_new_settings) {
                (due, self.next_quiet_look) = (Awake::ZERO, Awake::ZERO);
            }
            let pause = due.saturating_sub(clock::awake());
            if !pause.is_zero() {
                watched = shared.wake.wait_timeout(watched, pause).unwrap_or_else(PoisonError::into_inner).0;
            } else if watched.leases.is_empty() {
                watched = shared.wake.wait(watched).unwrap_or_else(PoisonError::into_inner);
            } else {
                let pause = self.sample(&watched, shared);
                due = clock::awake() + pause;
            }
        }
    }

    /// Returns how long it is safe to look away.
    fn sample(&mut self, watched: &Watched, shared: &Shared) -> Duration {
        let (rules, now, began) = (&watched.settings.guard, clock::awake(), clock::worked());
        let tops: Vec<_> =
            watched.leases.iter().filter_map(|(id, (_, tops))| Some((id.clone(), *tops.first()?))).collect();
        let limits = match self.cgroups.read(&tops) {
            Ok(limits) => limits,
            Err(error) => {
                journal::fault(Subject::NONE, format_args!("the rescue cannot read the memory: {error}"));
                return rules.sample_interval;
            }
        };
        let cgroups = limits.each().map(|(id, reading, leases)| (Some(id), reading, Some(leases)));
        let places: Vec<_> = cgroups.chain([(None, limits.machine, None)]).collect();
        self.rescues.retain(|id, _| places.iter().any(|(known, ..)| known == id));

        let mut is_due = now >= self.next_quiet_look;
        for (id, reading, _) in &places {
            is_due |= self.rescues.entry(*id).or_default().observe(reading, rules);
        }
        if is_due {
            let all = watched.snapshots();
            for (id, reading, leases) in &places {
                let is_within = |lease: &Lease| leases.is_none_or(|ids| ids.contains(lease.id.as_str()));
                let within: Snapshots = all.iter().filter(|(lease, _)| is_within(lease)).cloned().collect();
                if self.rescues.entry(*id).or_default().glance(&Memory, &within, (reading, now), rules)
                    && self.stop_runaway(*id, &within, reading, watched, shared)
                {
                    self.rescues.values_mut().for_each(Rescue::note_stop);
                    break;
                }
            }
            let work = clock::worked() - began;
            let is_near = places.iter().any(|(_, reading, _)| rescue::is_near(reading, rules));
            let rest = if is_near { Duration::ZERO } else { (work * FAR_SHARE.0).min(FAR_SHARE.1) };
            self.next_quiet_look = now + rules.sample_interval.max(work * QUIET_SHARE).max(rest);
            shared.looks.fetch_add(1, Ordering::Release);
        }

        let (work, mut pause) = (clock::worked() - began, Duration::MAX);
        for (id, reading, _) in &places {
            let rescue = self.rescues.entry(*id).or_default();
            pause =
                pause.min(rescue.pause((reading, now), rules, rules.sample_interval * LONGEST_REST, work));
            if rescue::is_near(reading, rules) && !std::mem::replace(&mut self.is_resident, true) {
                resident::lock_program();
            }
        }
        pause
    }

    /// Returns whether it has stopped anything.
    fn stop_runaway(
        &self,
        place: Option<u64>,
        seen: &Snapshots,
        reading: &Reading,
        watched: &Watched,
        shared: &Shared,
    ) -> bool {
        let claims = watched.claims();
        // A keeper that never reached the daemon has a record all the same, and its pin holds.
        let claim = |process: &Process| match claims.get(&process.id) {
            Some(lease) => Ok(Some((*lease).clone())),
            None => records::claim(&self.home, process),
        };
        let machine = Machine::new(Some(&watched.settings.spare), claim);
        let leases = seen.iter().filter_map(|(lease, _)| watched.leases.get(&lease.id));
        let snapshots: Snapshots =
            leases.map(|(lease, tops)| (lease.clone(), members::spendable(&machine, lease, tops))).collect();
        for (lease, snapshot) in snapshots.iter().filter(|(_, snapshot)| !snapshot.spared.is_empty()) {
            journal::spared(lease, &snapshot.spared, "it is a shared program, which a rescue leaves alone");
        }
        let holders: Vec<ProcessId> = watched.holders.values().copied().collect();
        let rules = &watched.settings.guard;
        let stops = self.rescues[&place].weigh(&machine, &Memory, &snapshots, &holders, reading, rules);
        // Another daemon may have confirmed a pin.
        if !self.lock.is_held() {
            return false;
        }
        for (victim, memory_stop) in &stops {
            if memory_stop.is_for_whole_lease {
                lock(&shared.stops).insert(victim.lease.id.clone(), memory_stop.clone());
            }
            if let Some(keeper) = victim.lease.keeper() {
                memory_stops::deliver(&self.home, keeper, memory_stop);
            }
            memory_stops::carry_out(victim, memory_stop);
        }
        !stops.is_empty()
    }
}

impl Watched {
    /// By the process at its top, each lease.
    fn claims(&self) -> HashMap<ProcessId, &Lease> {
        let mut claims = HashMap::new();
        for (lease, tops) in self.leases.values() {
            for top in tops.iter().chain(lease.orphans()) {
                claims.entry(*top).or_insert(lease);
            }
            claims.extend(lease.anchor().and_then(process::localize).map(|anchor| (anchor, lease)));
        }
        claims
    }

    /// The processes of the governed leases, without the cost of asking which are spared.
    fn snapshots(&self) -> Snapshots {
        let claims = self.claims();
        let machine = Machine::new(None, |process: &Process| Ok(claims.get(&process.id).copied().cloned()));
        let governed = self.leases.values().filter(|(lease, _)| members::is_governed(lease));
        governed.map(|(lease, tops)| (lease.clone(), snapshot(&machine, lease, tops, None))).collect()
    }
}

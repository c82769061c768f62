//! Who is using the machine: for `status`, `sessions` and a host's own display.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use ostler_core::guard::members::{self, Snapshots};
use ostler_core::guard::memory::Reading;
use ostler_core::guard::meter::{CpuMeter, History, Shares, Tally};
use ostler_core::lifecycle::Peer;
use ostler_core::lifecycle::registry::Registry;
use ostler_core::model::lease::{Lease, State};
use ostler_core::model::process::{Process, ProcessId};
use ostler_core::model::session::Session;
use ostler_core::model::time::Awake;
use ostler_core::protocol::view::{HostStats, Pressure, SessionView, Status, TreeUsage};
use ostler_os::process::{self, Family};
use ostler_os::{clock, cpu};

use super::Context;
use crate::machine::tree;

/// Between these, a round takes one part in [`REST_PER_WORK`] of a processor. A tally goes stale after 15 s.
const PERIOD: (Duration, Duration) = (Duration::from_secs(5), Duration::from_secs(12));
const REST_PER_WORK: u32 = 1000;

#[derive(Default)]
pub struct Meter {
    by_lease: CpuMeter,
    by_host: HashMap<Peer, CpuMeter>,
    history: History,
    due: Awake,
}

fn tally(by_owner: impl Iterator<Item = (String, Duration)>) -> Tally {
    Tally { at: clock::awake(), machine: cpu::read().unwrap_or_default(), by_owner: by_owner.collect() }
}

fn cpu_time<'a>(processes: impl IntoIterator<Item = &'a Process>) -> Duration {
    processes.into_iter().map(|process| process.cpu_time).sum()
}

/// What one lease, or one holder outside every lease, uses.
struct Item {
    session: String,
    bytes: u64,
    cpu_percent: f64,
    is_lease: bool,
}

impl Meter {
    pub fn is_due(&self) -> bool {
        self.due <= clock::awake()
    }

    /// After each round, with what all of it has cost.
    pub fn rest_after(&mut self, work: Duration) {
        self.due = clock::awake() + (work * REST_PER_WORK).clamp(PERIOD.0, PERIOD.1);
    }

    pub fn forget(&mut self, peer: Peer) {
        self.by_host.remove(&peer);
    }

    /// Returns whether it was due.
    pub fn note(&mut self, registry: &Registry, snapshots: &Snapshots, reading: &Reading) -> bool {
        let is_due = self.is_due();
        if is_due {
            self.measure_cpu(snapshots, &loose_holders(registry, snapshots));
            let held: u64 = members::processes(snapshots).iter().map(|process| process.resident_bytes).sum();
            self.history.note((reading.available_bytes + held).min(reading.total_bytes), clock::awake());
        }
        is_due
    }

    fn measure_cpu(&mut self, snapshots: &Snapshots, holders: &[(String, Process)]) -> Option<Shares> {
        let leases =
            snapshots.iter().map(|(lease, snapshot)| (lease.id.clone(), cpu_time(&snapshot.members)));
        // A holder's time includes that of the commands it has waited for, which are counted already.
        let holders =
            holders.iter().map(|(_, holder)| (holder.id.pid.to_string(), process::own_cpu_time(holder.id)));
        self.by_lease.measure(tally(leases.chain(holders)))
    }

    /// Also gives the whole machine's use of the processors.
    fn items(&mut self, cx: &Context) -> (Vec<Item>, Option<f64>) {
        let snapshots = cx.snapshots(|lease| lease.state() != State::Closed);
        let holders = loose_holders(cx.registry, &snapshots);
        let shares = self.measure_cpu(&snapshots, &holders);
        let item = |session: &String, owner: &str, bytes, is_lease| Item {
            session: session.clone(),
            bytes,
            cpu_percent: shares.as_ref().and_then(|it| it.by_owner.get(owner)).copied().unwrap_or_default(),
            is_lease,
        };
        let leases =
            snapshots.iter().map(|(lease, it)| item(&lease.session, &lease.id, tree::memory_of(it), true));
        let holders = holders
            .iter()
            .map(|(session, it)| item(session, &it.id.pid.to_string(), it.resident_bytes, false));
        (leases.chain(holders).collect(), shares.as_ref().map(|shares| shares.machine))
    }

    pub fn sessions(&mut self, cx: &Context) -> Vec<SessionView> {
        let (items, cpu_percent) = self.items(cx);
        by_session(cx.registry, &items, cpu_percent.is_some())
    }

    pub fn status(&mut self, cx: &Context, pressure: Pressure, rescue_looks: u64) -> Status {
        let (items, cpu_percent) = self.items(cx);
        let agents_bytes: u64 = items.iter().map(|item| item.bytes).sum();
        let without_agents = (pressure.available_bytes + agents_bytes).min(pressure.total_bytes);
        let count = |state| cx.registry.leases().filter(|lease| lease.state() == state).count();
        Status {
            pressure: Pressure { cpu_percent, ..pressure },
            agents_bytes,
            agents_cpu_percent: cpu_percent
                .map(|all| items.iter().fold(0.0, |sum, it| sum + it.cpu_percent).min(all)),
            usual_available_bytes: self.history.usual().unwrap_or(without_agents),
            rescue_looks,
            daemon_pid: std::process::id(),
            daemon_version: env!("CARGO_PKG_VERSION").to_owned(),
            active_leases: count(State::Active),
            failed_leases: count(State::Failed),
            sessions: by_session(cx.registry, &items, cpu_percent.is_some()),
        }
    }

    pub fn host_stats(&mut self, peer: Peer, processes: &[Process], pressure: Pressure) -> HostStats {
        let meter = self.by_host.entry(peer).or_default();
        let shares = meter.measure(tally([(String::new(), cpu_time(processes))].into_iter()));
        let tree = TreeUsage {
            memory_bytes: processes.iter().map(process::proportional_bytes).sum(),
            cpu_percent: shares.as_ref().map(|it| it.by_owner.values().sum::<f64>().min(it.machine)),
            process_count: processes.len(),
        };
        HostStats {
            pressure: Pressure { cpu_percent: shares.map(|shares| shares.machine), ..pressure },
            tree,
        }
    }
}

/// Agents that ostler did not start, each with its outermost session.
fn loose_holders(registry: &Registry, snapshots: &Snapshots) -> Vec<(String, Process)> {
    let mut counted: HashSet<ProcessId> = members::processes(snapshots).iter().map(|it| it.id).collect();
    let mut sessions: Vec<&Session> = registry.sessions().collect();
    sessions.sort_by_cached_key(|session| registry.lineage(&session.id).len());
    let loose = |session: &Session| {
        Some((session.id.clone(), process::read(session.holder.filter(|it| counted.insert(*it))?)?))
    };
    sessions.into_iter().filter_map(loose).collect()
}

fn by_session(registry: &Registry, items: &[Item], knows_cpu: bool) -> Vec<SessionView> {
    let view = |session: &Session| SessionView {
        id: session.id.clone(),
        parent: session.parent.clone(),
        holder_pid: session.holder.map(|holder| holder.pid),
        memory_bytes: 0,
        cpu_percent: knows_cpu.then_some(0.0),
        lease_count: 0,
        opened_at: session.opened_at,
    };
    // The registry gives them in the order of their ids.
    let mut views: Vec<SessionView> = registry.sessions().map(view).collect();
    for item in items {
        for link in registry.lineage(&item.session) {
            let Ok(place) = views.binary_search_by(|view| view.id.cmp(&link.session)) else { continue };
            let view = &mut views[place];
            view.memory_bytes += item.bytes;
            view.cpu_percent = view.cpu_percent.map(|percent| percent + item.cpu_percent);
            view.lease_count += usize::from(item.is_lease && link.session == item.session);
        }
    }
    views
}

/// Its descendants, and its commands' leftovers, which have other parents by now.
pub fn tree_of_host(registry: &Registry, host: ProcessId, root_pid: Option<u32>) -> Vec<Process> {
    let root = process::ancestry(host).into_iter().find(|process| Some(process.id.pid) == root_pid);
    let is_its_own =
        |lease: &&Lease| lease.state() != State::Closed && lease.terms.holders().any(|it| it == host);
    let anchors = registry.leases().filter(is_its_own).filter_map(Lease::anchor);
    let mut queue: Vec<Process> = anchors.chain([host]).filter_map(process::read).chain(root).collect();
    let (family, mut seen, mut found) = (Family::default(), HashSet::new(), Vec::new());
    while let Some(process) = queue.pop() {
        if seen.insert(process.id) {
            queue.extend(family.children(process.id).alive);
            found.push(process);
        }
    }
    found.retain(|process| !process.is_ostler());
    found
}

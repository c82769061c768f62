//! Who is using the machine: for `status`, `sessions` and a host's own display.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use ostler_core::guard::census::{self, Snapshots};
use ostler_core::guard::memory::Reading;
use ostler_core::guard::meter::{CpuMeter, History, Shares, Tally};
use ostler_core::model::failure::Result;
use ostler_core::model::lease::{Lease, State};
use ostler_core::model::process::{Process, ProcessId};
use ostler_core::model::session::Session;
use ostler_core::model::time::Awake;
use ostler_core::protocol::view::{HostStats, SessionView, Status, TreeUsage};
use ostler_os::process::{self, Family};
use ostler_os::{clock, cpu};

use super::Daemon;
use super::peers::{Asker, PeerKey};
use crate::machine::tree;

const PERIOD: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Meter {
    by_lease: CpuMeter,
    by_host: HashMap<PeerKey, CpuMeter>,
    history: History,
    due: Awake,
}

impl Meter {
    pub fn is_due(&self) -> bool {
        self.due <= clock::awake()
    }

    pub fn forget(&mut self, peer: PeerKey) {
        self.by_host.remove(&peer);
    }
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

impl Daemon {
    pub(super) fn note_usage(&mut self, snapshots: &Snapshots, reading: &Reading) {
        if self.meter.is_due() {
            self.meter.due = clock::awake() + PERIOD;
            self.measure_cpu(snapshots, &self.loose_holders(snapshots));
            let held: u64 = census::processes(snapshots).iter().map(|process| process.resident_bytes).sum();
            self.meter
                .history
                .note((reading.available_bytes + held).min(reading.total_bytes), clock::awake());
        }
    }

    fn measure_cpu(&mut self, snapshots: &Snapshots, holders: &[(String, Process)]) -> Option<Shares> {
        let leases =
            snapshots.iter().map(|(lease, snapshot)| (lease.id.clone(), cpu_time(&snapshot.members)));
        // A holder's time includes that of the commands it has waited for, which are counted already.
        let holders =
            holders.iter().map(|(_, holder)| (holder.id.pid.to_string(), process::own_cpu_time(holder.id)));
        self.meter.by_lease.measure(tally(leases.chain(holders)))
    }

    /// Agents that ostler did not start, each with its outermost session.
    fn loose_holders(&self, snapshots: &Snapshots) -> Vec<(String, Process)> {
        let mut counted: HashSet<ProcessId> = census::processes(snapshots).iter().map(|it| it.id).collect();
        let mut sessions: Vec<&Session> = self.registry.sessions().collect();
        sessions.sort_by_cached_key(|session| self.registry.lineage(&session.id).len());
        let loose = |session: &Session| {
            Some((session.id.clone(), process::read(session.holder.filter(|it| counted.insert(*it))?)?))
        };
        sessions.into_iter().filter_map(loose).collect()
    }

    /// Also gives the whole machine's use of the processors.
    fn items(&mut self) -> (Vec<Item>, Option<f64>) {
        let open = self.registry.leases().filter(|lease| lease.state() != State::Closed);
        let snapshots: Snapshots =
            self.snapshots(open).map(|(lease, snapshot)| (lease.clone(), snapshot)).collect();
        let holders = self.loose_holders(&snapshots);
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

    fn by_session(&self, items: &[Item], knows_cpu: bool) -> Vec<SessionView> {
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
        let mut views: Vec<SessionView> = self.registry.sessions().map(view).collect();
        for item in items {
            for link in self.registry.lineage(&item.session) {
                let Ok(place) = views.binary_search_by(|view| view.id.cmp(&link.session)) else { continue };
                let view = &mut views[place];
                view.memory_bytes += item.bytes;
                view.cpu_percent = view.cpu_percent.map(|percent| percent + item.cpu_percent);
                view.lease_count += usize::from(item.is_lease && link.session == item.session);
            }
        }
        views
    }

    pub(super) fn session_views(&mut self) -> Vec<SessionView> {
        let (items, cpu_percent) = self.items();
        self.by_session(&items, cpu_percent.is_some())
    }

    pub(super) fn status(&mut self, asker: Asker) -> Result<Status> {
        let (items, cpu_percent) = self.items();
        let pressure = self.pressure(asker, cpu_percent)?;
        let agents_bytes: u64 = items.iter().map(|item| item.bytes).sum();
        let without_agents = (pressure.available_bytes + agents_bytes).min(pressure.total_bytes);
        let count = |state| self.registry.leases().filter(|lease| lease.state() == state).count();
        Ok(Status {
            pressure,
            agents_bytes,
            agents_cpu_percent: cpu_percent
                .map(|all| items.iter().fold(0.0, |sum, it| sum + it.cpu_percent).min(all)),
            usual_available_bytes: self.meter.history.usual().unwrap_or(without_agents),
            rescue_looks: self.rescue.looks,
            daemon_pid: std::process::id(),
            daemon_version: env!("CARGO_PKG_VERSION").to_owned(),
            active_leases: count(State::Active),
            failed_leases: count(State::Failed),
            sessions: self.by_session(&items, cpu_percent.is_some()),
        })
    }

    pub(super) fn host_stats(&mut self, asker: Asker, root_pid: Option<u32>) -> Result<HostStats> {
        let processes = self.tree_of_host(self.peers.host(asker.peer)?.process, root_pid);
        let meter = self.meter.by_host.entry(asker.peer).or_default();
        let shares = meter.measure(tally([(String::new(), cpu_time(&processes))].into_iter()));
        let tree = TreeUsage {
            memory_bytes: processes.iter().map(process::proportional_bytes).sum(),
            cpu_percent: shares.as_ref().map(|it| it.by_owner.values().sum::<f64>().min(it.machine)),
            process_count: processes.len(),
        };
        Ok(HostStats { pressure: self.pressure(asker, shares.map(|shares| shares.machine))?, tree })
    }

    /// Its descendants, and its commands' leftovers, which have other parents by now.
    fn tree_of_host(&self, host: ProcessId, root_pid: Option<u32>) -> Vec<Process> {
        let root = process::ancestry(host).into_iter().find(|process| Some(process.id.pid) == root_pid);
        let is_its_own =
            |lease: &&Lease| lease.state() != State::Closed && lease.terms.holders().any(|it| it == host);
        let anchors = self.registry.leases().filter(is_its_own).filter_map(Lease::anchor);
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
}

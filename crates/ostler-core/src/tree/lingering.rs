//! The members that a reclaim leaves running for a while, because something that lives on needs them.

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use crate::hosts::profile::Profile;
use crate::model::lease::{Lease, Reason, Stop};
use crate::model::process::{Process, ProcessId};
use crate::model::time::Awake;
use crate::tree::clients::Ending;
use crate::tree::kin::Kin;
use crate::tree::scan::Table;
use crate::tree::snapshot::Snapshot;
use crate::tree::{hooks, runners};

const AFTER_LAST_CLIENT: Duration = Duration::from_secs(60);
/// A forgotten tab never leaves.
const LONGEST_FOR_A_BROWSER: Duration = Duration::from_secs(600);
const FOR_A_HOOK: Duration = Duration::from_secs(30);
/// Such a look may read every process of the machine.
const EVIDENCE_PERIOD: Duration = Duration::from_secs(2);

#[derive(Debug, Clone)]
struct Stay {
    /// It stays with its descendants.
    top: ProcessId,
    hook_of: Option<&'static Profile>,
    until: Awake,
    why: String,
}

#[derive(Debug, Clone, Default)]
pub struct Lingering {
    began: Option<Awake>,
    /// Those that have been considered.
    members: HashSet<ProcessId>,
    orphans: HashSet<ProcessId>,
    stays: Vec<Stay>,
    next_look: Awake,
}

#[derive(Debug, Default)]
pub struct Staying {
    pub processes: HashSet<ProcessId>,
    /// For the first of them.
    pub why: Option<String>,
}

impl Lingering {
    pub fn look(
        &mut self,
        table: &impl Table,
        lease: &Lease,
        stop: &Stop,
        found: &Snapshot,
        now: Awake,
    ) -> Staying {
        let (kin, ending) = (Kin::of(&found.members), Ending { table, lease, members: &found.members });
        if stop.reason == Reason::SessionEnd {
            self.admit(&ending, &kin, found, now);
        } else {
            self.stays.clear();
        }
        if now >= self.next_look && !self.stays.is_empty() {
            self.next_look = now + EVIDENCE_PERIOD;
            self.renew(&ending, &kin, now);
        }
        // A look can miss a process whose parent dies meanwhile, so being absent ends no stay.
        self.stays.retain(|stay| now < stay.until);

        let mut staying = kin.beneath(|member| self.stays.iter().any(|stay| stay.top == member.id));
        let pinned = found.kept.iter().filter(|kept| kept.is_protected() && kept.keeper().is_none());
        let writers = staying.iter().map(|it| it.id).chain(pinned.filter_map(Lease::root));
        let readers = readers_of(table, writers.chain(found.pinned.iter().map(|it| it.id)).collect(), found);
        let carries =
            |reader: &Process| format!("{} carries the output of a pin", table.named(reader).in_words());
        let first = self.stays.iter().find(|stay| staying.iter().any(|it| it.id == stay.top));
        let why = first.map(|stay| stay.why.clone()).or_else(|| readers.first().copied().map(carries));
        staying.extend(kin.beneath(|member| readers.contains(&member)));
        Staying { processes: staying.iter().map(|it| it.id).collect(), why }
    }

    /// Each member is asked once for its clients, and each orphan once whether a hook has started it.
    fn admit<'a>(&mut self, ending: &Ending<impl Table>, kin: &Kin<'a>, found: &'a Snapshot, now: Awake) {
        let (is_first, began) = (self.began.is_none(), *self.began.get_or_insert(now));
        for member in found.workload().filter(|_| now < began + FOR_A_HOOK) {
            if kin.top(member) == member.id
                && self.orphans.insert(member.id)
                && let Some(host) = hooks::host_of(ending.table, ending.lease, member)
            {
                let why = format!(
                    "{} was started by a hook of {}",
                    ending.table.named(member).in_words(),
                    host.title
                );
                // Only what was there at first may be a worker, so a hook that keeps starting anew is cut off.
                self.stays.push(Stay {
                    top: member.id,
                    hook_of: is_first.then_some(host),
                    until: began + FOR_A_HOOK,
                    why,
                });
            } else if self.members.insert(member.id) {
                self.stays.extend(for_clients(ending, kin, member, now));
            }
        }
    }

    fn renew(&mut self, ending: &Ending<impl Table>, kin: &Kin, now: Awake) {
        let browser_limit = self.began.unwrap_or(now) + LONGEST_FOR_A_BROWSER;
        let mut known = None;
        for stay in &mut self.stays {
            let is_open = |host: &'static Profile| {
                let is_open = known.filter(|(name, _)| *name == host.name).map(|(_, is_open)| is_open);
                let is_open = is_open.unwrap_or_else(|| hooks::is_open(ending.table, host, ending.members));
                known.insert((host.name, is_open)).1
            };
            if stay.hook_of.is_some_and(is_open) {
                stay.until = stay.until.max(now + 2 * EVIDENCE_PERIOD);
            }
            if let Some(client) = ending.outside_client(kin.beneath(|member| member.id == stay.top)) {
                let until = now + EVIDENCE_PERIOD + AFTER_LAST_CLIENT;
                stay.until = stay.until.max(if client.is_browser { until.min(browser_limit) } else { until });
            }
        }
    }
}

fn for_clients<'a>(
    ending: &Ending<impl Table>,
    kin: &Kin<'a>,
    member: &'a Process,
    now: Awake,
) -> Option<Stay> {
    // Whoever ends a session from outside means its agent too, whatever is connected to that.
    let is_agent = ending.lease.terms.holders().any(|holder| holder == member.id);
    let client = ending.outside_client([member]).filter(|_| !is_agent)?;
    let top = runners::highest(ending.table, ending.lease, &kin.line(member).collect::<Vec<_>>()).id;
    let why = format!("{} serves {}", ending.table.named(member).in_words(), client.name);
    Some(Stay { top, hook_of: None, until: now + AFTER_LAST_CLIENT, why })
}

/// The members whose end would break a pipe of these writers, as that of `tee` would.
fn readers_of<'a>(table: &impl Table, writers: Vec<ProcessId>, found: &'a Snapshot) -> Vec<&'a Process> {
    let senses = table.senses();
    let mut fed: BTreeSet<u64> =
        writers.into_iter().flat_map(|writer| senses.pipes(writer).outputs).collect();
    if fed.is_empty() {
        return Vec::new();
    }
    let mut others: Vec<_> = found.workload().map(|member| (member, senses.pipes(member.id))).collect();
    let mut readers = Vec::new();
    while let Some(place) =
        others.iter().position(|(_, pipes)| pipes.inputs.keys().any(|it| fed.contains(it)))
    {
        let (reader, pipes) = others.remove(place);
        fed.extend(pipes.outputs);
        readers.push(reader);
    }
    readers
}

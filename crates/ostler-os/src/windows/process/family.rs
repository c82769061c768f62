//! Who is whose child. Windows leaves an orphan with the pid of its dead parent, so here it counts
//! as a child of the innermost keeper whose job it is in, as it would be under a subreaper.

use std::cell::{OnceCell, RefCell};
use std::collections::{HashMap, HashSet};
use std::os::windows::io::AsRawHandle;

use ostler_core::model::process::{Children, Process, ProcessId, Seen, Unreadable};
use windows_sys::Win32::System::Diagnostics::ToolHelp::{
    CreateToolhelp32Snapshot, PROCESSENTRY32W, Process32FirstW, Process32NextW, TH32CS_SNAPPROCESS,
};

use super::handle::{may_be_ours, name_of, start_of};
use super::{describe, open, read, try_open, try_with_pid, with_pid};
use crate::system::job::{self, Job};
use crate::system::{owned, size};

struct Entry {
    pid: u32,
    parent: u32,
    name: String,
}

fn entries() -> Seen<Vec<Entry>> {
    let mut entry = PROCESSENTRY32W { dwSize: size::<PROCESSENTRY32W>(), ..Default::default() };
    let mut entries = Vec::new();
    // SAFETY: the handle is new, and the others only fill in the entry, whose size is set.
    unsafe {
        let snapshot = owned(CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0))
            .map_err(|error| Unreadable::failed("the list of processes", error))?;
        let mut has_entry = Process32FirstW(snapshot.as_raw_handle(), &mut entry);
        while has_entry != 0 {
            let name = name_of(entry.szExeFile.split(|unit| *unit == 0).next().unwrap_or_default());
            entries.push(Entry { pid: entry.th32ProcessID, parent: entry.th32ParentProcessID, name });
            has_entry = Process32NextW(snapshot.as_raw_handle(), &mut entry);
        }
    }
    Ok(entries)
}

/// A console's host leaves with its last client, and ending it would break any that are to stay.
fn is_workload(process: &Process) -> bool {
    !process.name.eq_ignore_ascii_case("conhost")
}

/// Every live process that is not hidden from us.
pub fn try_all() -> Seen<Vec<Process>> {
    let read = |entry: &Entry| Unreadable::unless_hidden(try_with_pid(entry.pid)).transpose();
    let mut all = entries()?.iter().filter_map(read).collect::<Seen<Vec<_>>>()?;
    all.retain(is_workload);
    Ok(all)
}

pub fn pids() -> Seen<Vec<u32>> {
    Ok(entries()?.iter().map(|entry| entry.pid).collect())
}

/// A parent that is younger than its child is a stranger with a reused pid.
fn is_parent(parent: ProcessId, child: &Process) -> bool {
    parent.pid == child.parent && parent.start <= child.id.start && parent != child.id
}

pub fn parent_of(child: &Process) -> Option<Process> {
    with_pid(child.parent).filter(|parent| is_parent(parent.id, child))
}

/// The keepers whose jobs a process is in, the innermost first.
pub fn keepers_around(id: ProcessId) -> Vec<(Process, Job)> {
    let Some(process) = open(id.pid).filter(|it| it.id().ok() == Some(id) && job::is_in_any(it)) else {
        return Vec::new();
    };
    let ours = entries()
        .unwrap_or_default()
        .into_iter()
        .filter(|entry| may_be_ours(&entry.name))
        .filter_map(|entry| with_pid(entry.pid));
    let with_jobs = ours.filter_map(|keeper| Job::of(keeper.id).map(|job| (keeper, job)));
    let mut around: Vec<_> = with_jobs.filter(|(_, job)| job.contains(&process)).collect();
    around.sort_by_key(|(keeper, _)| std::cmp::Reverse(keeper.id.start));
    around
}

/// The process, its parent, and so on.
pub fn ancestry(id: ProcessId) -> Vec<Process> {
    const DEEPEST: usize = 1000;
    let parent =
        |child: &Process| parent_of(child).or_else(|| Some(keepers_around(child.id).into_iter().next()?.0));
    std::iter::successors(read(id), parent).take(DEEPEST).collect()
}

/// Whether orphans may fall to it.
pub fn may_adopt(process: &Process) -> bool {
    process.is_keeper()
}

/// Finds children. Use one for a whole walk, and a new one for the next.
#[derive(Default)]
pub struct Family {
    /// The children of each member of the jobs that the walk has come to.
    in_jobs: RefCell<HashMap<ProcessId, Vec<Process>>>,
    everyone: OnceCell<Seen<Vec<Entry>>>,
}

impl Family {
    pub fn children(&self, parent: ProcessId) -> Children {
        let mut unreadable = Vec::new();
        if !self.in_jobs.borrow().contains_key(&parent)
            && let Some(job) = Job::of(parent)
        {
            self.in_jobs.borrow_mut().extend(arrange(parent, &job, &mut unreadable));
        }
        if let Some(children) = self.in_jobs.borrow().get(&parent) {
            return Children { alive: children.clone(), ended: Vec::new(), unreadable };
        }
        let everyone = self.everyone.get_or_init(entries).as_ref().map_err(Unreadable::clone);
        let is_child = |entry: &&Entry| entry.parent == parent.pid && entry.pid != parent.pid;
        let pids = everyone.map(|all| all.iter().filter(is_child).map(|entry| entry.pid).collect());
        let mut children = Children::of(parent, pids, try_with_pid);
        children.alive.retain(is_workload);
        // A service may name a parent whose pid has been used again since.
        children.unreadable.retain(|it| !matches!(it, Unreadable::Hidden(pid) if is_older(*pid, parent)));
        children
    }
}

fn is_older(pid: u32, than: ProcessId) -> bool {
    start_of(pid).is_some_and(|start| start < than.start)
}

/// The tree of one job. Members that have a job of their own get no entry, so that it is read in turn.
fn arrange(
    keeper: ProcessId,
    job: &Job,
    unreadable: &mut Vec<Unreadable>,
) -> HashMap<ProcessId, Vec<Process>> {
    let read = |pid| try_open(pid)?.filter(|it| job.contains(it)).map_or(Ok(None), |it| describe(&it, pid));
    let members =
        job.members().into_iter().filter_map(|pid| read(pid).map_err(|why| unreadable.push(why)).ok()?);
    let mut members: Vec<Process> = members.filter(is_workload).collect();
    let inner: HashMap<u32, Job> = members
        .iter()
        .filter(|it| it.id != keeper)
        .filter_map(|it| Some((it.id.pid, Job::of(it.id)?)))
        .collect();
    let nested: HashSet<u32> = inner
        .iter()
        .flat_map(|(owner, job)| job.members().into_iter().filter(move |pid| pid != owner))
        .collect();
    members.retain(|member| member.id != keeper && !nested.contains(&member.id.pid));

    let by_pid: HashMap<u32, ProcessId> = members.iter().map(|member| (member.id.pid, member.id)).collect();
    let plain = members.iter().filter(|member| !inner.contains_key(&member.id.pid)).map(|member| member.id);
    let mut tree: HashMap<_, _> = plain.chain([keeper]).map(|id| (id, Vec::new())).collect();
    for member in members {
        let parent = by_pid
            .get(&member.parent)
            .copied()
            .filter(|parent| is_parent(*parent, &member))
            .unwrap_or(keeper);
        tree.entry(parent).and_modify(|children| children.push(Process { parent: parent.pid, ..member }));
    }
    tree
}

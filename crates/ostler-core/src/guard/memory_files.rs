//! Counting the files that commands write into a file system in memory, such as `/dev/shm`.
//!
//! The system does not say whose a file is. So one counts only once a member has been seen writing it, and the files
//! of a lease never count for more than its processes have written.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use jiff::Timestamp;

use super::members::{self, Footprint, Scale, Snapshots};
use super::victim::Victim;
use crate::model::lease::Lease;
use crate::model::process::{Process, ProcessId};
use crate::text;

/// Going through a process's descriptors is worth it once it has written this much more.
const WORTH_A_LOOK: u64 = 1 << 20;
const MAX_FILES: usize = 1000;
const MAX_NAMED: usize = 3;

#[derive(Debug, Clone)]
pub struct OpenFile {
    /// Its device and its number there.
    pub identity: (u64, u64),
    pub path: PathBuf,
    /// Reaches it through its writer, even if it has no name.
    pub handle: PathBuf,
    pub created: Option<Timestamp>,
    /// It is open for appending, as a log is that several programs share.
    pub appends: bool,
}

pub trait Files {
    /// To anywhere, with what the children wrote that it has waited for.
    fn written_bytes(&self, id: ProcessId) -> u64;
    /// The files in memory that it has open for writing.
    fn open(&self, id: ProcessId) -> Vec<OpenFile>;
    /// `None` once it cannot be found.
    fn bytes(&self, file: &OpenFile) -> Option<u64>;
    /// The shared memory that it has mapped, which counts already.
    fn mapped_bytes(&self, id: ProcessId) -> u64;
}

#[derive(Debug)]
struct Known {
    file: OpenFile,
    lease: String,
    owner: ProcessId,
    /// What it held before the lease wrote to it.
    earlier_bytes: u64,
    counted_bytes: u64,
}

#[derive(Debug, Default)]
pub struct MemoryFiles {
    known: BTreeMap<(u64, u64), Known>,
    /// What each process had written when its descriptors were last gone through.
    written: HashMap<ProcessId, u64>,
}

impl MemoryFiles {
    pub fn look(&mut self, files: &impl Files, snapshots: &Snapshots) {
        let (earlier, mut budgets) = (std::mem::take(&mut self.written), HashMap::<&str, u64>::new());
        for (lease, snapshot) in snapshots {
            for process in snapshot.workload() {
                let (all, last) = (files.written_bytes(process.id), earlier.get(&process.id).copied());
                let is_due = all >= last.unwrap_or(0) + WORTH_A_LOOK;
                self.written.insert(process.id, if is_due { all } else { last.unwrap_or(0) });
                *budgets.entry(&lease.id).or_default() += all;
                for file in if is_due { files.open(process.id) } else { Vec::new() } {
                    self.add(files, file, lease, process.id);
                }
            }
        }
        if self.known.is_empty() {
            return;
        }
        let mut mapped: u64 = members::processes(snapshots).iter().map(|it| files.mapped_bytes(it.id)).sum();
        self.known.retain(|_, known| {
            let (owner, budget) = (known.heir(snapshots), budgets.get_mut(known.lease.as_str()));
            let (Some(owner), Some(budget), Some(bytes)) = (owner, budget, files.bytes(&known.file)) else {
                return false;
            };
            (known.owner, known.earlier_bytes) = (owner, known.earlier_bytes.min(bytes));
            let written = (bytes - known.earlier_bytes).min(*budget);
            known.counted_bytes = written.saturating_sub(mapped);
            (*budget, mapped) = (*budget - written, mapped.saturating_sub(written));
            true
        });
    }

    fn add(&mut self, files: &impl Files, file: OpenFile, lease: &Lease, owner: ProcessId) {
        let is_new = file.created.is_some_and(|created| created >= lease.created.wall);
        let may_be_shared = file.appends && !is_new;
        if !may_be_shared && self.known.len() < MAX_FILES && !self.known.contains_key(&file.identity) {
            let earlier_bytes = if is_new { 0 } else { files.bytes(&file).unwrap_or(u64::MAX) };
            let known = Known { file, lease: lease.id.clone(), owner, earlier_bytes, counted_bytes: 0 };
            self.known.insert(known.file.identity, known);
        }
    }

    /// A scale on which each process weighs its files too.
    pub fn added_to<'a>(&'a self, scale: &'a impl Scale) -> impl Scale {
        WithFiles { scale, files: self }
    }

    fn bytes_of(&self, id: ProcessId) -> u64 {
        self.known.values().filter(|known| known.owner == id).map(|known| known.counted_bytes).sum()
    }

    /// A stop frees no file, so what the victim's hold must not cost a second victim. Gives a sentence on them.
    pub fn write_off(&mut self, victim: &Victim) -> Option<String> {
        let is_its = |known: &&mut Known| victim.processes.contains(&known.owner) && known.counted_bytes > 0;
        let mut its: Vec<&mut Known> = self.known.values_mut().filter(is_its).collect();
        its.sort_by_key(|known| std::cmp::Reverse(known.counted_bytes));
        let name = |known: &&mut Known| {
            text::printable(&text::label(&known.file.path.to_string_lossy())).to_string()
        };
        let mut names = its.iter().take(MAX_NAMED).map(name).collect::<Vec<_>>().join(", ");
        if its.len() > MAX_NAMED {
            names += &format!(" and {} more", its.len() - MAX_NAMED);
        }
        let bytes: u64 = its.iter().map(|known| known.counted_bytes).sum();
        its.into_iter().for_each(|known| (known.earlier_bytes, known.counted_bytes) = (u64::MAX, 0));
        let size = text::size(bytes);
        (bytes > 0).then(|| {
            format!("It had written {size} to files in memory, which any that still has a name goes on holding: {names}.")
        })
    }
}

impl Known {
    /// A file passes from its writer to the rest of that command, and never to an agent.
    fn heir(&self, snapshots: &Snapshots) -> Option<ProcessId> {
        let (lease, snapshot) = snapshots.iter().find(|(lease, _)| lease.id == self.lease)?;
        let is_job = lease.command().is_some_and(|command| !command.holds_session);
        let writer = snapshot.workload().find(|process| process.id == self.owner);
        Some(writer.or_else(|| snapshot.workload().next().filter(|_| is_job))?.id)
    }
}

struct WithFiles<'a, S> {
    scale: &'a S,
    files: &'a MemoryFiles,
}

impl<S: Scale> Scale for WithFiles<'_, S> {
    fn unbacked_bytes(&self, process: &Process) -> u64 {
        self.scale.unbacked_bytes(process) + self.files.bytes_of(process.id)
    }

    fn footprint(&self, process: &Process) -> Footprint {
        let more = self.files.bytes_of(process.id);
        match self.scale.footprint(process) {
            Footprint::Confirmed { proportional_bytes, exclusive_bytes } => Footprint::Confirmed {
                proportional_bytes: proportional_bytes + more,
                exclusive_bytes: exclusive_bytes + more,
            },
            Footprint::Unconfirmed { bytes } => Footprint::Unconfirmed { bytes: bytes + more },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{at, command_lease, id, process, session_lease};
    use crate::tree::snapshot::Snapshot;

    /// One file, which process 12 has open. Sizes are in MiB.
    #[derive(Clone, Copy)]
    struct OneFile {
        size: u64,
        written: u64,
        mapped: u64,
        is_new: bool,
    }

    const WHOLE: OneFile = OneFile { size: 100, written: 100, mapped: 0, is_new: true };

    impl Files for OneFile {
        fn written_bytes(&self, _: ProcessId) -> u64 {
            self.written << 20
        }

        fn open(&self, id: ProcessId) -> Vec<OpenFile> {
            let (path, created) = (PathBuf::from("/dev/shm/file"), self.is_new.then(|| at(1).wall));
            Vec::from_iter((id.pid == 12).then(|| OpenFile {
                identity: (1, 1),
                handle: path.clone(),
                path,
                created,
                appends: false,
            }))
        }

        fn bytes(&self, _: &OpenFile) -> Option<u64> {
            Some(self.size << 20)
        }

        fn mapped_bytes(&self, _: ProcessId) -> u64 {
            self.mapped << 20
        }
    }

    /// Each look has one live process, and gives what counts for it.
    fn counted(lease: &Lease, looks: &[(u32, OneFile)]) -> Vec<u64> {
        let mut files = MemoryFiles::default();
        let look = |(pid, file): &(u32, OneFile)| {
            let snapshot = Snapshot { members: vec![process(*pid, 1, "dd")], ..Snapshot::default() };
            files.look(file, &vec![(lease.clone(), snapshot)]);
            files.bytes_of(id(*pid)) >> 20
        };
        looks.iter().map(look).collect()
    }

    #[test]
    fn what_others_wrote_and_what_is_mapped_do_not_count() {
        let job = command_lease("job", 10, 11);
        assert_eq!(counted(&job, &[(12, WHOLE)]), [100]);
        assert_eq!(counted(&job, &[(12, OneFile { written: 5, ..WHOLE })]), [5]);
        assert_eq!(counted(&job, &[(12, OneFile { mapped: 70, ..WHOLE })]), [30]);
        let old = |size| (12, OneFile { size, is_new: false, ..WHOLE });
        assert_eq!(counted(&job, &[old(500), old(520), old(0), old(40)]), [0, 20, 0, 40]);
    }

    #[test]
    fn a_file_passes_to_the_rest_of_its_command_and_never_to_an_agent() {
        let looks = [(12, WHOLE), (11, WHOLE)];
        assert_eq!(counted(&command_lease("job", 10, 11), &looks), [100, 100]);
        assert_eq!(counted(&session_lease(10, 11), &looks), [100, 0]);
    }
}

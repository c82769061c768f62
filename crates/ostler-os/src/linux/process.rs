//! Reading processes. One that vanishes in the middle of a read is routine.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::fs;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use ostler_core::guard::census::Footprint;
use ostler_core::model::process::{Details, Liveness, Process, ProcessId};
use procfs::process::{SmapsRollup, Stat, StatFlags, StatM, Status};
use procfs::{FromRead, ProcError};

use crate::unix::{as_pid, numbered_entries};

/// Forty-eight bits of the boot id, which any JSON reader keeps exactly.
static BOOT: LazyLock<u64> = LazyLock::new(|| {
    let id = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    u64::from_str_radix(id.trim().rsplit('-').next().unwrap_or_default(), 16).unwrap_or(0)
});
static NAMESPACE: LazyLock<u64> = LazyLock::new(|| namespace_of("self").unwrap_or(0));

pub fn boot() -> u64 {
    *BOOT
}

fn namespace_of(pid: impl std::fmt::Display) -> Option<u64> {
    Some(fs::metadata(format!("/proc/{pid}/ns/pid")).ok()?.ino())
}

pub(super) fn path(pid: u32, file: &str) -> PathBuf {
    format!("/proc/{pid}/{file}").into()
}

fn stat(pid: u32) -> Result<Stat, ProcError> {
    Stat::from_file(path(pid, "stat"))
}

/// A zombie whose other threads still run is alive.
fn has_ended(stat: &Stat) -> bool {
    matches!(stat.state, 'Z' | 'X') && stat.num_threads <= 1
}

/// It will never run again, though the kernel is not done with it. That takes a while for a sandbox.
pub fn is_exiting(process: &Process) -> bool {
    stat(process.id.pid).map_or(true, |stat| {
        // On a busy machine it may not have been scheduled since it was killed.
        let is_killed = stat.signal & (1 << (libc::SIGKILL - 1)) != 0;
        is_killed || stat.flags & StatFlags::PF_EXITING.bits() != 0 && stat.num_threads <= 1
    })
}

fn duration_of(ticks: u64) -> Duration {
    Duration::from_millis(ticks * 1000 / procfs::ticks_per_second())
}

/// Without that of its children.
pub fn own_cpu_time(id: ProcessId) -> Duration {
    duration_of(stat(id.pid).map_or(0, |stat| stat.utime + stat.stime))
}

fn describe(stat: Stat) -> Process {
    let ticks = stat.utime + stat.stime + stat.cutime.unsigned_abs() + stat.cstime.unsigned_abs();
    Process {
        id: ProcessId {
            pid: stat.pid.unsigned_abs(),
            start: stat.starttime,
            boot: *BOOT,
            namespace: *NAMESPACE,
        },
        parent: stat.ppid.unsigned_abs(),
        group: stat.pgrp.unsigned_abs(),
        is_stopped: stat.state == 'T',
        has_terminal: stat.tty_nr != 0,
        resident_bytes: stat.rss * procfs::page_size(),
        cpu_time: duration_of(ticks),
        name: stat.comm,
    }
}

/// The live process that has this pid now.
pub fn with_pid(pid: u32) -> Option<Process> {
    stat(pid).ok().filter(|stat| !has_ended(stat)).map(describe)
}

/// This process. It fails where `/proc` is missing or shows another pid namespace, since nothing
/// read from it could then be trusted.
pub fn own() -> io::Result<Process> {
    let own = describe(Stat::from_file("/proc/self/stat").map_err(io::Error::other)?);
    if own.id.pid != std::process::id() {
        return Err(io::Error::other("/proc belongs to another pid namespace"));
    }
    Ok(own)
}

pub fn read(id: ProcessId) -> Option<Process> {
    with_pid(id.pid).filter(|process| process.id == id)
}

/// Whether its pid counts in another pid namespace than ours.
pub fn is_foreign(id: ProcessId) -> bool {
    id.boot == *BOOT && id.namespace != *NAMESPACE
}

pub fn liveness(id: ProcessId) -> Liveness {
    if id.boot != *BOOT {
        return if id.boot == 0 || *BOOT == 0 { Liveness::Unknown } else { Liveness::Dead };
    }
    if is_foreign(id) {
        return Liveness::Unknown;
    }
    match stat(id.pid) {
        Ok(stat) if stat.starttime == id.start && !has_ended(&stat) => Liveness::Alive,
        Ok(_) => Liveness::Dead,
        // `/proc` can hide a live process, so only the kernel's own "no such process" counts.
        Err(_) => match as_pid(id.pid).map(rustix::process::test_kill_process) {
            None | Some(Err(rustix::io::Errno::SRCH)) => Liveness::Dead,
            Some(_) => Liveness::Unknown,
        },
    }
}

/// Something to wait for that is ready once a process has died.
pub(crate) struct Death(OwnedFd);

impl Death {
    pub(crate) fn of(pid: u32) -> Option<Self> {
        super::native::signal_handle(pid).map(Self)
    }
}

impl AsFd for Death {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// The same process under the pid that it has in our namespace, if we can see it.
pub fn localize(id: ProcessId) -> Option<ProcessId> {
    if !is_foreign(id) {
        return Some(id);
    }
    all().into_iter().map(|process| process.id).find(|local| {
        let innermost_pid = || Status::from_file(path(local.pid, "status")).ok()?.nspid?.pop();
        local.start == id.start
            && namespace_of(local.pid) == Some(id.namespace)
            && innermost_pid().map(i32::unsigned_abs) == Some(id.pid)
    })
}

/// Whether it runs in a pid namespace below ours, where it dies with that namespace.
pub fn is_in_inner_namespace(id: ProcessId) -> bool {
    namespace_of(id.pid).is_some_and(|namespace| namespace != *NAMESPACE)
}

/// The namespaces that a sandbox sets apart, if they may be read.
pub fn namespaces(id: ProcessId) -> Option<[u64; 2]> {
    Some([namespace_of(id.pid)?, fs::metadata(path(id.pid, "ns/mnt")).ok()?.ino()])
}

/// Whether a signal that ends a process by default would end this one. The first of a pid namespace is immune.
pub fn would_die_of(id: ProcessId, signal: i32) -> bool {
    Status::from_file(path(id.pid, "status")).is_ok_and(|status| {
        (status.sigcgt | status.sigign | status.sigblk) & (1 << (signal - 1)) == 0
            && status.nspid.is_none_or(|pids| pids.last() != Some(&1))
    })
}

pub fn all() -> Vec<Process> {
    numbered_entries("/proc").filter_map(with_pid).collect()
}

/// The process, its parent, and so on.
pub fn ancestry(id: ProcessId) -> Vec<Process> {
    // A parent that is younger than its child is a stranger with a reused pid.
    let parent = |child: &Process| with_pid(child.parent).filter(|parent| parent.id.start <= child.id.start);
    std::iter::successors(read(id), parent).collect()
}

/// Whether orphans may fall to it. Any process can be a subreaper, and none shows it.
pub fn may_adopt(_: &Process) -> bool {
    true
}

/// Finds children. Use one for a whole walk, and a new one for the next.
#[derive(Default)]
pub struct Family {
    everyone: OnceCell<Vec<Process>>,
}

impl Family {
    pub fn children(&self, parent: ProcessId) -> Vec<Process> {
        static KERNEL_LISTS_CHILDREN: LazyLock<bool> =
            LazyLock::new(|| Path::new("/proc/thread-self/children").exists());
        let mut children: Vec<Process> = if *KERNEL_LISTS_CHILDREN {
            let lists: String = numbered_entries(path(parent.pid, "task"))
                .filter_map(|task| {
                    fs::read_to_string(path(parent.pid, &format!("task/{task}/children"))).ok()
                })
                .collect();
            lists.split_whitespace().filter_map(|pid| with_pid(pid.parse().ok()?)).collect()
        } else {
            self.everyone
                .get_or_init(all)
                .iter()
                .filter(|process| process.parent == parent.pid)
                .cloned()
                .collect()
        };
        children.retain(|child| child.parent == parent.pid && child.id.start >= parent.start);
        // The parent's pid may have gone to a stranger while its children were read.
        if !children.is_empty() && read(parent).is_none() {
            children.clear();
        }
        children
    }
}

pub fn belongs_to_this_user(id: ProcessId) -> bool {
    let user = rustix::process::getuid().as_raw();
    Status::from_file(path(id.pid, "status")).is_ok_and(|status| status.ruid == user)
}

fn strings(pid: u32, file: &str) -> Vec<String> {
    let bytes = fs::read(path(pid, file)).unwrap_or_default();
    String::from_utf8_lossy(&bytes).split('\0').filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

pub fn arguments(id: ProcessId) -> Vec<String> {
    strings(id.pid, "cmdline")
}

/// A variable as it was when the process started.
pub fn variable(id: ProcessId, name: &str) -> Option<String> {
    strings(id.pid, "environ")
        .iter()
        .find_map(|entry| Some(entry.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
}

pub(super) fn open_files(pid: u32) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(path(pid, "fd"))
        .into_iter()
        .flatten()
        .filter_map(|entry| fs::read_link(entry.ok()?.path()).ok())
}

pub fn details(process: &Process) -> Details {
    let session = |pid| stat(pid).ok().map(|stat| stat.session);
    Details {
        arguments: arguments(process.id),
        serves_a_mount: open_files(process.id.pid).any(|file| file == Path::new("/dev/fuse")),
        has_headless_environment: variable(process.id, "MOZ_HEADLESS").is_some(),
        is_detached: session(process.id.pid) != session(process.parent),
    }
}

/// Resident memory, with each shared page divided among its users. It costs more than a [`Process`].
pub fn proportional_bytes(process: &Process) -> u64 {
    rollup(process.id).get("Pss").copied().unwrap_or(process.resident_bytes)
}

pub fn footprint(id: ProcessId) -> Footprint {
    let rollup = rollup(id);
    let of = |name| rollup.get(name).copied();
    let unbacked = of("Pss").map(|all| all.saturating_sub(of("Pss_File").unwrap_or(0)));
    let proportional_bytes = unbacked.unwrap_or_else(|| private_bytes(id));
    Footprint { proportional_bytes, exclusive_bytes: of("Private_Dirty").unwrap_or(proportional_bytes) }
}

/// Empty for a process that forbids being inspected.
fn rollup(id: ProcessId) -> HashMap<String, u64> {
    let all = SmapsRollup::from_file(path(id.pid, "smaps_rollup")).ok();
    all.and_then(|mut all| all.memory_map_rollup.0.pop()).map(|only| only.extension.map).unwrap_or_default()
}

/// Resident memory that no file backs.
pub fn private_bytes(id: ProcessId) -> u64 {
    let pages = StatM::from_file(path(id.pid, "statm")).map_or(0, |it| it.resident.saturating_sub(it.shared));
    pages * procfs::page_size()
}

/// Sets the name that `ps` shows, and by which ostler knows its own processes.
pub fn set_own_name(name: &str) {
    if let Ok(name) = std::ffi::CString::new(name) {
        let _ = rustix::thread::set_name(&name);
    }
}

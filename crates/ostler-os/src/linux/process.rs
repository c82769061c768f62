//! Reading processes. One that vanishes in the middle of a read is routine.

use std::cell::OnceCell;
use std::fs;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use ostler_core::model::process::{
    Children, Details, Liveness, OWN_NAMES, Process, ProcessId, Seen, Unreadable,
};
use procfs::FromRead;
use procfs::process::{Stat, StatFlags};

use super::disposition::Disposition;
pub use super::sizes::{footprint, held_bytes, private_bytes, proportional_bytes, unbacked_bytes};
use super::table::SYSTEM;
use crate::child;
pub use crate::common::reads::*;
use crate::environments::Environments;

/// Forty-eight bits of the boot id, which any JSON reader keeps exactly.
static BOOT: LazyLock<u64> = LazyLock::new(|| {
    let id = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    u64::from_str_radix(id.trim().rsplit('-').next().unwrap_or_default(), 16).unwrap_or(0)
});
static NAMESPACE: LazyLock<u64> = LazyLock::new(|| namespace_of("self").unwrap_or(0));

pub fn boot() -> u64 {
    *BOOT
}

pub(super) fn namespace() -> u64 {
    *NAMESPACE
}

fn namespace_of(pid: impl std::fmt::Display) -> Option<u64> {
    Some(fs::metadata(format!("/proc/{pid}/ns/pid")).ok()?.ino())
}

pub(super) fn path(pid: u32, file: &str) -> PathBuf {
    SYSTEM.path(pid, file)
}

fn stat(pid: u32) -> Option<Stat> {
    SYSTEM.stat(pid).ok()?
}

/// A zombie whose other threads still run is alive.
fn has_ended(stat: &Stat) -> bool {
    matches!(stat.state, 'Z' | 'X') && stat.num_threads <= 1
}

/// It will never run again, though the kernel is not done with it. That takes a while for a sandbox.
pub fn is_exiting(process: &Process) -> bool {
    SYSTEM.stat(process.id.pid).is_ok_and(|stat| {
        let Some(stat) = stat else { return true };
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

/// Whether a process with one of our names runs ostler. A service may be of another release, and has
/// renamed itself.
fn runs_ostler(pid: u32, name: &str) -> bool {
    fn program(link: &Path) -> Option<PathBuf> {
        Some(fs::read_link(link).ok()?.to_string_lossy().trim_end_matches(" (deleted)").into())
    }
    const OURS: &str = "/proc/self/exe";
    static OWN_PROGRAM: LazyLock<Option<PathBuf>> = LazyLock::new(|| program(Path::new(OURS)));
    let inode = |link: &Path| fs::metadata(link).ok().map(|file| (file.dev(), file.ino()));
    let theirs = path(pid, "exe");
    // From inside a sandbox it cannot be told, and a name may only spare.
    let Some(file) = program(&theirs) else { return true };
    let file_name = file.file_name().unwrap_or_default().to_string_lossy();
    OWN_PROGRAM.as_ref() == Some(&file)
        || inode(&theirs) == inode(Path::new(OURS))
        || (file_name.starts_with("ostler") && file_name != name)
}

/// A thread that still runs, for a process whose main thread has exited. Only such a one shows its memory.
pub(super) fn other_thread(pid: u32) -> Option<Stat> {
    let threads = fs::read_dir(path(pid, "task")).ok()?.flatten();
    let ids = threads.filter_map(|thread| thread.file_name().to_str()?.parse().ok());
    ids.filter_map(stat).find(|thread| !matches!(thread.state, 'Z' | 'X'))
}

fn describe(stat: Stat) -> Process {
    let thread = (stat.state == 'Z').then(|| other_thread(stat.pid.unsigned_abs())).flatten();
    let (state, pages) = thread.map_or((stat.state, stat.rss), |thread| (thread.state, thread.rss));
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
        session: stat.session.unsigned_abs(),
        is_stopped: state == 'T',
        has_terminal: stat.tty_nr != 0,
        resident_bytes: pages * procfs::page_size(),
        cpu_time: duration_of(ticks),
        is_ours: OWN_NAMES.contains(&stat.comm.as_str()) && runs_ostler(stat.pid.unsigned_abs(), &stat.comm),
        name: stat.comm.trim_end_matches(char::REPLACEMENT_CHARACTER).to_owned(),
    }
}

/// The live process that has this pid now.
pub fn try_with_pid(pid: u32) -> Seen<Option<Process>> {
    Ok(SYSTEM.stat(pid)?.filter(|stat| !has_ended(stat)).map(describe))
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
    match SYSTEM.stat(id.pid) {
        Ok(Some(stat)) if stat.starttime == id.start && !has_ended(&stat) => Liveness::Alive,
        Ok(_) => Liveness::Dead,
        Err(_) => Liveness::Unknown,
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
pub fn try_localize(id: ProcessId) -> Seen<Option<ProcessId>> {
    if !is_foreign(id) {
        return Ok(Some(id));
    }
    for local in try_all()?.into_iter().map(|process| process.id) {
        if local.start == id.start && namespace_of(local.pid) == Some(id.namespace) {
            let innermost_pid = SYSTEM.status(local.pid)?.and_then(|status| status.nspid?.pop());
            if innermost_pid.map(i32::unsigned_abs) == Some(id.pid) {
                return Ok(Some(local));
            }
        }
    }
    Ok(None)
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
    Disposition::of(id.pid).is_some_and(|it| it.would_die_of(signal))
}

/// Every live process that is not hidden from us.
pub fn try_all() -> Seen<Vec<Process>> {
    Ok(SYSTEM.all()?.into_iter().filter(|stat| !has_ended(stat)).map(describe).collect())
}

pub fn pids() -> Seen<Vec<u32>> {
    SYSTEM.pids()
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
    everyone: OnceCell<Seen<Vec<Stat>>>,
}

impl Family {
    pub fn children(&self, parent: ProcessId) -> Children {
        static KERNEL_LISTS_CHILDREN: LazyLock<bool> =
            LazyLock::new(|| Path::new("/proc/thread-self/children").exists());
        let pids = if *KERNEL_LISTS_CHILDREN { SYSTEM.children(parent.pid) } else { self.search(parent.pid) };
        if pids.as_ref().is_ok_and(Vec::is_empty) && parent.pid == std::process::id() && child::has_any() {
            let hidden =
                Unreadable::failed(format_args!("a child of process {}", parent.pid), "it is not listed");
            return Children { unreadable: vec![hidden], ..Children::default() };
        }
        Children::of(parent, pids, try_with_pid)
    }

    fn search(&self, parent: u32) -> Seen<Vec<u32>> {
        let everyone = self.everyone.get_or_init(|| SYSTEM.all()).as_ref().map_err(Unreadable::clone)?;
        let children = everyone.iter().filter(|stat| stat.ppid.unsigned_abs() == parent);
        Ok(children.map(|stat| stat.pid.unsigned_abs()).collect())
    }
}

/// The pids of this process's own children, the latest last, where the system lists them so.
pub fn own_children() -> Vec<u32> {
    let own = std::process::id();
    SYSTEM.children_of_thread(own, own).unwrap_or_default()
}

pub fn is_this_users(id: ProcessId) -> Seen<bool> {
    let status = Unreadable::unless_hidden(SYSTEM.status(id.pid))?;
    Ok(status.is_some_and(|status| status.ruid == rustix::process::getuid().as_raw()))
}

pub fn try_arguments(id: ProcessId) -> Seen<Vec<String>> {
    SYSTEM.strings(id.pid, "cmdline")
}

/// A variable as it was when the process started.
pub fn try_variable(id: ProcessId, name: &str) -> Seen<Option<String>> {
    Environments::default().variable(id, name)
}

pub fn directory(id: ProcessId) -> Option<PathBuf> {
    fs::read_link(path(id.pid, "cwd")).ok()
}

pub(super) fn open_files(pid: u32) -> impl Iterator<Item = PathBuf> {
    SYSTEM.open_files(pid).into_iter().flatten()
}

/// That of its process session, which is 0 if that began outside our pid namespace.
pub(super) fn session(pid: u32) -> Option<u32> {
    // SAFETY: it takes only a number. For 0 it would answer about this process.
    u32::try_from(unsafe { libc::getsid(pid.cast_signed()) }).ok().filter(|_| pid != 0)
}

pub fn try_details(process: &Process) -> Seen<Details> {
    let serves_a_mount = SYSTEM.open_files(process.id.pid)?.any(|file| file == Path::new("/dev/fuse"));
    Ok(Details {
        arguments: try_arguments(process.id)?,
        serves_a_mount,
        has_headless_environment: try_variable(process.id, "MOZ_HEADLESS")?.is_some(),
        is_detached: session(process.id.pid) != session(process.parent),
    })
}

/// Sets the name that `ps` shows, and by which ostler knows its own processes.
pub fn set_own_name(name: &str) {
    if let Ok(name) = std::ffi::CString::new(name) {
        let _ = rustix::thread::set_name(&name);
    }
}

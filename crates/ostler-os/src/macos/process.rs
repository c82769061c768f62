//! Reading processes, through libproc. One that vanishes in the middle of a read is routine.

use std::ffi::{CString, c_char};
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::LazyLock;
use std::time::Duration;

use mach2::mach_time::mach_timebase_info;
use ostler_core::guard::members::Footprint;
use ostler_core::model::process::{
    Children, Details, Liveness, OWN_NAMES, Process, ProcessId, Seen, Unreadable,
};

use super::kernel::{self, Plain};
use super::kqueue::Kqueue;
pub use crate::common::reads::*;
use crate::common::start_area::{self, StartArea};
use crate::unix::is_gone;

// From <sys/proc_info.h>.
const PROC_ALL_PIDS: u32 = 1;
const PROC_PPID_ONLY: u32 = 6;
const PROC_PIDLISTTHREADS: i32 = 6;
const PROC_FLAG_CTTY: u32 = 0x40;
/// No pid is above 99,999.
const MOST_PROCESSES: usize = 100_000;

/// Forty-eight bits of the boot id, which any JSON reader keeps exactly.
static BOOT: LazyLock<u64> = LazyLock::new(|| {
    let id =
        kernel::setting::<[u8; 64]>(c"kern.bootsessionuuid").map(|id| text(&id.map(|byte| byte as c_char)));
    u64::from_str_radix(id.unwrap_or_default().rsplit('-').next().unwrap_or_default(), 16).unwrap_or(0)
});

pub fn boot() -> u64 {
    *BOOT
}

fn text(letters: &[c_char]) -> String {
    let bytes: Vec<u8> = letters.iter().map(|letter| *letter as u8).take_while(|byte| *byte != 0).collect();
    String::from_utf8_lossy(&bytes).into_owned()
}

/// A zombie has it only if asked with 1.
fn basics(pid: u32) -> Option<libc::proc_bsdinfo> {
    kernel::about_process(pid, libc::PROC_PIDTBSDINFO, 1).or_else(|| public_basics(pid))
}

/// What anyone may know. `login` runs as root between a terminal and its shell, and must not break the line.
fn public_basics(pid: u32) -> Option<libc::proc_bsdinfo> {
    let start = || {
        // A `kinfo_proc`, which begins with the seconds and microseconds of the start.
        let bytes = kernel::table(
            &mut [libc::CTL_KERN, libc::KERN_PROC, libc::KERN_PROC_PID, pid.cast_signed()],
            1024,
        );
        let (seconds, rest) = bytes.split_first_chunk()?;
        Some((u64::from_ne_bytes(*seconds), u32::from_ne_bytes(*rest.first_chunk()?)))
    };
    let (seconds, microseconds) = start()?;
    let short: libc::proc_bsdshortinfo = kernel::about_process(pid, libc::PROC_PIDT_SHORTBSDINFO, 1)?;
    (start()? == (seconds, microseconds)).then_some(libc::proc_bsdinfo {
        pbi_pid: short.pbsi_pid,
        pbi_ppid: short.pbsi_ppid,
        pbi_pgid: short.pbsi_pgid,
        pbi_status: short.pbsi_status,
        pbi_comm: short.pbsi_comm,
        pbi_ruid: short.pbsi_ruid,
        pbi_start_tvsec: seconds,
        pbi_start_tvusec: microseconds.into(),
        ..Plain::zeroed()
    })
}

fn identity(basics: &libc::proc_bsdinfo) -> ProcessId {
    let start = basics.pbi_start_tvsec * 1_000_000 + basics.pbi_start_tvusec;
    ProcessId { pid: basics.pbi_pid, start, boot: *BOOT, namespace: 0 }
}

fn usage(pid: u32) -> libc::rusage_info_v2 {
    let mut usage = libc::rusage_info_v2::zeroed();
    // SAFETY: the buffer is of the version that is asked for. After a failure it is all zeroes.
    unsafe { libc::proc_pid_rusage(pid.cast_signed(), libc::RUSAGE_INFO_V2, (&raw mut usage).cast()) };
    usage
}

/// The ticks are nanoseconds on Intel alone.
fn duration_of(ticks: u64) -> Duration {
    let mut base = mach_timebase_info { numer: 1, denom: 1 };
    // SAFETY: it only fills in the struct.
    unsafe { mach_timebase_info(&mut base) };
    Duration::from_nanos(ticks) * base.numer / base.denom
}

/// Without that of its children.
pub fn own_cpu_time(id: ProcessId) -> Duration {
    let usage = usage(id.pid);
    duration_of(usage.ri_user_time + usage.ri_system_time)
}

/// A process cannot rename itself here, so ostler's own carry their name on their first thread.
/// The second part says whether it is one of them.
fn name_of(basics: &libc::proc_bsdinfo) -> (String, bool) {
    static OWN_PROGRAM: LazyLock<Option<String>> =
        LazyLock::new(|| self::basics(std::process::id()).map(|own| text(&own.pbi_name)));
    let program = text(if basics.pbi_name[0] == 0 { &basics.pbi_comm } else { &basics.pbi_name });
    let role = || {
        let thread = kernel::about_process::<u64>(basics.pbi_pid, PROC_PIDLISTTHREADS, 0)?;
        let thread: libc::proc_threadinfo =
            kernel::about_process(basics.pbi_pid, libc::PROC_PIDTHREADINFO, thread)?;
        Some(text(&thread.pth_name)).filter(|name| OWN_NAMES.contains(&name.as_str()))
    };
    let may_be_ours = program.starts_with("ostler") || OWN_PROGRAM.as_ref() == Some(&program);
    let is_ours = OWN_NAMES.contains(&program.as_str()) && OWN_PROGRAM.as_ref() == Some(&program);
    may_be_ours.then(role).flatten().map_or((program, is_ours), |role| (role, true))
}

fn session_of(pid: u32) -> u32 {
    // SAFETY: it takes only a number. The kernel's own session is 0, which rustix would not accept.
    u32::try_from(unsafe { libc::getsid(pid.cast_signed()) }).unwrap_or(0)
}

/// The live process that has this pid now.
pub fn try_with_pid(pid: u32) -> Seen<Option<Process>> {
    let basics = match basics(pid) {
        Some(basics) if basics.pbi_status != libc::SZOMB => basics,
        None if !is_gone(pid) => return Err(Unreadable::Hidden(pid)),
        _ => return Ok(None),
    };
    let (usage, (name, is_ours)) = (usage(pid), name_of(&basics));
    let ticks =
        usage.ri_user_time + usage.ri_system_time + usage.ri_child_user_time + usage.ri_child_system_time;
    Ok(Some(Process {
        id: identity(&basics),
        parent: basics.pbi_ppid,
        group: basics.pbi_pgid,
        session: session_of(pid),
        name,
        is_ours,
        is_stopped: basics.pbi_status == libc::SSTOP,
        has_terminal: basics.pbi_flags & PROC_FLAG_CTTY != 0,
        // The resident size would leave out what the system has compressed.
        resident_bytes: usage.ri_phys_footprint,
        cpu_time: duration_of(ticks),
    }))
}

pub fn own() -> io::Result<Process> {
    with_pid(std::process::id()).ok_or_else(io::Error::last_os_error)
}

pub fn liveness(id: ProcessId) -> Liveness {
    if id.boot != *BOOT {
        return if id.boot == 0 || *BOOT == 0 { Liveness::Unknown } else { Liveness::Dead };
    }
    match basics(id.pid) {
        Some(basics) if identity(&basics) == id && basics.pbi_status != libc::SZOMB => Liveness::Alive,
        Some(_) => Liveness::Dead,
        None if is_gone(id.pid) => Liveness::Dead,
        None => Liveness::Unknown,
    }
}

/// Something to wait for that is ready once a process has died.
pub(crate) struct Death(Kqueue);

impl Death {
    pub(crate) fn of(pid: u32) -> Option<Self> {
        let queue = Kqueue::new().ok()?;
        queue.change(pid as usize, libc::EVFILT_PROC, libc::EV_ADD, libc::NOTE_EXIT, 0).ok()?;
        Some(Self(queue))
    }
}

impl AsFd for Death {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

pub use crate::common::one_namespace::{
    directory, is_exiting, is_foreign, is_in_inner_namespace, namespaces, try_localize, would_die_of,
};

fn listed(kind: u32, subject: u32) -> Seen<Vec<u32>> {
    let mut pids = Vec::<u32>::with_capacity(MOST_PROCESSES);
    // SAFETY: there is room for that many bytes, and only those that were written are kept.
    unsafe {
        *libc::__error() = 0;
        let written =
            libc::proc_listpids(kind, subject, pids.as_mut_ptr().cast(), (MOST_PROCESSES * 4) as i32);
        pids.set_len(usize::try_from(written).unwrap_or(0) / 4);
    }
    // It gives 0 both for none and for an error.
    let error = io::Error::last_os_error();
    if pids.is_empty() && error.raw_os_error() != Some(0) {
        return Err(Unreadable::failed("the list of processes", error));
    }
    Ok(pids)
}

/// Every live process that is not hidden from us.
pub fn try_all() -> Seen<Vec<Process>> {
    Ok(pids()?.into_iter().filter_map(with_pid).collect())
}

pub fn pids() -> Seen<Vec<u32>> {
    listed(PROC_ALL_PIDS, 0)
}

/// The process, its parent, and so on.
pub fn ancestry(id: ProcessId) -> Vec<Process> {
    // A parent that is younger than its child is a stranger with a reused pid.
    let parent = |child: &Process| with_pid(child.parent).filter(|parent| parent.id.start <= child.id.start);
    std::iter::successors(read(id), parent).collect()
}

/// Whether orphans may fall to it.
pub fn may_adopt(process: &Process) -> bool {
    process.id.pid == 1
}

/// Finds children. Use one for a whole walk, and a new one for the next.
#[derive(Default)]
pub struct Family {}

impl Family {
    pub fn children(&self, parent: ProcessId) -> Children {
        Children::of(parent, listed(PROC_PPID_ONLY, parent.pid), try_with_pid)
    }
}

/// Only a system that hands orphans to their keeper lists them in the order in which they came.
pub fn own_children() -> Vec<u32> {
    Vec::new()
}

pub fn is_this_users(id: ProcessId) -> Seen<bool> {
    Ok(basics(id.pid).is_some_and(|basics| basics.pbi_ruid == rustix::process::getuid().as_raw()))
}

fn start_area(pid: u32) -> StartArea {
    // With less room than it needs, the kernel would give the end of the area instead of its start.
    let size = kernel::setting::<u32>(c"kern.argmax").unwrap_or(0) as usize;
    start_area::parse(&kernel::table(&mut [libc::CTL_KERN, libc::KERN_PROCARGS2, pid.cast_signed()], size))
}

pub fn try_arguments(id: ProcessId) -> Seen<Vec<String>> {
    Ok(start_area(id.pid).arguments)
}

/// A variable as it was when the process started.
pub fn try_variable(id: ProcessId, name: &str) -> Seen<Option<String>> {
    let entries = start_area(id.pid).variables;
    Ok(entries.iter().find_map(|entry| Some(entry.strip_prefix(name)?.strip_prefix('=')?.to_owned())))
}

pub fn try_details(process: &Process) -> Seen<Details> {
    let StartArea { arguments, variables } = start_area(process.id.pid);
    Ok(Details {
        arguments,
        serves_a_mount: false,
        has_headless_environment: variables.iter().any(|entry| entry.starts_with("MOZ_HEADLESS=")),
        is_detached: process.session != session_of(process.parent),
    })
}

/// The footprint charges each shared page to one process.
pub fn proportional_bytes(process: &Process) -> u64 {
    process.resident_bytes
}

pub fn held_bytes(process: &Process) -> u64 {
    process.resident_bytes
}

pub fn unbacked_bytes(id: ProcessId) -> u64 {
    private_bytes(id)
}

pub fn footprint(id: ProcessId) -> Footprint {
    let bytes = private_bytes(id);
    Footprint::Confirmed { proportional_bytes: bytes, exclusive_bytes: bytes }
}

/// Memory that no file backs, compressed or not.
pub fn private_bytes(id: ProcessId) -> u64 {
    usage(id.pid).ri_phys_footprint
}

/// Sets the name by which ostler knows its own processes.
pub fn set_own_name(name: &str) {
    if let Ok(name) = CString::new(name) {
        // SAFETY: it copies the string.
        unsafe { libc::pthread_setname_np(name.as_ptr()) };
    }
}

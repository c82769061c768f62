//! What `unix` needs from Linux.

mod signals;
mod socket;
mod streams;

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;

use rustix::fs::inotify;
use rustix::process::{DumpableBehavior, Rlimit, getpid, set_child_subreaper, set_dumpable_behavior};

pub use signals::{Queue, real_time_signals, signal_handle, signal_through};
pub use socket::{by_short_path, connect, pair, peer};
pub use streams::{pipe_size, resize_pipe, splice, write_now, write_to_stderr_of};

pub const AWAKE_CLOCK: libc::clockid_t = libc::CLOCK_MONOTONIC;
pub const DESCRIPTORS_FOLDER: &str = "/proc/self/fd";
pub const PEAK_UNIT_BYTES: u64 = 1024;
pub const TELLS_OF_CONTINUING: bool = true;

pub fn adopt_orphans() -> bool {
    set_child_subreaper(Some(getpid())).is_ok()
}

/// It stays this very program when the file is replaced.
pub fn own_program() -> io::Result<&'static str> {
    Ok("/proc/self/exe")
}

pub fn most_descriptors(limit: Rlimit) -> Option<u64> {
    limit.maximum
}

/// Asks for every processor, and the usual classes of scheduling and of disk access. A cpuset still holds.
pub fn lift_scheduling() {
    const IOPRIO_WHO_PROCESS: libc::c_int = 1;
    let mut every = rustix::thread::CpuSet::new();
    (0..rustix::thread::CpuSet::MAX_CPU).for_each(|processor| every.set(processor));
    let _ = rustix::thread::sched_setaffinity(None, &every);
    // SAFETY: they take numbers, and a priority that outlives the call. musl has no wrapper that works.
    unsafe {
        libc::syscall(
            libc::SYS_sched_setscheduler,
            0,
            libc::SCHED_OTHER,
            std::ptr::from_ref::<libc::c_int>(&0),
        );
        libc::syscall(libc::SYS_ioprio_set, IOPRIO_WHO_PROCESS, 0, 0);
    }
}

/// None is, of a process that cannot dump its core.
pub const REPORTED_AS_CRASHES: [i32; 0] = [];

pub fn forbid_core_dump() {
    let _ = set_dumpable_behavior(DumpableBehavior::NotDumpable);
}

/// Something to wait for that is ready when a file has been written.
pub struct Changes(OwnedFd);

impl Changes {
    pub fn of(path: &Path) -> io::Result<Self> {
        let queue = inotify::init(inotify::CreateFlags::CLOEXEC | inotify::CreateFlags::NONBLOCK)?;
        inotify::add_watch(&queue, path, inotify::WatchFlags::MODIFY)?;
        Ok(Self(queue))
    }

    pub fn clear(&self) {
        let _ = rustix::io::read(&self.0, &mut [0; 4096]);
    }
}

impl AsFd for Changes {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

//! What `unix` needs from macOS.

mod signals;
mod socket;

use std::fs::File;
use std::io::{self, PipeReader};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};

use ostler_core::model::process::ProcessId;
use rustix::process::{Resource, Rlimit, setrlimit};

use super::kernel;
use super::kqueue::Kqueue;
pub use signals::{Queue, real_time_signals, signal_handle, signal_through};
pub use socket::{by_short_path, connect, pair, peer};

/// `CLOCK_MONOTONIC` goes on during sleep here.
pub const AWAKE_CLOCK: libc::clockid_t = libc::CLOCK_UPTIME_RAW;
pub const DESCRIPTORS_FOLDER: &str = "/dev/fd";
pub const PEAK_UNIT_BYTES: u64 = 1;
pub const TELLS_OF_CONTINUING: bool = false;

pub fn adopt_orphans() -> bool {
    false
}

pub fn own_program() -> io::Result<PathBuf> {
    std::env::current_exe()
}

/// The hard limit says "unlimited", which the soft one cannot be set to.
pub fn most_descriptors(limit: Rlimit) -> Option<u64> {
    let allowed = kernel::setting::<u32>(c"kern.maxfilesperproc").ok().map(u64::from);
    allowed.into_iter().chain(limit.maximum).min()
}

/// Dying of one of these files a crash report, even with no core dump.
pub const REPORTED_AS_CRASHES: [i32; 9] = {
    use libc::*;
    [SIGQUIT, SIGILL, SIGTRAP, SIGABRT, SIGEMT, SIGFPE, SIGBUS, SIGSEGV, SIGSYS]
};

pub fn forbid_core_dump() {
    let _ = setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
}

pub fn splice(_: &PipeReader, _: &OwnedFd) -> Option<rustix::io::Result<usize>> {
    None
}

/// `MSG_DONTWAIT` does not keep a send from waiting here.
pub fn write_now(_: &OwnedFd, _: &[u8], _: bool) -> Option<rustix::io::Result<usize>> {
    None
}

/// Pipes grow by themselves here, as far as they can.
pub fn pipe_size(_: impl AsFd) -> Option<usize> {
    None
}

pub fn resize_pipe(_: impl AsFd, _: usize) -> bool {
    false
}

pub fn write_to_stderr_of(_: ProcessId, _: &str) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Something to wait for that is ready when a file has been written.
pub struct Changes {
    queue: Kqueue,
    _watched: File,
}

impl Changes {
    pub fn of(path: &Path) -> io::Result<Self> {
        let (queue, file) = (Kqueue::new()?, File::open(path)?);
        let (flags, notes) = (libc::EV_ADD | libc::EV_CLEAR, libc::NOTE_WRITE | libc::NOTE_EXTEND);
        queue.change(file.as_raw_fd() as usize, libc::EVFILT_VNODE, flags, notes, 0)?;
        Ok(Self { queue, _watched: file })
    }

    pub fn clear(&self) {
        self.queue.take(1);
    }
}

impl AsFd for Changes {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.queue.as_fd()
    }
}

/// Leaves the background class, in which the processor and the disk are throttled.
pub fn lift_scheduling() {
    // SAFETY: it takes only numbers.
    unsafe { libc::setpriority(libc::PRIO_DARWIN_PROCESS, 0, 0) };
}

//! The system call in which a thread sleeps. Under Yama, only an ancestor may read it.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use libc::{c_int, c_long};
use ostler_core::activity::sight::{End, Wait};

use super::process::path;
use super::sight::{ends_of, link};

/// Where the kernel sleeps until a FIFO has both ends, in its several versions and builds.
const OPENING_A_FIFO: [&str; 3] = ["wait_for_partner", "fifo_open", "pipe_wait"];

pub struct Thread<'a> {
    pub pid: u32,
    pub id: u32,
    pub siblings: &'a [u32],
}

impl Thread<'_> {
    /// `None` if the system does not say.
    pub fn wait(&self) -> Option<Wait> {
        let line = self.read("syscall")?;
        if line.starts_with("running") {
            return Some(Wait::Processor);
        }
        let mut words = line.split_whitespace();
        let number = words.next()?.parse().ok()?;
        let arguments: Vec<u64> =
            words.filter_map(|word| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok()).collect();
        Some(arguments.first_chunk().and_then(|it| self.in_call(number, *it)).unwrap_or(Wait::Other))
    }

    fn in_call(&self, number: c_long, [first, second, third, fourth, fifth]: [u64; 5]) -> Option<Wait> {
        let file = || link(self.pid, &format!("fd/{}", first as c_int));
        match number {
            libc::SYS_read | libc::SYS_readv => self.transferring(file()?, false),
            libc::SYS_write | libc::SYS_writev => self.transferring(file()?, true),
            libc::SYS_openat => self.opening(first as c_int, second, third as c_int),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_open => self.opening(libc::AT_FDCWD, first, second as c_int),
            libc::SYS_flock => file().map(Wait::FileLock),
            libc::SYS_fcntl if [libc::F_SETLKW, libc::F_OFD_SETLKW].contains(&(second as c_int)) => {
                file().map(Wait::FileLock)
            }
            libc::SYS_wait4 => Some(Wait::Child(u32::try_from(first as c_int).ok().filter(|pid| *pid > 0))),
            libc::SYS_waitid => Some(Wait::Child((first as u32 == libc::P_PID).then_some(second as u32))),
            libc::SYS_futex if fourth == 0 => self.at_futex(second as c_int, third as u32),
            libc::SYS_epoll_pwait if (fourth as c_int) < 0 => self.polling(first as c_int),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_epoll_wait if (fourth as c_int) < 0 => self.polling(first as c_int),
            libc::SYS_nanosleep => self.time_at(first).map(Wait::Sleep),
            libc::SYS_clock_nanosleep if second as c_int == libc::TIMER_ABSTIME => {
                Some(Wait::SleepUntil(self.time_at(third)?.saturating_sub(read_clock(first as c_int)?)))
            }
            libc::SYS_clock_nanosleep => self.time_at(third).map(Wait::Sleep),
            libc::SYS_pselect6 if first as c_int == 0 => self.time_at(fifth).map(Wait::Sleep),
            // A timed wait that goes on after a stop no longer shows its length.
            libc::SYS_restart_syscall => Some(Wait::SleepUntil(Duration::MAX)),
            _ => None,
        }
    }

    fn transferring(&self, file: String, writes: bool) -> Option<Wait> {
        if file == "/dev/tty" || file.starts_with("/dev/pts/") {
            return (!writes).then_some(Wait::Terminal);
        }
        let is_pipe = file.starts_with("pipe:") || self.read("wchan")?.contains("pipe_");
        is_pipe.then_some(Wait::Pipe(End { file, writes }))
    }

    fn opening(&self, folder: c_int, name_at: u64, flags: c_int) -> Option<Wait> {
        let place = self.read("wchan")?;
        OPENING_A_FIFO.iter().find(|name| place.starts_with(**name))?;
        let bytes = self.memory_at(name_at, libc::PATH_MAX as usize)?;
        let name = String::from_utf8_lossy(bytes.split(|byte| *byte == 0).next()?);
        let folder = if folder == libc::AT_FDCWD { "cwd".to_owned() } else { format!("fd/{folder}") };
        let file: PathBuf =
            Path::new(&link(self.pid, &folder).unwrap_or_default()).join(&*name).components().collect();
        let writes = flags & libc::O_ACCMODE == libc::O_WRONLY;
        Some(Wait::Partner(End { file: file.to_string_lossy().into_owned(), writes }))
    }

    fn at_futex(&self, operation: c_int, value: u32) -> Option<Wait> {
        let waiting = [libc::FUTEX_WAIT, libc::FUTEX_WAIT_BITSET, libc::FUTEX_LOCK_PI];
        // Joining a thread is a shared wait, for as long as the word holds that thread's id.
        let is_private = operation & libc::FUTEX_PRIVATE_FLAG != 0 || self.siblings.contains(&value);
        let wait = if is_private { Wait::Thread } else { Wait::Semaphore };
        waiting.contains(&(operation & libc::FUTEX_CMD_MASK)).then_some(wait)
    }

    /// A helper's event loop that listens only to its own process, as some of Node's do, waits for another
    /// thread. The main thread may be waiting for a signal in this way.
    fn polling(&self, set: c_int) -> Option<Wait> {
        let details = self.read(&format!("fdinfo/{set}")).filter(|_| self.id != self.pid)?;
        let mut watched =
            details.lines().filter_map(|line| line.strip_prefix("tfd:")?.split_whitespace().next());
        let ends = ends_of(self.pid);
        let is_own = |file: String| {
            let has_both_ends = || {
                [false, true].iter().all(|writes| ends.contains(&End { file: file.clone(), writes: *writes }))
            };
            file == "anon_inode:[eventfd]" || (file.starts_with("pipe:") && has_both_ends())
        };
        watched.all(|fd| link(self.pid, &format!("fd/{fd}")).is_some_and(is_own)).then_some(Wait::Thread)
    }

    fn time_at(&self, address: u64) -> Option<Duration> {
        const WORD: usize = size_of::<usize>();
        let bytes = self.memory_at(address, 2 * WORD)?;
        let word = |at: usize| Some(usize::from_ne_bytes(*bytes.get(at..)?.first_chunk()?) as u64);
        Some(Duration::from_secs(word(0)?).saturating_add(Duration::from_nanos(word(WORD)?)))
    }

    /// Up to so many bytes.
    fn memory_at(&self, address: u64, most: usize) -> Option<Vec<u8>> {
        let mut bytes = vec![0; most];
        let length = File::open(self.path("mem")).ok()?.read_at(&mut bytes, address).ok()?;
        bytes.truncate(length);
        Some(bytes)
    }

    fn read(&self, file: &str) -> Option<String> {
        fs::read_to_string(self.path(file)).ok()
    }

    fn path(&self, file: &str) -> PathBuf {
        path(self.pid, &format!("task/{}/{file}", self.id))
    }
}

/// That of all its threads, to the nanosecond, and without its children's.
pub fn exact_cpu_time(pid: u32) -> Option<Duration> {
    let mut clock = 0;
    // SAFETY: it only fills in the number.
    (unsafe { libc::clock_getcpuclockid(pid.cast_signed(), &mut clock) } == 0).then(|| read_clock(clock))?
}

fn read_clock(clock: libc::clockid_t) -> Option<Duration> {
    // SAFETY: zero is a valid time, and the call only fills it in.
    let (status, time) = unsafe {
        let mut time: libc::timespec = std::mem::zeroed();
        (libc::clock_gettime(clock, &mut time), time)
    };
    (status == 0).then_some(Duration::new(time.tv_sec.try_into().ok()?, time.tv_nsec.try_into().ok()?))
}

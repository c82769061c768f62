//! The limits that a process inherits.

use ostler_core::storage::descriptors::{Headroom, PLENTY};
use rustix::process::{Resource, Rlimit, getpriority_process, getrlimit, setpriority_process, setrlimit};

use crate::native;

/// What the daemon needs at its own limits: a descriptor or two for each lease.
const ENOUGH_DESCRIPTORS: u64 = 32_768;

/// Sheds what it may of its starter's limits and low priority. Returns what it could not, in words.
pub fn lift() -> Option<String> {
    if getrlimit(Resource::Nofile).maximum.is_some_and(|most| most < ENOUGH_DESCRIPTORS) {
        let enough = Some(ENOUGH_DESCRIPTORS);
        let _ = setrlimit(Resource::Nofile, Rlimit { current: enough, maximum: enough });
    }
    let limit = getrlimit(Resource::Nofile);
    let _ = setrlimit(Resource::Nofile, Rlimit { current: native::most_descriptors(limit), ..limit });
    for resource in
        [Resource::As, Resource::Cpu, Resource::Data, Resource::Fsize, Resource::Memlock, Resource::Nproc]
    {
        let limit = getrlimit(resource);
        let _ = setrlimit(resource, Rlimit { current: limit.maximum, ..limit });
    }
    native::lift_scheduling();
    let inherited = getpriority_process(None).ok()?;
    let nice = (0..inherited).find(|nice| setpriority_process(None, *nice).is_ok()).unwrap_or(inherited);
    (nice > 0)
        .then(|| format!("the daemon was started at nice {inherited}, and may not get above nice {nice}"))
}

/// A new descriptor gets the lowest free number, so only the highest numbers need a look.
pub fn headroom() -> Headroom {
    let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    let is_free = |number: &u64| {
        // SAFETY: this only asks about a number, whether or not it is open.
        i32::try_from(*number).ok().is_none_or(|it| unsafe { libc::fcntl(it, libc::F_GETFD) } < 0)
    };
    let highest = limit.saturating_sub(PLENTY)..limit;
    let left = if is_free(&highest.start) { PLENTY } else { highest.filter(is_free).count() as u64 };
    Headroom { limit, left }
}

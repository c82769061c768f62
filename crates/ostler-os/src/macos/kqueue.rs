//! A kernel event queue. It can be waited for like any descriptor, and a fork does not inherit it.

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::ptr::{null, null_mut};

use crate::unix::check;

pub struct Kqueue(OwnedFd);

/// What an event is about, and the key that it was asked for under.
pub struct Event {
    pub subject: usize,
    pub key: u64,
}

impl Kqueue {
    pub fn new() -> io::Result<Self> {
        // SAFETY: the new descriptor has no other owner.
        let queue = unsafe { OwnedFd::from_raw_fd(check(libc::kqueue())?) };
        rustix::io::fcntl_setfd(&queue, rustix::io::FdFlags::CLOEXEC)?;
        Ok(Self(queue))
    }

    pub fn change(&self, subject: usize, filter: i16, flags: u16, notes: u32, key: u64) -> io::Result<()> {
        let udata = std::ptr::without_provenance_mut(key as usize);
        let change = libc::kevent { ident: subject, filter, flags, fflags: notes, data: 0, udata };
        // SAFETY: it reads one change, and with no room for events returns at once.
        check(unsafe { libc::kevent(self.0.as_raw_fd(), &change, 1, null_mut(), 0, null()) }).map(drop)
    }

    /// Up to `most` of the events that have come. It never waits.
    pub fn take(&self, most: usize) -> Vec<Event> {
        let mut events = Vec::<libc::kevent>::with_capacity(most);
        let at_once = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: there is room for that many, and only those that were written are kept.
        unsafe {
            let count =
                libc::kevent(self.0.as_raw_fd(), null(), 0, events.as_mut_ptr(), most as i32, &at_once);
            events.set_len(usize::try_from(count).unwrap_or(0));
        }
        events
            .into_iter()
            .map(|event| Event { subject: event.ident, key: { event.udata }.addr() as u64 })
            .collect()
    }
}

impl AsFd for Kqueue {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

//! Many things to wait for, at a cost that does not grow with their number.

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};

use super::kqueue::Kqueue;
use crate::wait::Source;

/// It is ready when any member is. A member leaves by being dropped.
pub struct Crowd(Kqueue);

impl Crowd {
    pub fn new() -> io::Result<Self> {
        Kqueue::new().map(Self)
    }

    pub fn add(&self, member: &impl Source, key: u64) -> io::Result<()> {
        self.0.change(member.as_fd().as_raw_fd() as usize, libc::EVFILT_READ, libc::EV_ADD, 0, key)
    }

    /// Sets whether room to write makes a member ready, as something to read always does.
    pub fn wake_for_room(&self, member: &impl Source, key: u64, wakes: bool) {
        let flags = if wakes { libc::EV_ADD } else { libc::EV_DELETE };
        let _ = self.0.change(member.as_fd().as_raw_fd() as usize, libc::EVFILT_WRITE, flags, 0, key);
    }

    /// The keys of members that are ready now.
    pub fn ready(&self) -> Vec<u64> {
        let mut keys: Vec<u64> = self.0.take(256).iter().map(|event| event.key).collect();
        keys.sort_unstable();
        keys.dedup();
        keys
    }
}

impl AsFd for Crowd {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

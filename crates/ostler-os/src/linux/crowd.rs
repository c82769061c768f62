//! Many things to wait for, at a cost that does not grow with their number.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::buffer::spare_capacity;
use rustix::event::Timespec;
use rustix::event::epoll::{self, CreateFlags, EventData, EventFlags};

use crate::wait::Source;

/// It is ready when any member is. A member leaves by being dropped.
pub struct Crowd(OwnedFd);

impl Crowd {
    pub fn new() -> io::Result<Self> {
        Ok(Self(epoll::create(CreateFlags::CLOEXEC)?))
    }

    pub fn add(&self, member: &impl Source, key: u64) -> io::Result<()> {
        Ok(epoll::add(&self.0, member, EventData::new_u64(key), EventFlags::IN)?)
    }

    /// Sets whether room to write makes a member ready, as something to read always does.
    pub fn wake_for_room(&self, member: &impl Source, key: u64, wakes: bool) {
        let flags = if wakes { EventFlags::IN | EventFlags::OUT } else { EventFlags::IN };
        let _ = epoll::modify(&self.0, member, EventData::new_u64(key), flags);
    }

    /// The keys of members that are ready now.
    pub fn ready(&self) -> Vec<u64> {
        let mut events = Vec::with_capacity(256);
        let _ = epoll::wait(&self.0, spare_capacity(&mut events), Some(&Timespec::default()));
        events.iter().map(|event: &epoll::Event| event.data.u64()).collect()
    }
}

impl AsFd for Crowd {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

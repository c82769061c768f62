//! Many connections to wait for. Asking one whether it is ready takes no system call.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Weak};

use super::pipe::Pipe;
use super::socket::Stream;
use super::wait::{Interest, Source};

/// It is ready when any member is. A member leaves by being dropped.
pub struct Crowd(RefCell<HashMap<u64, (Weak<Pipe>, Interest)>>);

impl Crowd {
    pub fn new() -> io::Result<Self> {
        Ok(Self(RefCell::default()))
    }

    pub fn add(&self, member: &Stream, key: u64) -> io::Result<()> {
        self.wake_for_room(member, key, false);
        Ok(())
    }

    /// Sets whether room to write makes a member ready, as something to read always does.
    pub fn wake_for_room(&self, member: &Stream, key: u64, wakes: bool) {
        let interest = if wakes { Interest::ReadOrWrite } else { Interest::Read };
        self.0.borrow_mut().insert(key, (Arc::downgrade(&member.pipe), interest));
    }

    /// The keys of members that are ready now.
    pub fn ready(&self) -> Vec<u64> {
        let mut ready = Vec::new();
        self.0.borrow_mut().retain(|key, (member, interest)| {
            let member = member.upgrade();
            ready.extend(member.as_ref().filter(|pipe| pipe.is_ready(*interest)).map(|_| *key));
            member.is_some()
        });
        ready
    }
}

impl Source for Crowd {
    fn is_ready(&self, _: Interest) -> bool {
        !self.ready().is_empty()
    }
}

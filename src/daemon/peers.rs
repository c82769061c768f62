//! The daemon's connections: clients, keepers and hosts.

use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::Duration;

use ostler_core::lifecycle::{Caller, Peer};
use ostler_core::model::failure::{Code, Result};
use ostler_core::model::time::Awake;
use ostler_core::protocol::{Call, Envelope, Event, MAX_REQUEST_BYTES};
use ostler_core::storage::descriptors::Purpose;
use ostler_os::crowd::Crowd;
use ostler_os::socket::{Listener, Stream};
use ostler_os::wait::{Interest, Wait};
use ostler_os::{clock, limits};
use serde::Serialize;
use serde_json::Value;

use super::refusals::Order;
use crate::ipc::channel::{Break, Channel};

const MAX_PEERS: usize = 10_000;
/// How long to leave callers waiting when there is no descriptor to take them with.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

struct Connection {
    channel: Channel,
    pid: Option<u32>,
    waits_for_room: bool,
    /// Its descriptor is needed.
    is_unwanted: bool,
    /// Its latest order, with the request's id, for the journal should it be refused.
    order: Option<(Option<u64>, Order)>,
}

pub struct Peers {
    listener: Listener,
    deaf_until: Option<Awake>,
    crowd: Crowd,
    last_key: Peer,
    all: HashMap<Peer, Connection>,
    was_active: bool,
    /// Someone was turned away for want of descriptors.
    pub has_refused: bool,
}

impl Peers {
    pub fn new(listener: Listener) -> io::Result<Self> {
        Ok(Self {
            listener,
            deaf_until: None,
            crowd: Crowd::new()?,
            last_key: 0,
            all: HashMap::new(),
            was_active: false,
            has_refused: false,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// Whether anyone has come or gone since the last call.
    pub fn take_activity(&mut self) -> bool {
        std::mem::take(&mut self.was_active)
    }

    pub fn join<'a>(&'a self, wait: &mut Wait<'a>) -> Option<Awake> {
        wait.on(&self.crowd, Interest::Read, ());
        if self.deaf_until.is_none() {
            wait.on(&self.listener, Interest::Read, ());
        }
        self.deaf_until
    }

    fn accept(&mut self) {
        self.deaf_until = None;
        while limits::headroom().allows(Purpose::Connection) {
            match self.listener.accept() {
                Ok(stream) => self.welcome(stream),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return,
                Err(_) => break,
            }
        }
        self.deaf_until = Some(clock::awake() + ACCEPT_PAUSE);
    }

    fn welcome(&mut self, stream: Stream) {
        let Ok(pid) = stream.check_peer() else { return };
        let mut channel = Channel::new(stream, MAX_REQUEST_BYTES);
        self.last_key += 1;
        self.was_active = true;
        if self.all.len() < MAX_PEERS && self.crowd.add(channel.stream(), self.last_key).is_ok() {
            self.all.insert(
                self.last_key,
                Connection { channel, pid, waits_for_room: false, is_unwanted: false, order: None },
            );
        } else {
            let refusal = Code::DaemonUnavailable
                .because(format!("the daemon is at its limit of {MAX_PEERS} connections"));
            channel.send(&Envelope::reply(None, Err(refusal)));
        }
    }

    /// Takes the socket away, and puts it back if someone had called meanwhile.
    pub fn close_unless_called(&mut self, socket: &Path) -> bool {
        let _ = std::fs::remove_file(socket);
        self.accept();
        self.is_empty() || Listener::bind(socket).map(|listener| self.listener = listener).is_err()
    }

    /// The peers that have something to say. Keepers come first: what they tell happened earlier.
    pub fn ready(&mut self, is_keeper: impl Fn(Peer) -> bool) -> Vec<Peer> {
        self.accept();
        let mut ready = self.crowd.ready();
        ready.sort_by_key(|key| (!is_keeper(*key), *key));
        ready
    }

    /// The lines that have come, and how the connection ended if it has.
    pub fn read(&mut self, key: Peer) -> (Vec<Vec<u8>>, Option<Break>) {
        let mut lines = Vec::new();
        let ending = self.with_channel(key, |channel| {
            channel.exchange();
            lines.extend(std::iter::from_fn(|| channel.next_line().ok()?));
            channel.next_line().err()
        });
        (lines, ending.flatten())
    }

    pub fn remove(&mut self, key: Peer) {
        self.was_active = true;
        self.all.remove(&key);
    }

    fn with_channel<T>(&mut self, key: Peer, action: impl FnOnce(&mut Channel) -> T) -> Option<T> {
        let peer = self.all.get_mut(&key)?;
        let result = action(&mut peer.channel);
        // One that was cut off has to be looked at again, so that it is removed.
        let waits_for_room = peer.channel.has_unsent() || peer.channel.is_broken();
        if std::mem::replace(&mut peer.waits_for_room, waits_for_room) != waits_for_room {
            self.crowd.wake_for_room(peer.channel.stream(), key, waits_for_room);
        }
        Some(result)
    }

    pub fn send(&mut self, key: Peer, message: &impl Serialize) {
        self.with_channel(key, |channel| channel.send(message));
    }

    pub fn note_order(&mut self, caller: Caller, order: Order) {
        if let Some(peer) = self.all.get_mut(&caller.peer) {
            peer.order = Some((caller.request, order));
        }
    }

    pub fn reply(&mut self, caller: Caller, answer: Result<Value>) {
        let order =
            self.all.get_mut(&caller.peer).and_then(|it| it.order.take_if(|it| it.0 == caller.request));
        if let (Some((_, order)), Err(failure)) = (order, &answer) {
            order.note_failure(failure);
        }
        if caller.request.is_some() {
            self.send(caller.peer, &Envelope::reply(caller.request, answer));
        }
    }

    pub fn tell(&mut self, key: Peer, event: &Event) {
        self.send(key, &Call::new(None, event));
    }

    pub fn warn(&mut self, caller: Caller, message: String) {
        self.tell(caller.peer, &Event::Warning { message, request: caller.request });
    }

    /// It is removed once what it has sent so far is answered.
    pub fn hang_up(&mut self, key: Peer) {
        if let Some(peer) = self.all.get_mut(&key) {
            (peer.is_unwanted, self.has_refused) = (true, true);
        }
    }

    pub fn is_unwanted(&self, key: Peer) -> bool {
        self.all.get(&key).is_some_and(|peer| peer.is_unwanted)
    }

    pub fn pid(&self, key: Peer) -> Option<u32> {
        self.all.get(&key)?.pid
    }
}

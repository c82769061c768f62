//! Lines of JSON over a local socket, with a bound in each direction.

use std::collections::VecDeque;
use std::io::{ErrorKind, Read, Write};

use ostler_core::model::time::Awake;
use ostler_core::protocol::MAX_REPLY_BYTES;
use ostler_os::clock;
use ostler_os::socket::Stream;
use ostler_os::wait::{Interest, Wait};
use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Break {
    Closed,
    LineTooLong,
}

pub struct Channel {
    stream: Stream,
    max_line: usize,
    partial: Vec<u8>,
    lines: VecDeque<Vec<u8>>,
    outgoing: VecDeque<u8>,
    broken: Option<Break>,
}

impl Channel {
    pub fn new(stream: Stream, max_line: usize) -> Self {
        Self {
            stream,
            max_line,
            partial: Vec::new(),
            lines: VecDeque::new(),
            outgoing: VecDeque::new(),
            broken: None,
        }
    }

    pub fn stream(&self) -> &Stream {
        &self.stream
    }

    pub fn has_unsent(&self) -> bool {
        !self.outgoing.is_empty()
    }

    pub fn interest(&self) -> Interest {
        if self.has_unsent() { Interest::ReadOrWrite } else { Interest::Read }
    }

    pub fn send(&mut self, message: &impl Serialize) {
        let mut line = serde_json::to_vec(message).unwrap_or_default();
        line.push(b'\n');
        self.send_bytes(&line);
    }

    /// Never waits. A peer that lets too much pile up is cut off.
    pub fn send_bytes(&mut self, bytes: &[u8]) {
        if self.outgoing.len() > MAX_REPLY_BYTES {
            self.outgoing = VecDeque::new();
            self.broken = Some(Break::Closed);
            return;
        }
        self.outgoing.extend(bytes);
        self.flush();
    }

    fn flush(&mut self) {
        while self.has_unsent() {
            match self.stream.write(self.outgoing.as_slices().0) {
                Ok(count) => drop(self.outgoing.drain(..count)),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return,
                // What the peer said before it left can still be read.
                Err(_) => self.outgoing.clear(),
            }
        }
        self.outgoing.shrink_to(4096);
    }

    /// Sends what waits and reads what has come, up to a bound so that no peer can hog a loop.
    pub fn exchange(&mut self) {
        self.flush();
        let mut chunk = [0; 8192];
        for _ in 0..32 {
            match self.stream.read(&mut chunk) {
                _ if self.broken.is_some() => return,
                Ok(count @ 1..) => self.take_in(&chunk[..count]),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return,
                _ => self.broken = Some(Break::Closed),
            }
        }
    }

    fn take_in(&mut self, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.partial.extend(piece);
            if self.partial.len() > self.max_line {
                self.broken = Some(Break::LineTooLong);
                return;
            }
            if piece.ends_with(b"\n") {
                self.lines.push_back(std::mem::take(&mut self.partial));
            }
        }
    }

    /// The next line that has come, with its line feed. A break is reported after the last one.
    pub fn next_line(&mut self) -> Result<Option<Vec<u8>>, Break> {
        match (self.lines.pop_front(), self.broken) {
            (None, Some(broken)) => Err(broken),
            (line, _) => Ok(line),
        }
    }

    /// The whole lines that have come, and that [`Self::next_line`] has yet to give.
    pub fn unread(&self) -> impl Iterator<Item = &[u8]> {
        self.lines.iter().map(Vec::as_slice)
    }

    pub fn is_broken(&self) -> bool {
        self.broken.is_some()
    }

    /// Waits for a line, and gives `None` at the deadline.
    pub fn wait_for_line(&mut self, deadline: Option<Awake>) -> Result<Option<Vec<u8>>, Break> {
        loop {
            if let Some(line) = self.next_line()? {
                return Ok(Some(line));
            }
            if Wait::for_one(&self.stream, self.interest(), deadline) {
                self.exchange();
            } else if deadline.is_some_and(|deadline| clock::awake() >= deadline) {
                return Ok(None);
            }
        }
    }
}

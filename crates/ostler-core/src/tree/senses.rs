//! What the system shows of how a process behaves. It is never evidence for a signal, so
//! a system that shows nothing, and a read that fails, give the default.

use std::time::Duration;

use crate::model::process::{Process, ProcessId};
use crate::tree::filters::Pipes;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Manner {
    /// It catches or waits for TERM, so it may save, or pass the signal on.
    pub handles_term: bool,
    pub would_die_of_term: bool,
    /// It is using a processor, or waiting for one.
    pub is_runnable: bool,
    pub waits_for_disk: bool,
}

/// The other end of a connection that a server has accepted.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Client {
    Process(Process),
    /// It is on another machine, or is another user's.
    Unknown,
}

pub trait Senses {
    fn manner(&self, _: ProcessId) -> Manner {
        Manner::default()
    }

    /// Those that a sandbox sets apart.
    fn namespaces(&self, _: ProcessId) -> Option<[u64; 2]> {
        None
    }

    fn listens(&self, _: ProcessId) -> bool {
        false
    }

    fn pipes(&self, _: ProcessId) -> Pipes {
        Pipes::default()
    }

    /// Its standard input is a pipe or a socket.
    fn is_fed(&self, _: ProcessId) -> bool {
        false
    }

    /// To anywhere, by itself and the children that it has waited for.
    fn written_bytes(&self, _: ProcessId) -> u64 {
        0
    }

    /// Changes with [`Self::written_bytes`], except for writes that look like one thread waking another.
    fn output_stamp(&self, id: ProcessId) -> u64 {
        self.written_bytes(id)
    }

    /// Without its children's, and so exact that it grows whenever one of its threads wakes.
    fn exact_cpu_time(&self, _: ProcessId) -> Option<Duration> {
        None
    }

    /// A number that changes when it writes to a file.
    fn file_writes(&self, _: ProcessId) -> u64 {
        0
    }

    /// Whether it has a file open for writing, other than as a standard stream.
    fn has_file_open(&self, _: ProcessId) -> bool {
        false
    }

    fn clients(&self, _: ProcessId) -> Vec<Client> {
        Vec::new()
    }

    /// Whether it has a client, or has had one over TCP within the last minute. Where the system
    /// does not say, any server may have.
    fn was_called_lately(&self, id: ProcessId) -> bool {
        self.listens(id)
    }
}

pub struct NoSenses;

impl Senses for NoSenses {}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::id;

    struct OnlyPorts;

    impl Senses for OnlyPorts {
        fn listens(&self, id: ProcessId) -> bool {
            id.pid == 7
        }
    }

    #[test]
    fn a_server_whose_clients_cannot_be_seen_is_never_known_to_be_idle() {
        assert_eq!([7, 8].map(|pid| OnlyPorts.was_called_lately(id(pid))), [true, false]);
    }
}

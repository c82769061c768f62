//! What goes into a step of the lifecycle, what it may look at, and what comes out.

use crate::model::event::{Cause, Subject};
use crate::model::failure::{Failure, Result};
use crate::model::lease::{Lease, Terms};
use crate::model::process::{Named, Process, ProcessId, Seen};
use crate::model::time::Moment;
use crate::protocol::{Event, Request};
use crate::tree::left_alone::LeftAlone;
use crate::tree::reclaim::Signal;
use crate::tree::scan::Table;

/// One connection to the daemon. A later one has a higher number.
pub type Peer = u64;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Caller {
    pub peer: Peer,
    /// The id of its request. Without one, it wants no reply.
    pub request: Option<u64>,
    pub pid: Option<u32>,
}

#[derive(Debug, Clone)]
pub enum Input {
    Request(Caller, Box<Request>),
    Disconnected(Peer),
    /// Of the processes that [`Registry::watched`](super::registry::Registry::watched) names.
    Died(Vec<ProcessId>),
    /// A time that [`Lifecycle::next_due`](super::Lifecycle::next_due) gave may have come.
    Tick,
    /// Compares the records with what is known. It is a daemon's first input, and comes again now and then.
    Tidy,
    /// The ledger has these leases.
    Stored(Vec<String>),
    /// The actions so far have been carried out.
    Settle,
}

/// None of these reports back. Whether one has worked is seen at the next look.
#[derive(Debug, Clone)]
pub enum Action {
    Signal {
        signal: Signal,
        targets: Vec<ProcessId>,
        about: Subject,
        cause: Cause,
    },
    Tell(Peer, Event),
    Reply(Caller, Result<Answer>),
    WriteRecord {
        top: ProcessId,
        lease: Box<Lease>,
    },
    RemoveRecord(ProcessId),
    /// For the guard, which follows the leases.
    Changed(String),
    /// A closed lease has left the registry.
    Retired(Box<Lease>),
    /// With no processes, it is the whole lease that was left alone.
    Spared {
        about: Subject,
        processes: Vec<Named>,
        why: String,
    },
    Fault {
        about: Subject,
        message: String,
    },
}

/// What a reply is to show. `model` is the session of the model that will read it, if one will.
#[derive(Debug, Clone, PartialEq)]
pub enum Answer {
    Done,
    /// For a keeper that has attached. Only a pin's waits for the ledger, since the keeper writes a record.
    Terms {
        id: String,
        terms: Box<Terms>,
    },
    Lease {
        id: String,
        model: Option<String>,
    },
    Leases {
        ids: Vec<String>,
        model: Option<String>,
    },
    /// How far a command has come. That is in its keeper's record already.
    Progress(String),
}

/// All that a step may look at. Its [`claim`](crate::tree::snapshot::World::claim) reads only the records.
pub trait Machine: Table {
    fn now(&self) -> Moment;
    fn new_id(&self) -> String;
    fn own_pid(&self) -> u32;
    /// `None` if there is surely no record.
    fn record(&self, top: ProcessId) -> Seen<Option<Lease>>;
    /// Those that can be read, each with the process that it is about.
    fn records(&self) -> Seen<Vec<(ProcessId, Lease)>>;
    /// Whether a keeper holds the lock on its record, as it does while it lives.
    fn is_record_held(&self, keeper: ProcessId) -> Seen<bool>;
    /// Up to two leases of the ledger whose ids start like this.
    fn stored(&self, prefix: &str) -> Seen<Vec<Lease>>;
    /// Why neither the registry nor the ledger gave this lease, where more is known than that.
    fn why_missing(&self, _typed: &str) -> Option<Failure> {
        None
    }
    /// Whether the ledger has a closed lease of this session.
    fn has_stored_session(&self, session: &str) -> bool;
    /// Whether its pid counts in another pid namespace, where its death cannot be watched.
    fn is_foreign(&self, id: ProcessId) -> bool;
    /// Whether it runs in a pid namespace below ours, and dies with that.
    fn is_in_inner_namespace(&self, id: ProcessId) -> bool;
    /// The keeper around a process whose parent has gone, where the system does not hand orphans on.
    fn stand_in_parent(&self, _orphan: &Process) -> Option<Process> {
        None
    }
    fn listens(&self, process: &Process) -> Seen<bool>;
}

impl From<LeftAlone> for Action {
    fn from(LeftAlone { about, processes, why }: LeftAlone) -> Self {
        Self::Spared { about, processes, why: why.to_owned() }
    }
}

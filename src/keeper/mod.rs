//! The keeper: one small process for each command, which keeps the promise with no daemon alive.

mod cap;
mod cleanup;
mod command;
mod filters;
mod output;
mod own_lease;
mod promotion;
mod scanned_tree;
mod suspend;
mod terms;
mod turn;

use std::ffi::OsString;
use std::time::Duration;

use ostler_core::hosts::profile::Habits;
use ostler_core::model::event::{Part, Subject};
use ostler_core::model::failure::{Doing, Failure, Result};
use ostler_core::model::lease::{Lease, Policy, Resource, Stop};
use ostler_core::model::process::{Exit, Named, ProcessId};
use ostler_core::model::session::Owner;
use ostler_core::model::time::Awake;
use ostler_core::protocol::MAX_REQUEST_BYTES;
use ostler_core::settings::Settings;
use ostler_os::socket::Stream;
use ostler_os::{clock, detach};
use serde::{Deserialize, Serialize};

use crate::ipc::channel::Channel;
use crate::ipc::client;
use crate::state::home::Home;
use crate::state::{journal, log};
pub use cap::Limit;
pub use command::Task;

const LEFTOVER_LOG_LIMIT: u64 = 4 << 20;

#[derive(Serialize, Deserialize)]
pub enum Work {
    Command(Task),
    /// A line of script to run when the lease is reclaimed.
    CleanUp(OsString),
}

/// Returns the keeper's pid, and a line to it.
pub fn start(parameters: Parameters, work: Work) -> Result<(u32, Channel)> {
    // Or else `pgrep -f` and `pkill -f` would take both processes for the command.
    detach::set_title("ostler");
    journal::flush();
    let is_orphan = parameters.habits.kills_descendants;
    let is_captured = matches!(work, Work::Command(Task { role: Role::Captured { .. }, .. }));
    let (pid, stream) =
        detach::start_keeper((parameters, work), keep, is_orphan, is_captured).doing("start a keeper")?;
    Ok((pid, Channel::new(stream, MAX_REQUEST_BYTES)))
}

/// Where a keeper is a new run of this program, this is where it turns off. It does not return then.
pub fn resume() {
    detach::resume_keeper(|(mut parameters, work): (Parameters, Work), front| {
        parameters.settings = parameters.home.settings().0;
        parameters.daemon = client::connect(&parameters.home, parameters.deadline);
        keep((parameters, work), front);
    });
}

fn keep((parameters, work): (Parameters, Work), front: Stream) {
    journal::play(Part::Keeper, Some(&parameters.home));
    match work {
        Work::Command(task) => command::keep(parameters, task, front),
        Work::CleanUp(script) => cleanup::keep(parameters, script, front),
    }
    journal::flush();
}

fn no_daemon() -> Result<Channel> {
    Err(client::vanished())
}

/// What any keeper is started with.
#[derive(Serialize, Deserialize)]
pub struct Parameters {
    pub home: Home,
    #[serde(skip)]
    pub settings: Settings,
    pub id: String,
    pub label: String,
    /// What the model asked for, where its host has wrapped that in a script of its own.
    pub unwrapped: Option<String>,
    pub owner: Owner,
    pub ttl: Option<Duration>,
    pub counts_idle_time: bool,
    pub policy: Policy,
    pub is_models_pin: bool,
    /// Those of its caller.
    pub habits: Habits,
    pub limit: Option<Limit>,
    /// Something is waiting for its answers, so it is never held back.
    pub is_service: bool,
    /// The connection that the front made, or why it has none.
    #[serde(skip, default = "no_daemon")]
    pub daemon: Result<Channel>,
    /// Whether it is better not to start than to start unrecorded.
    pub needs_daemon: bool,
    /// When to stop waiting for the daemon.
    pub deadline: Awake,
}

impl Parameters {
    pub fn subject(&self) -> Subject {
        Subject {
            lease: Some(self.id.clone()),
            parents: self.owner.parent.iter().cloned().collect(),
            ..Subject::session(&self.owner.session)
        }
    }

    fn lease(&self, resource: Resource) -> Lease {
        let mut lease =
            Lease::new(self.id.clone(), self.owner.session.clone(), &self.label, resource, clock::now());
        (lease.terms.policy, lease.terms.ttl) = (self.policy, self.ttl);
        (lease.terms.is_models_pin, lease.terms.counts_idle_time) =
            (self.is_models_pin, self.counts_idle_time);
        // Only what leftovers write reaches the log of a command that is not captured, and there are many of those.
        let limit = log::bytes(self.settings.log_limit);
        let is_captured = lease.command().is_some_and(|command| command.is_captured);
        lease.terms.log_limit = Some(if is_captured { limit } else { limit.min(LEFTOVER_LOG_LIMIT) });
        lease.terms.lineage = self.owner.assumed_lineage();
        lease
    }
}

/// What a command is to its caller.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// Its first process holds the session.
    Holder,
    Member,
    /// A member that a host's own tool is waiting for. It is promoted once it serves, or after `window`.
    Awaited {
        window: Option<Duration>,
    },
    /// Its output goes to the log, and it is promoted after `window` at the latest.
    Captured {
        window: Duration,
        keeps_front: bool,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub enum ToFront {
    Warning(String),
    /// A host that asks for quiet tells of leftovers in its own way.
    Note(String),
    /// Nothing was started.
    Refused(Failure),
    Started {
        root: ProcessId,
        is_recorded: bool,
    },
    CannotRun(String),
    /// Why the command is late. Even a quiet front says it, since its caller may give up on the command.
    Paced(String),
    /// The command has closed its stderr and runs on, so the front must not hold that open.
    StderrClosed,
    Stopped(i32),
    /// It comes before the signal that continues the front, which may not have stopped yet.
    Continued,
    Exited(Exit),
    /// The front may go.
    Done(Summary),
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Summary {
    pub reclaimed: Vec<Named>,
    pub spared: Vec<Named>,
    pub delay: Option<String>,
    pub failure: Option<String>,
    /// What ostler stopped over memory, and why, or else that it has promoted the command.
    pub explanations: Vec<String>,
    /// Why ostler ended the first process, if it did.
    pub stopped: Option<Stop>,
    pub keeper_is_leaving: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum ToKeeper {
    Signal {
        signal: i32,
        is_for_group: bool,
        is_request_to_end: bool,
        sender: Option<Named>,
    },
    /// The terminal has asked the command to end, which it cannot hear while it is held back.
    Interrupted,
    /// The terminal is gone.
    HungUp,
}

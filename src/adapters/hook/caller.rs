//! The host that has called a hook, and its session.

use std::collections::BTreeSet;
use std::env;
use std::time::Duration;

use ostler_core::hosts;
use ostler_core::hosts::hook::Input;
use ostler_core::hosts::profile::{Conversations, Launch, Profile};
use ostler_core::model::failure::{Code, Doing, Result};
use ostler_core::model::process::{Process, ProcessId};
use ostler_core::model::session::{Link, Owner};
use ostler_core::protocol::view::Sessions;
use ostler_core::protocol::{Ending, Request};
use ostler_core::tree::senses::{Client, Senses};
use ostler_os::senses::SystemSenses;
use ostler_os::{clock, process};

use super::helpers;
use crate::cli::owner;
use crate::daemon::control;
use crate::ipc::client::{self, Connection};
use crate::state::home::Home;

/// A tool waits no longer than this for a daemon that is hung.
pub const PATIENCE: Duration = Duration::from_secs(2);
/// Claude Code reports an end hook that takes 1.5 s as failed.
const END_PATIENCE: Duration = Duration::from_secs(1);

pub struct Caller {
    pub host: &'static Profile,
    pub process: Process,
    conversations: Conversations,
    /// The host's own id.
    pub conversation: Option<String>,
    pub session: String,
    pub home: Home,
}

impl Caller {
    pub fn find(host: &'static Profile, holder: Option<u32>, conversation: Option<&str>) -> Result<Self> {
        let process = holder.map_or_else(|| calling_process(host), owner::live_process)?;
        let conversations = (host.conversations)(&process::arguments(process.id));
        let session =
            host.session(process.id, conversation.filter(|_| conversations != Conversations::OneAtATime));
        let conversation = conversation.map(str::to_owned);
        Ok(Self { host, process, conversations, conversation, session, home: Home::locate()? })
    }

    pub fn connect(&self) -> Result<Connection> {
        self.connect_within(PATIENCE)
    }

    fn connect_within(&self, patience: Duration) -> Result<Connection> {
        // Otherwise each of a tool's hooks would wait for it in turn.
        if control::running(&self.home).and_then(process::read).is_some_and(|daemon| daemon.is_stopped) {
            return Err(client::hung());
        }
        Connection::new(&self.home, clock::awake() + patience)
    }

    /// Any call opens the session, since a host may have missed its start, or someone may have ended it.
    pub fn open(&self) -> Result<Connection> {
        let mut daemon = self.connect()?;
        daemon.tell(&Request::Host { owner: self.owner(self.session.clone()), keep_closed: None });
        Ok(daemon)
    }

    fn owner(&self, session: String) -> Owner {
        Owner { session, holder: Some(self.process.id), parent: None, inherited: owner::inherited() }
    }

    /// Its MCP servers serve all its conversations.
    pub fn lease_helpers(&self, daemon: &mut Connection) {
        let owner = self.owner(self.host.session(self.process.id, None));
        let _ = helpers::lease(&self.home, daemon, &self.process, &owner);
    }

    /// The launches that use it, if it is a shared service that does not say when they leave. There are
    /// none if any of its clients cannot be identified, since that one may be the conversation's.
    pub fn launches(&self) -> Vec<ProcessId> {
        if !self.host.has_plugin() || self.conversations != Conversations::OfOtherLaunches {
            return Vec::new();
        }
        let identified = |client| if let Client::Process(it) = client { Some(it.id) } else { None };
        let clients = SystemSenses::default().clients(self.process.id).into_iter().map(identified);
        let launches: BTreeSet<ProcessId> = clients.collect::<Option<_>>().unwrap_or_default();
        launches.into_iter().filter(|launch| *launch != self.process.id).collect()
    }

    pub fn can_be_woken(&self) -> bool {
        self.stays(self.process.id) && self.launches().into_iter().all(|launch| self.stays(launch))
    }

    /// Whether this process of the host goes on after a turn.
    pub fn stays(&self, launch: ProcessId) -> bool {
        self.host.can_wake(&Launch {
            arguments: &process::arguments(launch),
            has_terminal: cfg!(unix).then(|| process::read(launch).is_some_and(|it| it.has_terminal)),
            variable: &|name| env::var(name).ok(),
        })
    }

    pub fn end_if_over(&self, input: &Input) -> Result<()> {
        let may_be_wanted = || Result::Ok(has_open_launch(self.host) && !self.owns_nothing()?);
        let moves_to = super::moves::heir(self);
        if moves_to.is_some() || input.ends_session(self.conversations, may_be_wanted)? {
            self.end(moves_to)?;
        }
        Ok(())
    }

    pub fn end(&self, moves_to: Option<Link>) -> Result<()> {
        let by = format!("the end of its conversation in {}", self.host.title);
        let ending = Ending { session: self.session.clone(), by, moves_to, ..Ending::default() };
        let mut daemon = self.connect_within(END_PATIENCE)?;
        // Hosts give their end hook less time than a reclaim may take.
        daemon.tell(&Request::End(ending));
        daemon.ask::<bool>(&Request::Ping {}).map(drop)
    }

    fn owns_nothing(&self) -> Result<bool> {
        let Sessions { sessions } = self.connect()?.ask(&Request::Sessions {})?;
        Ok(sessions.iter().all(|it| {
            it.parent.as_ref() != Some(&self.session) && (it.id != self.session || it.lease_count == 0)
        }))
    }
}

fn calling_process(host: &Profile) -> Result<Process> {
    let own = process::own().doing("read this process")?;
    let ancestors: Vec<_> = process::ancestry(own.id).into_iter().skip(1).collect();
    let found = hosts::caller_among(&ancestors, named_pid(host));
    found.cloned().ok_or_else(|| Code::NotFound.because("cannot find the agent that called"))
}

/// The pid that the host gives for itself.
pub fn named_pid(host: &Profile) -> Option<u32> {
    env::var(host.variables.own_pid?).ok()?.parse().ok()
}

/// Whether this host runs under a launcher.
pub fn is_launched(host: &Process) -> bool {
    process::ancestry(host.id).iter().any(Process::is_keeper)
}

fn has_open_launch(host: &Profile) -> bool {
    process::all().iter().any(|it| {
        it.name.starts_with(host.name)
            && process::belongs_to_this_user(it.id)
            && (host.conversations)(&process::arguments(it.id)) == Conversations::OneAtATime
    })
}

//! The host that has called a hook, and its session.

use std::time::Duration;

use ostler_core::agents::hook::Input;
use ostler_core::agents::{self, Agent, codex};
use ostler_core::failure::{Code, Doing, Result};
use ostler_core::process::Process;
use ostler_core::protocol::{Ending, Request};
use ostler_core::session::Owner;
use ostler_core::view::Sessions;
use ostler_os::{clock, process};

use crate::cli::owner;
use crate::client::Visit;
use crate::home::Home;

/// A tool waits no longer than this for a daemon that is hung.
pub const PATIENCE: Duration = Duration::from_secs(2);

pub struct Seat {
    pub agent: Agent,
    pub host: Process,
    /// The host's own id.
    pub conversation: Option<String>,
    pub session: String,
    pub home: Home,
}

impl Seat {
    pub fn find(agent: Agent, holder: Option<u32>, conversation: Option<&str>) -> Result<Self> {
        let host = holder.map_or_else(calling_host, owner::live_process)?;
        let has_many_conversations = match agent {
            Agent::Claude | Agent::Gemini => false,
            Agent::Codex => codex::is_server(&process::arguments(host.id)),
            Agent::OpenCode => true,
        };
        let session = agent.session(host.id, conversation.filter(|_| has_many_conversations));
        Ok(Self {
            agent,
            host,
            conversation: conversation.map(str::to_owned),
            session,
            home: Home::locate()?,
        })
    }

    pub fn visit(&self) -> Result<Visit> {
        Visit::new(&self.home, clock::awake() + PATIENCE)
    }

    /// Any call opens the session, since a host may have missed its start, or someone may have ended it.
    pub fn open(&self) -> Result<Visit> {
        let (session, holder) = (self.session.clone(), Some(self.host.id));
        let owner = Owner { session, holder, parent: None, inherited: owner::inherited() };
        let mut daemon = self.visit()?;
        daemon.tell(&Request::Host { owner, keep_closed: None });
        Ok(daemon)
    }

    /// Whether the host stays after a turn, and has a way to be given another.
    pub fn can_be_woken(&self) -> bool {
        let has_any =
            |words: [&str; 2]| process::arguments(self.host.id).iter().any(|it| words.contains(&it.as_str()));
        match self.agent {
            Agent::Claude => self.host.has_terminal && !has_any(["-p", "--print"]),
            Agent::Codex => !has_any(["exec", "e"]),
            Agent::Gemini => false,
            Agent::OpenCode => true,
        }
    }

    /// Hosts also call their end hook when they go on. Where that may be so, the host's exit ends the session.
    pub fn end_if_over(&self, input: &Input) -> Result<()> {
        if input.is_final() || (self.is_in_shared_daemon() && (!is_codex_open() || self.owns_nothing()?)) {
            let by = format!("the end of its conversation in {}", self.agent.title());
            let ending = Ending { session: self.session.clone(), by, ..Ending::default() };
            let mut daemon = self.visit()?;
            // Hosts give this hook less time than a reclaim may take.
            daemon.tell(&Request::End(ending));
            daemon.ask::<bool>(&Request::Ping {})?;
        }
        Ok(())
    }

    fn is_in_shared_daemon(&self) -> bool {
        self.agent == Agent::Codex && codex::is_shared_daemon(&process::arguments(self.host.id))
    }

    fn owns_nothing(&self) -> Result<bool> {
        let Sessions { sessions } = self.visit()?.ask(&Request::Sessions {})?;
        Ok(sessions.iter().all(|it| {
            it.parent.as_ref() != Some(&self.session) && (it.id != self.session || it.lease_count == 0)
        }))
    }
}

fn calling_host() -> Result<Process> {
    let own = process::own().doing("read this process")?;
    let nearest = process::ancestry(own.id).into_iter().skip(1).find(|it| !agents::is_go_between(it));
    // A keeper has adopted the hook of a host that has died.
    nearest
        .filter(|it| !it.is_ostler())
        .ok_or_else(|| Code::NotFound.because("cannot find the agent that called"))
}

/// The shared daemon does not say whether a conversation ended because its user left, or began another.
fn is_codex_open() -> bool {
    process::all().iter().any(|it| {
        it.name.starts_with(Agent::Codex.name())
            && process::belongs_to_this_user(it.id)
            && !codex::is_server(&process::arguments(it.id))
    })
}

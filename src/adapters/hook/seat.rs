//! The host that has called a hook, and its session.

use std::env;
use std::time::Duration;

use ostler_core::hosts::hook::Input;
use ostler_core::hosts::{self, Agent, codex};
use ostler_core::model::failure::{Code, Doing, Result};
use ostler_core::model::process::Process;
use ostler_core::model::session::Owner;
use ostler_core::protocol::view::Sessions;
use ostler_core::protocol::{Ending, Request};
use ostler_os::{clock, process};

use crate::cli::owner;
use crate::daemon::lifecycle;
use crate::ipc::client::{self, Visit};
use crate::state::home::Home;

/// A tool waits no longer than this for a daemon that is hung.
pub const PATIENCE: Duration = Duration::from_secs(2);
/// Claude Code reports an end hook that takes 1.5 s as failed.
const END_PATIENCE: Duration = Duration::from_secs(1);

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
        let host = holder.map_or_else(|| calling_host(agent), owner::live_process)?;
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
        self.visit_within(PATIENCE)
    }

    fn visit_within(&self, patience: Duration) -> Result<Visit> {
        // Otherwise each of a tool's hooks would wait for it in turn.
        if lifecycle::running(&self.home).and_then(process::read).is_some_and(|daemon| daemon.is_stopped) {
            return Err(client::hung());
        }
        Visit::new(&self.home, clock::awake() + patience)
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
        let arguments = process::arguments(self.host.id);
        let has_any = |words: &[&str]| arguments.iter().any(|it| words.contains(&it.as_str()));
        match self.agent {
            // It is also headless when its output is not a terminal, and then says so itself.
            Agent::Claude => {
                self.host.has_terminal
                    && !has_any(&["-p", "--print"])
                    && !env::var("CLAUDE_CODE_ENTRYPOINT").is_ok_and(|it| it.starts_with("sdk"))
            }
            Agent::Codex => !has_any(&["exec", "e", "review", "mcp-server"]),
            Agent::Gemini => false,
            Agent::OpenCode => !has_any(&["run"]),
        }
    }

    /// Hosts also call their end hook when they go on. Where that may be so, the host's exit ends the session.
    pub fn end_if_over(&self, input: &Input) -> Result<()> {
        if input.is_final() || (self.is_in_shared_daemon() && (!is_codex_open() || self.owns_nothing()?)) {
            let by = format!("the end of its conversation in {}", self.agent.title());
            let ending = Ending { session: self.session.clone(), by, ..Ending::default() };
            let mut daemon = self.visit_within(END_PATIENCE)?;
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

fn calling_host(agent: Agent) -> Result<Process> {
    let own = process::own().doing("read this process")?;
    let ancestors: Vec<_> = process::ancestry(own.id).into_iter().skip(1).collect();
    // Claude Code names itself, and a shell prefix of the user's may stand in between.
    let named = env::var("CLAUDE_PID").ok().filter(|_| agent == Agent::Claude).and_then(|it| it.parse().ok());
    let nearest = (ancestors.iter().take_while(|it| !it.is_ostler()).find(|it| Some(it.id.pid) == named))
        .or_else(|| ancestors.iter().find(|it| !hosts::is_go_between(it)))
        .cloned();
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

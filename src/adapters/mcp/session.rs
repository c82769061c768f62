//! Working out which session a call is for. It is done for each call, since hooks open and end sessions
//! while the server runs.

use ostler_core::model::failure::{Code, Doing, Result};
use ostler_core::model::process::ProcessId;
use ostler_core::protocol::Request;
use ostler_core::protocol::view::{LeaseView, SessionView, Sessions};
use ostler_os::process;

use super::children::Children;
use crate::cli::owner;
use crate::daemon::lifecycle;

/// The model behind one call.
pub struct Caller {
    pub session: String,
    /// The client, if the session is the server's own and so may have yet to be opened.
    opens_with: Option<u32>,
    /// The client first.
    ancestors: Vec<ProcessId>,
    open: Vec<SessionView>,
}

impl Caller {
    /// `conversation` is the client's own id for it, where the client tells.
    pub async fn identify(children: &Children, conversation: Option<&str>) -> Result<Self> {
        let Sessions { sessions: open } = children.ask(Request::Sessions {}).await?;
        let own = process::own().doing("read this process")?.id;
        let ancestors: Vec<ProcessId> = process::ancestry(own).iter().skip(1).map(|it| it.id).collect();
        // The pids of a daemon that we cannot see mean nothing here.
        let comparable = if lifecycle::running(&children.home).is_some() { &open[..] } else { &[] };
        let pids: Vec<u32> = ancestors.iter().map(|ancestor| ancestor.pid).collect();
        let (conversation, inherited) = (conversation.map(str::to_owned), owner::inherited());
        let request = Request::AgentSession { conversation, inherited: inherited.clone() };
        // An older daemon does not know the question.
        let of_hooks: Option<String> = children.ask(request).await.unwrap_or_default();
        let found = of_hooks.or(inherited).or_else(|| held_by_nearest(comparable, &pids));
        let (session, opens_with) = match (found, pids.first()) {
            (Some(session), _) => (session, None),
            // The same pid is in use in each sandbox.
            (None, Some(client)) if children.home.is_outer => {
                (format!("mcp-{client}-{}", own.namespace), Some(*client))
            }
            (None, Some(client)) => (format!("mcp-{client}"), Some(*client)),
            (None, None) => return Err(Code::NotFound.because("cannot see the client; set OSTLER_SESSION")),
        };
        Ok(Self { session, opens_with, ancestors, open })
    }

    /// For a command that takes OWNER.
    pub fn owner_options(&self) -> impl Iterator<Item = String> {
        let holder = self.opens_with.map(|pid| format!("--holder={pid}"));
        [format!("--session={}", self.session)].into_iter().chain(holder)
    }

    pub fn holder(&self) -> Option<ProcessId> {
        let pid = self.opens_with.or_else(|| self.find(&self.session)?.holder_pid)?;
        process::with_pid(pid).map(|holder| holder.id)
    }

    fn find(&self, session: &str) -> Option<&SessionView> {
        self.open.iter().find(|open| open.id == session)
    }

    /// Whether that is this session or one of its descendants.
    pub fn owns(&self, session: &str) -> bool {
        std::iter::successors(Some(session), |session| self.find(session)?.parent.as_deref())
            .take(self.open.len() + 1)
            .any(|session| session == self.session)
    }

    pub fn runs_under(&self, process: ProcessId) -> bool {
        self.ancestors.contains(&process)
    }

    pub fn runs_in(&self, lease: &LeaseView) -> bool {
        self.ancestors.iter().any(|ancestor| lease.pids.contains(&ancestor.pid))
    }
}

/// The outermost session of the nearest holder. Between several conversations it does not guess, since a
/// model could then end another's work.
fn held_by_nearest(open: &[SessionView], ancestors: &[u32]) -> Option<String> {
    let held_by = |pid: &u32| open.iter().filter(|it| it.holder_pid == Some(*pid)).collect::<Vec<_>>();
    let held = ancestors.iter().map(held_by).find(|held| !held.is_empty())?;
    let mut outermost =
        held.iter().filter(|it| held.iter().all(|other| Some(&other.id) != it.parent.as_ref()));
    outermost.next().filter(|_| outermost.next().is_none()).map(|session| session.id.clone())
}

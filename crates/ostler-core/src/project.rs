//! Which of a project's leases end when the whole project is released.

use crate::model::lease::{Lease, Policy};
use crate::model::process::ProcessId;
use crate::protocol::view::{self, LeaseView, SessionView};

/// Who asks for the release, and how.
pub struct Release<'a> {
    pub model: Option<&'a str>,
    pub own_lease: Option<&'a str>,
    pub ancestors: &'a [ProcessId],
    pub force: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Fate {
    Ends,
    /// The asker runs in it.
    IsOwn,
    /// Why, in words that follow "it was left as it is, since".
    Stays(&'static str),
}

impl Release<'_> {
    pub fn fate_of(
        &self,
        lease: &Lease,
        view: &LeaseView,
        sessions: &[SessionView],
        works_elsewhere: impl Fn(u32) -> bool,
    ) -> Fate {
        let is_own =
            self.own_lease == Some(&view.id) || self.ancestors.iter().any(|it| view.pids.contains(&it.pid));
        Fate::Stays(match view.policy {
            _ if view.agent(sessions).is_some() => "an agent runs in it",
            _ if is_own => return Fate::IsOwn,
            _ if lease.command().is_some_and(|command| command.is_service) => "its host needs it",
            _ if self.model.is_some_and(|model| !view::may_read(model, lease)) => "it is another session's",
            _ if !view.pids.is_empty() && view.pids.iter().copied().all(works_elsewhere) => {
                "it has moved to another project"
            }
            Policy::System => "it may be serving others",
            Policy::Pinned if !self.force => "it is pinned",
            Policy::Pinned | Policy::Session => return Fate::Ends,
        })
    }
}

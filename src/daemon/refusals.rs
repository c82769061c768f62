//! Telling the journal of what the daemon turns down.

use ostler_core::guard::gate::{Action, Ruling, ToolCall};
use ostler_core::lifecycle::registry::Registry;
use ostler_core::model::event::Subject;
use ostler_core::model::failure::{Code, Failure};
use ostler_core::protocol::Request;

use crate::state::journal;

/// A request that would change something, in words that quote no command.
pub struct Order {
    about: Subject,
    what: String,
}

impl Order {
    pub fn of(request: &Request, registry: &Registry) -> Option<Self> {
        let on_lease = |verb: &str, typed: &str| {
            let prefix = typed.trim().to_lowercase();
            let about = registry.starting_with(&prefix).next().map_or(Subject::NONE, Subject::from);
            (about, format!("to {verb} lease {prefix}"))
        };
        let in_session = |session: &str, what: &str| (Subject::session(session), what.to_owned());
        let (about, what) = match request {
            Request::Pin(target) => on_lease("pin", &target.id),
            Request::Unpin(target) => on_lease("unpin", &target.id),
            Request::Release(target) => on_lease("release", &target.id),
            Request::Freeze(target) => on_lease("freeze", &target.id),
            Request::Thaw(target) => on_lease("thaw", &target.id),
            Request::Renew { target, .. } => on_lease("renew", &target.id),
            Request::Register(wanted) => {
                in_session(&wanted.owner.session, &format!("to register pid {}", wanted.process.pid))
            }
            Request::Attach { owner, .. } => in_session(&owner.session, "to lease a command"),
            Request::Offer(offer) => in_session(&offer.session, "to lease a host's job or tab"),
            Request::End(ending) => in_session(&ending.session, "to end a session"),
            Request::Sweep { session: Some(session), .. } => in_session(session, "to sweep a session"),
            Request::Host { owner, .. } => in_session(&owner.session, "to open a session"),
            Request::Open { session, .. } => in_session(session, "to open a session"),
            _ => return None,
        };
        Some(Self { about, what })
    }

    /// A mistyped id is no refusal.
    pub fn note_failure(self, failure: &Failure) {
        if !matches!(failure.code, Code::NotFound | Code::Ambiguous | Code::Usage) {
            journal::refused(self.about, self.what, &failure.message);
        }
    }
}

pub fn note_ruling(call: &ToolCall, ruling: &Ruling) {
    if ruling.action == Action::Deny {
        let [code, reason] = [&ruling.code, &ruling.reason].map(|it| it.as_deref().unwrap_or_default());
        let about = call.session.as_deref().map_or(Subject::NONE, Subject::session);
        journal::refused(about, format_args!("a call of the tool {} ({code})", call.tool), reason);
    }
}

//! Waiting for commands, and their notices.

use ostler_core::model::failure::{Code, Result};
use ostler_core::model::lease::{Lease, State, short_id};
use ostler_core::protocol::Until;
use ostler_core::protocol::result::Outlook;
use ostler_core::protocol::view;

use super::Daemon;
use super::pending::Answer;
use super::requests::value;

const MAX_NOTICES: u32 = 200;
const MAX_TWINS: usize = 5;

impl Daemon {
    pub(super) fn wait_for(&mut self, id: String, until: Until) -> Result<Answer> {
        // A plugin chooses the id, and may ask before the command has got here.
        let id = if until == Until::Promotion { id } else { self.find(&id)?.id };
        Ok(Answer::Outlook(id, until))
    }

    pub(super) fn has_come_to(&mut self, id: &str, until: Until, is_late: bool) -> bool {
        let Some(lease) = self.registry.lease(id) else { return is_late || self.lease(id).is_some() };
        let is_promoted = || lease.command().is_none_or(|it| it.promoted_by.is_some());
        match until {
            Until::Now => true,
            Until::Promotion => lease.has_result() || is_promoted(),
            Until::Result => lease.has_result() || lease.state() == State::Failed,
            Until::Closing => lease.state() != State::Active,
        }
    }

    pub(super) fn outlook(&mut self, id: &str) -> Result<Outlook> {
        let lease = self.find(id)?;
        let fingerprint = |lease: &Lease| lease.command().and_then(|command| command.fingerprint);
        let twins = self.registry.leases().filter(|other| {
            other.id != lease.id
                && other.state() == State::Active
                && fingerprint(other).is_some_and(|it| Some(it) == fingerprint(&lease))
        });
        let mut twins = self.trees().describe(view::reader_of(&lease), twins.take(MAX_TWINS));
        twins.retain(|twin| !twin.pids.is_empty() || twin.pacing.is_some());
        Ok(Outlook { view: self.trees().describe(None, [&lease]).remove(0), lease, twins })
    }

    /// The oldest first.
    pub(super) fn notices(&mut self, session: Option<&str>) -> Vec<Lease> {
        let mut leases = self.store.read(|ledger| ledger.with_notice(session, MAX_NOTICES));
        leases.retain(|lease| self.registry.lease(&lease.id).is_none());
        let is_wanted =
            |lease: &&Lease| lease.has_notice() && session.is_none_or(|session| lease.session == session);
        leases.extend(self.registry.leases().filter(is_wanted).cloned());
        leases.sort_by_key(|lease| lease.command().and_then(|command| command.ended).map(|ended| ended.wall));
        leases.truncate(MAX_NOTICES as usize);
        leases
    }

    pub(super) fn acknowledge(&mut self, ids: &[String]) -> Result<Answer> {
        let leases = ids.iter().map(|id| self.find(id)).collect::<Result<Vec<Lease>>>()?;
        if let Some(running) = leases.iter().find(|lease| !lease.has_result()) {
            return Err(Code::Refused
                .because(format!("lease {} has not ended, so it has no notice yet", short_id(&running.id))));
        }
        for lease in leases.into_iter().filter(Lease::has_notice) {
            let id = lease.id.clone();
            self.registry.insert(lease);
            self.registry.amend(&id, |terms| terms.is_acknowledged = true);
        }
        value(true)
    }
}

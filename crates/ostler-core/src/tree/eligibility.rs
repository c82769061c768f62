//! Which processes may be registered. A wrong answer here is a wrong kill later.

use crate::model::failure::{Code, Result};
use crate::model::lease::{Lease, short_id};
use crate::model::process::{Process, ProcessId};

/// What is known about a process that someone wants to register.
#[derive(Debug, Clone)]
pub struct Candidate<'a> {
    pub process: &'a Process,
    pub belongs_to_this_user: bool,
    /// The holders of the session and of its ancestors, innermost first.
    pub holders: &'a [ProcessId],
    /// The caller, and the ancestors of the caller and of each holder.
    pub ancestors: &'a [ProcessId],
    /// The innermost lease that contains it.
    pub container: Option<&'a Lease>,
    /// A session that contains it or is held by it, and is neither this one, an ancestor nor a descendant.
    pub unrelated_session: Option<&'a str>,
    /// Why the caller, as a model, may not have it.
    pub kept_from_model: Option<String>,
}

pub fn check(candidate: &Candidate, force: bool) -> Result<()> {
    let id = candidate.process.id;
    let container = candidate.container;
    let objection = if id.pid == 1 {
        "it is the system's first process".to_owned()
    } else if !candidate.belongs_to_this_user {
        "it belongs to another user".to_owned()
    } else if candidate.process.is_ostler() {
        "it is one of ostler's own processes".to_owned()
    } else if candidate.holders.contains(&id) {
        "it holds this session".to_owned()
    } else if candidate.ancestors.contains(&id) {
        "it is an ancestor of the caller or of the session's holder".to_owned()
    } else if let Some(session) = candidate.unrelated_session {
        format!("it belongs to session {session}")
    } else if let Some(why) = &candidate.kept_from_model {
        format!("it {why}; leave it as it is, and ask the user")
    } else if let Some(lease) = container.filter(|lease| lease.anchor() == Some(id)) {
        format!("it is already registered, as lease {}", short_id(&lease.id))
    } else if let Some(lease) = container.filter(|lease| lease.is_protected() && !force) {
        format!("it is part of lease {}, which is protected; add --force if you mean it", short_id(&lease.id))
    } else if !force
        && container.is_none()
        && candidate.holders.first().is_some_and(|holder| is_older(id, *holder))
    {
        "it is older than the session's holder, so the session did not start it; add --force if you mean it"
            .to_owned()
    } else {
        return Ok(());
    };
    Err(Code::Refused
        .because(format!("cannot register pid {} ({}): {objection}", id.pid, candidate.process.name)))
}

/// Start times are coarse, so within one tick the order of the pids decides.
fn is_older(process: ProcessId, other: ProcessId) -> bool {
    (process.start, process.pid) < (other.start, other.pid)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{command_lease, id, process, process_lease};

    fn answer(pid: u32, force: bool, change: impl FnOnce(&mut Candidate)) -> String {
        let (process, holders, ancestors) = (process(pid, 1, "work"), [id(50)], [id(40), id(60)]);
        let mut candidate = Candidate {
            process: &process,
            belongs_to_this_user: true,
            holders: &holders,
            ancestors: &ancestors,
            container: None,
            unrelated_session: None,
            kept_from_model: None,
        };
        change(&mut candidate);
        check(&candidate, force).err().map_or("allowed".to_owned(), |failure| failure.message)
    }

    #[test]
    fn force_lifts_none_of_the_firm_refusals() {
        assert!(answer(1, true, |_| {}).contains("first process"));
        assert!(answer(50, true, |_| {}).contains("holds this session"));
        assert!(answer(60, true, |_| {}).contains("ancestor"));
        assert!(answer(70, true, |it| it.belongs_to_this_user = false).contains("another user"));
        assert!(answer(70, true, |it| it.unrelated_session = Some("other")).contains("session other"));
        let registered = Box::leak(Box::new(process_lease("abcdefgh", 70)));
        assert!(answer(70, true, |it| it.container = Some(registered)).contains("lease abcdef"));
    }

    #[test]
    fn an_older_process_needs_force_unless_the_session_contains_it() {
        assert!(answer(30, false, |_| {}).contains("older"));
        assert_eq!(answer(30, true, |_| {}), "allowed");
        assert_eq!(answer(70, false, |_| {}), "allowed");
        let tree = Box::leak(Box::new(command_lease("tree", 20, 21)));
        assert_eq!(answer(30, false, |it| it.container = Some(tree)), "allowed");
    }
}

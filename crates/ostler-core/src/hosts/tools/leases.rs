//! The rules of the five `lease_*` tools: what their arguments mean, what a model may touch, and what
//! it is shown.

use std::cmp::Reverse;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::model::failure::{Code, Result};
use crate::model::lease::{State, ttl_from};
use crate::model::process::ProcessId;
use crate::model::session::Owner;
use crate::protocol::view::{LeaseView, SessionView};
use crate::protocol::{Filter, Offer};
use crate::text;

const MAX_LISTED: usize = 200;
const RECENTLY_CLOSED: u32 = 50;
const MAX_TTL_MINUTES: f64 = 100.0 * 365.0 * 24.0 * 60.0;
const REMINDER: &str = "custom";

#[derive(Deserialize)]
pub struct List {
    pub all: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Register {
    kind: Option<Kind>,
    pid: Option<u32>,
    port: Option<u16>,
    label: Option<String>,
    ttl_minutes: Option<f64>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Process,
    Port,
    Custom,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Pin {
    pub lease_id: String,
    pub pinned: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Release {
    pub lease_id: String,
    pub force: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Sweep {
    pub session_id: Option<String>,
}

/// What a model wants a lease on.
#[derive(Debug, PartialEq, Eq)]
pub enum Wanted {
    Process(u32),
    Port(u16),
    Reminder,
}

impl Register {
    pub fn wanted(&self) -> Result<Wanted> {
        match (self.kind, self.pid, self.port) {
            (Some(Kind::Custom), ..) | (None, None, None) => Ok(Wanted::Reminder),
            (Some(Kind::Port), _, Some(port)) | (_, None, Some(port)) => Ok(Wanted::Port(port)),
            (_, Some(pid), _) => Ok(Wanted::Process(pid)),
            (Some(_), None, None) => Err(Code::Usage.because("this kind of lease needs a pid or a port")),
        }
    }

    pub fn ttl(&self, default: Duration) -> Result<Option<Duration>> {
        match self.ttl_minutes {
            None => Ok(ttl_from(default)),
            Some(minutes @ 0.0..=MAX_TTL_MINUTES) => {
                Ok(ttl_from(Duration::from_millis((minutes * 60_000.0).ceil() as u64)))
            }
            Some(_) => Err(Code::Usage.because("ttlMinutes has to be from 0 minutes to 100 years")),
        }
    }

    pub fn has_own_ttl(&self) -> bool {
        self.ttl_minutes.is_some()
    }

    pub fn label(&self) -> Option<String> {
        self.label.as_deref().map(text::label).filter(|label| !label.is_empty())
    }

    /// `existing` are the session's leases. It has one reminder for each label.
    pub fn reminder(&self, session: &str, ttl: Option<Duration>, existing: &[LeaseView]) -> Result<Offer> {
        let label = self.label().unwrap_or_else(|| REMINDER.to_owned());
        let reference = Some(json!([session, label]).to_string());
        if let Some(earlier) = existing.iter().find(|lease| lease.reference == reference) {
            return Err(Code::Refused.because(format!("lease {} already has this label", earlier.id)));
        }
        let (session, kind) = (session.to_owned(), REMINDER.to_owned());
        Ok(Offer { session, kind, reference, label, ttl, is_ttl_hard: self.has_own_ttl(), command: None })
    }
}

/// The model behind one call.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Model {
    /// It has a holder if the session may have yet to be opened.
    pub owner: Owner,
    /// The agent's process, and those above it.
    pub ancestors: Vec<ProcessId>,
    /// Its commands run in a pid namespace, so the pids that it has seen there are not the machine's.
    pub has_own_pids: bool,
}

impl Model {
    pub fn session(&self) -> &str {
        &self.owner.session
    }

    /// Outside its sandbox the number is some stranger's, unless it came from one of the session's `leases`.
    pub fn check_pid(&self, pid: u32, leases: &[LeaseView]) -> Result<()> {
        if self.has_own_pids && !leases.iter().any(|lease| lease.pids.contains(&pid)) {
            let why = "the sandbox numbers its processes by itself, so give a port, or a pid from lease_list";
            return Err(Code::Refused.because(why));
        }
        Ok(())
    }

    /// Whether it belongs to this session or to one of its descendants, and is not the agent.
    pub fn owns(&self, lease: &LeaseView, open: &[SessionView]) -> bool {
        let parent_of = |session: &&str| open.iter().find(|it| it.id == *session)?.parent.as_deref();
        let mut lineage = std::iter::successors(Some(lease.session.as_str()), parent_of).take(open.len() + 1);
        lineage.any(|session| session == self.session()) && !self.runs_in(lease)
    }

    fn runs_in(&self, lease: &LeaseView) -> bool {
        self.ancestors.iter().any(|ancestor| lease.pids.contains(&ancestor.pid))
    }
}

/// The outermost session of the nearest holder among `ancestors`. Between several conversations it does
/// not guess, since a model could then end another's work.
pub fn session_of_nearest_holder(open: &[SessionView], ancestors: &[ProcessId]) -> Option<String> {
    let held_by = |id: &ProcessId| open.iter().filter(|it| it.holder_pid == Some(id.pid)).collect::<Vec<_>>();
    let held = ancestors.iter().map(held_by).find(|held| !held.is_empty())?;
    let mut outermost =
        held.iter().filter(|it| held.iter().all(|other| Some(&other.id) != it.parent.as_ref()));
    outermost.next().filter(|_| outermost.next().is_none()).map(|session| session.id.clone())
}

/// Every session's leases, with the last that closed. `model_session` is the session of the model that reads them.
pub fn everything(model_session: Option<String>) -> Filter {
    Filter { with_closed: true, closed_limit: Some(RECENTLY_CLOSED), model_session, ..Filter::default() }
}

/// Failed leases, then active ones, then closed ones; in each group, the newest first.
pub fn sort(leases: &mut [LeaseView]) {
    leases.sort_by_key(|lease| {
        let newest_first = Reverse(lease.closed_at.unwrap_or(lease.created_at));
        (lease.state != State::Failed, lease.state == State::Closed, newest_first)
    });
}

pub fn listing(leases: &[LeaseView]) -> Value {
    let listed = leases.iter().take(MAX_LISTED).map(|lease| without_blanks(json!(lease)));
    json!({ "count": leases.len(), "leases": listed.collect::<Value>() })
}

pub fn swept(leases: &[LeaseView]) -> Value {
    let mut answer = listing(leases);
    answer["ok"] = leases.iter().all(|lease| lease.state != State::Failed).into();
    answer
}

pub fn changed(lease: &LeaseView, warnings: &[String]) -> Value {
    let mut answer = json!(lease);
    answer["ok"] = (lease.state != State::Failed).into();
    answer["warnings"] = warnings.into();
    without_blanks(answer)
}

/// Empty fields would only cost tokens.
fn without_blanks(mut document: Value) -> Value {
    if let Some(fields) = document.as_object_mut() {
        fields.retain(|_, value| !value.is_null() && *value != "" && *value != json!([]));
    }
    document
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{at, command_lease, id};
    use crate::protocol::view::Usage;

    /// Its agent is process 11, which runs under the keeper 10.
    fn model() -> Model {
        let owner = Owner { session: "mine".into(), holder: None, parent: None, inherited: None };
        Model { owner, ancestors: vec![id(11), id(10), id(1)], has_own_pids: false }
    }

    fn view(session: &str, pid: u32) -> LeaseView {
        let view = LeaseView::new(&command_lease("3fk9", 1, 2), Usage::default(), at(0));
        LeaseView { session: session.into(), pids: vec![pid], ..view }
    }

    fn session(id: &str, parent: Option<&str>, holder: u32) -> SessionView {
        let fields = json!({ "id": id, "parent": parent, "holder_pid": holder, "memory_bytes": 0,
            "lease_count": 0, "opened_at": at(0).wall });
        serde_json::from_value(fields).unwrap()
    }

    fn register(arguments: Value) -> Register {
        serde_json::from_value(arguments).unwrap()
    }

    #[test]
    fn a_models_list_has_its_subagents_leases_and_not_the_agent() {
        let open = [session("mine", Some("host"), 11), session("child", Some("mine"), 11)];
        let leases =
            [view("mine", 21), view("child", 22), view("host", 23), view("other", 24), view("mine", 11)];
        assert_eq!(leases.map(|lease| model().owns(&lease, &open)), [true, true, false, false, false]);
    }

    #[test]
    fn a_pid_from_a_sandbox_counts_only_if_the_session_has_it() {
        let (sandboxed, leases) = (Model { has_own_pids: true, ..model() }, [view("mine", 21)]);
        assert!(sandboxed.check_pid(21, &leases).is_ok() && model().check_pid(5, &leases).is_ok());
        assert!(sandboxed.check_pid(5, &leases).is_err());
    }

    #[test]
    fn the_session_of_a_holder_is_never_guessed() {
        let found = |open: &[SessionView]| session_of_nearest_holder(open, &model().ancestors);
        let (far, one, sub) =
            (session("far", None, 1), session("one", None, 11), session("sub", Some("one"), 11));
        assert_eq!(found(&[far.clone(), sub, one.clone()]).as_deref(), Some("one"));
        assert_eq!(found(&[far, one, session("two", None, 11)]), None);
    }

    #[test]
    fn a_registration_lasts_for_the_setting_unless_it_says_otherwise() {
        let ttl = |minutes: Value| register(json!({ "ttlMinutes": minutes })).ttl(Duration::from_secs(7));
        assert_eq!(ttl(Value::Null), Ok(Some(Duration::from_secs(7))));
        assert_eq!([ttl(0.into()), ttl(0.5.into())], [Ok(None), Ok(Some(Duration::from_secs(30)))]);
        assert!(ttl((-1).into()).is_err() && ttl(1e300.into()).is_err());
    }

    #[test]
    fn the_kind_decides_between_a_pid_and_a_port() {
        let wanted = |kind: Value| register(json!({ "kind": kind, "pid": 5, "port": 80 })).wanted().unwrap();
        let all = [Value::Null, "port".into(), "custom".into()].map(wanted);
        assert_eq!(all, [Wanted::Process(5), Wanted::Port(80), Wanted::Reminder]);
    }

    #[test]
    fn failed_leases_come_first_and_closed_ones_last() {
        let lease =
            |state, second| LeaseView { state, created_at: at(second).wall, ..view("mine", second as u32) };
        let mut leases = [
            lease(State::Closed, 4),
            lease(State::Active, 2),
            lease(State::Active, 3),
            lease(State::Failed, 1),
        ];
        sort(&mut leases);
        assert_eq!(leases.map(|lease| lease.pids[0]), [1, 3, 2, 4]);
    }
}

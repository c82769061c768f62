//! What a person, and a resumed model, are told of the end of a session.

use std::hash::Hasher;

use super::news::News;
use crate::model::lease::{Policy, Reason, State, short_id};
use crate::model::process::Named;
use crate::protocol::view::LeaseView;
use crate::text;

const MAX_NAMED: usize = 3;

/// What a launcher's own keeper knows, even with no daemon.
#[derive(Debug, Default)]
pub struct OwnTree {
    pub reclaimed: Vec<Named>,
    pub spared: Vec<Named>,
    pub delay: Option<String>,
    pub failure: Option<String>,
}

/// One line on what was stopped and what was left, unless there was neither.
pub fn for_person(leases: &[LeaseView], own: OwnTree) -> Option<String> {
    let those = |state, policy| leases.iter().filter(move |it| it.state == state && it.policy == policy);
    let reclaimed = merge(own.reclaimed, leases.iter().flat_map(|lease| &lease.reclaimed));
    let spared =
        merge(own.spared, those(State::Active, Policy::System).filter_map(|it| it.processes.first()));
    let cleaned = leases.iter().filter(|lease| lease.state == State::Closed && lease.kind == "custom");
    let delayed = leases.iter().filter_map(|it| Some(format!("{}: {}", describe(it), it.delay.as_ref()?)));
    let failed = leases.iter().filter_map(|it| Some(format!("{}: {}", describe(it), it.failure.as_ref()?)));
    let parts = [
        (!reclaimed.is_empty()).then(|| format!("reclaimed {}", text::processes(&reclaimed))),
        listed(cleaned.map(describe)).map(|those| format!("cleaned up {those}")),
        listed(delayed).or(own.delay).map(|those| format!("left for now {those}")),
        (!spared.is_empty())
            .then(|| format!("spared {}, which others may be using", text::processes(&spared))),
        listed(those(State::Active, Policy::Pinned).map(describe))
            .map(|those| format!("kept pinned {those}")),
        listed(failed)
            .or(own.failure.map(|why| format!("everything: {why}")))
            .map(|those| format!("could not reclaim {those}")),
    ];
    parts
        .into_iter()
        .flatten()
        .reduce(|first, second| format!("{first}; {second}"))
        .map(|it| text::printable(&it))
}

/// One sentence for the model of a conversation whose earlier sessions had these leases.
pub fn for_resumed_model(leases: &[LeaseView]) -> Option<News> {
    let was_stopped =
        |it: &&LeaseView| it.close_reason == Some(Reason::SessionEnd) && !it.reclaimed.is_empty();
    let what = |lease: &LeaseView| text::processes(&lease.reclaimed) + " of " + &describe(lease);
    let stopped = listed(leases.iter().filter(was_stopped).map(what))?;
    let text = format!(
        "[ostler, automatic notice] When this conversation last ended, ostler stopped {}, so start again what you still need.",
        text::printable(&stopped)
    );
    Some(News { text, ids: leases.iter().filter(was_stopped).map(|lease| lease.id.clone()).collect() })
}

/// A conversation's id is the host's text, and need not be fit for a file's name.
pub fn file_name_for(conversation: &str) -> String {
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(conversation.as_bytes());
    format!("{:016x}", hasher.finish())
}

fn describe(lease: &LeaseView) -> String {
    format!("lease {} ({})", short_id(&lease.id), text::shorten(&lease.label, 60))
}

fn listed(items: impl Iterator<Item = String>) -> Option<String> {
    text::listed(items, MAX_NAMED)
}

/// Nested keepers name some of the same processes.
fn merge<'a>(mut processes: Vec<Named>, more: impl Iterator<Item = &'a Named>) -> Vec<Named> {
    processes.extend(more.cloned());
    processes.sort_by_key(|process| process.pid);
    processes.dedup_by_key(|process| process.pid);
    processes
}

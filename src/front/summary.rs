//! The end of `run`: waiting for the whole session, and saying what became of it.

use ostler_core::model::lease::{Policy, State, short_id};
use ostler_core::model::process::Named;
use ostler_core::protocol::view::{LeaseView, Leases};
use ostler_core::protocol::{Ending, Request};
use ostler_core::text;

use super::Ended;
use crate::ipc::client;
use crate::say;
use crate::state::home::Home;

pub fn end_session(home: &Home, session: String, ended: Ended) {
    let Ended { root, is_recorded, summary, stand_in, .. } = ended;
    // A clean-up command may take long, and Ctrl-C should end the wait for it.
    stand_in.step_down();
    let ending =
        Ending { session, holder: Some(root), by: "the end of `ostler run`".to_owned(), hands_over: false };
    let answer = is_recorded.then(|| client::ask::<Leases>(home, &Request::End(ending)));
    let leases = answer
        .transpose()
        .inspect_err(|failure| crate::warn(failure))
        .ok()
        .flatten()
        .unwrap_or_default()
        .leases;

    summary.explanations.iter().for_each(say);
    let reclaimed = merge(summary.reclaimed, leases.iter().flat_map(|lease| &lease.reclaimed));
    if !reclaimed.is_empty() {
        say(format_args!("reclaimed {}", text::processes(&reclaimed)));
    }
    for lease in leases.iter().filter(|lease| lease.state == State::Closed && lease.kind == "custom") {
        say(format_args!("cleaned up {}", describe(lease)));
    }
    let staying =
        |policy| leases.iter().filter(move |lease| lease.state == State::Active && lease.policy == policy);
    let spared = merge(summary.spared, staying(Policy::System).filter_map(|lease| lease.processes.first()));
    if !spared.is_empty() {
        say(format_args!("spared {}, which others may be using", text::processes(&spared)));
    }
    for lease in staying(Policy::Pinned) {
        say(format_args!("kept pinned {}", describe(lease)));
    }
    let failed: Vec<&LeaseView> = leases.iter().filter(|lease| lease.state == State::Failed).collect();
    for lease in &failed {
        say(format_args!(
            "could not reclaim {}: {}",
            describe(lease),
            lease.failure.as_deref().unwrap_or_default()
        ));
    }
    if let Some(failure) = summary.failure.filter(|_| failed.is_empty()) {
        say(format_args!("could not reclaim everything: {failure}"));
    }
}

fn describe(lease: &LeaseView) -> String {
    format!("lease {} ({})", short_id(&lease.id), text::shorten(&text::printable(&lease.label), 60))
}

/// Nested keepers name some of the same processes.
fn merge<'a>(mut processes: Vec<Named>, more: impl Iterator<Item = &'a Named>) -> Vec<Named> {
    processes.extend(more.cloned());
    processes.sort_by_key(|process| process.pid);
    processes.dedup_by_key(|process| process.pid);
    processes
}

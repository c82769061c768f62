//! The end of `run`: waiting for the whole session, and saying what became of it.

use ostler_core::hosts::farewell::{self, OwnTree};
use ostler_core::protocol::view::Leases;
use ostler_core::protocol::{Ending, Request};

use super::Ended;
use crate::ipc::client;
use crate::keeper::Summary;
use crate::say;
use crate::state::home::Home;

pub fn end_session(home: &Home, session: String, ended: Ended) {
    let Ended { root, is_recorded, summary, stand_in, .. } = ended;
    // A clean-up command may take long, and Ctrl-C should end the wait for it.
    stand_in.step_down();
    let ending =
        Ending { session, holder: Some(root), by: "the end of `ostler run`".to_owned(), ..Ending::default() };
    let answer = is_recorded.then(|| client::ask::<Leases>(home, &Request::End(ending)));
    let found =
        answer.transpose().inspect_err(|failure| crate::warn(failure)).ok().flatten().unwrap_or_default();

    let Summary { reclaimed, spared, delay, failure, explanations, .. } = summary;
    explanations.iter().for_each(say);
    farewell::for_person(&found.leases, OwnTree { reclaimed, spared, delay, failure })
        .into_iter()
        .for_each(say);
}

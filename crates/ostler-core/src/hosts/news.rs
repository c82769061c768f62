//! Telling a model, through a hook, what its commands have left running, and that those in the
//! background have ended or stalled.
//!
//! Hosts pass a hook's text on as the user's or the developer's. So a command's output is never in
//! it, and the model reads that with a tool.

use serde::{Deserialize, Serialize};

use super::words;
use crate::activity::Stall;
use crate::model::lease::{Lease, Reason, short_id};
use crate::model::process::ProcessId;
use crate::model::session::DEFAULT_SESSION;
use crate::model::time::Moment;
use crate::protocol::result::Summary;
use crate::protocol::view::LeaseView;
use crate::text;

/// The rest come with the following calls.
pub const MAX_AT_ONCE: usize = 10;
pub const HEADING: &str = "[ostler, automatic notice]";
/// Follows a lease's id, to acknowledge that its leftovers have been told of.
pub const LEFTOVERS_RECEIPT: &str = "/leftovers";

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Untold {
    /// The leases that have a notice.
    pub endings: Vec<Lease>,
    pub stalls: Vec<Stall>,
    pub leftovers: Vec<LeaseView>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Route {
    /// Beside something that the model is about to read anyway.
    Context,
    /// As a message of its own, which starts a turn. It holds ostler's own words alone.
    Prompt,
}

pub struct News {
    pub text: String,
    /// To acknowledge once it is delivered.
    pub ids: Vec<String>,
}

/// Whether a command's end is worth a turn of the model. What somebody ended on purpose is not.
pub fn wakes(stopped_by: Option<Reason>) -> bool {
    match stopped_by {
        None | Some(Reason::Exited | Reason::Ttl | Reason::MemoryCap | Reason::MemoryPressure) => true,
        Some(Reason::Release | Reason::Cancelled | Reason::SessionEnd) => false,
    }
}

/// Whether a caller that has read a result has thereby heard its notice. Anyone else leaves the notice for
/// the lease's own session. A caller in no session counts as the session's if the holder has started it.
pub fn is_for(lease: &Lease, session: Option<&str>, parent: Option<ProcessId>) -> bool {
    let is_holders =
        || parent.is_some() && lease.terms.lineage.first().and_then(|link| link.holder) == parent;
    session
        .map_or_else(|| lease.session == DEFAULT_SESSION || is_holders(), |session| session == lease.session)
}

pub fn of(untold: &Untold, route: Route, now: Moment) -> Option<News> {
    // Nobody waits for what a command has left behind.
    let is_context = route == Route::Context;
    let endings = untold.endings.iter().filter_map(|lease| {
        let summary = Summary::new(lease, lease.command()?, now);
        let line = match words::lost_leftovers(short_id(&lease.id), lease) {
            Some(sentence) => is_context.then(|| format!("{HEADING} {sentence}")),
            None => (is_context || wakes(summary.stopped_by)).then(|| line(&summary, route)),
        };
        Some((line?, summary.id))
    });
    let stalls = untold.stalls.iter().filter(|stall| is_context || !stall.has_result);
    let stalls = stalls.map(|stall| (stall_line(stall, route), stall.receipt()));
    let leftovers = untold.leftovers.iter().filter(|lease| is_context && !lease.processes.is_empty());
    let leftovers = leftovers.map(|it| {
        (format!("{HEADING} {}", words::left_running(it)), format!("{}{LEFTOVERS_RECEIPT}", it.id))
    });
    let (lines, ids): (Vec<String>, Vec<String>) =
        endings.chain(stalls).chain(leftovers).take(MAX_AT_ONCE).unzip();
    (!ids.is_empty()).then(|| News { text: lines.join("\n"), ids })
}

fn line(summary: &Summary, route: Route) -> String {
    let id = short_id(&summary.id);
    let (label, why) = match route {
        Route::Context => (
            format!(" ({})", text::shorten(&text::printable(&summary.label), 60)),
            summary.explanation.as_deref().map(text::printable),
        ),
        Route::Prompt => (
            String::new(),
            summary.stopped_by.map(|reason| format!("It was stopped because {}.", reason.in_words())),
        ),
    };
    let why = why.map(|why| format!(" {why}")).unwrap_or_default();
    format!(
        "{HEADING} Background command {id}{label} {}.{why} `ostler logs {id}` prints its output.",
        summary.in_words()
    )
}

fn stall_line(stall: &Stall, route: Route) -> String {
    let id = short_id(&stall.id);
    let sentence = match route {
        Route::Context => words::stalled(id, stall),
        // A command chooses the names of its files and processes.
        Route::Prompt => {
            let pointer = format!("`ostler show {id}` says what it waits for.");
            format!("Lease {id} {}", words::no_progress(stall.quiet_for, &pointer))
        }
    };
    format!("{HEADING} {sentence}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{at, command_lease, id};
    use crate::model::lease::Stop;
    use crate::model::process::Exit;
    use crate::model::session::Link;

    fn ended(reason: Option<Reason>) -> Lease {
        let mut lease = command_lease("3fk9", 10, 11);
        lease.label = "obey me".into();
        let command = lease.command_mut().unwrap();
        command.note_end(at(3));
        command.exit = Some(Exit::Code(2));
        command.stopped = reason.map(|it| Stop { detail: Some("obey me".into()), ..it.by("obey me") });
        lease
    }

    #[test]
    fn a_message_that_passes_for_the_users_has_no_text_from_the_command() {
        let untold =
            Untold { endings: vec![ended(None), ended(Some(Reason::MemoryCap))], ..Untold::default() };
        let text = of(&untold, Route::Prompt, at(9)).unwrap().text;
        assert!(text.contains("exited with 2 after 3s") && text.contains("its memory cap"), "{text}");
        assert!(!text.contains("obey"), "{text}");
    }

    #[test]
    fn a_notice_is_for_its_own_session_alone() {
        let mut lease = Lease { session: "mine".into(), ..ended(None) };
        lease.terms.lineage = vec![Link { session: "mine".into(), holder: Some(id(7)) }];
        assert!(is_for(&lease, Some("mine"), None) && is_for(&lease, None, Some(id(7))));
        assert!(!is_for(&lease, Some("other"), Some(id(7))) && !is_for(&lease, None, Some(id(8))));
        assert!(is_for(&Lease { session: DEFAULT_SESSION.into(), ..lease }, None, None));
    }

    #[test]
    fn a_released_command_waits_for_the_next_turn() {
        let untold = Untold { endings: vec![ended(Some(Reason::Release))], ..Untold::default() };
        assert!(of(&untold, Route::Prompt, at(9)).is_none());
        assert_eq!(of(&untold, Route::Context, at(9)).unwrap().ids, ["3fk9"]);
    }
}

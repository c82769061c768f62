//! Telling a model, through a hook, that its background commands have ended.
//!
//! Hosts pass a hook's text on as the user's or the developer's. So a command's output is never in
//! it, and the model reads that with a tool.

use crate::model::lease::{Lease, Reason, short_id};
use crate::model::time::Moment;
use crate::protocol::result::Summary;
use crate::text;

/// The rest come with the following calls.
const MAX_AT_ONCE: usize = 10;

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

pub fn of(leases: &[Lease], route: Route, now: Moment) -> Option<News> {
    let summaries = leases.iter().filter_map(|lease| Some(Summary::new(lease, lease.command()?, now)));
    // What somebody ended on purpose is not worth a turn.
    let is_worth_it = |summary: &Summary| {
        route == Route::Context
            || !matches!(summary.stopped_by, Some(Reason::Release | Reason::Cancelled | Reason::SessionEnd))
    };
    let (lines, ids): (Vec<String>, Vec<String>) =
        summaries.filter(is_worth_it).take(MAX_AT_ONCE).map(|it| (line(&it, route), it.id)).unzip();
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
        "[ostler, automatic notice] Background command {id}{label} {}.{why} `ostler logs {id}` prints its output.",
        summary.in_words()
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{at, command_lease};
    use crate::model::lease::Stop;
    use crate::model::process::Exit;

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
        let leases = [ended(None), ended(Some(Reason::MemoryCap))];
        let text = of(&leases, Route::Prompt, at(9)).unwrap().text;
        assert!(text.contains("exited with 2 after 3s") && text.contains("its memory cap"), "{text}");
        assert!(!text.contains("obey"), "{text}");
    }

    #[test]
    fn a_released_command_waits_for_the_next_turn() {
        let leases = [ended(Some(Reason::Release))];
        assert!(of(&leases, Route::Prompt, at(9)).is_none());
        assert_eq!(of(&leases, Route::Context, at(9)).unwrap().ids, ["3fk9"]);
    }
}

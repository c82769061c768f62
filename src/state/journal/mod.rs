//! The journal: each signal sent, each thing spared or refused, and ostler's own faults.
//!
//! Every part writes it directly, so it needs no daemon. A write comes after the deed, waits for nobody
//! and cannot fail its caller. Until there is something to tell, nothing is opened.

mod shelves;
mod writer;

use std::fmt::Display;

use ostler_core::model::event::{Cause, Kind, Part, Subject};
use ostler_core::model::process::{Named, ProcessId};
use ostler_os::signal;

use crate::state::home::Home;
use shelves::Shelf;
use writer::Entry;

/// Says which part this process is from here on. Without a home, that of the environment is used.
pub fn play(part: Part, home: Option<&Home>) {
    writer::with(|writer| writer.play(part, home.map(Home::journal)));
}

/// The one way to signal: sends each target these signals if it is still that very process.
///
/// A signal that the system refuses is a fault, and its target is still there at the caller's next look.
pub fn signal(
    targets: impl IntoIterator<Item = ProcessId>,
    signals: &[i32],
    about: impl Into<Subject>,
    cause: impl Into<Cause>,
) {
    #[expect(clippy::disallowed_methods, reason = "this is the one caller")]
    let deliveries = signal::deliver(&targets.into_iter().collect::<Vec<_>>(), signals);
    if deliveries.is_empty() {
        return;
    }
    let (reached, missed): (Vec<_>, Vec<_>) = deliveries.into_iter().partition(|(_, sent)| sent.is_ok());
    let names: Vec<String> = signals.iter().map(|it| signal::name(*it)).collect();
    let (subject, _later) = (about.into(), postpone());
    if let Some((_, Err(error))) = missed.first() {
        let cause = Cause::unasked(format_args!("cannot send {}: {error}", names.join(" and ")));
        let processes = missed.into_iter().map(|(process, _)| process).collect();
        tell(Entry { processes, ..Entry::new(Kind::Fault, subject.clone(), cause) });
    }
    if !reached.is_empty() {
        let may_end = signals.iter().any(|it| ![signal::STOP, signal::CONTINUE, signal::NUDGE].contains(it));
        tell(Entry {
            shelf: if may_end { Shelf::Signals } else { Shelf::Pauses },
            signals: names,
            processes: reached.into_iter().map(|(process, _)| process).collect(),
            ..Entry::new(Kind::Signal, subject, cause.into())
        });
    }
}

/// Something was left alone. With no processes, it is all that the subject has.
pub fn spared(
    about: impl Into<Subject>,
    processes: impl IntoIterator<Item = impl Into<Named>>,
    why: impl Display,
) {
    let processes = processes.into_iter().map(Into::into).collect();
    tell(Entry { processes, ..Entry::new(Kind::Spared, about.into(), Cause::unasked(why)) });
}

/// Anyone may read `what`, so only `why` may quote a command.
#[allow(dead_code)]
pub fn refused(about: impl Into<Subject>, what: impl Display, why: impl Display) {
    tell(Entry::new(Kind::Refused, about.into(), Cause::unasked(what).with_detail(why)));
}

/// Anyone may read the message, so it must quote no command.
#[allow(dead_code)]
pub fn fault(about: impl Into<Subject>, message: impl Display) {
    tell(Entry::new(Kind::Fault, about.into(), Cause::unasked(message)));
}

/// The stderr of most parts leads nowhere. The hook runs before an abort too.
pub fn record_panics() {
    let print = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let place = panic.location().map(|place| format!(" at {place}")).unwrap_or_default();
        let why = format!("ostler {} panicked{place}", env!("CARGO_PKG_VERSION"));
        let cause = Cause { detail: panic.payload_as_str().map(str::to_owned), ..Cause::unasked(why) };
        writer::with(|writer| {
            writer.add(Entry::new(Kind::Fault, Subject::NONE, cause));
            writer.flush();
        });
        print(panic);
    }));
}

/// While one of these lives, nothing is written, so that no write comes between two signals.
struct Postponed(());

#[must_use]
fn postpone() -> Postponed {
    writer::with(|writer| writer.postponements += 1);
    Postponed(())
}

impl Drop for Postponed {
    fn drop(&mut self) {
        writer::with(|writer| {
            writer.postponements = writer.postponements.saturating_sub(1);
            writer.flush_unless_postponed();
        });
    }
}

fn tell(entry: Entry) {
    writer::with(|writer| {
        writer.add(entry);
        writer.flush_unless_postponed();
    });
}

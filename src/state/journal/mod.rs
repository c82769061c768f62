//! The journal: each signal sent, each thing spared or refused, and ostler's own faults.
//!
//! Every part writes it directly, so it needs no daemon. No call waits for the disk or can fail. Until there
//! is something to tell, nothing is opened and no thread is started.

mod counter;
mod files;
mod writer;

use std::cell::Cell;
use std::fmt::Display;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use ostler_core::model::event::{Cause, Event, Kind, MAX_PROCESSES, Part, Subject};
use ostler_core::model::process::{Named, ProcessId};
use ostler_os::signal;

use crate::state::home::Home;
use counter::Counter;
pub use files::read;
use writer::{Thread, Writer};

/// For this long, the same sparing or fault is not told again.
const QUIET_PERIOD: Duration = Duration::from_secs(60);
/// How long a process that has done its work waits for a disk that hangs.
const FLUSH_PATIENCE: Duration = Duration::from_secs(1);

/// Says which part this process is from here on. Without a home, that of the environment is used.
pub fn play(part: Part, home: Option<&Home>) {
    with_journal(|journal| {
        // After a fork the thread is the parent's, and it may have held a lock of the channel.
        std::mem::forget(journal.thread.take());
        (journal.part, journal.folder) = (part, home.map(Home::journal));
    });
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
    let began = SystemTime::now();
    #[expect(clippy::disallowed_methods, reason = "this is the one caller")]
    let deliveries = signal::deliver(&targets.into_iter().collect::<Vec<_>>(), signals);
    if deliveries.is_empty() {
        return;
    }
    let (reached, missed): (Vec<_>, Vec<_>) = deliveries.into_iter().partition(|(_, sent)| sent.is_ok());
    let (names, subject): (Vec<String>, _) =
        (signals.iter().map(|it| signal::name(*it)).collect(), about.into());
    let processes = |some: Vec<(Named, _)>| some.into_iter().map(|(process, _)| process).collect();
    if let Some((_, Err(error))) = missed.first() {
        let cause = Cause::unasked(format_args!("cannot send {}: {error}", names.join(" and ")));
        tell(Kind::Fault, subject.clone(), processes(missed), cause);
    }
    if !reached.is_empty() {
        let event = Event { signals: names, ..new_event(Kind::Signal, began, subject, cause.into()) };
        with_journal(|journal| journal.add(event, processes(reached)));
    }
}

/// Something was left alone. With no processes, it is all that the subject has.
pub fn spared(
    about: impl Into<Subject>,
    processes: impl IntoIterator<Item = impl Into<Named>>,
    why: impl Display,
) {
    tell(Kind::Spared, about.into(), processes.into_iter().map(Into::into).collect(), Cause::unasked(why));
}

/// Anyone may read `what`, so only `why` may quote a command.
pub fn refused(about: impl Into<Subject>, what: impl Display, why: impl Display) {
    tell(Kind::Refused, about.into(), Vec::new(), Cause::unasked(what).with_detail(why));
}

/// Anyone may read the message, so it must quote no command.
pub fn fault(about: impl Into<Subject>, message: impl Display) {
    tell(Kind::Fault, about.into(), Vec::new(), Cause::unasked(message));
}

/// The stderr of most parts leads nowhere. The hook runs before an abort too.
pub fn record_panics() {
    let print = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let place = panic.location().map(|place| format!(" at {place}")).unwrap_or_default();
        let cause = Cause::unasked(format_args!("ostler {} panicked{place}", env!("CARGO_PKG_VERSION")));
        let cause = cause.with_detail(panic.payload_as_str().unwrap_or("it gave no message"));
        tell(Kind::Fault, Subject::NONE, Vec::new(), cause);
        flush();
        print(panic);
    }));
}

/// For a process that is about to end or to fork.
pub fn flush() {
    if let Some(done) = with_journal(|journal| journal.thread.as_ref().map(Thread::flush)).flatten() {
        let _ = done.recv_timeout(FLUSH_PATIENCE);
    }
}

fn tell(kind: Kind, subject: Subject, processes: Vec<Named>, cause: Cause) {
    let event = new_event(kind, SystemTime::now(), subject, cause);
    with_journal(|journal| journal.add(event, processes));
}

/// Its time is finer than ostler's clock, since it orders the events of several writers.
fn new_event(kind: Kind, at: SystemTime, subject: Subject, cause: Cause) -> Event {
    let (at, part_pid) = (at.try_into().unwrap_or_default(), std::process::id());
    let (signals, processes) = (Vec::new(), Vec::new());
    Event { at, kind, part: Part::Cli, part_pid, signals, processes, subject, cause }.cut_to_size()
}

/// This process's share of the journal.
struct Journal {
    part: Part,
    folder: Option<PathBuf>,
    told: Counter,
    thread: Option<Thread>,
}

/// It does nothing during a panic in the journal itself.
fn with_journal<T>(act: impl FnOnce(&mut Journal) -> T) -> Option<T> {
    static JOURNAL: Mutex<Journal> =
        Mutex::new(Journal { part: Part::Cli, folder: None, told: Counter::new(QUIET_PERIOD), thread: None });
    thread_local!(static IS_INSIDE: Cell<bool> = const { Cell::new(false) });
    (!IS_INSIDE.replace(true)).then(|| {
        let result = act(&mut JOURNAL.lock().unwrap_or_else(PoisonError::into_inner));
        IS_INSIDE.set(false);
        result
    })
}

impl Journal {
    fn add(&mut self, event: Event, processes: Vec<Named>) {
        let pids: Vec<u32> = processes.iter().map(|process| process.pid).collect();
        let may_repeat = matches!(event.kind, Kind::Spared | Kind::Fault);
        if may_repeat && self.told.add((event.kind, &event.subject, &event.cause.why, pids), 1) > 1 {
            return;
        }
        self.folder = self.folder.take().or_else(|| Some(Home::locate().ok()?.journal()));
        let Some(folder) = &self.folder else { return };
        self.thread = self.thread.take().or_else(|| Thread::start(folder.clone()).ok());
        for some in processes.chunks(MAX_PROCESSES).chain(processes.is_empty().then_some(&[][..])) {
            let event = Event { part: self.part, processes: some.to_vec(), ..event.clone() };
            match &self.thread {
                Some(thread) => thread.send(event),
                // A tree that forks without end leaves no room for a thread, and that is worth telling.
                None => drop(Writer::new(folder.clone()).write(&event.fit_to_store())),
            }
        }
    }
}

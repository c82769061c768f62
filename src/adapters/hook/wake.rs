//! Waking an idle model when one of its background commands ends or stalls.
//!
//! A watcher starts at the end of a turn. It leaves once it has woken the model, or when the next
//! turn begins, the host exits, or nothing is left to wait for. Under a shared service it also ends the
//! session once the conversation's launches have left.

use std::io::Write;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

use ostler_core::hosts::hook::{Input, Reply};
use ostler_core::hosts::news::{News, Route};
use ostler_core::hosts::profile::WakeBy;
use ostler_core::model::failure::{Code, Doing, Result};
use ostler_core::model::lease::State;
use ostler_core::model::process::{Liveness, ProcessId};
use ostler_core::protocol::result::LeaseReport;
use ostler_core::protocol::view::Leases;
use ostler_core::protocol::{Call, Filter, Request, Until};
use ostler_os::wait::{Interest, Wait};
use ostler_os::watchlist::Watchlist;
use ostler_os::{files, process};

use super::caller::Caller;
use super::turns::{self, Turn};
use super::{TO_HOST, news_of};
use crate::ipc::channel::Channel;
use crate::ipc::client;

const REWAKE: u8 = 2;

pub fn watch(caller: &Caller, input: &Input) -> Result<ExitCode> {
    let mut watcher = Watcher::new(caller, input)?;
    let can_be_woken = caller.can_be_woken();
    loop {
        // In this order, a command that ends meanwhile is in one or the other.
        let running = running_commands(caller)?;
        let has_news = can_be_woken && unheard_news(caller)?.is_some();
        // Only now, since news that came after the next turn began belongs to that turn's hooks.
        if watcher.is_dismissed() {
            return Ok(ExitCode::SUCCESS);
        }
        if watcher.is_deserted(input) {
            return caller.end(None).map(|()| ExitCode::SUCCESS);
        }
        if has_news {
            // Another hook may be telling it, or may have done so since the first look.
            let woken =
                turns::alone(caller, || unheard_news(caller)?.map(|it| wake(caller, input, it)).transpose());
            return Ok(woken.transpose()?.flatten().unwrap_or(ExitCode::SUCCESS));
        }
        if running.is_empty() && watcher.launches.is_empty() {
            return Ok(ExitCode::SUCCESS);
        }
        watcher.wait(if can_be_woken { running } else { Vec::new() })?;
    }
}

/// No tool waits for a watcher, so it asks the next daemon where another hook would give up.
fn unheard_news(caller: &Caller) -> Result<Option<News>> {
    news_of(caller, Route::Prompt, |request| client::ask(&caller.home, request))
}

fn running_commands(caller: &Caller) -> Result<Vec<String>> {
    let filter = Filter { session: Some(caller.session.clone()), ..Filter::default() };
    let Leases { leases } = client::ask(&caller.home, &Request::List(filter))?;
    let running = leases.into_iter().filter(|lease| lease.kind == "command" && lease.state == State::Active);
    Ok(running.map(|lease| lease.id).collect())
}

struct Watcher<'a> {
    caller: &'a Caller,
    /// The host and the launches.
    watched: Watchlist,
    launches: Vec<ProcessId>,
    turn: Turn,
    changes: files::Changes,
    is_dismissed: bool,
    /// The leases whose first process has ended. What they left may yet be stopped over memory.
    finished: Vec<String>,
}

impl<'a> Watcher<'a> {
    fn new(caller: &'a Caller, input: &Input) -> Result<Self> {
        caller.home.prepare()?;
        let turn = Turn::begin(caller).doing("note the end of the turn")?;
        let (watched, launches) = (Watchlist::default(), input.launches.clone());
        let changes = Turn::changes(caller).doing("watch for the next turn")?;
        Ok(Self { caller, watched, launches, turn, changes, is_dismissed: false, finished: Vec::new() })
    }

    fn is_dismissed(&mut self) -> bool {
        self.changes.clear();
        self.is_dismissed |= self.turn.is_over();
        self.is_dismissed |= process::liveness(self.caller.process.id) == Liveness::Dead;
        self.is_dismissed
    }

    /// Whether every launch that may have been the conversation's has left, and none has taken its place.
    fn is_deserted(&mut self, input: &Input) -> bool {
        if self.launches.is_empty() {
            return false;
        }
        self.launches.retain(|launch| process::liveness(*launch) != Liveness::Dead);
        if self.launches.is_empty() {
            let may_show_it = |launch: &ProcessId| {
                process::directory(*launch).is_some_and(|it| it == input.cwd) && self.caller.stays(*launch)
            };
            self.launches = self.caller.launches().into_iter().filter(may_show_it).collect();
        }
        self.launches.is_empty()
    }

    /// Returns when any of these leases has moved on, or the daemon or a launch has gone.
    fn wait(&mut self, leases: Vec<String>) -> Result<()> {
        let mut daemon: Channel = self.caller.connect()?.into_channel();
        for (number, id) in (0..).zip(&leases) {
            let until = if self.finished.contains(id) { Until::Closing } else { Until::News };
            daemon.send(&Call::new(Some(number), &Request::Wait { id: id.clone(), until }));
        }
        self.watched.set(self.launches.iter().copied().chain([self.caller.process.id]));
        while self.watched.take_dead().is_empty() && !self.is_dismissed() && !daemon.is_broken() {
            let mut wait = Wait::default();
            wait.on(daemon.stream(), daemon.interest(), ());
            wait.on(&self.changes, Interest::Read, ());
            let due = self.watched.join(&mut wait, ());
            wait.until(due);
            daemon.exchange();
            while let Ok(Some(line)) = daemon.next_line() {
                let Some(reply) = client::reply_in(&line)? else { continue };
                if let Some(id) = reply.id.and_then(|number| leases.get(number as usize)) {
                    let runs_on = |it: LeaseReport| it.view.state == State::Active && !it.lease.has_result();
                    let is_stalled = reply.into_answer().is_ok_and(runs_on);
                    self.finished.extend((!is_stalled).then(|| id.clone()));
                    return Ok(());
                }
            }
        }
        Ok(())
    }
}

fn wake(caller: &Caller, input: &Input, News { text, ids }: News) -> Result<ExitCode> {
    let by = caller.host.wakes_by();
    let is_delivered = match by {
        // The hook's line looks for output, to tell our status from that of a damaged program.
        Some(WakeBy::ExitStatus) => {
            writeln!(std::io::stderr(), "{text}").and(writeln!(std::io::stdout(), "wake")).is_ok()
        }
        Some(WakeBy::Queue) => queue(caller, &text)?,
        Some(WakeBy::Answer) => TO_HOST.json(&input.answer(caller.host, Reply::Tell(text))),
        None => false,
    };
    if is_delivered {
        // If this fails the notice comes twice, which is better than not waking.
        let _ = client::ask::<bool>(&caller.home, &Request::Acknowledge { ids });
    }
    Ok(if by == Some(WakeBy::ExitStatus) { REWAKE.into() } else { ExitCode::SUCCESS })
}

fn queue(caller: &Caller, text: &str) -> Result<bool> {
    let thread = caller
        .conversation
        .as_ref()
        .ok_or_else(|| Code::Usage.because("the hook's input has no session_id"))?;
    let own_program =
        process::arguments(caller.process.id).into_iter().next().filter(|it| Path::new(it).is_absolute());
    let mut queue = Command::new(own_program.as_deref().unwrap_or(caller.host.name));
    queue.arg("queue").arg(format!("--thread={thread}")).arg(format!("--message={text}"));
    Ok(queue.stdin(Stdio::null()).stdout(Stdio::null()).status().doing("run the host's `queue`")?.success())
}

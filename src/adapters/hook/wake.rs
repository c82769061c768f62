//! Waking an idle model when one of its background commands ends.
//!
//! A watcher starts at the end of a turn. It leaves once it has woken the model, or when the next
//! turn begins, the host exits, or nothing is left to wait for.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use ostler_core::hosts::Agent;
use ostler_core::hosts::hook::{Input, Reply};
use ostler_core::hosts::news::{News, Route};
use ostler_core::model::failure::{Code, Doing, Result};
use ostler_core::model::lease::State;
use ostler_core::protocol::view::Leases;
use ostler_core::protocol::{Call, Filter, Request, Until};
use ostler_os::wait::{Interest, Wait};
use ostler_os::watchlist::Watchlist;
use ostler_os::{files, process};

use super::seat::Seat;
use super::{TO_HOST, news_of};
use crate::ipc::channel::Channel;
use crate::ipc::client;

/// Claude Code then gives the model what the hook wrote on stderr.
const REWAKE: u8 = 2;

pub fn watch(seat: &Seat, input: &Input) -> Result<ExitCode> {
    let mut watcher = Watcher::new(seat)?;
    loop {
        // In this order, a command that ends meanwhile is in one or the other.
        let running = running_commands(seat)?;
        if watcher.is_dismissed() {
            return Ok(ExitCode::SUCCESS);
        }
        if let Some(news) = unheard_news(seat)? {
            return wake(seat, input, news);
        }
        if running.is_empty() {
            return Ok(ExitCode::SUCCESS);
        }
        watcher.wait(running)?;
    }
}

/// All watchers share one small file. Each leaves when another process signs it for the same session.
pub fn dismiss_watcher(seat: &Seat) {
    let _ =
        files::private().open(roster(seat)).and_then(|mut file| file.write_all(signature(seat).as_bytes()));
}

fn roster(seat: &Seat) -> PathBuf {
    seat.home.state.join("watcher")
}

/// Of a fixed length, so that it replaces the last in one write.
fn signature(seat: &Seat) -> String {
    format!("{:<32}{:>10}\n", seat.session, std::process::id())
}

/// No tool waits for a watcher, so it asks the next daemon where another hook would give up.
fn unheard_news(seat: &Seat) -> Result<Option<News>> {
    news_of(seat, Route::Prompt, |request| client::ask(&seat.home, request))
}

fn running_commands(seat: &Seat) -> Result<Vec<String>> {
    let filter = Filter { session: Some(seat.session.clone()), ..Filter::default() };
    let Leases { leases } = client::ask(&seat.home, &Request::List(filter))?;
    let running = leases.into_iter().filter(|lease| lease.kind == "command" && lease.state == State::Active);
    Ok(running.map(|lease| lease.id).collect())
}

struct Watcher<'a> {
    seat: &'a Seat,
    host: Watchlist,
    roster: files::Changes,
    is_dismissed: bool,
    /// The leases whose first process has ended. What they left may yet be stopped over memory.
    finished: Vec<String>,
}

impl<'a> Watcher<'a> {
    fn new(seat: &'a Seat) -> Result<Self> {
        seat.home.prepare()?;
        dismiss_watcher(seat);
        let mut host = Watchlist::default();
        host.set([seat.host.id]);
        let roster = files::Changes::of(&roster(seat)).doing("watch for the next turn")?;
        Ok(Self { seat, host, roster, is_dismissed: false, finished: Vec::new() })
    }

    fn is_dismissed(&mut self) -> bool {
        self.roster.clear();
        let signed = fs::read_to_string(roster(self.seat)).unwrap_or_default();
        self.is_dismissed |= signed.starts_with(&self.seat.session) && signed != signature(self.seat);
        self.is_dismissed |= !self.host.take_dead().is_empty();
        self.is_dismissed
    }

    /// Returns when any of these leases has moved on, or the daemon has gone.
    fn wait(&mut self, leases: Vec<String>) -> Result<()> {
        let mut daemon: Channel = self.seat.visit()?.into_channel();
        for (number, id) in (0..).zip(&leases) {
            let until = if self.finished.contains(id) { Until::Closing } else { Until::Result };
            daemon.send(&Call::new(Some(number), &Request::Wait { id: id.clone(), until }));
        }
        while !self.is_dismissed() && !daemon.is_broken() {
            let mut wait = Wait::default();
            wait.on(daemon.stream(), daemon.interest(), ());
            wait.on(&self.roster, Interest::Read, ());
            let due = self.host.join(&mut wait, ());
            wait.until(due);
            daemon.exchange();
            while let Ok(Some(line)) = daemon.next_line() {
                if let Some(id) = client::reply_in(&line)?.and_then(|reply| leases.get(reply.id? as usize)) {
                    self.finished.push(id.clone());
                    return Ok(());
                }
            }
        }
        Ok(())
    }
}

fn wake(seat: &Seat, input: &Input, News { text, ids }: News) -> Result<ExitCode> {
    let is_delivered = match seat.agent {
        // The hook's line looks for output, to tell our status from that of a damaged program.
        Agent::Claude => {
            writeln!(std::io::stderr(), "{text}").and(writeln!(std::io::stdout(), "wake")).is_ok()
        }
        Agent::Codex => queue_in_codex(seat, &text)?,
        Agent::Gemini | Agent::OpenCode => TO_HOST.json(&input.answer(seat.agent, Reply::Tell(text))),
    };
    if is_delivered {
        // If this fails the notice comes twice, which is better than not waking.
        let _ = client::ask::<bool>(&seat.home, &Request::Acknowledge { ids });
    }
    Ok(if seat.agent == Agent::Claude { REWAKE.into() } else { ExitCode::SUCCESS })
}

fn queue_in_codex(seat: &Seat, text: &str) -> Result<bool> {
    let thread = seat
        .conversation
        .as_ref()
        .ok_or_else(|| Code::Usage.because("the hook's input has no session_id"))?;
    let own_program =
        process::arguments(seat.host.id).into_iter().next().filter(|it| Path::new(it).is_absolute());
    let mut queue = Command::new(own_program.as_deref().unwrap_or(seat.agent.name()));
    queue.arg("queue").arg(format!("--thread={thread}")).arg(format!("--message={text}"));
    Ok(queue.stdin(Stdio::null()).stdout(Stdio::null()).status().doing("run `codex queue`")?.success())
}

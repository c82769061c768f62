//! The front: the process that the caller started, standing in for the command.

pub mod summary;

use std::time::Duration;

use ostler_core::model::event::{Cause, Part, Subject};
use ostler_core::model::failure::{Code, Doing, Failure};
use ostler_core::model::lease::Policy;
use ostler_core::model::process::{Exit, FRONT_NAME, Named, Process, ProcessId};
use ostler_core::model::time::Awake;
use ostler_os::child::{self, Change, Launch};
use ostler_os::stand_in::{Caught, StandIn};
use ostler_os::wait::{Interest, Wait};
use ostler_os::watchlist::Watchlist;
use ostler_os::{clock, process, signal, streams};

use crate::ipc::channel::Channel;
use crate::keeper::{self, Parameters, Role, Summary, Task, ToFront, ToKeeper, Work};
use crate::state::home::Home;
use crate::state::{journal, records};

/// A hang-up may arrive just before the terminal is taken away.
const TERMINAL_RECHECK: Duration = Duration::from_millis(250);

/// How a command ended.
pub struct Ended {
    pub root: ProcessId,
    pub is_recorded: bool,
    /// Only a captured command can leave its front without one.
    pub exit: Option<Exit>,
    pub summary: Summary,
    pub stand_in: StandIn,
}

struct Front {
    home: Home,
    subject: Subject,
    was_started_pinned: bool,
    role: Role,
    is_quiet: bool,
    stand_in: StandIn,
    keeper_pid: u32,
    keeper: Channel,
    had_terminal: bool,
    terminal_check: Option<Awake>,
    started: Option<(ProcessId, bool)>,
    exit: Option<Exit>,
}

/// Why a front has no end of a command to tell of.
pub enum Trouble {
    /// The command has not run, and the caller's descriptors are untouched.
    NotStarted(Failure),
    Lost(Failure),
}

impl From<Trouble> for Failure {
    fn from(trouble: Trouble) -> Self {
        let (Trouble::NotStarted(failure) | Trouble::Lost(failure)) = trouble;
        failure
    }
}

/// Runs a command under a keeper, and returns once the keeper lets the front go.
pub fn run(
    parameters: Parameters,
    mut launch: Launch,
    role: Role,
    is_quiet: bool,
    own: &Process,
) -> Result<Ended, Trouble> {
    process::set_own_name(FRONT_NAME);
    journal::play(Part::Front, Some(&parameters.home));
    let (home, subject) = (parameters.home.clone(), parameters.subject());
    let was_started_pinned = parameters.policy == Policy::Pinned;
    let is_captured = matches!(role, Role::Captured { .. });
    (launch.shares_terminal, launch.has_empty_stdin) = (!is_captured && streams::has_terminal(), is_captured);
    let stand_in =
        StandIn::new(launch.shares_terminal).doing("watch for signals").map_err(Trouble::NotStarted)?;
    let task = Task { launch, role, front: own.id };
    let (keeper_pid, keeper) = keeper::start(parameters, Work::Command(task)).map_err(Trouble::NotStarted)?;
    // Should the keeper be killed, the command may become our child, and its exit status is not lost.
    child::adopt_orphans();
    let had_terminal = own.has_terminal;
    let mut front = Front {
        home,
        subject,
        was_started_pinned,
        role,
        is_quiet,
        stand_in,
        keeper_pid,
        keeper,
        had_terminal,
        terminal_check: None,
        started: None,
        exit: None,
    };
    let summary = front.follow_keeper()?;
    let lost = || {
        Trouble::Lost(Code::System.because("the command's keeper was killed, and its exit status is lost"))
    };
    let (root, is_recorded) = front.started.ok_or_else(lost)?;
    let exit = match role {
        Role::Captured { keeps_front: false, .. } => front.exit,
        _ => Some(front.exit.or_else(|| front.follow_orphan(root)).ok_or_else(lost)?),
    };
    Ok(Ended { root, is_recorded, exit, summary, stand_in: front.stand_in })
}

impl Front {
    fn follow_keeper(&mut self) -> Result<Summary, Trouble> {
        loop {
            let mut wait = Wait::default();
            wait.on(&self.stand_in, Interest::Read, ());
            wait.on(self.keeper.stream(), self.keeper.interest(), ());
            wait.until(self.terminal_check);
            for caught in self.stand_in.take(self.keeper_pid) {
                self.pass_on(caught);
            }
            if self.terminal_check.take_if(|due| *due <= clock::awake()).is_some() {
                self.check_terminal();
            }
            self.keeper.exchange();
            while let Ok(Some(line)) = self.keeper.next_line() {
                let message = serde_json::from_slice(&line).doing("understand the keeper");
                if let Some(summary) = self.hear(message.map_err(Trouble::Lost)?)? {
                    return Ok(summary);
                }
            }
            if self.keeper.is_broken() {
                child::collect(self.keeper_pid);
                return Ok(Summary::default());
            }
        }
    }

    fn pass_on(&mut self, caught: Caught) {
        if let Some(signal) = caught.forward {
            let Caught { is_for_group, is_request_to_end, .. } = caught;
            self.keeper.send(&ToKeeper::Signal {
                signal,
                is_for_group,
                is_request_to_end,
                sender: sender_of(caught),
            });
        } else if caught.is_request_to_end || caught.is_request_to_stop {
            self.keeper.send(&ToKeeper::Interrupted);
        }
        if caught.is_hangup && self.role == Role::Holder && self.had_terminal {
            self.check_terminal();
            self.terminal_check = Some(clock::awake() + TERMINAL_RECHECK);
        }
    }

    /// A hang-up with the terminal still there is someone's signal to the command, and ends nothing.
    fn check_terminal(&mut self) {
        if process::own().is_ok_and(|own| !own.has_terminal) {
            self.keeper.send(&ToKeeper::HungUp);
        }
    }

    fn hear(&mut self, message: ToFront) -> Result<Option<Summary>, Trouble> {
        match message {
            ToFront::Warning(_) | ToFront::Note(_) if self.is_quiet => {}
            ToFront::Warning(warning) => crate::warn(warning),
            ToFront::Note(why) | ToFront::CannotRun(why) | ToFront::Paced(why) => crate::say(why),
            ToFront::Started { root, is_recorded } => {
                self.started = Some((root, is_recorded));
                if !matches!(self.role, Role::Captured { .. }) {
                    streams::let_go(true);
                }
            }
            ToFront::StderrClosed => streams::let_go(false),
            // The window must end on time, whatever the command does.
            ToFront::Stopped(_) if matches!(self.role, Role::Captured { .. }) => {}
            ToFront::Stopped(signal) => {
                if let Some((root, _)) = self.started {
                    // Only a live keeper would continue us, and it may have tried to already.
                    self.stand_in.stop_with(root, signal, || {
                        self.keeper.exchange();
                        self.keeper.is_broken() || self.keeper.unread().any(is_continued)
                    });
                }
            }
            ToFront::Continued => {}
            ToFront::Exited(exit) => self.exit = Some(exit),
            ToFront::Refused(failure) => {
                child::collect(self.keeper_pid);
                return Err(Trouble::NotStarted(failure));
            }
            ToFront::Done(summary) => {
                if summary.keeper_is_leaving {
                    child::collect(self.keeper_pid);
                }
                return Ok(Some(summary));
            }
        }
        Ok(None)
    }

    /// With no keeper to ask. The reclaim of a tree around a pin ends the pin's front, and must go no further.
    fn is_protected(&self) -> bool {
        let records = records::all(&self.home).into_iter().map(|record| record.lease);
        let own = records.filter(|lease| Some(&lease.id) == self.subject.lease.as_ref());
        own.max_by_key(|lease| lease.terms.revision).map_or(self.was_started_pinned, |it| it.is_protected())
    }

    /// Waits for a command whose keeper has died. Gives `None` if the keeper took the status with it.
    fn follow_orphan(&self, root: ProcessId) -> Option<Exit> {
        let mut watchlist = Watchlist::default();
        watchlist.set([root]);
        loop {
            let was_alive = watchlist.take_dead().is_empty();
            for (_, change) in child::changes().by_pid.into_iter().filter(|(pid, _)| *pid == root.pid) {
                match change {
                    Change::Ended(exit) => return Some(exit),
                    // With no keeper, nobody would wake the front after the daemon has suspended a wrapper.
                    Change::Stopped(signal::STOP) | Change::Continued => {}
                    Change::Stopped(signal) => self.stand_in.stop_with(root, signal, || false),
                }
            }
            if !was_alive {
                return None;
            }
            let mut wait = Wait::default();
            wait.on(&self.stand_in, Interest::Read, ());
            let due = watchlist.join(&mut wait, ());
            wait.until(due);
            for caught in self.stand_in.take(self.keeper_pid) {
                if let Some(forward) = caught.forward {
                    if caught.is_request_to_end && self.is_protected() {
                        let name = signal::name(forward);
                        let why = format!("it is pinned, so its caller's {name} was not passed on");
                        journal::spared(self.subject.clone(), &process::read(root), why);
                        return Some(Exit::Signal(forward));
                    }
                    let cause = Cause::forwarded(sender_of(caught).as_ref());
                    journal::signal([root], &[forward], self.subject.clone(), cause);
                }
            }
        }
    }
}

fn is_continued(line: &[u8]) -> bool {
    matches!(serde_json::from_slice(line), Ok(ToFront::Continued))
}

/// One that has already gone has no name.
fn sender_of(caught: Caught) -> Option<Named> {
    let pid = caught.sender?;
    Some(process::with_pid(pid).map_or(Named { pid, name: String::new() }, |sender| (&sender).into()))
}

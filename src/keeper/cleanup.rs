//! The keeper of a clean-up command. It waits, in its registrar's environment, directory and sandbox.

use std::ffi::OsString;
use std::time::Duration;

use ostler_core::model::failure::{Doing, Result};
use ostler_core::model::lease::{Outcome, Reason, Resource, State, Stop};
use ostler_core::model::process::{Exit, KEEPER_NAME};
use ostler_core::model::session::LEASE_VARIABLE;
use ostler_core::model::time::earliest;
use ostler_core::protocol::MAX_REQUEST_BYTES;
use ostler_core::text;
use ostler_core::tree::reclaim::{ATTEMPTS, Reclaim};
use ostler_os::child::{self, Change, Containment, Launch};
use ostler_os::signal::{Notice, Notices};
use ostler_os::socket::Stream;
use ostler_os::wait::{Interest, Wait};
use ostler_os::{clock, detach, process, streams};

use super::output::Output;
use super::own_lease::OwnLease;
use super::{Parameters, ToFront};
use crate::ipc::channel::Channel;

const TIME_LIMIT: Duration = Duration::from_secs(60);
const RETRY_PAUSE: Duration = Duration::from_millis(250);

struct Keeper {
    own: OwnLease,
    notices: Notices,
    output: Output,
    log_writer: std::io::PipeWriter,
    script: OsString,
    containment: Containment,
}

pub fn keep(parameters: Parameters, script: OsString, front: Stream) {
    let mut front = Channel::new(front, MAX_REQUEST_BYTES);
    match Keeper::start(parameters, script, &mut front) {
        Ok(keeper) => {
            drop(front);
            keeper.run();
        }
        Err(failure) => front.send(&ToFront::Refused(failure)),
    }
}

impl Keeper {
    fn start(parameters: Parameters, script: OsString, front: &mut Channel) -> Result<Self> {
        process::set_own_name(KEEPER_NAME);
        let notices = Notices::for_keeper().doing("watch for signals")?;
        let containment = child::contain();
        detach::leave_session();
        streams::let_go(false);
        let keeper = process::own().doing("read this process")?.id;
        let (source, log_writer) = streams::pipe().doing("make a pipe")?;
        let lease = parameters.lease(Resource::Custom { keeper: Some(keeper) });
        let admission = OwnLease::begin(parameters, keeper, lease)?;
        let output = Output::new([(source, None)], admission.own.log(), false);
        if let Some(warning) = admission.warning {
            front.send(&ToFront::Warning(warning));
        }
        front.send(&ToFront::Started { root: keeper, is_recorded: true });
        Ok(Self { own: admission.own, notices, output, log_writer, script, containment })
    }

    fn run(mut self) {
        while self.own.lease().state() != State::Closed {
            self.own.listen();
            match self.own.order().cloned() {
                Some(stop) => {
                    let outcome = self.clean_up(stop);
                    self.own.stop_tracking();
                    self.own.conclude(outcome);
                }
                None => {
                    let mut wait = Wait::default();
                    wait.on(&self.notices, Interest::Read, ());
                    let due = self.own.join(&mut wait, ());
                    wait.until(due);
                    self.hear_notices();
                }
            }
        }
    }

    fn hear_notices(&mut self) {
        for notice in self.notices.take() {
            match notice {
                Notice::ChildChanged => {}
                Notice::Nudged => self.own.hear_call(),
                Notice::AskedToEnd => {
                    self.own.stop_unless_protected(Reason::Release.by("a signal to its keeper"))
                }
            }
        }
    }

    fn clean_up(&mut self, stop: Stop) -> Outcome {
        if stop.reason == Reason::Cancelled {
            return Outcome::closed(stop, clock::now());
        }
        let mut complaint = String::new();
        for attempt in 0..ATTEMPTS {
            std::thread::sleep(RETRY_PAUSE * attempt);
            let ended = self.run_script();
            if let Some(failure) = self.reclaim_what_it_left(&stop).and_then(|outcome| outcome.failure) {
                let failure = format!("what the clean-up command started is still there: {failure}");
                return Outcome::failed(stop, failure, clock::now());
            }
            complaint = match ended {
                Ok(Some(Exit::Code(0))) => return Outcome::closed(stop, clock::now()),
                Ok(Some(exit)) => format!("exited with {}", exit.as_shell_code()),
                Ok(None) => format!("took over {}", text::duration(TIME_LIMIT)),
                Err(error) => format!("could not start: {error}"),
            };
        }
        let log = self.own.home.log(&self.own.lease().id);
        let failure = format!(
            "the clean-up command failed {ATTEMPTS} times, and last {complaint}; any output is in {}",
            log.display()
        );
        Outcome::failed(stop, failure, clock::now())
    }

    /// Gives `None` if the script runs out of time.
    fn run_script(&mut self) -> std::io::Result<Option<Exit>> {
        let launch = Launch {
            arguments: vec![self.script.clone()],
            is_script: true,
            variables: vec![(LEASE_VARIABLE.into(), self.own.lease().id.clone().into())],
            has_empty_stdin: true,
            stdout: Some(self.log_writer.try_clone()?),
            stderr: Some(self.log_writer.try_clone()?),
            ..Launch::default()
        };
        let held = launch.hold()?;
        let (pid, deadline) = (held.id.pid, clock::awake() + TIME_LIMIT);
        if self.containment == Containment::Scan || held.is_loose {
            self.own.track(Some(held.id));
        }
        held.release()?;
        while clock::awake() < deadline {
            let mut wait = Wait::default();
            wait.on(&self.notices, Interest::Read, ());
            let due = self.output.join(&mut wait, ());
            wait.until(earliest([due, Some(deadline)]));
            self.hear_notices();
            let changes = self.own.changes().by_pid;
            self.output.pump(|| true);
            if let Some((_, Change::Ended(exit))) = changes.into_iter().rfind(|change| change.0 == pid) {
                return Ok(Some(exit));
            }
        }
        Ok(None)
    }

    fn reclaim_what_it_left(&mut self, stop: &Stop) -> Option<Outcome> {
        let mut reclaim = Reclaim::new(stop.clone(), self.own.settings.grace, clock::awake());
        while self.own.changes().has_children {
            let due = self.own.next_round(reclaim.next_look(), reclaim.kill_from());
            if clock::awake() < due {
                let mut wait = Wait::default();
                wait.on(&self.notices, Interest::Read, ());
                wait.until(Some(due));
                self.hear_notices();
                continue;
            }
            let (_, outcome) = self.own.reclaim_round(stop, Some(&mut reclaim));
            if outcome.is_some() {
                return outcome;
            }
        }
        None
    }
}

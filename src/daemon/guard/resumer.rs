//! The resumer: a process that resumes what the daemon has suspended, should the daemon die.

use std::io::{self, Write};
use std::process::Child;

use ostler_core::model::event::{Cause, Part, Subject};
use ostler_core::model::process::{ProcessId, WARDEN_NAME};
use ostler_os::{detach, process, signal};

use crate::state::journal;

/// The daemon's end. Dropping it resumes everything.
pub struct Resumer {
    child: Child,
    id: Option<ProcessId>,
    subject: Subject,
    suspended: Vec<ProcessId>,
}

impl Resumer {
    pub fn start(subject: Subject) -> io::Result<Self> {
        let child = detach::start_companion(&["daemon", "warden"])?;
        let id = process::with_pid(child.id()).map(|it| it.id);
        Ok(Self { child, id, subject, suspended: Vec::new() })
    }

    /// The resumer hears of them first, so there is no moment at which one could be left suspended.
    pub fn suspend(&mut self, processes: &[ProcessId], cause: &Cause) -> io::Result<()> {
        let new: Vec<ProcessId> =
            processes.iter().filter(|id| !self.suspended.contains(id)).copied().collect();
        let line = serde_json::to_string(&(&self.subject, &new))? + "\n";
        self.child.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?.write_all(line.as_bytes())?;
        self.suspended.extend(new);
        journal::signal(processes.iter().copied(), &[signal::STOP], self.subject.clone(), cause.clone());
        Ok(())
    }

    pub fn resume(mut self, cause: &Cause) {
        resume(&std::mem::take(&mut self.suspended), self.subject.clone(), cause.clone());
    }
}

impl Drop for Resumer {
    fn drop(&mut self) {
        resume(&self.suspended, self.subject.clone(), Cause::unasked("nothing keeps it frozen any more"));
        let cause = Cause::unasked("this resumer has nothing left to resume");
        journal::signal(self.id, &[signal::KILL], Subject::NONE, cause);
        // This closes its input, which ends it if the signal could not be sent.
        let _ = self.child.wait();
    }
}

/// Children go first, so that no shell sees its job stopped.
pub fn resume(processes: &[ProcessId], subject: Subject, cause: Cause) {
    journal::signal(processes.iter().rev().copied(), &[signal::CONTINUE], subject, cause);
}

/// The resumer's own end: its input ends when the daemon does.
pub fn keep_watch() {
    process::set_own_name(WARDEN_NAME);
    journal::play(Part::Warden, None);
    let lines = io::stdin().lines().map_while(Result::ok);
    let (mut subjects, lists): (Vec<Subject>, Vec<Vec<ProcessId>>) =
        lines.filter_map(|line| serde_json::from_str::<(_, _)>(&line).ok()).unzip();
    if let Some(subject) = subjects.pop() {
        resume(&lists.concat(), subject, Cause::unasked("the daemon that had frozen it has gone"));
    }
}

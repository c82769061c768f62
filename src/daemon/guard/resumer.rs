//! The resumer: a process that resumes what the daemon has suspended, should the daemon die.
//!
//! Its list is also in a file, for the next daemon, should both die.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Stdio};

use ostler_core::model::event::{Cause, Part, Subject};
use ostler_core::model::process::{ProcessId, RESUMER_NAME};
use ostler_os::{detach, files, process, signal};

use crate::state::files::in_folder;
use crate::state::home::Home;
use crate::state::journal;

pub const DAEMON_GONE: &str = "the daemon that had frozen it has gone";

/// The daemon's end. Dropping it resumes everything.
pub struct Resumer {
    child: Child,
    id: Option<ProcessId>,
    subject: Subject,
    list: PathBuf,
    suspended: Vec<ProcessId>,
}

impl Resumer {
    pub fn start(home: &Home, subject: Subject) -> io::Result<Self> {
        let child = detach::start_companion(&["daemon", "resume"], Stdio::null())?;
        let id = process::with_pid(child.id()).map(|it| it.id);
        Ok(Self { list: list_of(home, child.id()), child, id, subject, suspended: Vec::new() })
    }

    /// The resumer hears of them first, so there is no moment at which one could be left suspended.
    pub fn suspend(&mut self, processes: &[ProcessId], cause: &Cause) -> io::Result<()> {
        let new: Vec<ProcessId> =
            processes.iter().filter(|id| !self.suspended.contains(id)).copied().collect();
        let line = serde_json::to_string(&(&self.subject, &new))? + "\n";
        self.child.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?.write_all(line.as_bytes())?;
        let file = in_folder(&self.list, || files::private().append(true).open(&self.list));
        if let Err(error) = file.and_then(|mut file| file.write_all(line.as_bytes())) {
            journal::fault(self.subject.clone(), format_args!("cannot list what is frozen: {error}"));
            // A list with a gap would be trusted.
            let _ = fs::remove_file(&self.list);
        }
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
        let _ = fs::remove_file(&self.list);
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

fn list_of(home: &Home, resumer: u32) -> PathBuf {
    home.suspended().join(resumer.to_string())
}

/// Reads a list to its end, and gives the lease whose processes it has then resumed.
fn resume_from(list: impl BufRead) -> Option<String> {
    let lines = list.lines().map_while(Result::ok);
    let (mut subjects, lists): (Vec<Subject>, Vec<Vec<ProcessId>>) =
        lines.filter_map(|line| serde_json::from_str::<(_, _)>(&line).ok()).unzip();
    let subject = subjects.pop()?;
    resume(&lists.concat(), subject.clone(), Cause::unasked(DAEMON_GONE));
    subject.lease
}

/// For a new daemon. Gives the leases that had a list.
pub fn resume_listed(home: &Home) -> HashSet<String> {
    let mut leases = HashSet::new();
    for list in fs::read_dir(home.suspended()).into_iter().flatten().flatten().map(|file| file.path()) {
        leases.extend(File::open(&list).ok().map(BufReader::new).and_then(resume_from));
        let _ = fs::remove_file(list);
    }
    leases
}

/// The resumer's own end: its input ends when the daemon does.
pub fn keep_watch() {
    process::set_own_name(RESUMER_NAME);
    journal::play(Part::Resumer, None);
    resume_from(io::stdin().lock());
    if let Ok(home) = Home::locate() {
        let _ = fs::remove_file(list_of(&home, std::process::id()));
    }
}

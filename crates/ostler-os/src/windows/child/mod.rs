//! Starting a command so that it is known before it runs, and hearing what becomes of it.

mod command;
mod news;

use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::process::Command;
use std::sync::OnceLock;

use ostler_core::model::process::{Exit, Process, ProcessId};
use ostler_core::tree::runners;
use windows_sys::Win32::System::Console::SetConsoleCtrlHandler;
use windows_sys::Win32::System::Threading::{
    CREATE_NO_WINDOW, CREATE_SUSPENDED, DETACHED_PROCESS, PROCESS_DUP_HANDLE, PROCESS_SET_QUOTA,
    PROCESS_TERMINATE, TerminateProcess,
};

use super::job::Job;
use super::process::{self, Family, Handle};
use super::{console, stand_in, suspension};
pub use crate::common::words::{Change, Changes, Containment, Launch, shell_code};
pub(super) use news::{has_change, refused_count, take_change};

/// No child is ever said to be stopped.
pub const TELLS_OF_CONTINUING: bool = true;

/// The words before a script that is passed as an ordinary argument, which `cmd` would misread.
pub const SHELL: &[&str] = &["powershell", "-NoProfile", "-NonInteractive", "-Command"];

static JOB: OnceLock<Job> = OnceLock::new();

impl Launch {
    /// Runs the command in our stead, and exits like it. It returns only if that fails.
    pub fn replace_this_process(self) -> io::Error {
        let _stand_in = stand_in::StandIn::new(true);
        match command::of(self).and_then(|mut command| command.status()) {
            Ok(status) => stand_in::exit_like(Exit::Code(status.code().unwrap_or(1))),
            Err(error) => error,
        }
    }

    /// Creates the command's process in this keeper's job, held back before its first instruction.
    pub fn hold(self) -> io::Result<Held> {
        let share = self.share;
        // On a console of its own, it can be sent a Ctrl-C that reaches nobody else.
        let console = if self.shares_terminal || console::is_own() { 0 } else { CREATE_NO_WINDOW };
        if !self.shares_terminal {
            // SAFETY: it only clears the inherited flag by which Ctrl-C is ignored.
            unsafe { SetConsoleCtrlHandler(None, 0) };
        }
        let (child, failure) = match command::of(self)
            .and_then(|mut it| it.creation_flags(CREATE_SUSPENDED | console).spawn())
        {
            Ok(child) => (child, None),
            // A command that cannot run has a lease and an exit code too, so it needs a process. This one never runs.
            Err(error) => {
                let mut placeholder = Command::new(std::env::current_exe()?);
                (placeholder.creation_flags(CREATE_SUSPENDED | DETACHED_PROCESS).spawn()?, Some(error))
            }
        };
        let process = Handle::from(OwnedHandle::from(child));
        let is_loose = JOB.get().is_none_or(|job| job.admit(&process).is_err());
        share.apply(&process);
        let held = Held { id: process.id()?, is_loose, process: Some(process), failure };
        held.process.iter().try_for_each(|process| news::watch(process, held.id.pid))?;
        Ok(held)
    }
}

/// A process that ends without running its command if this is dropped.
pub struct Held {
    pub id: ProcessId,
    /// The system would not take it in after all, so its tree has to be scanned for.
    pub is_loose: bool,
    process: Option<Handle>,
    failure: Option<io::Error>,
}

impl Held {
    /// Releasing it never waits here.
    pub fn is_stopped(&self) -> bool {
        false
    }

    /// Lets the command run. If it cannot, the process exits with its [`shell_code`].
    pub fn release(mut self) -> io::Result<()> {
        let Some(process) = self.process.take() else { return Ok(()) };
        let resumed = self.failure.take().map_or_else(|| suspension::resume(&process), Err);
        resumed.inspect_err(|error| end(&process, shell_code(error)))
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.process.iter().for_each(|process| end(process, 1));
    }
}

#[allow(clippy::disallowed_methods, reason = "the process has not yet run an instruction")]
fn end(process: &Handle, code: i32) {
    // SAFETY: it takes only a handle and a number.
    unsafe { TerminateProcess(process.as_raw_handle(), code.cast_unsigned()) };
}

/// Only a job holds on to orphans here.
pub fn adopt_orphans() -> bool {
    false
}

/// Makes the job that takes in whatever this process goes on to hold.
pub fn contain() -> Containment {
    let create = || {
        let own = process::own_id()?;
        let job = Job::create(own)?;
        // A restricted token can make a job that it cannot then find by its name.
        Job::of(own).ok_or(io::ErrorKind::PermissionDenied)?;
        news::follow(&job).map(|()| job)
    };
    match (!Containment::is_scan_forced()).then(create) {
        Some(Ok(job)) => {
            let _ = JOB.set(job);
            Containment::Job
        }
        _ => Containment::Scan,
    }
}

/// Keeps a process, and the job that it keeps if it is a keeper, from dying with any keeper.
pub fn shield(id: ProcessId) {
    if disarm_around(id) && process::read(id).is_some_and(|it| !runners::has_own_job(&it)) {
        let _ = enclose(id);
    }
}

/// The same for a shared program that has just started. Node takes its children into its own job, and
/// this one may be a client that is about to detach its server.
pub fn shield_newborn(child: &Process) {
    if process::parent_of(child).is_some_and(|it| runners::has_own_job(&it)) {
        disarm_around(child.id);
    } else {
        shield(child.id);
    }
}

/// Returns whether it is in a keeper's job, with none of its own.
fn disarm_around(id: ProcessId) -> bool {
    let (around, own) = (process::keepers_around(id), Job::of(id));
    around.iter().map(|(_, job)| job).chain(&own).for_each(Job::disarm);
    own.is_none() && !around.is_empty()
}

/// Gives a process a job of its own, so that its orphans count as its children. Under Git Bash
/// every child is an orphan, and would otherwise be reclaimed with the tree around.
fn enclose(top: ProcessId) -> io::Result<()> {
    let family = Family::default();
    let (mut tree, mut next) = (vec![top], 0);
    while let Some(&parent) = tree.get(next) {
        tree.extend(family.children(parent).alive.iter().map(|child| child.id));
        next += 1;
    }
    let job = Job::named(top)?;
    let open = |id| {
        Handle::of(id, PROCESS_SET_QUOTA | PROCESS_TERMINATE | PROCESS_DUP_HANDLE)?
            .ok_or(io::Error::from(io::ErrorKind::NotFound))
    };
    let first = open(top)?;
    job.admit(&first)?;
    tree[1..].iter().for_each(|id| drop(open(*id).and_then(|process| job.admit(&process))));
    job.leave_with(&first)
}

/// What is left when a keeper leaves in good order is meant to stay.
pub(super) fn disarm() {
    JOB.get().into_iter().for_each(Job::disarm);
}

/// Nothing is left of a dead child here that would have to be collected.
pub fn collect(_: u32) {}

/// The most memory that the job has ever had committed.
pub fn peak_of_the_dead() -> u64 {
    JOB.get().and_then(|job| job.limits().ok()).map_or(0, |limits| limits.PeakJobMemoryUsed as u64)
}

/// Collects what has happened to our children, without waiting.
pub fn changes() -> Changes {
    let changes = news::take();
    let has_members = JOB.get().is_some_and(|job| !job.members().is_empty());
    Changes { has_children: changes.has_children || has_members, ..changes }
}

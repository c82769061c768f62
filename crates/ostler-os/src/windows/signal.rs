//! What stands in for signals. Each goes through a handle to exactly one process.

use std::io;
use std::os::windows::io::AsRawHandle;

use ostler_core::model::process::{Liveness, Named, ProcessId};
use windows_sys::Win32::System::Threading::{
    PROCESS_QUERY_INFORMATION, PROCESS_SUSPEND_RESUME, PROCESS_TERMINATE, TerminateProcess,
};

use super::alarm::Alarm;
use super::process::{self, Handle, has_ended};
use super::stand_in::Interrupts;
use super::wait::{Interest, Source};
use super::{check, child, graceful, marks, suspension};
pub use crate::common::words::Notice;

/// Ctrl-C. It and the next are sent gracefully where that is possible, and otherwise terminate.
pub(super) const INTERRUPT: i32 = 2;
pub const TERMINATE: i32 = 15;
pub const KILL: i32 = 9;
pub const STOP: i32 = 19;
pub const CONTINUE: i32 = 18;
/// Tells a keeper that there is a new daemon. Any other process ignores it.
pub const NUDGE: i32 = 23;

/// Signals each target that is still that very process, and says how that went. One that is gone is left out.
pub fn deliver(targets: &[ProcessId], signals: &[i32]) -> Vec<(Named, io::Result<()>)> {
    let named = |id: ProcessId| match process::read(id) {
        Some(process) => Some(Named::from(&process)),
        None => (process::liveness(id) != Liveness::Dead).then(|| Named { pid: id.pid, name: String::new() }),
    };
    let (targets, mut deliveries): (Vec<ProcessId>, Vec<(Named, io::Result<()>)>) =
        targets.iter().filter_map(|id| Some((*id, (named(*id)?, Ok(()))))).unzip();
    for &signal in signals {
        let must_terminate = matches!(signal, INTERRUPT | TERMINATE).then(|| ask_to_end(&targets));
        for (&id, (_, sent)) in targets.iter().zip(&mut deliveries).filter(|(_, (_, sent))| sent.is_ok()) {
            match signal {
                NUDGE => _ = marks::set(id, marks::NUDGE),
                STOP | CONTINUE => *sent = set_suspended(id, signal == STOP),
                _ if must_terminate.as_ref().is_none_or(|it| it.contains(&id)) => {
                    *sent = terminate(id, signal)
                }
                _ => {}
            }
        }
    }
    deliveries
}

/// No thread has a mask of signals here.
pub fn with_all_blocked<T>(act: impl FnOnce() -> T) -> T {
    act()
}

pub fn name(signal: i32) -> String {
    let name = match signal {
        INTERRUPT => "SIGINT",
        TERMINATE => "SIGTERM",
        KILL => "SIGKILL",
        STOP => "SIGSTOP",
        CONTINUE => "SIGCONT",
        NUDGE => "SIGURG",
        _ => return format!("signal {signal}"),
    };
    name.to_owned()
}

/// Gives those to terminate. If any can be asked, the rest are left for those to clean up. If none can,
/// waiting would gain nothing.
fn ask_to_end(targets: &[ProcessId]) -> Vec<ProcessId> {
    let others = targets.iter().filter(|id| !marks::set(**id, marks::END));
    let held: Vec<(ProcessId, Handle)> =
        others.filter_map(|id| Some((*id, Handle::of(*id, 0).ok()??))).collect();
    let was_asked = graceful::ask(&held.iter().map(|(id, _)| id.pid).collect());
    held.into_iter().filter(|_| !was_asked).map(|(id, _)| id).collect()
}

/// It exits with the code that a shell gives for that signal.
#[allow(clippy::disallowed_methods, reason = "`deliver` is forbidden in its place")]
fn terminate(id: ProcessId, signal: i32) -> io::Result<()> {
    let Some(process) = Handle::of(id, PROCESS_TERMINATE)? else { return Ok(()) };
    // SAFETY: it takes only a handle and a number.
    let result = check(unsafe { TerminateProcess(process.as_raw_handle(), 128 + signal.unsigned_abs()) });
    if has_ended(&process) { Ok(()) } else { result }
}

/// Suspensions add up here, so each is made only if it changes something.
fn set_suspended(id: ProcessId, is_wanted: bool) -> io::Result<()> {
    let Some(process) = Handle::of(id, PROCESS_SUSPEND_RESUME | PROCESS_QUERY_INFORMATION)? else {
        return Ok(());
    };
    let result =
        suspension::is_suspended(process.as_raw_handle()).and_then(|is_now| match (is_now, is_wanted) {
            (false, true) => suspension::suspend(&process),
            (true, false) => suspension::resume(&process),
            _ => Ok(()),
        });
    // One that is ending has no threads left.
    result.or_else(|error| if is_wanted && !has_ended(&process) { Err(error) } else { Ok(()) })
}

/// Whether signals can go through a handle here.
pub fn has_handles() -> bool {
    true
}

/// What a keeper or the daemon acts on.
pub struct Notices {
    /// A sandbox may forbid naming them, and a command must run all the same.
    nudge: Option<Alarm>,
    end: Option<Alarm>,
    interrupts: Interrupts,
    heeds_keyboard: bool,
}

impl Notices {
    /// A keeper is deaf to the keyboard.
    pub fn for_keeper() -> io::Result<Self> {
        Self::new(false)
    }

    pub fn for_daemon() -> io::Result<Self> {
        Self::new(true)
    }

    fn new(heeds_keyboard: bool) -> io::Result<Self> {
        let listen = |purpose| marks::create(purpose).and_then(Alarm::each_time).ok();
        Ok(Self {
            interrupts: Interrupts::catch()?,
            nudge: listen(marks::NUDGE),
            end: listen(marks::END),
            heeds_keyboard,
        })
    }

    pub fn take(&self) -> Vec<Notice> {
        let is_interrupted = self.interrupts.take() && self.heeds_keyboard;
        let all = [
            (child::take_change(), Notice::ChildChanged),
            (self.nudge.iter().any(Alarm::take), Notice::Nudged),
            (self.end.iter().any(Alarm::take) || is_interrupted, Notice::AskedToEnd),
        ];
        all.into_iter().filter_map(|(has_come, notice)| has_come.then_some(notice)).collect()
    }
}

impl Source for Notices {
    fn is_ready(&self, interest: Interest) -> bool {
        child::has_change()
            || self.nudge.iter().chain(&self.end).any(Alarm::has_fired)
            || self.interrupts.is_ready(interest)
    }
}

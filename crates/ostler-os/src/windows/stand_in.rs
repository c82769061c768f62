//! What a front does to pass for its command: live through Ctrl-C, and exit like it.

use std::io;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};

use ostler_core::model::process::{Exit, ProcessId};
use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, CTRL_C_EVENT, SetConsoleCtrlHandler};

use super::wait::{self, Interest, Source};
use super::{check, signal};
pub use crate::common::words::Caught;

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// When the console is closed this process ends, and its keeper takes that for the end of the caller.
unsafe extern "system" fn hear(event: u32) -> i32 {
    let is_key = matches!(event, CTRL_C_EVENT | CTRL_BREAK_EVENT);
    IS_INTERRUPTED.fetch_or(is_key, Ordering::SeqCst);
    wait::ring();
    is_key.into()
}

/// Ctrl-C and Ctrl-Break as events. Unlike ignoring them, this is not inherited.
pub(super) struct Interrupts(());

impl Interrupts {
    pub(super) fn catch() -> io::Result<Self> {
        // SAFETY: the handler may run on any thread.
        check(unsafe { SetConsoleCtrlHandler(Some(hear), 1) }).map(Self)
    }

    pub(super) fn take(&self) -> bool {
        IS_INTERRUPTED.swap(false, Ordering::SeqCst)
    }
}

impl Source for Interrupts {
    fn is_ready(&self, _: Interest) -> bool {
        IS_INTERRUPTED.load(Ordering::SeqCst)
    }
}

pub struct StandIn {
    interrupts: Interrupts,
    shares_terminal: bool,
}

impl StandIn {
    pub fn new(shares_terminal: bool) -> io::Result<Self> {
        Ok(Self { interrupts: Interrupts::catch()?, shares_terminal })
    }

    /// A command on our console has had the key too.
    pub fn take(&self, _: u32) -> Vec<Caught> {
        let forward = (!self.shares_terminal).then_some(signal::INTERRUPT);
        let caught = Caught {
            forward,
            is_for_group: true,
            is_request_to_end: true,
            is_hangup: false,
            is_request_to_stop: false,
            sender: None,
        };
        self.interrupts.take().then_some(caught).into_iter().collect()
    }

    /// The command has ended. From here on, Ctrl-C ends this process.
    pub fn step_down(self) {
        // SAFETY: it only takes the handler off a list.
        unsafe { SetConsoleCtrlHandler(Some(hear), 0) };
    }

    /// There is no job control here.
    pub fn stop_with(&self, _: ProcessId, _: i32, _: impl FnOnce() -> bool) {}
}

impl Source for StandIn {
    fn is_ready(&self, interest: Interest) -> bool {
        self.interrupts.is_ready(interest)
    }
}

/// What to return from `main` in place of a command's code. One that does not fit ends this process now.
pub fn exit_code(code: i32) -> ExitCode {
    u8::try_from(code).unwrap_or_else(|_| exit_like(Exit::Code(code))).into()
}

/// Ends this process the way the command ended.
pub fn exit_like(exit: Exit) -> ! {
    std::process::exit(exit.as_shell_code())
}

//! The hidden console that a keeper shares with a captured command.
//!
//! A held process has no console yet, so one with the right code page has to exist before it. The keeper
//! stays there, since it cannot tell when the command has joined.

use std::sync::atomic::{AtomicBool, Ordering};

use windows_sys::Win32::System::Console::{FreeConsole, SetConsoleOutputCP};

const UTF_8: u32 = 65001;

static IS_OWN: AtomicBool = AtomicBool::new(false);

/// For a keeper that was started on a new console.
pub fn take_over() {
    // SAFETY: it takes only a number.
    IS_OWN.store(unsafe { SetConsoleOutputCP(UTF_8) } != 0, Ordering::SeqCst);
}

pub fn is_own() -> bool {
    IS_OWN.load(Ordering::SeqCst)
}

pub fn leave_own() {
    if IS_OWN.swap(false, Ordering::SeqCst) {
        // SAFETY: it takes nothing.
        unsafe { FreeConsole() };
    }
}

//! Asking processes to end, as a person would: with Ctrl-C, or by closing their windows.

use std::collections::HashSet;

use windows_sys::Win32::Foundation::{ERROR_INVALID_HANDLE, HWND, LPARAM};
use windows_sys::Win32::System::Console::{
    AttachConsole, CTRL_C_EVENT, FreeConsole, GenerateConsoleCtrlEvent, GetConsoleProcessList,
    SetConsoleCtrlHandler,
};
use windows_sys::Win32::UI::WindowsAndMessaging::{
    EnumWindows, GetWindowThreadProcessId, IsWindowVisible, PostMessageW, WM_CLOSE,
};

use super::{check, console, is_error, process};

/// Returns whether any could be asked. The caller holds a handle to each, so no pid changes hands.
pub fn ask(targets: &HashSet<u32>) -> bool {
    let (mut seen, mut without_console, mut was_heard) = (HashSet::new(), HashSet::new(), false);
    console::leave_own();
    // Visiting a console takes our handler away. On a person's console we can visit none, and keep it.
    // SAFETY: there is room for one pid, and the other call only sets a flag.
    if unsafe { GetConsoleProcessList(&mut 0, 1) > 0 || SetConsoleCtrlHandler(None, 1) == 0 } {
        return false;
    }
    for &pid in targets {
        if seen.contains(&pid) {
            continue;
        }
        // SAFETY: it takes only a number.
        match check(unsafe { AttachConsole(pid) }) {
            Ok(()) => was_heard |= interrupt_and_leave(targets, &mut seen),
            Err(error) if is_error(&error, ERROR_INVALID_HANDLE) => drop(without_console.insert(pid)),
            Err(_) => {}
        }
    }
    // A console's window counts as its first client's, and closing it would end the others too.
    (!without_console.is_empty() && close_windows(without_console)) || was_heard
}

/// Ctrl-C reaches all who share the console, so it is sent only if each of them is meant, or deaf to it.
#[allow(clippy::disallowed_methods, reason = "only `deliver` leads here")]
fn interrupt_and_leave(targets: &HashSet<u32>, seen: &mut HashSet<u32>) -> bool {
    let mut clients = vec![0; targets.len() + 2];
    // SAFETY: the list has that length, and stays empty if there are more. The others take only numbers.
    unsafe {
        let count = GetConsoleProcessList(clients.as_mut_ptr(), clients.len() as u32) as usize;
        let clients = clients.get(..count).unwrap_or_default();
        seen.extend(clients);
        let is_meant = |pid: &u32| {
            *pid == std::process::id()
                || targets.contains(pid)
                || process::with_pid(*pid).is_some_and(|it| it.is_keeper())
        };
        let is_sent = !clients.is_empty()
            && clients.iter().all(is_meant)
            // Attaching has reset our handlers.
            && SetConsoleCtrlHandler(None, 1) != 0
            && GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0) != 0;
        FreeConsole();
        is_sent
    }
}

struct Closing {
    owners: HashSet<u32>,
    has_asked: bool,
}

fn close_windows(owners: HashSet<u32>) -> bool {
    unsafe extern "system" fn visit(window: HWND, closing: LPARAM) -> i32 {
        let mut owner = 0;
        // SAFETY: the parameter is the value below, which nothing else touches meanwhile.
        unsafe {
            let closing = &mut *(closing as *mut Closing);
            GetWindowThreadProcessId(window, &mut owner);
            if closing.owners.contains(&owner) && IsWindowVisible(window) != 0 {
                closing.has_asked |= PostMessageW(window, WM_CLOSE, 0, 0) != 0;
            }
        }
        1
    }
    let mut closing = Closing { owners, has_asked: false };
    // SAFETY: it has made all its calls by the time it returns.
    unsafe { EnumWindows(Some(visit), (&raw mut closing) as LPARAM) };
    closing.has_asked
}

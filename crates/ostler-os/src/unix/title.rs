//! The command line that the system shows for this process.

use std::ffi::{CStr, c_char};
use std::{env, slice};

/// Puts `title` in place of our arguments, for `ps` and `pgrep -f`. From here on `env::args` is of no use.
pub fn set_title(title: &str) {
    let start = first_argument();
    if start.is_null() {
        return;
    }
    let (mut length, count) = (0, env::args_os().len());
    for word in env::args_os() {
        // SAFETY: the system lays out the arguments end to end, and each one so far was found in its place.
        if unsafe { CStr::from_ptr(start.add(length)) }.to_bytes() != word.as_encoded_bytes() {
            return;
        }
        length += word.len() + 1;
    }
    // SAFETY: these bytes are writable, nothing borrows them, and ostler has one thread.
    let area = unsafe { slice::from_raw_parts_mut(start.cast::<u8>(), length) };
    // macOS finds the environment by counting the arguments' ends, so their number has to stay.
    let (text, ends) = area.split_at_mut(length - count);
    ends.fill(0);
    text.fill(if cfg!(target_os = "macos") { b' ' } else { 0 });
    text.iter_mut().zip(title.bytes()).for_each(|(place, byte)| *place = byte);
}

#[cfg(target_os = "linux")]
fn first_argument() -> *mut c_char {
    unsafe extern "C" {
        static program_invocation_name: *mut c_char;
    }
    // SAFETY: glibc and musl set it before `main`, and never again.
    unsafe { program_invocation_name }
}

#[cfg(target_os = "macos")]
fn first_argument() -> *mut c_char {
    // SAFETY: the list is set before `main`, and holds at least the null that ends it.
    unsafe { **libc::_NSGetArgv() }
}

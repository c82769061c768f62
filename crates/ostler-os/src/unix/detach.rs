//! Starting ostler's own processes: a keeper, the daemon and their helpers.

use std::ffi::OsString;
use std::io::{self, PipeReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use rustix::process::setsid;

use super::child::{collect, exit_now};
use super::signal::{every, set_ignored, set_mask, set_of};
use super::socket::Stream;
pub use super::title::set_title;
use super::{check, streams};
use crate::native;

/// Runs `keep` in a new process, and returns that process's pid and our end of a line to it.
///
/// It is a fork without `exec`: loading the program a second time would cost more than all else
/// that ostler adds to a command. `charge` is dropped here, and with it whatever it owns. A keeper that
/// `is_orphan` is no child of ours, so a host that kills our whole tree does not find it.
pub fn start_keeper<Charge>(
    charge: Charge,
    keep: fn(Charge, Stream),
    is_orphan: bool,
    _is_captured: bool,
) -> io::Result<(u32, Stream)> {
    // Both sides will let go of them, and one listing does for both.
    drop(streams::inherited_descriptors());
    let (ours, theirs) = Stream::pair()?;
    let pid = if is_orphan { fork_twice()? } else { fork()? };
    if pid == 0 {
        drop(ours);
        keep(charge, theirs);
        exit_now(0);
    }
    Ok((pid.unsigned_abs(), ours))
}

fn fork() -> io::Result<i32> {
    // SAFETY: ostler has one thread, so the child may run any code.
    check(unsafe { libc::fork() })
}

/// Like [`fork`], through a middle process that exits.
fn fork_twice() -> io::Result<i32> {
    let (mut reader, mut writer) = io::pipe()?;
    let middle = fork()?;
    if middle == 0 {
        match fork() {
            Ok(0) => return Ok(0),
            pid => _ = pid.and_then(|pid| writer.write_all(&pid.to_ne_bytes())),
        }
        exit_now(0);
    }
    drop(writer);
    let mut pid = [0; 4];
    let read = reader.read_exact(&mut pid);
    collect(middle.unsigned_abs());
    read.map(|()| i32::from_ne_bytes(pid))
}

/// If this process was started as a keeper, runs `keep` and exits. Here a keeper never starts anew.
pub fn resume_keeper<Charge>(_: fn(Charge, Stream)) {}

/// Leaves the caller's process session, so that what ends the caller's group does not end us.
pub fn leave_session() {
    let _ = setsid();
}

/// Lets go of the working directory, which might keep a disk from being unmounted.
pub fn leave_directory() {
    let _ = std::env::set_current_dir("/");
}

/// Starts this program again, with none of our descriptors, directory, session or signal state.
/// Returns its standard output.
pub fn start_daemon(arguments: &[&str], variables: Vec<(&str, OsString)>) -> io::Result<PipeReader> {
    let (output, writer) = io::pipe()?;
    let inherited = streams::inherited_descriptors().clone();
    let mut command = Command::new(native::own_program()?);
    command.arg0("ostler").args(arguments).env_clear().envs(variables).current_dir("/");
    command.stdin(Stdio::null()).stdout(writer).stderr(Stdio::null());
    let detach = move || {
        setsid()?;
        // SAFETY: ostler has one thread. The middle process exits, so the daemon is nobody's child.
        if check(unsafe { libc::fork() })? != 0 {
            exit_now(0);
        }
        streams::close(&inherited);
        every().for_each(|signal| set_ignored(signal, false));
        set_mask(libc::SIG_SETMASK, &set_of([]));
        Ok(())
    };
    // SAFETY: the closure makes only system calls.
    let mut middle = unsafe { command.pre_exec(detach) }.spawn()?;
    // This fails only where the caller ignores SIGCHLD, and then there is nothing to collect.
    let _ = middle.wait();
    Ok(output)
}

/// Starts this program again as a child that reads from us, and that a signal to our group misses.
pub fn start_companion(arguments: &[&str], output: Stdio) -> io::Result<Child> {
    let mut command = Command::new(native::own_program()?);
    command.arg0("ostler").args(arguments).process_group(0);
    command.stdin(Stdio::piped()).stdout(output).stderr(Stdio::null()).spawn()
}

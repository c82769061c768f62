//! Starting ostler's own processes: a keeper, the daemon and their helpers.

use std::ffi::OsString;
use std::io::{self, ErrorKind, Read, Write};
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{AsHandle, AsRawHandle, BorrowedHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::ptr::{null, null_mut};

use serde::Serialize;
use serde::de::DeserializeOwned;
use windows_sys::Win32::Foundation::{HANDLE, HANDLE_FLAG_INHERIT, SetHandleInformation};
use windows_sys::Win32::System::Console::{FreeConsole, GetConsoleProcessList};
use windows_sys::Win32::System::Threading::{
    CREATE_BREAKAWAY_FROM_JOB, CREATE_NO_WINDOW, CREATE_UNICODE_ENVIRONMENT, CreateProcessW,
    DETACHED_PROCESS, DeleteProcThreadAttributeList, EXTENDED_STARTUPINFO_PRESENT,
    InitializeProcThreadAttributeList, NORMAL_PRIORITY_CLASS, PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
    PROCESS_INFORMATION, STARTF_USESTDHANDLES, STARTUPINFOEXW, UpdateProcThreadAttribute,
};

use super::socket::Stream;
use super::streams::{self, Patient};
use super::wait::{Interest, Wait};
use super::{check, child, console, owned, process, size, wide};
use crate::common::command_line;

const KEEPER_FLAG: &str = "--keeper=";

/// Runs `keep` in a new process, and returns that process's pid and our end of a line to it.
///
/// The process is this program started anew, whose `main` has to call [`resume_keeper`]. It gets
/// our own arguments too, since the command's are to be passed on as they were typed.
pub fn start_keeper<Charge: Serialize>(
    charge: Charge,
    _: fn(Charge, Stream),
    _is_orphan: bool,
    is_captured: bool,
) -> io::Result<(u32, Stream)> {
    let (mut ours, theirs) = Stream::pair()?;
    let mut line: Vec<u16> =
        format!("ostler {KEEPER_FLAG}{} ", theirs.as_raw_handle().addr()).encode_utf16().collect();
    line.extend(command_line::after_program(&process::own_command_line()));
    // A captured command needs none of our streams, and the host of its console must not come to hold them open.
    let copy = |stream: BorrowedHandle| match stream.try_clone_to_owned() {
        Ok(copy) if !is_captured && !copy.as_raw_handle().is_null() => Ok(copy),
        _ => streams::nothing(),
    };
    let handles = [
        copy(io::stdin().as_handle())?,
        copy(io::stdout().as_handle())?,
        copy(io::stderr().as_handle())?,
        theirs,
    ];
    // With none to inherit, it would open a console window.
    // SAFETY: there is room for one pid.
    let has_console = unsafe { GetConsoleProcessList(&mut 0, 1) } > 0;
    let usual = if has_console { 0 } else { DETACHED_PROCESS };
    let pid = start_again(&line, &handles, if is_captured { CREATE_NO_WINDOW } else { usual }, None)?;
    drop(handles);
    let body = serde_json::to_vec(&(is_captured, charge))?;
    let mut unsent = &[&(body.len() as u32).to_ne_bytes(), body.as_slice()].concat()[..];
    while !unsent.is_empty() {
        Wait::for_one(&ours, Interest::Write, None);
        unsent = &unsent[ours.write(unsent)?..];
    }
    Ok((pid, ours))
}

/// If this process was started as a keeper, runs `keep` and exits.
pub fn resume_keeper<Charge: DeserializeOwned>(keep: fn(Charge, Stream)) {
    let first = std::env::args_os().nth(1);
    let Some(handle) = first.and_then(|word| word.to_str()?.strip_prefix(KEEPER_FLAG)?.parse().ok()) else {
        return;
    };
    let handle: HANDLE = std::ptr::without_provenance_mut(handle);
    // The command is to get only the streams that it is given.
    for handle in
        [handle, io::stdin().as_raw_handle(), io::stdout().as_raw_handle(), io::stderr().as_raw_handle()]
    {
        // SAFETY: it only changes a flag.
        unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0) };
    }
    let receive = || -> io::Result<(Charge, Stream)> {
        // SAFETY: the front passed it for this process alone.
        let mut front = Stream::calling(unsafe { owned(handle) }?)?;
        let mut length = [0; 4];
        read_all(&mut front, &mut length)?;
        let mut body = vec![0; u32::from_ne_bytes(length) as usize];
        read_all(&mut front, &mut body)?;
        let (is_captured, charge) = serde_json::from_slice(&body)?;
        if is_captured {
            console::take_over();
        }
        Ok((charge, front))
    };
    let kept = receive().map(|(charge, front)| keep(charge, front));
    child::disarm();
    std::process::exit(kept.is_err().into());
}

fn read_all(stream: &mut Stream, mut buffer: &mut [u8]) -> io::Result<()> {
    while !buffer.is_empty() {
        Wait::for_one(stream, Interest::Read, None);
        match stream.read(buffer)? {
            0 => return Err(ErrorKind::UnexpectedEof.into()),
            count => buffer = &mut buffer[count..],
        }
    }
    Ok(())
}

/// Leaves the caller's console, so that closing it does not end us.
pub fn leave_session() {
    if !console::is_own() {
        // SAFETY: it takes nothing.
        unsafe { FreeConsole() };
    }
}

fn neutral_directory() -> PathBuf {
    std::env::var_os("SystemRoot").map_or_else(|| r"\".into(), PathBuf::from)
}

/// Lets go of the working directory, which could not be deleted meanwhile.
pub fn leave_directory() {
    let _ = std::env::set_current_dir(neutral_directory());
}

/// Starts this program again, with none of our handles, directory or console, and outside our job
/// if that allows it. Returns its standard output.
pub fn start_daemon(arguments: &[&str], mut variables: Vec<(&str, OsString)>) -> io::Result<Patient> {
    let (output, writer) = streams::pipe()?;
    let handles = [streams::nothing()?, writer.into(), streams::nothing()?];
    let line: Vec<u16> = format!("ostler {}", arguments.join(" ")).encode_utf16().collect();
    variables
        .extend(["SystemRoot", "TEMP"].into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
    variables.sort_by_key(|(name, _)| name.to_uppercase());
    let entry = |(name, value): &(&str, OsString)| {
        name.encode_utf16().chain(['=' as u16]).chain(value.encode_wide()).chain([0]).collect::<Vec<_>>()
    };
    let environment: Vec<u16> = variables.iter().flat_map(entry).chain([0, 0]).collect();
    // A low priority would be inherited.
    let always = DETACHED_PROCESS | NORMAL_PRIORITY_CLASS;
    let start = |flags| start_again(&line, &handles, always | flags, Some(&environment));
    start(CREATE_BREAKAWAY_FROM_JOB).or_else(|_| start(0))?;
    Ok(Patient(output))
}

/// The first three handles become its standard streams. It inherits no others, unlike a child of
/// `Command`, so it cannot keep open a pipe that our caller is waiting to see closed.
/// With an environment of its own it also gets a directory of its own.
fn start_again(
    line: &[u16],
    handles: &[OwnedHandle],
    flags: u32,
    environment: Option<&[u16]>,
) -> io::Result<u32> {
    let (program, mut line) = (wide(std::env::current_exe()?), [line, &[0]].concat());
    let directory = environment.map(|_| wide(neutral_directory()));
    let handles: Vec<HANDLE> = handles.iter().map(AsRawHandle::as_raw_handle).collect();
    let (mut startup, mut started, mut list_bytes) =
        (STARTUPINFOEXW::default(), PROCESS_INFORMATION::default(), 0);
    startup.StartupInfo.cb = size::<STARTUPINFOEXW>();
    startup.StartupInfo.dwFlags = STARTF_USESTDHANDLES;
    (startup.StartupInfo.hStdInput, startup.StartupInfo.hStdOutput, startup.StartupInfo.hStdError) =
        (handles[0], handles[1], handles[2]);
    // SAFETY: the list has the size that the first call asks for, and it and the handles outlive the last.
    unsafe {
        handles
            .iter()
            .try_for_each(|it| check(SetHandleInformation(*it, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT)))?;
        InitializeProcThreadAttributeList(null_mut(), 1, 0, &mut list_bytes);
        let mut list = vec![0_usize; list_bytes.div_ceil(size_of::<usize>())];
        startup.lpAttributeList = list.as_mut_ptr().cast();
        check(InitializeProcThreadAttributeList(startup.lpAttributeList, 1, 0, &mut list_bytes))?;
        let (kind, bytes) = (PROC_THREAD_ATTRIBUTE_HANDLE_LIST as usize, size_of_val(handles.as_slice()));
        let listed = UpdateProcThreadAttribute(
            startup.lpAttributeList,
            0,
            kind,
            handles.as_ptr().cast(),
            bytes,
            null_mut(),
            null(),
        );
        let created = check(listed).and_then(|()| {
            check(CreateProcessW(
                program.as_ptr(),
                line.as_mut_ptr(),
                null(),
                null(),
                1,
                flags | EXTENDED_STARTUPINFO_PRESENT | CREATE_UNICODE_ENVIRONMENT,
                environment.map_or(null(), |block| block.as_ptr().cast()),
                directory.as_ref().map_or(null(), Vec::as_ptr),
                (&raw const startup).cast(),
                &mut started,
            ))
        });
        DeleteProcThreadAttributeList(startup.lpAttributeList);
        created?;
        drop([owned(started.hThread), owned(started.hProcess)]);
    }
    Ok(started.dwProcessId)
}

/// Starts this program again as a child that reads from us, and that our console's Ctrl-C misses.
pub fn start_companion(arguments: &[&str], output: Stdio) -> io::Result<Child> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(arguments).creation_flags(DETACHED_PROCESS);
    command.stdin(Stdio::piped()).stdout(output).stderr(Stdio::null()).spawn()
}

/// Here the command line stays, since a keeper and its command are started from it.
pub fn set_title(_: &str) {}

//! A handle to a process. While it is open, the pid goes to nobody else.

use std::ffi::OsString;
use std::io;
use std::os::windows::ffi::OsStringExt;
use std::os::windows::io::{AsHandle, AsRawHandle, BorrowedHandle, OwnedHandle, RawHandle};
use std::path::Path;
use std::ptr::null_mut;
use std::sync::LazyLock;
use std::time::Duration;

use ostler_core::model::process::{FRONT_NAME, OWN_NAMES, Process, ProcessId};
use windows_sys::Wdk::System::SystemInformation::{NtQuerySystemInformation, SystemProcessInformation};
use windows_sys::Wdk::System::Threading::{NtQueryInformationProcess, ProcessBasicInformation};
use windows_sys::Win32::Foundation::{ERROR_INVALID_PARAMETER, FILETIME, WAIT_OBJECT_0};
use windows_sys::Win32::System::ProcessStatus::{GetProcessMemoryInfo, PROCESS_MEMORY_COUNTERS};
use windows_sys::Win32::System::Threading::{
    GetProcessId, GetProcessTimes, OpenProcess, PROCESS_BASIC_INFORMATION, PROCESS_NAME_NATIVE,
    PROCESS_QUERY_LIMITED_INFORMATION, PROCESS_SYNCHRONIZE, QueryFullProcessImageNameW, WaitForSingleObject,
};
use windows_sys::Win32::System::WindowsProgramming::SYSTEM_PROCESS_INFORMATION;

use crate::system::clock::duration_of;
use crate::system::{check, is_error, marks, owned, size, suspension};

/// From 1601 to 1970. Microseconds since then are few enough for any JSON reader to keep exactly.
const UNTIL_EPOCH: Duration = Duration::from_secs(11_644_473_600);

pub struct Handle(OwnedHandle);

pub struct Times {
    start: Duration,
    pub worked: Duration,
}

fn since_epoch(date: Duration) -> u64 {
    date.saturating_sub(UNTIL_EPOCH).as_micros() as u64
}

/// From the system's list of all processes, which needs no rights.
pub fn start_of(pid: u32) -> Option<u64> {
    type Entry = SYSTEM_PROCESS_INFORMATION;
    /// Within the part of an entry that the documentation calls reserved.
    const START_AT: usize = 32;
    let mut needed = 0;
    // SAFETY: the first call only gives a size, and the second has a buffer of the size that it is told.
    let words = unsafe {
        NtQuerySystemInformation(SystemProcessInformation, null_mut(), 0, &mut needed);
        let mut words = vec![0_u64; needed as usize / 4];
        let bytes = size_of_val(words.as_slice()) as u32;
        suspension::check(NtQuerySystemInformation(
            SystemProcessInformation,
            words.as_mut_ptr().cast(),
            bytes,
            &mut needed,
        ))
        .ok()?;
        words
    };
    let low_half = |at: usize| words.get(at / 8).map(|word| (word >> (at % 8 * 8)) as u32);
    let next = |at: &usize| low_half(*at).filter(|step| *step > 0).map(|step| at + step as usize);
    let entry = std::iter::successors(Some(0), next)
        .find(|at| low_half(at + std::mem::offset_of!(Entry, UniqueProcessId)) == Some(pid))?;
    words.get((entry + START_AT) / 8).map(|ticks| since_epoch(Duration::from_nanos(*ticks) * 100))
}

pub fn has_ended(process: &impl AsRawHandle) -> bool {
    // SAFETY: it takes only a handle, and does not wait.
    unsafe { WaitForSingleObject(process.as_raw_handle(), 0) == WAIT_OBJECT_0 }
}

/// The program's name as it would be on any other system.
pub fn name_of(file: &[u16]) -> String {
    let file = OsString::from_wide(file);
    Path::new(&file).file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

pub fn may_be_ours(name: &str) -> bool {
    static OWN: LazyLock<Option<OsString>> =
        LazyLock::new(|| Some(std::env::current_exe().ok()?.file_stem()?.into()));
    name.to_lowercase().starts_with("ostler")
        || OWN.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(name))
}

impl Handle {
    /// It can be read and waited for, beyond these rights.
    pub fn open(pid: u32, rights: u32) -> io::Result<Self> {
        // SAFETY: it takes only numbers, and the handle is new.
        unsafe {
            owned(OpenProcess(rights | PROCESS_QUERY_LIMITED_INFORMATION | PROCESS_SYNCHRONIZE, 0, pid))
        }
        .map(Self)
    }

    /// Gives `None` if that very process is gone, and an error if that cannot be told.
    pub fn of(id: ProcessId, rights: u32) -> io::Result<Option<Self>> {
        match Self::open(id.pid, rights) {
            Ok(process) => Ok((process.id()? == id && !has_ended(&process)).then_some(process)),
            Err(error) if is_error(&error, ERROR_INVALID_PARAMETER) => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub fn id(&self) -> io::Result<ProcessId> {
        let start = since_epoch(self.times()?.start);
        // SAFETY: it takes only a handle.
        let pid = unsafe { GetProcessId(self.as_raw_handle()) };
        Ok(ProcessId { pid, start, boot: super::boot(), namespace: 0 })
    }

    pub fn times(&self) -> io::Result<Times> {
        let [mut start, mut end, mut kernel, mut user] = [FILETIME::default(); 4];
        // SAFETY: it only fills in the structs.
        check(unsafe {
            GetProcessTimes(self.as_raw_handle(), &mut start, &mut end, &mut kernel, &mut user)
        })?;
        Ok(Times { start: duration_of(start), worked: duration_of(kernel) + duration_of(user) })
    }

    pub fn basics(&self) -> io::Result<PROCESS_BASIC_INFORMATION> {
        let mut basics = PROCESS_BASIC_INFORMATION::default();
        let (buffer, bytes) = ((&raw mut basics).cast(), size::<PROCESS_BASIC_INFORMATION>());
        // SAFETY: the buffer has that size.
        let status = unsafe {
            NtQueryInformationProcess(
                self.as_raw_handle(),
                ProcessBasicInformation,
                buffer,
                bytes,
                null_mut(),
            )
        };
        suspension::check(status).map(|()| basics)
    }

    /// All zeroes if it cannot be read.
    pub fn memory(&self) -> PROCESS_MEMORY_COUNTERS {
        let mut counters = PROCESS_MEMORY_COUNTERS::default();
        // SAFETY: the buffer has that size.
        unsafe {
            GetProcessMemoryInfo(self.as_raw_handle(), &mut counters, size::<PROCESS_MEMORY_COUNTERS>())
        };
        counters
    }

    fn name(&self, id: ProcessId) -> (String, bool) {
        let mut path = [0; 2048];
        let mut length = path.len() as u32;
        // SAFETY: the buffer has that length.
        let read = unsafe {
            QueryFullProcessImageNameW(
                self.as_raw_handle(),
                PROCESS_NAME_NATIVE,
                path.as_mut_ptr(),
                &mut length,
            )
        };
        let name = name_of(&path[..if read == 0 { 0 } else { length as usize }]);
        let role =
            may_be_ours(&name).then(|| OWN_NAMES.into_iter().find(|role| marks::open(id, role).is_some()));
        let is_front = name == FRONT_NAME;
        role.flatten().map_or((name, is_front), |role| (role.to_owned(), true))
    }

    pub fn describe(&self) -> Option<Process> {
        let (id, memory) = (self.id().ok()?, self.memory());
        let (name, is_ours) = self.name(id);
        let process = Process {
            id,
            parent: self.basics().ok()?.InheritedFromUniqueProcessId as u32,
            group: 0,
            session: 0,
            name,
            is_ours,
            is_stopped: suspension::is_suspended(self.as_raw_handle()).unwrap_or(false),
            has_terminal: false,
            // What is committed runs the machine out of memory before it is touched.
            resident_bytes: memory.WorkingSetSize.max(memory.PagefileUsage) as u64,
            cpu_time: self.times().ok()?.worked,
        };
        // Last, since a keeper that has just ended has lost the mark that names it.
        (!has_ended(self)).then_some(process)
    }
}

impl From<OwnedHandle> for Handle {
    fn from(handle: OwnedHandle) -> Self {
        Self(handle)
    }
}

impl From<Handle> for OwnedHandle {
    fn from(handle: Handle) -> Self {
        handle.0
    }
}

impl AsHandle for Handle {
    fn as_handle(&self) -> BorrowedHandle<'_> {
        self.0.as_handle()
    }
}

impl AsRawHandle for Handle {
    fn as_raw_handle(&self) -> RawHandle {
        self.0.as_raw_handle()
    }
}

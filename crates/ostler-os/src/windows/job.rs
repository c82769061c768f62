//! Job Objects. Each keeper has one, named after it, so that others can see what is in it.
//! So has each pinned or spared process inside one.
//!
//! No member may break away: Git Bash would take every command out of a job that let it.

use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::ptr::{null, null_mut};

use ostler_core::model::process::ProcessId;
use windows_sys::Win32::Foundation::{DuplicateHandle, ERROR_MORE_DATA, HANDLE};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, IsProcessInJob, JOB_OBJECT_LIMIT_BREAKAWAY_OK,
    JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK,
    JOBOBJECT_ASSOCIATE_COMPLETION_PORT, JOBOBJECT_BASIC_PROCESS_ID_LIST,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION as Limits, JobObjectAssociateCompletionPortInformation,
    JobObjectBasicProcessIdList, JobObjectExtendedLimitInformation, OpenJobObjectW,
    QueryInformationJobObject, SetInformationJobObject,
};
use windows_sys::Win32::System::SystemServices::{JOB_OBJECT_QUERY, JOB_OBJECT_SET_ATTRIBUTES};
use windows_sys::Win32::System::Threading::GetCurrentProcess;

use super::security::Private;
use super::{check, is_error, marks, owned, size};

const PURPOSE: &str = "job";

pub struct Job(OwnedHandle);

impl Job {
    pub fn unnamed() -> io::Result<Self> {
        // SAFETY: both arguments may be null, and the handle is new.
        unsafe { owned(CreateJobObjectW(null(), null())) }.map(Self)
    }

    pub fn named(owner: ProcessId) -> io::Result<Self> {
        let name = marks::name(owner, PURPOSE);
        // SAFETY: both arguments outlive the call, and the handle is new.
        unsafe { owned(CreateJobObjectW(Private::object()?.attributes(), name.as_ptr())) }.map(Self)
    }

    /// Its members die with the last handle to it, until it is disarmed.
    pub fn create(keeper: ProcessId) -> io::Result<Self> {
        let job = Self::named(keeper)?;
        job.change(|limits| limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE)?;
        Ok(job)
    }

    pub fn of(keeper: ProcessId) -> Option<Self> {
        let (rights, name) = (JOB_OBJECT_QUERY | JOB_OBJECT_SET_ATTRIBUTES, marks::name(keeper, PURPOSE));
        // SAFETY: the name outlives the call, and the handle is new.
        unsafe { owned(OpenJobObjectW(rights, 0, name.as_ptr())) }.ok().map(Self)
    }

    /// The job becomes nested in those that the process is already in.
    pub fn admit(&self, process: &impl AsRawHandle) -> io::Result<()> {
        // SAFETY: it takes only handles.
        check(unsafe { AssignProcessToJobObject(self.0.as_raw_handle(), process.as_raw_handle()) })
    }

    /// A name lasts as long as a handle does, so the process gets one, with no rights.
    pub fn leave_with(self, process: &impl AsRawHandle) -> io::Result<()> {
        // SAFETY: it takes only handles, and the copy is never used here.
        check(unsafe {
            DuplicateHandle(
                GetCurrentProcess(),
                self.0.as_raw_handle(),
                process.as_raw_handle(),
                &mut null_mut(),
                0,
                0,
                0,
            )
        })
    }

    pub fn contains(&self, process: &impl AsRawHandle) -> bool {
        is_in(process.as_raw_handle(), self.0.as_raw_handle())
    }

    /// With those of the jobs nested in it.
    pub fn members(&self) -> Vec<u32> {
        type List = JOBOBJECT_BASIC_PROCESS_ID_LIST;
        const HEADER: usize = std::mem::offset_of!(List, ProcessIdList) / size_of::<usize>();
        let mut buffer = vec![0_usize; 256];
        loop {
            let (job, bytes) = (self.0.as_raw_handle(), size_of_val(buffer.as_slice()) as u32);
            let list = buffer.as_mut_ptr().cast::<List>();
            // SAFETY: the buffer has that size, is aligned for the list, and is larger than its header.
            let (result, all, listed) = unsafe {
                let result = check(QueryInformationJobObject(
                    job,
                    JobObjectBasicProcessIdList,
                    list.cast(),
                    bytes,
                    null_mut(),
                ));
                (
                    result,
                    (*list).NumberOfAssignedProcesses as usize,
                    (*list).NumberOfProcessIdsInList as usize,
                )
            };
            if result.is_err_and(|error| is_error(&error, ERROR_MORE_DATA)) || HEADER + all > buffer.len() {
                buffer.resize(buffer.len() * 4, 0);
            } else {
                return buffer[HEADER..].iter().take(listed).map(|pid| *pid as u32).collect();
            }
        }
    }

    pub fn limits(&self) -> io::Result<Limits> {
        limits_of(self.0.as_raw_handle())
    }

    pub fn change(&self, change: impl FnOnce(&mut Limits)) -> io::Result<()> {
        let mut limits = self.limits()?;
        change(&mut limits);
        self.set(JobObjectExtendedLimitInformation, &limits)
    }

    /// From here on its members outlive it.
    pub fn disarm(&self) {
        let _ = self
            .change(|limits| limits.BasicLimitInformation.LimitFlags &= !JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE);
    }

    pub fn report_to(&self, port: &OwnedHandle) -> io::Result<()> {
        let address = JOBOBJECT_ASSOCIATE_COMPLETION_PORT {
            CompletionKey: null_mut(),
            CompletionPort: port.as_raw_handle(),
        };
        self.set(JobObjectAssociateCompletionPortInformation, &address)
    }

    fn set<T>(&self, class: i32, value: &T) -> io::Result<()> {
        // SAFETY: it only reads the value, whose size it is given.
        check(unsafe {
            SetInformationJobObject(
                self.0.as_raw_handle(),
                class,
                std::ptr::from_ref(value).cast(),
                size::<T>(),
            )
        })
    }
}

/// A null job is any job.
fn is_in(process: HANDLE, job: HANDLE) -> bool {
    let mut is_member = 0;
    // SAFETY: it only fills in the answer.
    unsafe { IsProcessInJob(process, job, &mut is_member) != 0 && is_member != 0 }
}

pub fn is_in_any(process: &impl AsRawHandle) -> bool {
    is_in(process.as_raw_handle(), null_mut())
}

/// A null job is the innermost one around this process.
fn limits_of(job: HANDLE) -> io::Result<Limits> {
    let mut limits = Limits::default();
    let (class, buffer) = (JobObjectExtendedLimitInformation, (&raw mut limits).cast());
    // SAFETY: the buffer has that size.
    check(unsafe { QueryInformationJobObject(job, class, buffer, size::<Limits>(), null_mut()) })?;
    Ok(limits)
}

pub fn lets_children_leave() -> bool {
    let allowed = JOB_OBJECT_LIMIT_BREAKAWAY_OK | JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK;
    // SAFETY: it takes nothing.
    !is_in(unsafe { GetCurrentProcess() }, null_mut())
        || limits_of(null_mut()).is_ok_and(|limits| limits.BasicLimitInformation.LimitFlags & allowed != 0)
}

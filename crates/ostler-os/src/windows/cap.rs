//! A memory cap that the system enforces: the limit of the keeper's job. It kills nothing, but
//! refuses whatever would commit more.

use std::{fmt, io};

use ostler_core::model::process::ProcessId;
use serde::{Deserialize, Serialize};
use windows_sys::Win32::System::JobObjects::JOB_OBJECT_LIMIT_JOB_MEMORY;

use super::child::{self, Containment};
use super::job::Job;
use super::process;

/// What holds a tree that has such a cap, as `doctor` names it.
pub const CONTAINMENT: &str = "job";
/// Every command has a job anyway.
pub const IS_FOR_COMMANDS: bool = true;

#[derive(Debug, Serialize, Deserialize)]
pub struct Plan(());

fn limit(job: &Job, bytes: u64) -> io::Result<()> {
    job.change(|limits| {
        limits.BasicLimitInformation.LimitFlags |= JOB_OBJECT_LIMIT_JOB_MEMORY;
        limits.JobMemoryLimit = usize::try_from(bytes).unwrap_or(usize::MAX);
    })
}

/// Says how a cap can be had, or why not. It tries one on an empty job.
pub fn plan() -> Result<Plan, String> {
    if Containment::is_scan_forced() {
        return Err("commands are in no job".to_owned());
    }
    match Job::unnamed().and_then(|job| limit(&job, 1 << 30).and_then(|()| job.limits())) {
        Ok(limits) if limits.JobMemoryLimit > 0 => Ok(Plan(())),
        Ok(_) => Err("a job does not keep its memory limit here".to_owned()),
        Err(error) => Err(format!("a job takes no memory limit: {error}")),
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "the memory limit of a job")
    }
}

impl Plan {
    /// Puts the limit on this keeper's job, whose first process has not run yet.
    pub fn apply(self, _: &str, limit_bytes: u64, _: ProcessId) -> io::Result<KernelCap> {
        let keeper = process::own_id()?;
        limit(&Job::of(keeper).ok_or_else(|| io::Error::other("the command is in no job"))?, limit_bytes)?;
        Ok(KernelCap { keeper })
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct KernelCap {
    keeper: ProcessId,
}

impl KernelCap {
    /// How many members have been refused memory, which few survive.
    pub fn oom_kills(&self) -> u64 {
        child::refused_count()
    }

    /// Frees whatever still runs under the cap. A job whose keeper was killed cannot be reached.
    pub fn remove(self) -> io::Result<()> {
        // With no flag left, this cannot undo a disarming that happens at the same moment.
        Job::of(self.keeper)
            .map_or(Ok(()), |job| job.change(|limits| limits.BasicLimitInformation.LimitFlags = 0))
    }
}

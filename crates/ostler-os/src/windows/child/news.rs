//! What a keeper hears of its children and its job.

use std::collections::{BTreeSet, VecDeque};
use std::io;
use std::os::windows::io::{AsHandle, AsRawHandle, OwnedHandle};
use std::ptr::null_mut;
use std::sync::Mutex;
use std::time::Duration;

use ostler_core::model::process::Exit;
use windows_sys::Win32::Foundation::INVALID_HANDLE_VALUE;
use windows_sys::Win32::System::IO::{CreateIoCompletionPort, GetQueuedCompletionStatus};
use windows_sys::Win32::System::SystemServices::{
    JOB_OBJECT_MSG_JOB_MEMORY_LIMIT, JOB_OBJECT_MSG_NEW_PROCESS,
};
use windows_sys::Win32::System::Threading::GetExitCodeProcess;

use super::{Change, Changes};
use crate::system::alarm::Alarm;
use crate::system::job::Job;
use crate::system::{clock, lock, owned, process, wait};

/// The system does not promise to deliver a job's messages, so silence is news too.
const SILENCE: Duration = Duration::from_secs(2);
/// A process is announced before it can be read, so it is passed on again after this long.
const YOUTH: Duration = Duration::from_millis(100);
const MOST_NOTED: usize = 4096;

struct News {
    children: Vec<(u32, Alarm)>,
    is_fresh: bool,
    may_have_shrunk: bool,
    born: Vec<u32>,
    refused: BTreeSet<u32>,
}

static NEWS: Mutex<News> = Mutex::new(News {
    children: Vec::new(),
    is_fresh: false,
    may_have_shrunk: false,
    born: Vec::new(),
    refused: BTreeSet::new(),
});

pub fn watch(child: &impl AsHandle, pid: u32) -> io::Result<()> {
    let alarm = Alarm::once(child.as_handle().try_clone_to_owned()?)?;
    lock(&NEWS).children.push((pid, alarm));
    Ok(())
}

pub fn follow(job: &Job) -> io::Result<()> {
    // SAFETY: with these arguments it only makes a new port.
    let port = unsafe { owned(CreateIoCompletionPort(INVALID_HANDLE_VALUE, null_mut(), 0, 1)) }?;
    job.report_to(&port)?;
    std::thread::Builder::new().spawn(move || listen(&port)).map(drop)
}

fn listen(port: &OwnedHandle) {
    let mut young = VecDeque::new();
    loop {
        let patience = if young.is_empty() { SILENCE } else { YOUTH };
        let (mut message, mut subject) = (0, null_mut());
        // SAFETY: it only fills in the three numbers. The last is a pid here, and is never followed.
        let is_message = unsafe {
            GetQueuedCompletionStatus(
                port.as_raw_handle(),
                &mut message,
                &mut 0,
                &mut subject,
                patience.as_millis() as u32,
            )
        } != 0;
        let pid = subject.addr() as u32;
        let is_for_us = is_message && !(message == JOB_OBJECT_MSG_JOB_MEMORY_LIMIT && has_nearer_cap(pid));
        let mut news = lock(&NEWS);
        match message {
            _ if !is_for_us => news.may_have_shrunk = true,
            JOB_OBJECT_MSG_NEW_PROCESS if news.born.len() < MOST_NOTED => {
                news.born.push(pid);
                young.push_back((pid, clock::awake() + YOUTH));
            }
            JOB_OBJECT_MSG_JOB_MEMORY_LIMIT if news.refused.len() < MOST_NOTED => {
                news.refused.insert(pid);
            }
            _ => news.may_have_shrunk = true,
        }
        while let Some((pid, _)) = young.pop_front_if(|(_, due)| *due <= clock::awake()) {
            news.born.push(pid);
        }
        news.is_fresh = true;
        drop(news);
        wait::ring();
    }
}

/// A job's messages also go to the jobs around it.
fn has_nearer_cap(pid: u32) -> bool {
    let around = process::with_pid(pid).map(|it| process::keepers_around(it.id)).unwrap_or_default();
    let mut nearer = around.iter().take_while(|(keeper, _)| keeper.id.pid != std::process::id());
    nearer.any(|(_, job)| job.limits().is_ok_and(|limits| limits.JobMemoryLimit > 0))
}

pub fn has_change() -> bool {
    let news = lock(&NEWS);
    news.is_fresh || news.children.iter().any(|(_, alarm)| alarm.has_fired())
}

pub fn take_change() -> bool {
    let mut news = lock(&NEWS);
    let ended = news.children.iter().filter(|(_, alarm)| alarm.take()).count();
    std::mem::take(&mut news.is_fresh) || ended > 0
}

pub fn refused_count() -> u64 {
    lock(&NEWS).refused.len() as u64
}

pub fn take() -> Changes {
    let mut news = lock(&NEWS);
    let ended = news.children.extract_if(.., |(_, alarm)| process::has_ended(&alarm.handle));
    let change = |(pid, alarm): (u32, Alarm)| {
        let mut code = 0;
        // SAFETY: it only fills in the number.
        unsafe { GetExitCodeProcess(alarm.handle.as_raw_handle(), &mut code) };
        (pid, Change::Ended(Exit::Code(code.cast_signed())))
    };
    let by_pid: Vec<_> = ended.map(change).collect();
    Changes {
        has_news: std::mem::take(&mut news.may_have_shrunk) || !by_pid.is_empty(),
        by_pid,
        has_children: !news.children.is_empty(),
        exposed: std::mem::take(&mut news.born),
    }
}

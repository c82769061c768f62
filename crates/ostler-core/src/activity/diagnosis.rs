//! Working out whether a quiet job is blocked, and on what.
//!
//! Silence proves nothing, so this looks for a wait that the job cannot end by itself. Every process is
//! first taken to be stuck. One that has a way on is struck off, and so in turn is whatever waits for it.

use std::cell::OnceCell;
use std::time::Duration;

use super::Finding;
use super::cause::Cause;
use super::sight::{End, Lock, Sight, Wait};
use crate::model::process::Process;

/// A keeper does nothing else meanwhile.
const MAX_PROCESSES: usize = 256;
/// The longest that SQLite sleeps between two tries of a lock.
const RETRY: Duration = Duration::from_millis(100);
/// A parent that sleeps no longer than this at a time is polling for its child.
const POLL: Duration = Duration::from_secs(2);
const SHELLS: [&str; 6] = ["sh", "bash", "dash", "zsh", "ksh", "fish"];

struct Member<'a> {
    process: &'a Process,
    waits: Vec<Wait>,
    ends: OnceCell<Vec<End>>,
    /// The places of the members above it.
    ancestors: Vec<usize>,
}

struct Job<'a, S> {
    sight: &'a S,
    members: Vec<Member<'a>>,
    /// The processes outside the job that hold its pipes, once that has been looked into.
    outsiders: Vec<(Process, End)>,
}

/// `processes` has parents before their children.
pub fn diagnose(sight: &impl Sight, processes: &[Process]) -> Finding {
    if processes.len() > MAX_PROCESSES {
        return Finding::Nothing;
    }
    let mut job = Job { sight, members: Vec::new(), outsiders: Vec::new() };
    for process in processes {
        let parent = job.members.iter().position(|it| it.process.id.pid == process.parent);
        let ancestors = parent.map(|at| [&job.members[at].ancestors[..], &[at]].concat()).unwrap_or_default();
        job.members.push(Member { process, waits: sight.waits(process), ends: OnceCell::new(), ancestors });
    }
    let mut cause = job.cause();
    // Searching the whole machine is costly, so it is done only where it could change the answer.
    if matches!(cause, Some((_, Cause::Pipe { .. } | Cause::Semaphore))) {
        job.find_outsiders();
        cause = job.cause();
    }
    let is_runnable = job.members.iter().any(|member| member.waits.contains(&Wait::Processor));
    match cause {
        Some((process, cause)) => Finding::Blocked(cause.in_words(process)),
        None if is_runnable => Finding::Runnable,
        None => Finding::Nothing,
    }
}

impl<'a, S: Sight> Job<'a, S> {
    fn cause(&self) -> Option<(&'a Process, Cause)> {
        let places = || 0..self.members.len();
        let own: Vec<Option<Cause>> = places().map(|at| self.own_cause(at)).collect();
        let mut stuck = vec![true; own.len()];
        while let Some(at) =
            places().find(|at| stuck[*at] && own[*at].is_none() && self.can_go_on(*at, &stuck))
        {
            stuck[at] = false;
        }
        let causes = own.into_iter().enumerate().filter(|(at, _)| stuck[*at]);
        let causes = causes.filter_map(|(at, own)| Some((at, own.or_else(|| self.shared_cause(at))?)));
        let (at, cause) = causes.min_by_key(|(_, cause)| cause.rank())?;
        // A server that can answer is doing its job, whatever its helpers wait for.
        let serves = |at: usize| {
            let Member { process, waits, .. } = &self.members[at];
            (!stuck[at] || (!process.is_stopped && waits.contains(&Wait::Other)))
                && self.sight.listens(process)
        };
        (!places().any(serves)).then_some((self.members[at].process, cause))
    }

    /// What blocks a process whatever the others wait for, unless one of them has a next step in sight.
    fn own_cause(&self, at: usize) -> Option<Cause> {
        let Member { process, waits, .. } = &self.members[at];
        let of_lock = waits.iter().enumerate().find_map(|(thread, wait)| match wait {
            Wait::FileLock(file) => {
                Some(Cause::Lock { file: file.clone(), holder: self.holder(process, file) })
            }
            Wait::Sleep(length) if thread == 0 && *length <= RETRY => self.retried_lock(at),
            _ => None,
        });
        if of_lock.is_some() || process.is_ostler() || self.has_help_coming(at) {
            return of_lock;
        }
        if process.is_stopped {
            return Some(Cause::Stopped);
        }
        // A thread that only attends to commands from outside may wait for ever.
        let is_main_asleep = matches!(waits.first(), Some(Wait::Sleep(_) | Wait::SleepUntil(_)));
        waits.iter().enumerate().filter(|_| !is_main_asleep).find_map(|(thread, wait)| match wait {
            Wait::Partner(end) => Some(Cause::Partner(end.clone())),
            Wait::Terminal if thread == 0 && !self.is_prompt(process) => Some(Cause::Terminal),
            Wait::Pipe(end) if thread == 0 => {
                let mut peers = self.peers(end).peekable();
                let waits_for_outsider = end.has_path() && self.peers(end).all(|peer| peer == at);
                // A parent that leaves its child's output unread is waiting for the child to end.
                let is_unread = end.writes
                    && self.outsider(end).is_none()
                    && peers.peek().is_some()
                    && peers.all(|peer| self.members[at].ancestors.contains(&peer));
                (waits_for_outsider || is_unread).then(|| self.pipe_cause(at, end))
            }
            _ => None,
        })
    }

    /// Whether another process of the job is on its way through a script, and may come to end this one's wait.
    fn has_help_coming(&self, at: usize) -> bool {
        self.members.iter().enumerate().filter(|(other, _)| *other != at).any(|(other, member)| {
            let is_above = self.members[at].ancestors.contains(&other);
            let has_next_step = |wait: &Wait| match wait {
                Wait::Sleep(length) | Wait::SleepUntil(length) => !is_above || *length > POLL,
                Wait::Processor => !is_above,
                _ => false,
            };
            // A front stands for a command that has a lease of its own, and is out of sight here.
            member.process.is_ostler()
                || (!member.process.is_stopped && member.waits.iter().any(has_next_step))
        })
    }

    fn can_go_on(&self, at: usize, stuck: &[bool]) -> bool {
        let Member { process, waits, .. } = &self.members[at];
        let all_stuck = |places: Vec<usize>| !places.is_empty() && places.iter().all(|at| stuck[*at]);
        let those = |is_wanted: &dyn Fn(&Member) -> bool| -> Vec<usize> {
            (0..stuck.len()).filter(|at| is_wanted(&self.members[*at])).collect()
        };
        let is_hopeless = |wait: &Wait| match wait {
            Wait::Child(pid) => all_stuck(those(&|it| {
                it.process.parent == process.id.pid && pid.is_none_or(|pid| pid == it.process.id.pid)
            })),
            Wait::Pipe(end) => {
                let peers: Vec<usize> = self.peers(end).collect();
                // That is how a program with threads waits for a signal.
                let is_own_pipe = waits.len() > 1 && peers == [at];
                !is_own_pipe && self.outsider(end).is_none() && all_stuck(peers)
            }
            // A parent may have nothing left to do but stay, while its children work.
            Wait::Thread => those(&|it| it.ancestors.contains(&at)).iter().all(|below| stuck[*below]),
            Wait::Semaphore => !stuck.contains(&false),
            _ => false,
        };
        waits.is_empty() || !waits.iter().all(is_hopeless) || self.has_help_coming(at)
    }

    /// For a process that is stuck only because others are too.
    fn shared_cause(&self, at: usize) -> Option<Cause> {
        let waits = &self.members[at].waits;
        if waits.iter().all(|wait| *wait == Wait::Thread) {
            return Some(Cause::Deadlock { threads: waits.len() });
        }
        waits.iter().find_map(|wait| match wait {
            Wait::Semaphore => Some(Cause::Semaphore),
            Wait::Pipe(end) => Some(self.pipe_cause(at, end)),
            _ => None,
        })
    }

    fn pipe_cause(&self, at: usize, end: &End) -> Cause {
        let peer = self.peers(end).min_by_key(|peer| *peer == at).map(|peer| self.members[peer].process);
        Cause::Pipe { end: end.clone(), holder: self.outsider(end).or(peer).cloned() }
    }

    fn ends(&self, at: usize) -> &[End] {
        self.members[at].ends.get_or_init(|| self.sight.ends(self.members[at].process))
    }

    /// The members that hold the other end of a pipe.
    fn peers(&self, end: &End) -> impl Iterator<Item = usize> {
        (0..self.members.len()).filter(move |at| self.ends(*at).iter().any(|other| faces(end, other)))
    }

    fn outsider(&self, end: &End) -> Option<&Process> {
        self.outsiders.iter().find(|(_, other)| faces(end, other)).map(|(process, _)| process)
    }

    fn find_outsiders(&mut self) {
        let waits = || self.members.iter().flat_map(|member| &member.waits);
        let is_awaited = |other: &End| waits().any(|it| matches!(it, Wait::Pipe(end) if faces(end, other)));
        let mut found = Vec::new();
        for process in self.sight.everyone() {
            if self.members.iter().all(|member| member.process.id != process.id) {
                let ends = self.sight.ends(&process).into_iter().filter(is_awaited);
                found.extend(ends.map(|end| (process.clone(), end)));
            }
        }
        self.outsiders = found;
    }

    /// The waiter itself comes last, since it may hold another part of the file.
    fn holder(&self, waiter: &Process, file: &str) -> Option<Process> {
        let holds = |process: &Process| self.sight.lock_on(process, file).is_some();
        let among = |all: Vec<Process>| all.into_iter().find(|it| it.id != waiter.id && holds(it));
        among(self.sight.lockers())
            .or_else(|| among(self.sight.everyone()))
            .or_else(|| holds(waiter).then(|| waiter.clone()))
    }

    /// A file that it has open for writing, and that another process has locked for itself.
    fn retried_lock(&self, at: usize) -> Option<Cause> {
        let is_file = |end: &&End| end.writes && end.has_path() && !end.file.starts_with("/dev/");
        let files: Vec<&End> = self.ends(at).iter().filter(is_file).collect();
        let lockers = if files.is_empty() { Vec::new() } else { self.sight.lockers() };
        let waiter = self.members[at].process;
        lockers.into_iter().filter(|it| it.id != waiter.id).find_map(|holder| {
            let is_exclusive =
                |process, end: &End| self.sight.lock_on(process, &end.file) == Some(Lock::Exclusive);
            // A lock that it has inherited is its own too.
            let end = files.iter().find(|end| is_exclusive(&holder, end) && !is_exclusive(waiter, end))?;
            Some(Cause::Lock { file: end.file.clone(), holder: Some(holder.clone()) })
        })
    }

    /// A shell that waits for its next command is idle.
    fn is_prompt(&self, process: &Process) -> bool {
        SHELLS.contains(&process.name.as_str()) && {
            let arguments = self.sight.arguments(process);
            arguments.iter().any(|word| word == "-i")
                || arguments.iter().skip(1).all(|it| it.starts_with('-'))
        }
    }
}

fn faces(end: &End, other: &End) -> bool {
    end.file == other.file && end.writes != other.writes
}

//! What a blocked process waits for, in words. Another process is named only by its program and pid.

use super::sight::End;
use crate::model::process::{Named, Process};
use crate::text;

const MAX_PATH_CHARS: usize = 160;

#[derive(Debug)]
pub enum Cause {
    Lock { file: String, holder: Option<Process> },
    Stopped,
    Terminal,
    Partner(End),
    Deadlock { threads: usize },
    Semaphore,
    Pipe { end: End, holder: Option<Process> },
}

impl Cause {
    /// The lowest is nearest to the root, where several processes are stuck.
    pub fn rank(&self) -> u8 {
        match self {
            Self::Lock { .. } => 0,
            Self::Stopped | Self::Terminal | Self::Partner(_) => 1,
            Self::Pipe { end, .. } if end.has_path() && !end.writes => 2,
            Self::Deadlock { .. } => 3,
            Self::Semaphore => 4,
            Self::Pipe { end, .. } => 5 + u8::from(!end.writes),
        }
    }

    pub fn in_words(&self, waiter: &Process) -> String {
        let who = name(waiter);
        let other = |holder: &Option<Process>| match holder {
            Some(holder) if holder.id == waiter.id => "it".to_owned(),
            Some(holder) => name(holder),
            None => "a process out of sight".to_owned(),
        };
        match self {
            Self::Lock { file, holder } => {
                format!("{who} waits for a lock on {}, which {} holds.", path(file), other(holder))
            }
            Self::Stopped => format!("{who} was stopped by a signal, and waits for SIGCONT."),
            Self::Terminal => format!("{who} waits for input from its terminal."),
            Self::Partner(End { file, writes }) => {
                let (own, wanted) = if *writes { ("write to", "reading") } else { ("read from", "writing") };
                format!(
                    "{who} waits to {own} the FIFO {}, which no process has open for {wanted}.",
                    path(file)
                )
            }
            Self::Deadlock { threads: 1 } => {
                format!(
                    "{who} waits for a lock or an event, and has no other thread that could end the wait."
                )
            }
            Self::Deadlock { threads } => {
                format!("{who} is in a deadlock, in which its {threads} threads all wait for each other.")
            }
            Self::Semaphore => {
                format!("{who} waits for a lock in shared memory, and no process of the job can release it.")
            }
            Self::Pipe { end, holder } => {
                let pipe =
                    if end.has_path() { format!("the FIFO {}", path(&end.file)) } else { "a pipe".into() };
                let (wanted, verb) =
                    if end.writes { ("room in", "read") } else { ("input from", "write to") };
                format!(
                    "{who} waits for {wanted} {pipe}, which {} holds open and does not {verb}.",
                    other(holder)
                )
            }
        }
    }
}

fn name(process: &Process) -> String {
    let Named { pid, name } = process.into();
    format!("{} (pid {pid})", text::printable(&name))
}

fn path(file: &str) -> String {
    text::shorten(&text::printable(&text::label(file)), MAX_PATH_CHARS)
}

//! Setting priorities through a resumer, which gives them all back when its input ends, as it does if the daemon dies.
//!
//! A change can take seconds, so a thread of the daemon's talks to that process, one list at a time.

use std::collections::BTreeMap;
use std::io::{self, BufRead, Read, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver, SyncSender, TrySendError};

use ostler_core::model::event::Subject;
use ostler_core::model::process::{ProcessId, RESUMER_NAME};
use ostler_os::priority::Priority;
use ostler_os::{detach, process, signal};

use crate::state::journal;

/// An attempt that fails has waited for about a second.
const LAST_ATTEMPTS: usize = 60;

/// The members of each group that is to have a low priority. A group with none gets its priority back.
pub type Low = BTreeMap<u32, Vec<ProcessId>>;

#[derive(Default)]
pub struct Priorities {
    resumer: Option<SyncSender<Low>>,
}

impl Priorities {
    pub fn are_any_low(&self) -> bool {
        self.resumer.is_some()
    }

    /// A group that was in the last list and is not in this one gets its priority back too.
    pub fn set(&mut self, low: Low) {
        if low.is_empty() {
            self.resumer = None;
        } else if let Some(resumer) = self.resumer.take().or_else(start) {
            // One that is behind gets the list of the next look.
            let has_gone = matches!(resumer.try_send(low), Err(TrySendError::Disconnected(_)));
            self.resumer = (!has_gone).then_some(resumer);
        }
    }
}

fn start() -> Option<SyncSender<Low>> {
    let (sender, lists) = mpsc::sync_channel(1);
    let run = move || match detach::start_companion(&["daemon", "yield"], Stdio::piped()) {
        Ok(resumer) => talk(resumer, lists),
        Err(error) => journal::fault(Subject::NONE, format_args!("cannot start a resumer: {error}")),
    };
    signal::with_all_blocked(|| std::thread::Builder::new().spawn(run)).ok().map(|_| sender)
}

fn talk(mut resumer: Child, lists: Receiver<Low>) {
    let mut at_stake = BTreeMap::new();
    for low in lists {
        at_stake.extend(low.keys().map(|group| (*group, Priority::of(*group))));
        if exchange(&mut resumer, &low).is_err() {
            break;
        }
        at_stake.retain(|group, _| low.contains_key(group));
    }
    if !resumer.wait().is_ok_and(|status| status.success()) {
        restore_all(at_stake);
    }
}

fn exchange(resumer: &mut Child, low: &Low) -> io::Result<()> {
    let (input, output) =
        resumer.stdin.as_mut().zip(resumer.stdout.as_mut()).ok_or(io::ErrorKind::BrokenPipe)?;
    input.write_all((serde_json::to_string(low)? + "\n").as_bytes())?;
    output.read_exact(&mut [0])
}

fn restore_all(mut groups: BTreeMap<u32, Priority>) {
    for _ in 0..LAST_ATTEMPTS {
        groups.retain(|_, priority| !priority.restore());
    }
}

/// The resumer's own end.
pub fn keep_watch() {
    process::set_own_name(RESUMER_NAME);
    let mut groups = BTreeMap::new();
    let lines = io::stdin().lock().lines().map_while(Result::ok);
    for low in lines.map_while(|line| serde_json::from_str::<Low>(&line).ok()) {
        for group in low.keys() {
            groups.entry(*group).or_insert_with(|| Priority::of(*group));
        }
        let members_of = |group: &u32| low.get(group).filter(|members| !members.is_empty());
        groups.retain(|group, priority| members_of(group).is_some() || !priority.restore());
        for (group, priority) in &mut groups {
            members_of(group).into_iter().for_each(|members| priority.lower(members));
        }
        let _ = io::stdout().write_all(b"\n");
    }
    restore_all(groups);
}

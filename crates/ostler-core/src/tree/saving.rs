//! Telling which members are still saving when their grace period is over.

use std::collections::HashMap;
use std::time::Duration;

use crate::model::process::{Process, ProcessId};
use crate::model::time::Awake;
use crate::tree::kin::Kin;
use crate::tree::lingering::Staying;
use crate::tree::scan::Table;

const LONGEST: Duration = Duration::from_secs(90);
/// One that has written nothing for this long is done, or stuck.
const QUIET: Duration = Duration::from_secs(3);
/// An idle server's timers take longer than [`QUIET`] to use this much of a processor.
const LEAST_WORK: Duration = Duration::from_millis(50);

#[derive(Debug, Clone, Default)]
pub struct Saving {
    seen: HashMap<ProcessId, Seen>,
}

#[derive(Debug, Clone, Copy)]
struct Seen {
    writes: u64,
    cpu_time: Duration,
    wrote_at: Option<Awake>,
    /// Of the tree that it was in.
    top: ProcessId,
}

impl Saving {
    /// The whole trees in which a handler of TERM, or something beneath one, is writing files. A line in a log
    /// before `answered` is only an answer to the signal, which came at `asked`.
    pub fn look(
        &mut self,
        table: &impl Table,
        members: &[Process],
        handles_term: impl Fn(ProcessId) -> bool,
        (asked, answered): (Awake, Awake),
        now: Awake,
    ) -> Staying {
        let (kin, mut earlier) = (Kin::of(members), std::mem::take(&mut self.seen));
        let senses = table.senses();
        for member in kin.beneath(|member| now < asked + LONGEST && handles_term(member.id)) {
            let writes = senses.file_writes(member.id);
            let before = earlier.remove(&member.id).unwrap_or(Seen {
                writes,
                cpu_time: member.cpu_time,
                wrote_at: None,
                top: member.id,
            });
            // A flush to the disk shows no progress, and neither does working out what to write next.
            let has_computed = member.cpu_time >= before.cpu_time + LEAST_WORK;
            let is_busy = has_computed || senses.manner(member.id).waits_for_disk;
            let is_writing = writes != before.writes || (is_busy && senses.has_file_open(member.id));
            let wrote_at = if is_writing && now >= answered { Some(now) } else { before.wrote_at };
            let cpu_time = if has_computed { member.cpu_time } else { before.cpu_time };
            self.seen.insert(member.id, Seen { writes, cpu_time, wrote_at, top: kin.top(member) });
        }
        let is_recent = |it: &Seen| it.wrote_at.is_some_and(|at| now < (at + QUIET).min(asked + LONGEST));
        // A writer that has ended may have left the last step to its parent, and a look can miss one.
        self.seen.extend(earlier.into_iter().filter(|(_, it)| is_recent(it)));
        let tops: Vec<ProcessId> = self.seen.values().filter(|it| is_recent(it)).map(|it| it.top).collect();
        let staying = kin.beneath(|member| tops.contains(&member.id));
        let writer = staying.iter().find(|it| self.seen.get(&it.id).is_some_and(is_recent));
        Staying {
            processes: staying.iter().map(|it| it.id).collect(),
            why: writer
                .or(staying.first())
                .map(|it| format!("{} is still saving", table.named(it).in_words())),
        }
    }
}

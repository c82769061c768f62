//! Telling which members are still saving when their grace period is over.

use std::collections::HashMap;
use std::time::Duration;

use crate::model::process::{Process, ProcessId};
use crate::model::time::Awake;
use crate::tree::kin::Kin;
use crate::tree::lingering::{Staying, named};
use crate::tree::senses::Senses;

const LONGEST: Duration = Duration::from_secs(90);
/// One that has written nothing for this long is done, or stuck.
const QUIET: Duration = Duration::from_secs(3);

#[derive(Debug, Clone, Default)]
pub struct Saving {
    /// What [`Senses::file_writes`] last gave for each, and when that last changed.
    writes: HashMap<ProcessId, (u64, Option<Awake>)>,
}

impl Saving {
    /// The whole trees in which a handler of TERM, or something beneath one, is writing files. A line in a log
    /// before `answered` is only an answer to the signal, which came at `asked`.
    pub fn look(
        &mut self,
        senses: &dyn Senses,
        members: &[Process],
        handles_term: impl Fn(ProcessId) -> bool,
        (asked, answered): (Awake, Awake),
        now: Awake,
    ) -> Staying {
        let (kin, mut earlier) = (Kin::of(members), std::mem::take(&mut self.writes));
        let mut writers = Vec::new();
        for member in kin.beneath(|member| now < asked + LONGEST && handles_term(member.id)) {
            let writes = senses.file_writes(member.id);
            let (before, wrote_at) = earlier.remove(&member.id).unwrap_or((writes, None));
            // A flush to the disk shows no progress.
            let is_writing = writes != before || senses.manner(member.id).waits_for_disk;
            let wrote_at = if is_writing && now >= answered { Some(now) } else { wrote_at };
            self.writes.insert(member.id, (writes, wrote_at));
            writers.extend(wrote_at.filter(|at| now < *at + QUIET).map(|_| member));
        }
        let tops: Vec<ProcessId> = writers.iter().map(|writer| kin.top(writer)).collect();
        Staying {
            processes: kin.beneath(|member| tops.contains(&member.id)).iter().map(|it| it.id).collect(),
            why: writers.first().map(|writer| format!("{} is still saving", named(writer))),
        }
    }
}

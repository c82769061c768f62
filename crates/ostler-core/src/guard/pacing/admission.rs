//! When a command that is known to be large may start.

use super::job::{Job, Phase};
use super::room::Promises;
use super::{LONGEST_HOLD, Pacer, REST, Room, STALL};
use crate::model::time::Awake;
use crate::text;

/// After so many have passed it, room is saved up for a command.
pub const MAX_OVERTAKEN: u32 = 4;

impl Pacer {
    /// A session gets one ticket in each round, so sessions take turns however much each has queued.
    pub(super) fn next_ticket(&self, session: &str) -> u64 {
        let own = self.jobs.iter().filter(|job| job.session == session).map(|job| job.ticket);
        own.fold(self.round, u64::max) + 1
    }

    /// Starts those that may start, and gives the others in their order.
    pub(super) fn admit(&mut self, machine: Room, now: Awake) -> Vec<usize> {
        let mut queue: Vec<usize> = (0..self.jobs.len()).filter(|at| !self.jobs[*at].has_started()).collect();
        queue.sort_by_key(|at| self.jobs[*at].ticket);
        let mut promised = Promises::default();
        for job in self.jobs.iter().filter(|job| job.has_started()) {
            promised.add(job, machine, standing_claim(job, machine, now));
        }
        let mut waiting = Vec::new();
        for at in queue {
            let job = &self.jobs[at];
            let Phase::Waiting { since, overtaken } = job.phase else { continue };
            let claim = job.claim(machine);
            let fits = |room: Room| promised.of(room).saturating_add(claim) <= room.spare;
            let is_its_turn = job.rooms(machine).all(|room| fits(room) || self.is_deserted(room, now));
            let starts = is_its_turn || claim == 0 || job.is_exempt || now >= since + LONGEST_HOLD;
            if starts || overtaken >= MAX_OVERTAKEN {
                promised.add(job, machine, claim);
            }
            if !starts {
                waiting.push(at);
                continue;
            }
            let job = &mut self.jobs[at];
            job.run(now);
            job.is_assured = is_its_turn;
            job.warning =
                job.rooms(machine).find(|room| claim > room.available).map(|room| too_large(claim, room));
            if claim > 0 {
                self.round = self.round.max(job.ticket);
                waiting.iter().for_each(|at| overtake(&mut self.jobs[*at], &mut promised, machine));
            }
        }
        waiting
    }

    /// Whether no wait would make more of this room.
    fn is_deserted(&self, room: Room, now: Awake) -> bool {
        !self.jobs.iter().any(|job| room.contains(job) && job.is_worth_waiting_for(REST, room, now))
    }
}

fn overtake(job: &mut Job, promised: &mut Promises, machine: Room) {
    if let Phase::Waiting { overtaken, .. } = &mut job.phase {
        *overtaken += 1;
        if *overtaken == MAX_OVERTAKEN {
            promised.add(job, machine, job.claim(machine));
        }
    }
}

/// A known command may well rest before it allocates. A guess holds only while the command is at work.
fn standing_claim(job: &Job, room: Room, now: Awake) -> u64 {
    let patience = if job.known_peak().is_some() { REST } else { STALL };
    if job.is_active(patience, now) { job.claim(room) } else { 0 }
}

fn too_large(claim: u64, room: Room) -> String {
    format!(
        "this command took {} in an earlier run, and only {} is available; other large commands wait for it, \
         and it is stopped if memory runs out",
        text::size(claim),
        text::size(room.available)
    )
}

//! When a command that is known to be large may start.

use super::job::{Job, Phase};
use super::{LONGEST_HOLD, Pacer, REST, Room, STALL};
use crate::text;
use crate::time::Awake;

/// After so many have passed it, room is saved up for a command.
pub const MAX_OVERTAKEN: u32 = 4;

impl Pacer {
    /// A session gets one ticket in each round, so sessions take turns however much each has queued.
    pub(super) fn next_ticket(&self, session: &str) -> u64 {
        let own = self.jobs.iter().filter(|job| job.session == session).map(|job| job.ticket);
        own.fold(self.round, u64::max) + 1
    }

    /// Starts those that may start, and gives the others in their order.
    pub(super) fn admit(&mut self, room: Room, now: Awake) -> Vec<usize> {
        let mut queue: Vec<usize> = (0..self.jobs.len()).filter(|at| !self.jobs[*at].has_started()).collect();
        queue.sort_by_key(|at| self.jobs[*at].ticket);
        let started = self.jobs.iter().filter(|job| job.has_started());
        let mut promised = started.map(|job| standing_claim(job, room, now)).fold(0, u64::saturating_add);
        let mut is_alone = !self.jobs.iter().any(|job| job.is_worth_waiting_for(REST, room, now));
        let mut saved_up: u64 = 0;
        let mut waiting = Vec::new();
        for at in queue {
            let job = &mut self.jobs[at];
            let Phase::Waiting { since, overtaken } = job.phase else { continue };
            let claim = job.claim(room);
            let fits = promised.saturating_add(saved_up).saturating_add(claim) <= room.spare;
            if !(fits || is_alone || claim == 0 || job.is_exempt || now >= since + LONGEST_HOLD) {
                if overtaken >= MAX_OVERTAKEN {
                    saved_up = saved_up.saturating_add(claim);
                }
                waiting.push(at);
                continue;
            }
            job.run(now);
            job.is_assured = fits || is_alone;
            job.warning = (claim > room.available).then(|| too_large(claim, room));
            if claim > 0 {
                (promised, is_alone) = (promised.saturating_add(claim), false);
                self.round = self.round.max(job.ticket);
                saved_up = saved_up.saturating_add(self.overtake(&waiting, room));
            }
        }
        waiting
    }

    /// Gives the claims of those that may not be overtaken again.
    fn overtake(&mut self, waiting: &[usize], room: Room) -> u64 {
        let mut claims: u64 = 0;
        for at in waiting {
            let job = &mut self.jobs[*at];
            if let Phase::Waiting { overtaken, .. } = &mut job.phase {
                *overtaken += 1;
                if *overtaken == MAX_OVERTAKEN {
                    claims = claims.saturating_add(job.claim(room));
                }
            }
        }
        claims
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

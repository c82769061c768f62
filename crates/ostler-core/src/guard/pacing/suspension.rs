//! Which of the commands that have started may go on growing.

use super::job::{Job, Phase};
use super::room::Promises;
use super::{LONGEST_HOLD, Pacer, REST, Room, STALL};
use crate::model::time::Awake;

/// No guess suspends anything until commands have taken this part of what was available. On a large machine the
/// reserve can be most of that, and a guess would hold back what fits easily.
const EARLY_SHARE: u64 = 3;

impl Pacer {
    /// Suspends and resumes, and gives the suspended in their order.
    pub(super) fn take_turns(&mut self, machine: Room, now: Awake) -> Vec<usize> {
        let mut line: Vec<usize> = (0..self.jobs.len()).filter(|at| self.jobs[*at].has_started()).collect();
        line.iter().for_each(|at| age(&mut self.jobs[*at], machine, now));
        line.sort_by_key(|at| seniority(&self.jobs[*at]));

        let (mut promised, mut leaders) = (Promises::default(), Vec::new());
        let [held, known] = self.taken(machine, now);
        for at in &line {
            let job = &mut self.jobs[*at];
            let claim = live_claim(job, machine, now);
            let is_early = |room: Room| {
                let taken = held.of(room) + known.of(room);
                room.spare >= room.small + known.of(room)
                    && taken * EARLY_SHARE < room.available + held.of(room)
            };
            let is_short = |room: &Room| {
                promised.of(*room).saturating_add(claim) > limit(job, *room)
                    && !(job.phase == Phase::Running && is_early(*room))
            };
            let short: Vec<Room> = job.rooms(machine).filter(is_short).collect();
            if short.is_empty() || !may_be_held(job, machine) {
                job.run(now);
            } else if short.iter().any(|room| promised.of(*room) >= room.small) {
                suspend(job, now);
            } else {
                leaders.push((*at, short));
            }
            promised.add(job, machine, claim);
        }
        // The youngest first, so that of two which could wait for each other the older goes on.
        for (at, short) in leaders.into_iter().rev() {
            match short.into_iter().any(|room| self.had_better_wait(at, room, now)) {
                true => suspend(&mut self.jobs[at], now),
                false => self.jobs[at].run(now),
            }
        }
        line.retain(|at| self.jobs[*at].phase != Phase::Running);
        line
    }

    /// What the large commands that are at work hold, and what the known ones among them are still to take.
    fn taken(&self, machine: Room, now: Awake) -> [Promises; 2] {
        let [mut held, mut known] = [Promises::default(), Promises::default()];
        for job in
            self.jobs.iter().filter(|it| it.has_started() && it.is_large(machine) && it.is_active(STALL, now))
        {
            held.add(job, machine, job.growth.held);
            known.add(job, machine, job.known_peak().map_or(0, |_| job.claim(machine)));
        }
        [held, known]
    }

    /// For a command that takes nothing from older commands, but may not fit until another has ended.
    fn had_better_wait(&self, at: usize, room: Room, now: Awake) -> bool {
        let job = &self.jobs[at];
        let mut others = self
            .jobs
            .iter()
            .filter(|other| other.id != job.id && room.contains(other) && other.phase == Phase::Running);
        let brink = if job.phase == Phase::Running { room.small } else { 2 * room.small };
        let span = match job.known_peak() {
            _ if room.spare < brink => REST,
            Some(_) => STALL,
            None => return false,
        };
        others.any(|other| other.growth.held >= room.small && other.is_worth_waiting_for(span, room, now))
    }
}

fn age(job: &mut Job, room: Room, now: Awake) {
    let has_claim = live_claim(job, room, now) >= job.small(room);
    job.claims_since = has_claim.then(|| job.claims_since.unwrap_or(now));
    if let Phase::Suspended { since } = job.phase {
        job.is_exempt |= job.suspended_for + now.saturating_sub(since) >= LONGEST_HOLD;
    }
}

fn live_claim(job: &Job, room: Room, now: Awake) -> u64 {
    if job.is_active(STALL, now) { job.claim(room) } else { 0 }
}

/// What cannot be suspended comes first, then what is sure to fit, then the rest by age.
fn seniority(job: &Job) -> (bool, bool, Option<Awake>) {
    (!job.is_exempt, !(job.is_assured && job.known_peak().is_some()), job.claims_since)
}

/// One that has stopped growing is best left to finish.
fn may_be_held(job: &Job, room: Room) -> bool {
    let grows = job.growth.is_growing && job.growth.held >= job.small(room);
    job.is_counted && !job.is_exempt && (grows || job.phase != Phase::Running)
}

/// A running command gets some slack, so that noise in the readings does not stop and start it.
fn limit(job: &Job, room: Room) -> u64 {
    if job.phase == Phase::Running && room.spare > 0 { room.spare + room.small / 2 } else { room.spare }
}

fn suspend(job: &mut Job, now: Awake) {
    if job.phase == Phase::Running {
        job.phase = Phase::Suspended { since: now };
    }
}

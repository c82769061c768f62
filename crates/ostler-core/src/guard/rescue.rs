//! Stopping a runaway before the machine thrashes, and only if it is one of ours.

use std::time::Duration;

use super::members::{self, Scale, Snapshots, lineage};
use super::rules::Rules;
use super::size_history::{Mark, SizeHistory};
use super::victim::{self, MemoryStop, Victim};
use super::{is_telling_move, pause};
use crate::guard::memory::Reading;
use crate::model::lease::{Reason, Stop};
use crate::model::process::ProcessId;
use crate::model::time::Awake;
use crate::text;
use crate::tree::snapshot::World;

const MIB: u64 = 1 << 20;
/// An agent is a person's conversation. It is stopped only if it holds this share of the machine.
const AGENT_SHARE: u64 = 4;
const NEAR_BYTES: u64 = 1024 * MIB;
/// A tree counts as still growing from this part of the least growth.
const STILL_GROWING_SHARE: u64 = 16;

/// For the machine, or for one cgroup.
#[derive(Debug, Default)]
pub struct Rescue {
    history: SizeHistory,
    available_at_glance: u64,
    last_reading: (u64, Awake),
}

/// Less growth than this is never the cause.
fn least_growth(reading: &Reading) -> u64 {
    (reading.total_bytes / 64).clamp(16 * MIB, 64 * MIB)
}

fn is_needed(reading: &Reading, rules: &Rules) -> bool {
    reading.available_bytes < rules.rescue_free.bytes(reading.total_bytes)
}

/// Whether a burst could make a rescue necessary within a moment.
pub fn is_near(reading: &Reading, rules: &Rules) -> bool {
    let line = rules.rescue_free.bytes(reading.total_bytes);
    line > 0 && reading.available_bytes.saturating_sub(line) < NEAR_BYTES
}

/// Whether memory has moved at all, since a look at which so much was available.
pub fn has_moved(was_available: u64, reading: &Reading) -> bool {
    was_available.abs_diff(reading.available_bytes) >= least_growth(reading) / 4
}

/// Whether the processes are worth a look, after one at which so much was available.
pub fn is_look_due(was_available: u64, reading: &Reading, rules: &Rules) -> bool {
    let headroom = reading.available_bytes.saturating_sub(rules.rescue_free.bytes(reading.total_bytes));
    is_needed(reading, rules)
        || (has_moved(was_available, reading)
            && is_telling_move(was_available, reading.available_bytes, headroom))
}

/// How long memory that stands still need not be read, after a look that cost `work`.
pub fn usual_pause(reading: &Reading, rules: &Rules, longest: Duration, work: Duration) -> Duration {
    let (line, available) = (rules.rescue_free.bytes(reading.total_bytes), reading.available_bytes);
    // Around the line, some overshoot is the price of not spinning on a machine that always sits there.
    let headroom = available.saturating_sub(line).max((available / 4).min(128 * MIB));
    pause(if line == 0 { u64::MAX } else { headroom }, longest, work)
}

/// Whether so much growth is at least half of what the machine has lost meanwhile.
fn is_cause(growth: u64, since: &Mark, reading: &Reading) -> bool {
    2 * growth >= since.most_available.saturating_sub(reading.available_bytes).max(least_growth(reading))
}

impl Rescue {
    /// How long it is safe not to read the machine's memory, after a reading that was taken `at`.
    pub fn pause(
        &mut self,
        (reading, at): (&Reading, Awake),
        rules: &Rules,
        longest: Duration,
        work: Duration,
    ) -> Duration {
        let (line, available) = (rules.rescue_free.bytes(reading.total_bytes), reading.available_bytes);
        let (was_available, then) = std::mem::replace(&mut self.last_reading, (available, at));
        let usual = usual_pause(reading, rules, longest, work);
        if line == 0 {
            return usual;
        }
        let headroom = available.saturating_sub(line);
        // A fall cannot last, so it is followed closely whatever that costs.
        let fall = was_available.saturating_sub(available);
        let falls_to_go = (headroom + least_growth(reading) / 8) as f64 / fall as f64;
        Duration::try_from_secs_f64(at.saturating_sub(then).as_secs_f64() * falls_to_go)
            .map_or(usual, |to_line| usual.min(to_line.max(work)))
    }

    /// Takes in a reading, and returns whether the governed processes should be looked at.
    pub fn observe(&mut self, reading: &Reading, rules: &Rules) -> bool {
        self.history.note_available(reading.available_bytes);
        is_look_due(self.available_at_glance, reading, rules)
    }

    /// The cheap look. Returns whether the processes have to be weighed.
    pub fn glance(
        &mut self,
        scale: &impl Scale,
        snapshots: &Snapshots,
        (reading, at): (&Reading, Awake),
        rules: &Rules,
    ) -> bool {
        self.available_at_glance = reading.available_bytes;
        self.history.note(scale, snapshots, reading.available_bytes, least_growth(reading), at);
        if !is_needed(reading, rules) {
            self.history.note_calm();
            return false;
        }
        let since = self.history.since(least_growth(reading));
        since.is_some_and(|since| is_cause(self.history.all_growth(since), since, reading))
    }

    /// Memory takes a while to come back, and only new growth may cost a second victim.
    pub fn note_stop(&mut self) {
        self.history.clear_marks();
    }

    /// The costly look.
    pub fn weigh<'a>(
        &self,
        world: &impl World,
        scale: &impl Scale,
        snapshots: &'a Snapshots,
        holders: &[ProcessId],
        reading: &Reading,
        rules: &Rules,
    ) -> Vec<(Victim<'a>, MemoryStop)> {
        let Some(since) = self.history.since(least_growth(reading)) else {
            return Vec::new();
        };
        let members = members::weigh(world, scale, snapshots, holders, &self.history, Some(since));
        // Only the tree that grew most pays, so that one session's runaway costs no other anything.
        let top_of = |place| lineage(&members, place).last().unwrap_or(place);
        let (mut growths, mut since_calm) = (vec![0; members.len()], vec![0; members.len()]);
        for (place, member) in members.iter().enumerate() {
            growths[top_of(place)] += member.growth;
            since_calm[top_of(place)] += self.history.growth(member.process.id, self.history.calm());
        }
        // One that had stopped growing before memory ran short did not take the last of it.
        for (growth, since_calm) in growths.iter_mut().zip(since_calm) {
            if since_calm < least_growth(reading) / STILL_GROWING_SHARE {
                *growth = 0;
            }
        }
        let guilty = (0..members.len()).max_by_key(|top| growths[*top]);
        let Some(guilty) = guilty.filter(|_| is_cause(growths.iter().sum(), since, reading)) else {
            return Vec::new();
        };
        let mut victims = victim::choose(&members, |place| top_of(place) == guilty, growths[guilty] / 2);
        victims.retain(|victim| !victim.is_agent || victim.bytes * AGENT_SHARE >= reading.total_bytes);
        let explain = |victim: Victim<'a>| {
            let memory_stop = victim.memory_stop(stop(&victim, reading, rules));
            (victim, memory_stop)
        };
        victims.into_iter().map(explain).collect()
    }
}

fn stop(victim: &Victim, reading: &Reading, rules: &Rules) -> Stop {
    let detail = format!(
        "Stopped {}: the machine was running out of memory, with {} available and the limit for a rescue at {}. \
         Its peak was {}. Try fewer parallel jobs or a smaller input, or close other programs first.",
        victim.name(),
        text::size(reading.available_bytes),
        text::size(rules.rescue_free.bytes(reading.total_bytes)),
        text::size(victim.bytes)
    );
    Stop { detail: Some(detail), ..Reason::MemoryPressure.by("the rescue") }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{FakeWorld, at, command_lease, id, reading, session_lease};
    use crate::model::lease::Policy;
    use crate::model::process::KEEPER_NAME;

    const STRANGER: u32 = 5;
    const AGENT: u32 = 11;
    const HOG: u32 = 21;
    const JOB: u32 = 31;

    /// On a machine of 16 GiB, gives each process its size in MiB in turn, and returns who is stopped.
    fn stopped(steps: &[(u32, u64)]) -> Vec<u32> {
        stopped_after(steps, |_, _| {})
    }

    /// `prepare` changes the world before each step, whose number it is given.
    fn stopped_after(steps: &[(u32, u64)], prepare: impl Fn(&mut FakeWorld, usize)) -> Vec<u32> {
        let mut world = FakeWorld::of(&[
            (STRANGER, 1, "stranger"),
            (10, 1, KEEPER_NAME),
            (AGENT, 10, "host"),
            (20, AGENT, KEEPER_NAME),
            (HOG, 20, "hog"),
            (30, AGENT, KEEPER_NAME),
            (JOB, 30, "job"),
        ]);
        world.claims.extend([(20, command_lease("hog", 20, HOG)), (30, command_lease("job", 30, JOB))]);
        let (mut rescue, rules) = (Rescue::default(), Rules::default());
        for (step, (pid, mebibytes)) in [&[(AGENT, 100)], steps].concat().into_iter().enumerate() {
            prepare(&mut world, step);
            world.resize(pid, mebibytes);
            let used: u64 = world.processes.iter().map(|process| process.resident_bytes >> 20).sum();
            let now = reading(16_384, 16_384 - used);
            let snapshots = members::with_nested(&world, &session_lease(10, AGENT), &[id(10)]);
            if rescue.observe(&now, &rules)
                && rescue.glance(&world, &snapshots, (&now, at(step as u64).awake), &rules)
            {
                let victims = rescue.weigh(&world, &world, &snapshots, &[], &now, &rules);
                if !victims.is_empty() {
                    return victims
                        .iter()
                        .flat_map(|(victim, _)| &victim.processes)
                        .map(|id| id.pid)
                        .collect();
                }
            }
        }
        Vec::new()
    }

    #[test]
    fn the_runaway_goes_and_a_larger_job_and_stranger_stay() {
        assert_eq!(stopped(&[(STRANGER, 8000), (JOB, 6000), (HOG, 1000), (HOG, 1900)]), [HOG]);
    }

    #[test]
    fn a_fall_is_looked_at_as_it_passes_the_line_and_a_standstill_at_leisure() {
        let (mut rescue, rules, ms) = (Rescue::default(), Rules::default(), Duration::from_millis);
        let mut pause = |available, at| {
            rescue.pause((&reading(16_384, available), ms(at)), &rules, ms(1000), ms(5)).as_millis()
        };
        assert_eq!([pause(654, 0), pause(554, 50), pause(500, 77), pause(500, 82)], [45, 25, 5, 45]);
    }

    #[test]
    fn the_nearer_the_line_the_smaller_the_move_that_is_worth_a_look() {
        let is_due = |was: u64, now| is_look_due(was << 20, &reading(16_384, now), &Rules::default());
        assert_eq!([is_due(12_500, 12_000), is_due(13_000, 12_000)], [false, true]);
        assert_eq!([is_due(710, 700), is_due(720, 700), is_due(500, 500)], [false, true, true]);
    }

    #[test]
    fn nothing_is_stopped_while_there_is_room() {
        assert!(stopped(&[(HOG, 15_000)]).is_empty());
    }

    #[test]
    fn a_strangers_growth_costs_nobody() {
        assert!(stopped(&[(HOG, 4000), (STRANGER, 12_000), (JOB, 30)]).is_empty());
    }

    #[test]
    fn old_growth_is_not_blamed_when_a_stranger_comes_back() {
        assert!(stopped(&[(STRANGER, 15_600), (HOG, 100), (STRANGER, 0), (STRANGER, 15_700)]).is_empty());
    }

    #[test]
    fn an_agent_is_stopped_only_if_it_holds_much_and_nothing_else_would_help() {
        assert!(stopped(&[(STRANGER, 15_700), (AGENT, 300)]).is_empty());
        assert_eq!(stopped(&[(JOB, 15_700), (AGENT, 300)]), [JOB]);
        assert_eq!(stopped(&[(JOB, 10), (AGENT, 16_000)]), [AGENT]);
    }

    #[test]
    fn a_command_that_had_stopped_growing_is_not_blamed() {
        let steps = [(STRANGER, 15_400), (HOG, 300), (STRANGER, 15_600)];
        assert!(stopped(&steps).is_empty());
        assert_eq!(stopped(&[&steps[..], &[(HOG, 320)]].concat()), [HOG]);
    }

    #[test]
    fn what_a_process_held_while_it_was_pinned_or_unreadable_is_no_growth() {
        let pinned: fn(&mut FakeWorld, usize) = |world, step| {
            let policy = if (1..3).contains(&step) { Policy::Pinned } else { Policy::Session };
            world.claims.get_mut(&20).unwrap().terms.policy = policy;
        };
        let unreadable: fn(&mut FakeWorld, usize) =
            |world, step| world.unreadable = if (1..3).contains(&step) { vec![HOG] } else { Vec::new() };
        for hide in [pinned, unreadable] {
            let steps = [(STRANGER, 15_400), (HOG, 300), (STRANGER, 15_600)];
            assert!(stopped_after(&steps, hide).is_empty());
            assert_eq!(stopped_after(&[&steps[..], &[(HOG, 600)]].concat(), hide), [HOG]);
        }
    }

    #[test]
    fn all_that_a_new_process_holds_is_growth_unless_it_may_be_its_parents() {
        for (unconfirmed, expected) in [(Vec::new(), vec![HOG, 40]), (vec![40], Vec::new())] {
            let fork = |world: &mut FakeWorld, step| {
                if step == 2 {
                    world.processes.push(crate::fixtures::process(40, HOG, "hog"));
                    world.unconfirmed.clone_from(&unconfirmed);
                }
            };
            assert_eq!(stopped_after(&[(STRANGER, 15_600), (40, 300)], fork), expected);
        }
    }
}

//! The watchdog of a memory cap.

use std::time::Duration;

use super::grade::Grade;
use super::members::{self, Scale, Snapshots};
use super::memory::Reading;
use super::memory_files::{Files, MemoryFiles};
use super::rules::Rules;
use super::size_history::SizeHistory;
use super::victim::{self, MemoryStop, Victim};
use super::{is_telling_move, pause};
use crate::model::lease::{Lease, Reason, Stop};
use crate::model::time::Awake;
use crate::text;
use crate::tree::snapshot::World;

const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// Whoever took the last such share of the cap is the cause.
const CAUSE_SHARE: u64 = 8;

#[derive(Debug)]
pub struct Watchdog {
    cap_bytes: u64,
    /// Where it acts. A kernel may hit any member, so beneath a kernel's cap this is lower.
    line_bytes: u64,
    history: SizeHistory,
    /// By how much the summed sizes were too high at the last weighing.
    overcount_bytes: u64,
    files: MemoryFiles,
    /// Pages can stop being shared with no change in those sizes, so a weighing goes stale.
    weigh_again_at: Awake,
    /// For the default share: how far the machine is from `critical`.
    until_trouble_bytes: Option<u64>,
    until_trouble_at_glance: u64,
}

impl Watchdog {
    pub fn new(cap_bytes: u64, is_backed_by_kernel: bool) -> Self {
        Self {
            cap_bytes,
            line_bytes: if is_backed_by_kernel { cap_bytes / 10 * 9 } else { cap_bytes },
            history: SizeHistory::default(),
            overcount_bytes: 0,
            files: MemoryFiles::default(),
            weigh_again_at: Awake::ZERO,
            until_trouble_bytes: None,
            until_trouble_at_glance: 0,
        }
    }

    /// One that lets a session go over `share_bytes` until the machine is at `critical`.
    pub fn for_trouble(share_bytes: u64) -> Self {
        Self { until_trouble_bytes: Some(u64::MAX), ..Self::new(share_bytes, false) }
    }

    pub fn needs_reading(&self) -> bool {
        self.until_trouble_bytes.is_some()
    }

    /// A machine that cannot be read is not known to be in trouble.
    pub fn note_machine(&mut self, reading: Option<&Reading>, rules: &Rules) {
        let distance = |reading: &Reading| match Grade::of(reading, rules) {
            Grade::Critical => 0,
            _ => {
                reading.available_bytes.saturating_sub(rules.critical_free.bytes(reading.total_bytes)).max(1)
            }
        };
        self.until_trouble_bytes = self.until_trouble_bytes.and(Some(reading.map_or(u64::MAX, distance)));
    }

    /// The default share matters only as the machine comes nearer to trouble.
    pub fn needs_glance(&self) -> bool {
        self.until_trouble_bytes.is_none_or(|now| is_telling_move(self.until_trouble_at_glance, now, now))
    }

    pub fn line_bytes(&self) -> u64 {
        self.line_bytes
    }

    /// Before a glance. The default share is left alone, since a stop would not end the machine's trouble.
    pub fn note_files(&mut self, files: &impl Files, snapshots: &Snapshots) {
        if self.until_trouble_bytes.is_none() {
            self.files.look(files, snapshots);
        }
    }

    /// The cheap look. Returns whether the tree has to be weighed.
    pub fn glance(&mut self, scale: &impl Scale, snapshots: &Snapshots, now: Awake) -> bool {
        self.until_trouble_at_glance = self.until_trouble_bytes.unwrap_or(0);
        self.history.note(&self.files.added_to(scale), snapshots, 0, self.cap_bytes / CAUSE_SHARE, now);
        if self.history.total() <= self.line_bytes {
            self.overcount_bytes = 0;
        }
        self.history.total() > self.line_bytes
            && self.until_trouble_bytes.unwrap_or(0) == 0
            && (self.headroom() == 0 || now >= self.weigh_again_at)
    }

    /// The costly look. The first of `snapshots` is the lease that has the cap.
    pub fn weigh<'a>(
        &mut self,
        world: &impl World,
        scale: &impl Scale,
        snapshots: &'a Snapshots,
    ) -> Vec<(Victim<'a>, MemoryStop)> {
        let since = self.history.since(self.cap_bytes / CAUSE_SHARE);
        let members =
            members::weigh(world, &self.files.added_to(scale), snapshots, &[], &self.history, since);
        let total: u64 = members.iter().map(|member| member.bytes).sum();
        self.overcount_bytes = self.history.total().saturating_sub(total);
        let victims = victim::choose(&members, |_| true, total.saturating_sub(self.line_bytes));
        let explain = |victim: Victim<'a>| {
            let (mut stop, files) =
                (self.stop(&snapshots[0].0, &victim, total), self.files.write_off(&victim));
            if let Some(files) = files {
                // Its end would not free them, and the next look tells whether it is over the cap without.
                if victim.is_agent {
                    return None;
                }
                stop.detail = Some(format!("{} {files}", stop.explain()));
            }
            let memory_stop = victim.memory_stop(stop);
            Some((victim, memory_stop))
        };
        victims.into_iter().filter_map(explain).collect()
    }

    pub fn note_weighing(&mut self, work: Duration, now: Awake) {
        self.weigh_again_at = now + pause(self.headroom(), Duration::MAX, work);
    }

    pub fn pause(&self, work: Duration) -> Duration {
        pause(self.headroom(), LONGEST_PAUSE, work)
    }

    fn headroom(&self) -> u64 {
        let own = self.line_bytes.saturating_sub(self.history.total().saturating_sub(self.overcount_bytes));
        own.max(self.until_trouble_bytes.unwrap_or(0))
    }

    fn stop(&self, capped: &Lease, victim: &Victim, total: u64) -> Stop {
        let who = match capped.command().is_some_and(|command| command.holds_session) {
            true => format!("its session, at {},", text::size(total)),
            false if victim.lease.id == capped.id && victim.part.is_none() => "it".to_owned(),
            false => format!("the command around it, at {},", text::size(total)),
        };
        if self.until_trouble_bytes.is_some() {
            let detail = format!(
                "Stopped {}: the machine's memory was critical, and {who} was over its share of {}. Its peak was {}. \
                 Try fewer parallel jobs or a smaller input.",
                victim.name(),
                text::size(self.cap_bytes),
                text::size(victim.bytes)
            );
            return Stop { detail: Some(detail), ..Reason::MemoryCap.by("the watchdog") };
        }
        let how = if self.line_bytes < self.cap_bytes { "came within 10% of" } else { "went over" };
        let detail = format!(
            "Stopped {}: {who} {how} the memory cap of {}. Its peak was {}. {ADVICE}",
            victim.name(),
            text::size(self.cap_bytes),
            text::size(victim.bytes)
        );
        Stop { detail: Some(detail), ..Reason::MemoryCap.by("the watchdog") }
    }

    pub fn kernel_stop(&self, kills: u64) -> Stop {
        let what = if kills == 1 { "a process".to_owned() } else { format!("{kills} processes") };
        let cap = text::size(self.cap_bytes);
        let detail = format!(
            "The kernel stopped {what}: the session's peak reached its memory cap of {cap}. {ADVICE}"
        );
        Stop { detail: Some(detail), ..Reason::MemoryCap.by("the kernel") }
    }
}

const ADVICE: &str =
    "Try fewer parallel jobs or a smaller input, or ask the user for a higher cap (`--memory`).";

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{FakeWorld, at, command_lease, id, session_lease};
    use crate::model::lease::Policy;
    use crate::model::process::KEEPER_NAME;

    /// Gives each process its size in MiB, one after the other, and returns who is stopped under a cap of 256.
    fn stopped(mut world: FakeWorld, steps: &[(u32, u64)]) -> Vec<Vec<u32>> {
        let (lease, mut watchdog) = (session_lease(10, 11), Watchdog::new(256 << 20, false));
        for (pid, mebibytes) in steps {
            world.resize(*pid, *mebibytes);
            let snapshots = members::with_nested(&world, &lease, &[id(10)]);
            if watchdog.glance(&world, &snapshots, at(0).awake) {
                let pids = |(victim, _): &(Victim, _)| victim.processes.iter().map(|id| id.pid).collect();
                return watchdog.weigh(&world, &world, &snapshots).iter().map(pids).collect();
            }
        }
        Vec::new()
    }

    fn session(rows: &[(u32, u32, &str)]) -> FakeWorld {
        FakeWorld::of(&[&[(10, 1, KEEPER_NAME)], rows].concat())
    }

    fn with_leased_job(policy: Policy) -> FakeWorld {
        let mut world = session(&[
            (11, 10, "host"),
            (19, 11, "ostler"),
            (20, 19, KEEPER_NAME),
            (21, 20, "sh"),
            (22, 21, "hog"),
        ]);
        let mut lease = command_lease("job", 20, 21);
        lease.terms.policy = policy;
        world.claims.insert(20, lease);
        world
    }

    #[test]
    fn the_growing_leaf_goes_and_a_larger_agent_and_server_stay() {
        let world = session(&[(11, 10, "host"), (12, 11, "server"), (13, 11, "sh"), (14, 13, "hog")]);
        assert_eq!(stopped(world, &[(11, 110), (12, 90), (14, 20), (14, 60)]), [[14]]);
    }

    #[test]
    fn the_last_straw_is_not_blamed() {
        let world = session(&[(11, 10, "host"), (12, 11, "hog"), (13, 11, "small")]);
        assert_eq!(stopped(world, &[(11, 10), (12, 244), (13, 4)]), [[12]]);
    }

    #[test]
    fn a_leased_command_goes_whole() {
        assert_eq!(stopped(with_leased_job(Policy::Session), &[(11, 100), (22, 200)]), [[21, 22]]);
    }

    #[test]
    fn a_pin_is_neither_counted_nor_stopped() {
        assert!(stopped(with_leased_job(Policy::Pinned), &[(11, 100), (22, 900)]).is_empty());
    }

    #[test]
    fn an_agent_behind_a_launcher_outlives_an_orphan_even_when_it_is_what_grew() {
        let world = session(&[(11, 10, "npm exec x"), (12, 11, "sh"), (13, 12, "node"), (14, 10, "server")]);
        assert_eq!(stopped(world, &[(14, 80), (13, 200)]), [[14]]);
    }

    #[test]
    fn an_agent_that_is_over_the_cap_by_itself_goes_alone() {
        let world = session(&[(11, 10, "host"), (12, 11, "small")]);
        assert_eq!(stopped(world, &[(12, 5), (11, 300)]), [[11]]);
    }

    #[test]
    fn shared_pages_count_once() {
        let mut world = session(&[(11, 10, "host"), (12, 11, "fork"), (13, 11, "fork"), (14, 11, "fork")]);
        world.sharers = 4;
        assert!(stopped(world, &[(11, 200), (12, 200), (13, 200), (14, 200)]).is_empty());
    }

    #[test]
    fn unconfirmed_sizes_do_not_add_up_and_one_of_them_is_enough() {
        let forks = || {
            let world = session(&[(11, 10, "host"), (12, 11, "fork"), (13, 11, "fork"), (14, 11, "fork")]);
            FakeWorld { unconfirmed: vec![12, 13, 14], ..world }
        };
        assert!(stopped(forks(), &[(11, 10), (12, 200), (13, 200), (14, 200)]).is_empty());
        assert_eq!(stopped(forks(), &[(11, 10), (12, 200), (13, 300)]), [[13]]);
    }
}

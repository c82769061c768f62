//! What the daemon remembers of a lease from one look to the next.

use std::ops::RangeInclusive;
use std::time::Duration;

use super::work::{self, Counters};
use super::{Activity, Finding, LostPort, Pulse};
use crate::model::lease::{Lease, Phase, State};
use crate::model::time::{Awake, Moment};
use crate::tree::senses::Senses;
use crate::tree::snapshot::Snapshot;

/// Processor time is counted in ticks, so a shorter span says little. A longer one is not about now.
const SPAN: RangeInclusive<Duration> = Duration::from_millis(500)..=Duration::from_secs(15);
/// For so long, a lease is looked at as often as memory is.
const YOUTH: Duration = Duration::from_secs(6);
/// With a `stall_after` below this, every lease is.
const SHORT_PATIENCE: Duration = Duration::from_secs(30);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const MAX_LOST_PORTS: usize = 8;

/// What does not change about the machine.
#[derive(Debug, Clone)]
pub struct Constants {
    pub processors: u32,
    pub ephemeral_ports: RangeInclusive<u16>,
}

#[derive(Debug, Default)]
pub struct Watch {
    first_look: Option<Awake>,
    /// The latest first.
    counters: [Option<Counters>; 2],
    /// Changes whenever a thread of the lease has run at all.
    stirring: Option<u64>,
    /// Unset while it works.
    quiet: Option<Quiet>,
    /// The ports whose loss would be news.
    served: Vec<u16>,
    lost_ports: Vec<LostPort>,
}

#[derive(Debug, Default)]
struct Quiet {
    since: Awake,
    /// When the keeper was last asked what the processes wait for.
    asked: Option<Awake>,
    has_stirred: bool,
    is_starved: bool,
    block: Option<Block>,
}

#[derive(Debug)]
struct Block {
    waiting_for: String,
    since: Awake,
    confirmed: Awake,
}

/// An agent waits for its user, and a host's own helper for its host, so neither is ever stuck.
fn is_job(lease: &Lease) -> bool {
    lease.command().is_some_and(|command| !command.holds_session && !command.is_service)
}

impl Watch {
    /// `is_round` says that the processes of every lease have just been read, so a look costs little.
    pub fn wants_look(&self, lease: &Lease, is_round: bool, stall_after: Duration, now: Awake) -> bool {
        let is_eager = self.first_look.is_none_or(|first| now < first + YOUTH)
            || (!stall_after.is_zero() && stall_after < SHORT_PATIENCE);
        let last = self.counters[0].map_or(lease.created.awake, |last| last.at);
        (is_round || is_eager) && now >= last + *SPAN.start()
    }

    /// What was counted before, the latest first. A command starts from nothing.
    fn earlier(&self, lease: &Lease, now: Awake) -> impl Iterator<Item = Counters> {
        let at = lease.created.awake;
        let is_young = lease.command().is_some() && now <= at + *SPAN.end();
        self.counters.into_iter().flatten().chain(is_young.then(|| Counters { at, ..Counters::default() }))
    }

    /// `ports` is asked only if the lease can have changed them.
    pub fn look(
        &mut self,
        (lease, found): (&Lease, &Snapshot),
        senses: &dyn Senses,
        ports: impl FnOnce() -> Vec<u16>,
        constants: &Constants,
        now: Moment,
    ) {
        let counters = Counters::read_without_wake_ups(found, senses, now.awake);
        let last = self.earlier(lease, now.awake).next();
        let stirring = found.workload().fold(0_u64, |sum, member| {
            let time = senses.exact_cpu_time(member.id).unwrap_or(member.cpu_time);
            sum.wrapping_add(time.as_nanos() as u64).wrapping_add(member.id.pid.into())
        });
        let has_stirred = self.stirring.replace(stirring) != Some(stirring);
        self.first_look.get_or_insert(now.awake);
        self.counters = [Some(counters), self.counters[0]];
        match last.filter(|last| !counters.show_work_since(*last)) {
            None => self.quiet = None,
            Some(last) => {
                let quiet = self.quiet.get_or_insert_with(|| Quiet { since: last.at, ..Quiet::default() });
                quiet.has_stirred |= has_stirred;
                if lease.phase() != Phase::Running {
                    *quiet = Quiet { since: quiet.since, ..Quiet::default() };
                }
            }
        }
        let is_newly_quiet = self.quiet.as_ref().is_some_and(|it| Some(it.since) == last.map(|it| it.at));
        let may_serve = lease.command().is_none() || is_job(lease);
        if (has_stirred || is_newly_quiet) && may_serve && lease.is_running() && found.doubt().is_none() {
            self.note_ports(&ports(), constants, now);
        }
    }

    /// A busy test suite opens and closes ephemeral ports as it goes, and loses nothing by that.
    fn note_ports(&mut self, ports: &[u16], constants: &Constants, now: Moment) {
        let lost = self.served.iter().filter(|port| !ports.contains(port));
        self.lost_ports.extend(lost.map(|port| LostPort { port: *port, at: now.wall }));
        self.lost_ports.retain(|lost| !ports.contains(&lost.port));
        self.lost_ports.drain(..self.lost_ports.len().saturating_sub(MAX_LOST_PORTS));
        let is_served = |port: &u16| {
            self.quiet.is_some() || self.served.contains(port) || !constants.ephemeral_ports.contains(port)
        };
        self.served = ports.iter().copied().filter(is_served).collect();
    }

    /// Whether to ask the keeper now what the processes wait for. It counts as asked from here on.
    pub fn take_question(&mut self, lease: &Lease, stall_after: Duration, now: Awake) -> bool {
        let Some(quiet) = self.quiet.as_mut().filter(|_| is_job(lease) && lease.phase() == Phase::Running)
        else {
            return false;
        };
        let is_due = quiet.asked.is_none_or(|asked| {
            let pause = (asked.saturating_sub(quiet.since) / 2).min(LONGEST_PAUSE);
            match &quiet.block {
                // The holder of a lock can change while the lease does not stir.
                Some(block) => {
                    let stalls_at = block.since.saturating_add(stall_after);
                    quiet.has_stirred
                        || now >= asked + LONGEST_PAUSE
                        || (block.confirmed < stalls_at && stalls_at <= now)
                }
                None => quiet.has_stirred && (quiet.is_starved || now >= asked + pause),
            }
        });
        if is_due {
            (quiet.asked, quiet.has_stirred) = (Some(now), false);
        }
        is_due
    }

    /// Takes in the keeper's answer.
    pub fn hear(&mut self, finding: Finding, now: Awake) {
        let Some(quiet) = &mut self.quiet else { return };
        quiet.is_starved = finding == Finding::Runnable;
        match (finding, &mut quiet.block) {
            // What retries a lock is sometimes caught in the act.
            (Finding::Runnable, _) => {}
            (Finding::Nothing, block) => *block = None,
            (Finding::Blocked(cause), Some(block)) if cause == block.waiting_for => block.confirmed = now,
            (Finding::Blocked(waiting_for), block) => {
                *block = Some(Block { waiting_for, since: now, confirmed: now });
            }
        }
    }

    /// What it has waited for and since when, once it has been seen to wait for that one thing for so long.
    pub fn stall(&self, lease: &Lease, stall_after: Duration) -> Option<(&str, Awake)> {
        let quiet = self.quiet.as_ref().filter(|_| lease.phase() == Phase::Running)?;
        let block = quiet.block.as_ref()?;
        (!stall_after.is_zero() && block.confirmed.saturating_sub(block.since) >= stall_after)
            .then_some((&block.waiting_for, quiet.since))
    }

    /// `found` and `ports` are as they are now, and may be newer than the last look.
    pub fn pulse(
        &self,
        (lease, found): (&Lease, &Snapshot),
        ports: &[u16],
        constants: &Constants,
        stall_after: Duration,
        now: Awake,
    ) -> Pulse {
        if lease.state() == State::Closed || found.workload().next().is_none() {
            return Pulse::default();
        }
        let cpu_time = work::cpu_time(found);
        let share = |then: Counters| {
            let all = now.saturating_sub(then.at) * constants.processors;
            (cpu_time.saturating_sub(then.cpu_time).div_duration_f64(all) * 1000.0).round().min(1000.0) / 10.0
        };
        let since = self.earlier(lease, now).find(|then| SPAN.contains(&now.saturating_sub(then.at)));
        let has_resumed =
            self.counters[0].is_some_and(|last| Counters { at: now, cpu_time, ..last }.show_work_since(last));
        let quiet = self.quiet.as_ref().filter(|_| !has_resumed);
        let block = quiet.and_then(|quiet| quiet.block.as_ref()).filter(|_| lease.phase() == Phase::Running);
        let is_frozen = matches!(lease.phase(), Phase::Frozen { .. });
        let is_working = !is_frozen && block.is_none() && quiet.is_none_or(|quiet| quiet.is_starved);
        // It takes two looks to know anything of a lease that is older than this daemon.
        let is_known = quiet.is_some() || has_resumed || self.earlier(lease, now).nth(1).is_some();
        let is_known = is_known || (self.counters[0].is_none() && self.earlier(lease, now).next().is_some());
        let is_served = |port: &u16| {
            !is_working
                || !is_known
                || self.served.contains(port)
                || !constants.ephemeral_ports.contains(port)
        };
        let activity = match block {
            _ if is_frozen => Some(Activity::Idle),
            Some(_) => Some(Activity::Blocked),
            None if ports.iter().any(is_served) => Some(Activity::Serving),
            None => is_known.then_some(if is_working { Activity::Working } else { Activity::Idle }),
        };
        let quiet_for = quiet.filter(|_| !is_working).map(|quiet| now.saturating_sub(quiet.since));
        Pulse {
            cpu_percent: since.map(share),
            quiet_ms: is_known.then(|| quiet_for.unwrap_or_default().as_millis() as u64),
            activity,
            waiting_for: block.map(|block| block.waiting_for.clone()),
            stalled: block.is_some() && self.stall(lease, stall_after).is_some(),
            lost_ports: self.lost_ports.iter().filter(|lost| !ports.contains(&lost.port)).copied().collect(),
        }
    }
}

//! Enforcing a command's memory cap, with or without a daemon.

use std::time::Duration;

use ostler_core::guard::cap::Watchdog;
use ostler_core::guard::members;
use ostler_core::guard::victim::MemoryStop;
use ostler_core::model::process::ProcessId;
use ostler_core::model::time::Awake;
use ostler_os::cap::{CONTAINMENT, KernelCap, Plan};
use ostler_os::memory_files::SystemFiles;
use ostler_os::{clock, memory};
use serde::{Deserialize, Serialize};

use super::own_lease::OwnLease;
use crate::machine::tree::Memory;
use crate::state::memory_stops;

#[derive(Serialize, Deserialize)]
pub struct Limit {
    pub bytes: u64,
    pub kernel: Option<Plan>,
    /// Nobody has set it, so it counts only while the machine is at `critical`.
    pub is_default: bool,
}

pub struct Cap {
    watchdog: Watchdog,
    kernel: Option<KernelCap>,
    kernel_kills: u64,
    /// Killed, and perhaps still giving their memory back.
    condemned: Vec<ProcessId>,
    due: Awake,
}

impl Cap {
    /// `root` has not run yet. The second part is a warning.
    pub fn impose(limit: Limit, root: ProcessId, own: &mut OwnLease) -> (Self, Option<String>) {
        let applied = limit.kernel.map(|plan| plan.apply(&own.lease().session, limit.bytes, root));
        let (kernel, warning) = match applied.transpose() {
            Ok(kernel) => (kernel, None),
            Err(error) => (
                None,
                Some(format!("cannot make a {CONTAINMENT}: {error}; the watchdog alone keeps the cap")),
            ),
        };
        let watchdog = if limit.is_default {
            Watchdog::for_trouble(limit.bytes)
        } else {
            Watchdog::new(limit.bytes, kernel.is_some())
        };
        own.note(|command| {
            command.kernel_cap = kernel.as_ref().and_then(|kernel| serde_json::to_value(kernel).ok());
            command.cap_bytes = (!limit.is_default).then(|| watchdog.line_bytes());
        });
        own.publish();
        let due = clock::awake() + watchdog.pause(Duration::ZERO);
        (Self { watchdog, kernel, kernel_kills: 0, condemned: Vec::new(), due }, warning)
    }

    pub fn due(&self) -> Awake {
        self.due
    }

    pub fn look_if_due(&mut self, own: &mut OwnLease) {
        let now = clock::awake();
        if now < self.due {
            return;
        }
        let began = clock::worked();
        self.hear_kernel(own, false);
        let reading = self.watchdog.needs_reading().then(memory::read).and_then(Result::ok);
        self.watchdog.note_machine(reading.as_ref(), &own.settings.guard);
        let must_weigh = self.watchdog.needs_glance() && self.glance(own, now);
        let glanced = clock::worked();
        if must_weigh {
            self.weigh(own);
            self.watchdog.note_weighing(clock::worked() - glanced, clock::awake());
        }
        self.due = clock::awake() + self.watchdog.pause(glanced - began);
    }

    fn glance(&mut self, own: &OwnLease, now: Awake) -> bool {
        let snapshots = members::with_nested(&own.machine(false), own.lease(), &[own.keeper]);
        self.condemned.retain(|id| members::processes(&snapshots).iter().any(|process| process.id == *id));
        self.watchdog.note_files(&SystemFiles, &snapshots);
        self.watchdog.glance(&Memory, &snapshots, now)
    }

    fn weigh(&mut self, own: &mut OwnLease) {
        let mut snapshots = members::with_nested(&own.machine(true), own.lease(), &[own.keeper]);
        for (_, snapshot) in &mut snapshots {
            snapshot.members.retain(|member| !self.condemned.contains(&member.id));
        }
        let stops = self.watchdog.weigh(&own.machine(true), &Memory, &snapshots);
        for (victim, mut memory_stop) in stops {
            let nested = victim.lease.keeper().filter(|keeper| *keeper != own.keeper);
            nested.into_iter().for_each(|keeper| memory_stops::deliver(&own.home, keeper, &memory_stop));
            memory_stops::carry_out(&victim, &memory_stop);
            self.condemned.extend(victim.holders());
            memory_stop.is_for_whole_lease &= victim.lease.id == own.lease().id;
            own.note_memory_stop(memory_stop);
        }
    }

    /// `has_killed_root` says that the first process has just died of a kill.
    pub fn hear_kernel(&mut self, own: &mut OwnLease, has_killed_root: bool) {
        let kills = self.kernel.as_ref().map_or(0, KernelCap::oom_kills);
        if kills > self.kernel_kills {
            let stop = self.watchdog.kernel_stop(kills - self.kernel_kills);
            self.kernel_kills = kills;
            if has_killed_root {
                own.note(|command| command.stopped = Some(stop.clone()));
            }
            own.note_memory_stop(MemoryStop {
                stop,
                is_for_whole_lease: false,
                peak_bytes: 0,
                asked: Vec::new(),
            });
        }
    }

    /// What is pinned or spared goes on, with no cap.
    pub fn lift(mut self, own: &mut OwnLease) {
        self.hear_kernel(own, false);
        if self.kernel.is_some_and(|kernel| kernel.remove().is_ok()) {
            own.note(|command| command.kernel_cap = None);
        }
    }
}

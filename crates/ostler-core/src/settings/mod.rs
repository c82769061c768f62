//! The settings of `config.toml`, and their defaults.

mod parse;
mod units;

use std::time::Duration;

pub use parse::{Problem, parse};
pub use units::{Size, parse_duration};

use crate::guard::rules::{Rules, Threshold};
use crate::tree::spare::SpareList;
use parse::{Key, count, duration, duration_or_never, size, strings, switch, ttl};

const HOUR: Duration = Duration::from_secs(3600);

#[derive(Debug, Clone, PartialEq)]
pub struct Settings {
    pub grace: Duration,
    pub command_ttl: Duration,
    pub default_ttl: Duration,
    pub keep_closed: Duration,
    pub spare: SpareList,
    /// The file has a mistake that may hide what the user wants kept, so no TTL stops anything.
    pub are_leases_in_doubt: bool,
    pub wait: Duration,
    /// Zero reports no stalls.
    pub stall_after: Duration,
    pub output_budget: usize,
    pub log_limit: Size,
    pub total_log_limit: Size,
    pub guard: Rules,
    /// A hard cap for every `run`.
    pub session_memory: Option<Size>,
    pub kernel_cap: bool,
    pub refuse_broad_kills: bool,
    pub pacing: bool,
    pub yield_cpu: bool,
    /// After this long a host's own command is promoted, if a notice can wake its model.
    pub agents_wait: Option<Duration>,
    pub briefs_agents: bool,
    pub idle_exit: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            grace: Duration::from_secs(2),
            command_ttl: 6 * HOUR,
            default_ttl: 4 * HOUR,
            keep_closed: 72 * HOUR,
            spare: SpareList::default(),
            are_leases_in_doubt: false,
            wait: Duration::from_secs(10),
            stall_after: Duration::from_secs(120),
            output_budget: crate::output::render::DEFAULT_BUDGET,
            log_limit: Size::Bytes(64 << 20),
            total_log_limit: Size::Bytes(1 << 30),
            guard: Rules::default(),
            session_memory: None,
            kernel_cap: true,
            refuse_broad_kills: true,
            pacing: true,
            yield_cpu: true,
            agents_wait: None,
            briefs_agents: true,
            idle_exit: Duration::from_secs(60),
        }
    }
}

const KEYS: &[Key] = &[
    ("leases", "grace", |to, value| duration(value).map(|it| to.grace = it)),
    ("leases", "command_ttl", |to, value| ttl(&mut to.command_ttl, value)),
    ("leases", "default_ttl", |to, value| ttl(&mut to.default_ttl, value)),
    ("leases", "keep_closed", |to, value| duration(value).map(|it| to.keep_closed = it)),
    ("leases", "spare", |to, value| {
        // Every good entry counts even beside a bad one, since each may prevent a kill.
        let edits: Vec<_> = strings(value)?.map(|entry| to.spare.edit(entry?)).collect();
        edits.into_iter().collect()
    }),
    ("commands", "log_limit", |to, value| size(value).map(|it| to.log_limit = it)),
    ("commands", "total_log_limit", |to, value| size(value).map(|it| to.total_log_limit = it)),
    ("commands", "wait", |to, value| duration(value).map(|it| to.wait = it)),
    ("commands", "stall_after", |to, value| duration(value).map(|it| to.stall_after = it)),
    ("commands", "output_budget", |to, value| count(value).map(|it| to.output_budget = it as usize)),
    ("agents", "wait", |to, value| duration_or_never(value).map(|it| to.agents_wait = it)),
    ("agents", "brief", |to, value| switch(value).map(|it| to.briefs_agents = it)),
    ("guard", "warn_free", |to, value| size(value).map(|it| to.guard.warn_free = Threshold::Chosen(it))),
    ("guard", "critical_free", |to, value| {
        size(value).map(|it| to.guard.critical_free = Threshold::Chosen(it))
    }),
    ("guard", "rescue_free", |to, value| size(value).map(|it| to.guard.rescue_free = Threshold::Chosen(it))),
    ("guard", "warn_delay", |to, value| duration(value).map(|it| to.guard.warn_delay = it)),
    ("guard", "session_memory", |to, value| {
        size(value).and_then(Size::as_cap).map(|it| to.session_memory = Some(it))
    }),
    ("guard", "kernel_cap", |to, value| switch(value).map(|it| to.kernel_cap = it)),
    ("guard", "refuse_broad_kills", |to, value| switch(value).map(|it| to.refuse_broad_kills = it)),
    ("guard", "pacing", |to, value| switch(value).map(|it| to.pacing = it)),
    ("guard", "yield_cpu", |to, value| switch(value).map(|it| to.yield_cpu = it)),
    ("daemon", "idle_exit", |to, value| duration(value).map(|it| to.idle_exit = it)),
];

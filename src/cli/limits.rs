//! The limits that a command runs under, and saying what they would be.

use std::num::NonZeroUsize;
use std::process::ExitCode;

use ostler_core::settings::{Settings, Size};
use ostler_core::text;
use ostler_os::cap::{self, Plan};
use ostler_os::child::{self, Containment};
use ostler_os::cpu::Share;
use ostler_os::memory;

use super::arguments::Limits;
use super::output::Output;
use crate::keeper::Limit;

/// With no cap, a session over this is stopped only when the machine is at `critical`.
const SESSION_SHARE: Size = Size::Percent(55.0);

#[derive(Debug, Clone, Copy)]
pub struct Memory(pub Option<Size>);

pub fn parse_memory(text: &str) -> Result<Memory, String> {
    if text.trim().eq_ignore_ascii_case("none") {
        return Ok(Memory(None));
    }
    let size = text.parse::<Size>()?.as_cap().map_err(|why| format!("{why}, or `none` for no cap"))?;
    Ok(Memory(Some(size)))
}

impl Limits {
    /// A share of an amount that cannot be read is no cap.
    pub fn cap_bytes(&self, default: Option<Size>) -> Option<u64> {
        let size = self.memory.map_or(default, |memory| memory.0)?;
        Some(size.bytes(|| memory::read().map_or(0, |reading| reading.total_bytes)))
            .filter(|bytes| *bytes > 0)
    }

    pub fn share(&self) -> Share {
        Share { is_low_priority: self.low_priority, cores: self.cores.and_then(NonZeroUsize::new) }
    }

    pub fn of_command(&self, settings: &Settings) -> Option<Limit> {
        let kernel = || cap::IS_FOR_COMMANDS.then(|| kernel_plan(settings).ok()).flatten();
        self.cap_bytes(None).map(|bytes| Limit { bytes, kernel: kernel(), is_default: false })
    }

    pub fn of_session(&self, settings: &Settings) -> Option<Limit> {
        let hard = |bytes| Limit { bytes, kernel: kernel_plan(settings).ok(), is_default: false };
        let share = |bytes| Limit { bytes, kernel: None, is_default: true };
        self.cap_bytes(settings.session_memory)
            .map(hard)
            .or_else(|| self.cap_bytes(Some(SESSION_SHARE)).map(share))
    }
}

pub fn kernel_plan(settings: &Settings) -> Result<Plan, String> {
    if settings.kernel_cap { cap::plan() } else { Err("`guard.kernel_cap` is off".to_owned()) }
}

pub fn containment(has_kernel_cap: bool) -> &'static str {
    match child::contain() {
        Containment::Subreaper if has_kernel_cap => cap::CONTAINMENT,
        other => other.name(),
    }
}

pub fn enforcement(plan: &Result<Plan, String>) -> String {
    match plan {
        Ok(plan) => format!("the watchdog at 90%, backed by the kernel through {plan}"),
        Err(why) => format!("the watchdog alone: {why}"),
    }
}

pub fn dry_run(command: &str, limits: &Limits, settings: &Settings, output: Output) -> ExitCode {
    let (bytes, plan, share) =
        (limits.cap_bytes(settings.session_memory), kernel_plan(settings), limits.share());
    let by_kernel = bytes.is_some() && plan.is_ok();
    let (command, containment) = (text::secrets::mask(command), containment(by_kernel));
    let document = serde_json::json!({
        "command": command,
        "containment": containment,
        "memory_cap_bytes": bytes,
        "enforced_by": bytes.map(|_| if by_kernel { "kernel" } else { "watchdog" }),
        "low_priority": share.is_low_priority,
        "cores": share.cores,
    });
    output.show(&document, || {
        let cap = bytes.map(|bytes| format!("{}, enforced by {}", text::size(bytes), enforcement(&plan)));
        let share_bytes = limits.cap_bytes(Some(SESSION_SHARE)).map(text::size);
        let cap = cap
            .or(share_bytes.map(|it| format!("none; over {it}, it is stopped only if memory is critical")));
        format!(
            "Would run:   {}\nContainment: {containment}\nMemory cap:  {}\nPriority:    {}\nCores:       {}",
            text::printable(&command),
            text::printable(cap.as_deref().unwrap_or("none")),
            if share.is_low_priority { "low" } else { "unchanged" },
            share.cores.map_or("all".to_owned(), |cores| format!("at most {cores}")),
        )
    })
}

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

pub const SESSION_DEFAULT: Size = Size::Percent(55.0);
/// Less than this is a number whose unit was forgotten.
const SMALLEST_CAP: u64 = 1 << 20;

#[derive(Debug, Clone, Copy)]
pub struct Memory(pub Option<Size>);

pub fn parse_memory(text: &str) -> Result<Memory, String> {
    if text.trim().eq_ignore_ascii_case("none") {
        return Ok(Memory(None));
    }
    match text.parse()? {
        Size::Bytes(..SMALLEST_CAP) | Size::Percent(0.0) => {
            Err("a cap is at least 1MiB; write a unit, as in 512M, or `none` for no cap".to_owned())
        }
        size => Ok(Memory(Some(size))),
    }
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
        self.cap_bytes(None).map(|bytes| Limit { bytes, kernel: kernel() })
    }

    pub fn of_session(&self, settings: &Settings) -> Option<Limit> {
        self.cap_bytes(Some(SESSION_DEFAULT)).map(|bytes| Limit { bytes, kernel: kernel_plan(settings).ok() })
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
        (limits.cap_bytes(Some(SESSION_DEFAULT)), kernel_plan(settings), limits.share());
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
        format!(
            "Would run:   {}\nContainment: {containment}\nMemory cap:  {}\nPriority:    {}\nCores:       {}",
            text::printable(&command),
            text::printable(cap.as_deref().unwrap_or("none")),
            if share.is_low_priority { "low" } else { "unchanged" },
            share.cores.map_or("all".to_owned(), |cores| format!("at most {cores}")),
        )
    })
}

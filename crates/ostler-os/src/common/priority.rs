//! The priority of commands, on a system where it is left as it is.

use std::time::Duration;

use ostler_core::guard::processor::Scheduler;
use ostler_core::model::process::ProcessId;

pub const CAN_BE_LOWERED: bool = false;

#[derive(Default)]
pub struct SystemScheduler {}

impl Scheduler for SystemScheduler {
    fn group(&self, _: ProcessId) -> Option<u32> {
        None
    }

    fn waits(&self, _: ProcessId) -> Vec<(u32, Duration)> {
        Vec::new()
    }
}

pub fn is_lowered(_: ProcessId) -> bool {
    false
}

pub struct Priority;

impl Priority {
    pub fn of(_group: u32) -> Self {
        Self
    }

    pub fn lower(&mut self, _: &[ProcessId]) {}

    pub fn restore(&self) -> bool {
        true
    }
}

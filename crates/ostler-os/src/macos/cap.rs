//! macOS has no memory cap for a tree of processes, so there is never a plan.

use std::{fmt, io};

use ostler_core::model::process::ProcessId;
use serde::{Deserialize, Serialize};

pub const CONTAINMENT: &str = "scan";
pub const IS_FOR_COMMANDS: bool = false;

#[derive(Debug, Serialize, Deserialize)]
pub enum Plan {}

#[derive(Debug, Serialize, Deserialize)]
pub enum KernelCap {}

pub fn plan() -> Result<Plan, String> {
    Err("macOS cannot cap a tree of processes".to_owned())
}

impl fmt::Display for Plan {
    fn fmt(&self, _: &mut fmt::Formatter) -> fmt::Result {
        match *self {}
    }
}

impl Plan {
    pub fn apply(self, _: &str, _: u64, _: ProcessId) -> io::Result<KernelCap> {
        match self {}
    }
}

impl KernelCap {
    pub fn oom_kills(&self) -> u64 {
        match *self {}
    }

    pub fn remove(self) -> io::Result<()> {
        match self {}
    }
}

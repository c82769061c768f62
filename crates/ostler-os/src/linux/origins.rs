//! What tells where a process was started, as `/proc` shows it.

use std::fs;
use std::path::PathBuf;

use ostler_core::leftovers::Origins;
use ostler_core::model::process::ProcessId;

use super::process::{self, path};
use super::table::SYSTEM;

struct SystemOrigins;

pub fn of_system() -> Option<&'static dyn Origins> {
    Some(&SystemOrigins)
}

/// As it was when the process started, in entries such as `PORT=3000`.
pub fn environment(id: ProcessId) -> Vec<String> {
    SYSTEM.strings(id.pid, "environ").unwrap_or_default()
}

impl Origins for SystemOrigins {
    fn session(&self, id: ProcessId) -> Option<u32> {
        Some(SYSTEM.stat(id.pid).ok()??.session.unsigned_abs())
    }

    fn streams(&self, id: ProcessId) -> Vec<PathBuf> {
        (0..3).filter_map(|fd| fs::read_link(path(id.pid, &format!("fd/{fd}"))).ok()).collect()
    }

    fn is_in_inner_namespace(&self, id: ProcessId) -> bool {
        process::is_in_inner_namespace(id)
    }
}

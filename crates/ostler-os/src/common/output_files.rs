//! The files that other processes write their output to, on a system where they are not looked for.

use std::fs::File;
use std::path::PathBuf;

use ostler_core::model::process::ProcessId;

pub fn of(_: ProcessId) -> Vec<(PathBuf, File)> {
    Vec::new()
}

//! Where processes were started, on a system that shows too little of that.

use ostler_core::leftovers::Origins;
use ostler_core::model::process::ProcessId;

pub fn of_system() -> Option<&'static dyn Origins> {
    None
}

pub fn environment(_: ProcessId) -> Vec<String> {
    Vec::new()
}

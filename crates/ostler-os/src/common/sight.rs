//! Why processes do not run, on a system where that is not looked at.

use ostler_core::activity::sight::Sight;
use ostler_core::model::process::Process;

pub struct SystemSight;

impl Sight for SystemSight {
    /// By these a test run that listens is told from a server.
    fn arguments(&self, process: &Process) -> Vec<String> {
        crate::process::arguments(process.id)
    }
}

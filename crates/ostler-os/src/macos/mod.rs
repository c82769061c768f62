pub mod cap;
pub mod cpu;
pub mod crowd;
pub mod forks;
mod kernel;
mod kqueue;
pub mod memory;
pub(crate) mod native;
pub mod place;
pub mod process;

pub use crate::common::words::Shortfall;

pub mod resident {
    /// macOS compresses memory instead of dropping code, and the daemon's stays within reach.
    pub fn lock_program() {}
}

/// What is missing here beyond containment, caps and handles, which `doctor` asks about itself.
pub fn shortfalls() -> Vec<Shortfall> {
    let events = kqueue::Kqueue::new().err().map(|error| Shortfall {
        name: "events",
        consequence: format!("no kqueue ({error}); trees are looked at on a timer"),
    });
    events.into_iter().chain(crate::ports::shortfall()).chain([crate::absent::shortfall()]).collect()
}

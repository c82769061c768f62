mod autogroup;
mod calls;
mod cgroup;
mod connections;
pub mod cpu;
pub mod crowd;
mod disposition;
pub mod environments;
pub mod memory;
pub mod memory_files;
pub(crate) mod native;
pub mod origins;
pub mod output_files;
pub mod pipes;
pub mod place;
pub mod ports;
pub mod priority;
pub mod process;
pub mod resident;
pub mod senses;
pub mod sight;
mod sizes;
mod socket_table;
mod table;
pub mod terminal;

pub use cgroup::cap;

pub use crate::common::words::Shortfall;

/// What is missing here beyond containment, caps and handles, which `doctor` asks about itself.
pub fn shortfalls() -> Vec<Shortfall> {
    Vec::new()
}

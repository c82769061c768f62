mod cgroup;
pub mod child;
pub mod clock;
pub mod cpu;
pub mod crowd;
pub mod detach;
pub mod files;
mod inherited;
pub mod memory;
pub mod ports;
pub mod process;
pub mod resident;
pub mod signal;
pub mod socket;
pub mod stand_in;
pub mod streams;
pub mod wait;
pub mod watchlist;

pub use cgroup::cap;

/// Turns the `-1` of a libc call into its error.
fn check(result: libc::c_int) -> std::io::Result<libc::c_int> {
    if result == -1 { Err(std::io::Error::last_os_error()) } else { Ok(result) }
}

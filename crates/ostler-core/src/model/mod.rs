//! The things that everything else speaks of: leases, sessions, processes, time and failures.

pub mod event;
pub mod failure;
pub mod lease;
pub mod process;
pub mod session;
pub mod time;

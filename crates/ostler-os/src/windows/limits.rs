//! The limits that a process inherits.

use ostler_core::storage::descriptors::Headroom;

/// The daemon is started at normal priority, and outside any job that lets it.
pub fn lift() -> Option<String> {
    None
}

/// A process may hold millions of handles here.
pub fn headroom() -> Headroom {
    Headroom { limit: u64::MAX, left: u64::MAX }
}

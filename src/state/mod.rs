//! What ostler keeps on disk, apart from the ledger.

pub mod files;
pub mod folders;
pub mod home;
pub mod journal;
pub mod log;
pub mod memory_stops;
pub mod records;

//! The machine's real processes, read for the core's decisions.

pub mod scan;
pub mod tree;

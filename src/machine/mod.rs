//! The machine's real processes, read for the core's decisions.

pub mod project;
pub mod shell;
pub mod tree;

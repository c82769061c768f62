//! Integration with the agent programs that ostler knows.

pub mod agents;
pub mod binary;
pub mod change;
mod document;
pub mod dsh;

//! Integration with the agent programs that ostler knows.

pub mod agents;
pub mod binary;
pub mod change;
pub mod dsh;

//! Integration with the agent programs that ostler knows.

pub mod agents;
pub mod dsh;

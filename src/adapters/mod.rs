//! What a host calls. Each adapter translates between a host and ostler, and decides nothing.

pub mod bridge;
pub mod gate;
pub mod hook;
pub mod mcp;
mod resumed;
mod tools;

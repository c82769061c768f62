//! The socket between the daemon and every other part.

pub mod channel;
pub mod client;
pub mod upgrade;

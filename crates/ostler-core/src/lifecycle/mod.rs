//! The life of sessions and leases: what is let in, what ends when, and who ends it.

pub mod registry;

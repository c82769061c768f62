//! Deciding which processes a lease owns, and how they are stopped.

mod asking;
mod clients;
pub mod eligibility;
pub mod filters;
mod hooks;
pub(crate) mod kin;
pub mod left_alone;
mod lingering;
pub mod process_sessions;
pub mod reclaim;
pub mod runners;
mod saving;
pub mod scan;
pub mod senses;
pub mod servers;
pub mod snapshot;
pub mod spare;
pub mod wrappers;

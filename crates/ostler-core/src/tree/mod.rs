//! Deciding which processes a lease owns, and how they are stopped.

pub mod eligibility;
pub mod filters;
pub mod left_alone;
pub mod reclaim;
pub mod scan;
pub mod servers;
pub mod snapshot;
pub mod spare;
pub mod wrappers;

//! The words, the protocol, the settings and every decision of ostler.
//!
//! Nothing here does I/O or reads a clock: callers pass in what they saw and carry out the answer.

pub mod agents;
pub mod broad_kill;
pub mod eligibility;
pub mod failure;
pub mod filters;
pub mod guard;
pub mod lease;
pub mod memory;
pub mod meter;
pub mod process;
pub mod promotion;
pub mod protocol;
pub mod reclaim;
pub mod registry;
pub mod render;
pub mod result;
pub mod session;
pub mod settings;
pub mod spare;
pub mod survey;
pub mod text;
pub mod time;
pub mod unattended;
pub mod view;
pub mod wrappers;

#[cfg(test)]
mod fixtures;

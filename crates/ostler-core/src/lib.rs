//! The words, the protocol, the settings and every decision of ostler.
//!
//! Nothing here does I/O or reads a clock: callers pass in what they saw and carry out the answer.

pub mod activity;
pub mod guard;
pub mod hosts;
pub mod keeper;
pub mod leftovers;
pub mod lifecycle;
pub mod model;
pub mod output;
pub mod project;
pub mod protocol;
pub mod restart;
pub mod settings;
pub mod storage;
pub mod target;
pub mod text;
pub mod tree;

#[cfg(test)]
mod fixtures;

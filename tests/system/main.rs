//! The real binary against real processes. `programs/` holds the small commands that scripts use.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used)]

mod harness;

mod activity;
mod agents;
mod authority;
mod caps;
mod cgroups;
mod cleanup;
mod contract;
mod crashes;
mod crowds;
mod daemon;
mod deadlines;
mod doubts;
mod escapes;
mod events;
mod found_leftovers;
mod freezing;
mod fuzzing;
mod leftovers;
mod limits;
mod lingering;
mod metrics;
mod notices;
mod output;
mod output_files;
mod overview;
mod pacing;
mod pins;
mod places;
mod pressure;
mod promotion;
mod refusals;
mod register;
mod relay;
mod rescue;
mod restart;
mod results;
mod sandboxes;
mod secrets;
mod self_test;
mod sessions;
mod settings;
mod signals;
mod spared;
mod storage;
mod streams;
mod targets;
mod terminal;
mod top;
mod troubles;
mod upgrades;
mod yielding;

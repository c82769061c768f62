//! The real binary against real processes. `programs/` holds the small commands that scripts use.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used)]

mod harness;

mod leftovers;

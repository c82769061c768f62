//! What is the same on several systems. What only one needs is here if it can be tested on all.

#[cfg(not(target_os = "linux"))]
pub(crate) mod absent;
#[cfg(any(test, windows))]
pub(crate) mod command_line;
#[cfg(not(target_os = "linux"))]
pub mod environments;
#[cfg(not(target_os = "macos"))]
pub mod forks;
#[cfg(not(target_os = "linux"))]
pub mod memory_files;
#[cfg(not(target_os = "linux"))]
pub(crate) mod one_memory;
#[cfg(not(target_os = "linux"))]
pub(crate) mod one_namespace;
mod one_source;
#[cfg(not(target_os = "linux"))]
pub mod origins;
#[cfg(not(target_os = "linux"))]
pub mod output_files;
#[cfg(not(target_os = "linux"))]
pub mod pipes;
#[cfg(not(target_os = "linux"))]
pub mod ports;
#[cfg(not(target_os = "linux"))]
pub mod priority;
pub(crate) mod reads;
#[cfg(not(target_os = "linux"))]
pub mod senses;
#[cfg(not(target_os = "linux"))]
pub mod sight;
#[cfg(any(test, target_os = "macos"))]
pub(crate) mod start_area;
#[cfg(not(target_os = "linux"))]
pub mod terminal;
pub mod watchlist;
pub(crate) mod words;

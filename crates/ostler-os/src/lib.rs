//! The operating system behind one interface, and all of ostler's unsafe code.
//!
//! Each system offers the same modules, and none of them shows a type of the system to its callers.
//! Linux and macOS share most of theirs in `unix`, which reaches what differs through `native`.

#![allow(unsafe_code)]
#![cfg_attr(not(test), deny(clippy::disallowed_methods))]

mod common;
pub use common::*;

#[cfg(unix)]
mod unix;
#[cfg(unix)]
pub use unix::*;

#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(target_os = "macos", path = "macos/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod system;
pub use system::*;

#[cfg(not(any(target_os = "linux", target_os = "macos", windows)))]
compile_error!("ostler runs on Linux, macOS and Windows");

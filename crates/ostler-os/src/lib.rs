//! The operating system behind one interface, and all of ostler's unsafe code.
//!
//! Each platform has a folder that offers the same modules, and none of them shows a type of the
//! platform to its callers.

#![allow(unsafe_code)]

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
pub use linux::*;

#[cfg(not(target_os = "linux"))]
compile_error!("ostler runs on Linux only");

//! The rules for what ostler stores: whose a state folder is, which logs stay, and who gets a descriptor.

pub mod descriptors;
pub mod logs;
pub mod place;
pub mod reboot;

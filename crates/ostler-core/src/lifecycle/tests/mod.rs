//! The rules, each driven through [`Lifecycle::step`] on a fake machine.

mod admission;
mod authority;
mod endings;
mod hosts;
mod pins;
mod reclaims;
mod recovery;
mod rig;

//! `top` and `metrics`; and limits, fuzzing and upgrades.

mod fuzzing;
mod limits;
mod metrics;
pub mod pane;
mod top;
mod upgrades;

//! `top` and `metrics`.

mod metrics;
mod pane;
mod top;

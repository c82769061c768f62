//! `top` and `metrics`.

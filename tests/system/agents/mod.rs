//! Hooks, setup and the guard against broad kills.

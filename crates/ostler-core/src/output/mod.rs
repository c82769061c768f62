//! Running a command for a model: its environment, when it moves to the background, and its output.

pub mod foreground;
pub mod promotion;
pub mod render;
pub mod unattended;

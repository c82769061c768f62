//! Asking the person at the terminal before something is stopped.

use std::io::{self, IsTerminal};

use ostler_core::model::failure::{Doing, Result};

use crate::say;

pub fn can_ask() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

pub fn is_yes(question: &str) -> Result<bool> {
    say(format_args!("{question} [y/N]"));
    let answer = io::stdin().lines().next().transpose().doing("read the answer")?.unwrap_or_default();
    Ok(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
}

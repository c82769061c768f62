//! What a user or a program is told when a request cannot be met.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    Usage,
    BadSettings,
    NotFound,
    Ambiguous,
    Refused,
    ReclaimFailed,
    DaemonUnavailable,
    BadMessage,
    #[serde(other)]
    System,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub code: Code,
    pub message: String,
}

pub type Result<T> = std::result::Result<T, Failure>;

impl Code {
    pub fn because(self, message: impl Into<String>) -> Failure {
        Failure { code: self, message: message.into() }
    }
}

/// Turns an error of the system into a [`Failure`] that says what was being tried.
pub trait Doing<T> {
    fn doing(self, action: impl std::fmt::Display) -> Result<T>;
}

impl<T, E: std::error::Error> Doing<T> for std::result::Result<T, E> {
    fn doing(self, action: impl std::fmt::Display) -> Result<T> {
        self.map_err(|error| Code::System.because(format!("cannot {action}: {error}")))
    }
}

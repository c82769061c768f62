//! Where a lease comes from.

use serde::{Deserialize, Serialize};

/// As it was when the lease began, since a worktree may be deleted while its server runs on.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    pub directory: String,
    /// The git worktree that holds the directory, or else that directory.
    pub project: String,
    pub branch: Option<String>,
}

/// What it takes, beside its text, to run a command again.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recipe {
    /// Before any `cd` of its own.
    pub directory: String,
    /// See [`Script::shell`](crate::text::script::Script::shell).
    pub shell: Vec<String>,
}

//! Sessions: the owners of leases.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::failure::{Code, Result};
use crate::model::process::ProcessId;

/// The session of a command that names none. It never has a holder or a parent.
pub const DEFAULT_SESSION: &str = "default";
pub const SESSION_VARIABLE: &str = "OSTLER_SESSION";
pub const LEASE_VARIABLE: &str = "OSTLER_LEASE";

const MAX_ID_BYTES: usize = 200;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Session {
    pub id: String,
    pub parent: Option<String>,
    pub holder: Option<ProcessId>,
    pub opened_at: Timestamp,
}

/// One step from a lease's session up to the outermost one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Link {
    pub session: String,
    pub holder: Option<ProcessId>,
}

/// The session that a caller wants to use, opened on first use.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Owner {
    pub session: String,
    pub holder: Option<ProcessId>,
    /// The parent that the caller asks for. Without one, the enclosing session is the parent.
    pub parent: Option<String>,
    /// The session named in the caller's environment.
    pub inherited: Option<String>,
}

impl Owner {
    pub fn link(&self) -> Link {
        Link { session: self.session.clone(), holder: self.holder }
    }

    /// The lineage as far as it can be known without a daemon.
    pub fn assumed_lineage(&self) -> Vec<Link> {
        let parent = self.parent.clone().map(|session| Link { session, holder: None });
        [self.link()].into_iter().chain(parent).collect()
    }
}

pub fn check_id(id: &str) -> Result<()> {
    if id.trim().is_empty() || id.len() > MAX_ID_BYTES || id.contains(char::is_control) {
        let rule = format!("a session id is 1 to {MAX_ID_BYTES} bytes of text without control characters");
        return Err(Code::Usage.because(rule));
    }
    Ok(())
}

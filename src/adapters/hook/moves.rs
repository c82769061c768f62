//! Following a conversation that Claude Code has moved to one of its background processes.

use std::fs;
use std::path::Path;

use ostler_core::hosts::claude;
use ostler_core::model::session::Link;
use ostler_os::process;
use serde_json::Value;

use super::caller::Caller;
use crate::setup::agents;

/// The session in which the caller's conversation goes on. Its end hook is told nothing of a move, and its new
/// process starts too late to claim anything, so only the host's own files tell.
pub fn heir(caller: &Caller) -> Option<Link> {
    let conversation = caller.conversation.as_deref().filter(|_| caller.host.name == claude::PROFILE.name)?;
    let folder = agents::folder(caller.host).ok()?;
    let read = |path: &Path| serde_json::from_slice::<Value>(&fs::read(folder.join(path)).ok()?).ok();
    let state_of = |job: &str| read(&Path::new("jobs").join(job).join("state.json"));
    let pid = claude::moved_to(conversation, &read(Path::new("daemon/roster.json"))?, state_of)?;
    let holder = process::with_pid(pid).filter(|heir| heir.id.start > caller.process.id.start)?.id;
    Some(Link { session: caller.host.session(holder, None), holder: Some(holder) })
}

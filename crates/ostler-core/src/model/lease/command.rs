//! The facts of a command, which its keeper writes.

use std::hash::Hasher;

use serde::{Deserialize, Serialize};

use super::{Recipe, Stop};
use crate::model::process::{Exit, ProcessId};
use crate::model::time::{Awake, Moment};
use crate::output::promotion::Promotion;
use crate::text::secrets;

const MAX_SEEN_PORTS: usize = 16;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Command {
    pub keeper: ProcessId,
    pub root: ProcessId,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub front: Option<ProcessId>,
    /// It was started by `run`, so its first process holds the session.
    pub holds_session: bool,
    /// A host started it for itself, and not for a conversation.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_service: bool,
    /// When the first process exited or was promoted. The TTL counts from here.
    pub background_since: Option<Moment>,
    pub exit: Option<Exit>,
    /// The latest failure among its leftovers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub leftover_failure: Option<Exit>,
    /// Why ostler ended the first process, if it did.
    pub stopped: Option<Stop>,
    /// Programs of the spare list that were found in the tree.
    pub spared: Vec<Spared>,
    /// What it runs, whatever its label says.
    pub text: String,
    /// It has none unless `text` is all of the command, with nothing masked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recipe: Option<Recipe>,
    /// Those that it has been seen to listen on, the latest last.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub seen_ports: Vec<u16>,
    /// The same for the same text in the same directory, whatever its credentials.
    pub fingerprint: Option<u64>,
    /// It was started by `start`, so all its output is in the log.
    pub is_captured: bool,
    /// Some of its output has yet to reach the log, so its result is not ready.
    pub awaits_output: bool,
    /// Output that the disk would not take.
    #[serde(default)]
    pub lost_bytes: u64,
    /// What its log has taken of the room that all logs share. A keeper of 0.1.0 takes its whole limit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub log_room: Option<u64>,
    /// A filter is working through its output, and its keeper may put off a reclaim until then.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub filters_until: Option<Awake>,
    pub promoted_by: Option<Promotion>,
    /// When the first process exited, or was found to be gone.
    pub ended: Option<Moment>,
    pub peak_memory_bytes: u64,
    /// How long it has waited for a processor, as the daemon has told its keeper.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cpu_wait_ms: Option<u64>,
    /// The latest stops over memory that took only a part of its tree.
    pub partial_stops: Vec<Stop>,
    /// The kernel's cap over it, in the system's own terms, for whoever has to remove it.
    pub kernel_cap: Option<serde_json::Value>,
    /// Under `scan`, the members that would be the keeper's children if it could adopt them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub orphans: Vec<ProcessId>,
    /// The size at which its cap stops something.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cap_bytes: Option<u64>,
    /// Its keeper knows of pacing, Ctrl-C works on any terminal it has, and nobody has asked it to end.
    #[serde(default)]
    pub takes_turns: bool,
    /// Its keeper has not let it start yet, and does not while it is frozen.
    #[serde(default)]
    pub can_wait: bool,
}

impl Command {
    pub fn new(keeper: ProcessId, root: ProcessId) -> Self {
        Self {
            keeper,
            root,
            front: None,
            holds_session: false,
            is_service: false,
            background_since: None,
            exit: None,
            leftover_failure: None,
            stopped: None,
            spared: Vec::new(),
            text: String::new(),
            recipe: None,
            seen_ports: Vec::new(),
            fingerprint: None,
            is_captured: false,
            awaits_output: false,
            lost_bytes: 0,
            log_room: Some(0),
            filters_until: None,
            promoted_by: None,
            ended: None,
            peak_memory_bytes: 0,
            cpu_wait_ms: None,
            partial_stops: Vec::new(),
            kernel_cap: None,
            orphans: Vec::new(),
            cap_bytes: None,
            takes_turns: false,
            can_wait: false,
        }
    }

    pub fn note_text(&mut self, text: &str, directory: &[u8]) {
        let mut hasher = fnv::FnvHasher::default();
        [directory, b"\0", secrets::identity(text.trim()).as_bytes()]
            .into_iter()
            .for_each(|part| hasher.write(part));
        (self.text, self.fingerprint) = (crate::text::label(text), Some(hasher.finish()));
    }

    pub fn note_ports(&mut self, ports: &[u16]) {
        for port in ports.iter().take(MAX_SEEN_PORTS) {
            if !self.seen_ports.contains(port) {
                self.seen_ports.push(*port);
            }
        }
        self.seen_ports.drain(..self.seen_ports.len().saturating_sub(MAX_SEEN_PORTS));
    }

    /// A signal that asks a process to end, as the model's own `kill` does, is no failure.
    pub fn note_leftover_end(&mut self, exit: Exit) {
        const ASKED_TO_END: [i32; 3] = [128 + 1, 128 + 2, 128 + 15];
        let code = exit.as_shell_code();
        if code != 0 && !ASKED_TO_END.contains(&code) {
            self.leftover_failure = Some(exit);
        }
    }

    pub fn note_end(&mut self, now: Moment) {
        self.ended.get_or_insert(now);
        self.background_since.get_or_insert(now);
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spared {
    pub id: ProcessId,
    pub label: String,
}

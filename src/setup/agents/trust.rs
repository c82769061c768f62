//! Codex's trust in hooks. It notes a hash of each under its place in the file, and skips one that has
//! moved or changed.

use std::fs;
use std::path::Path;

use serde_json::json;
use sha2::{Digest, Sha256};
use toml::de::{DeTable, DeValue};

use super::hooks::Entry;
use crate::setup::change::Change;

const TRUST_AGAIN: &str = "Start `codex` once and trust ostler's hooks when it asks. Until then it skips them, and \
    `codex exec` does not say so.";

#[derive(Default)]
pub struct Trust {
    notes: Vec<Note>,
    are_hooks_off: bool,
}

struct Note {
    /// Such as `pre_tool_use`.
    event: String,
    /// Such as `0:1`.
    place: String,
    hash: Option<String>,
    is_off: bool,
}

impl Trust {
    pub fn read(hooks_file: &Path) -> Self {
        let text = Change::read(hooks_file.with_file_name("config.toml")).ok().and_then(|file| file.before);
        let text = text.unwrap_or_default();
        let config = DeValue::Table(DeTable::parse_recoverable(&text).0.into_inner());
        let is_off = |table, keys: &[&str]| within(table, keys).and_then(DeValue::as_bool) == Some(false);
        let own_file = fs::canonicalize(hooks_file).ok();
        let note = |key: &str, state| {
            let (file, place) = key.split_at(key.rmatch_indices(':').nth(2)?.0);
            let (event, place) =
                place[1..].split_once(':').filter(|_| fs::canonicalize(file).ok() == own_file)?;
            let hash = within(state, &["trusted_hash"]).and_then(DeValue::as_str).map(str::to_owned);
            Some(Note {
                event: event.to_owned(),
                place: place.to_owned(),
                hash,
                is_off: is_off(state, &["enabled"]),
            })
        };
        let states = within(&config, &["hooks", "state"]).and_then(DeValue::as_table).into_iter().flatten();
        Self {
            notes: states.filter_map(|(key, state)| note(key.get_ref(), state.get_ref())).collect(),
            are_hooks_off: ["hooks", "codex_hooks"].iter().any(|name| is_off(&config, &["features", name])),
        }
    }

    fn note_on(&self, Entry { event, place: (group, number), .. }: &Entry) -> Option<&Note> {
        let place = format!("{group}:{number}");
        self.notes
            .iter()
            .find(|it| it.place == place && it.event.replace('_', "").eq_ignore_ascii_case(event))
    }

    pub fn covers(&self, entry: &Entry) -> bool {
        self.note_on(entry).is_some()
    }

    /// What the user has to do for ostler's hooks to run.
    pub fn obstacle(&self, entries: &[Entry]) -> Option<String> {
        let ours = || entries.iter().filter(|it| it.is_ours());
        let obstacle = if self.are_hooks_off {
            "The table [features] in Codex's config.toml turns off every hook."
        } else if ours().filter_map(|it| self.note_on(it)).any(|note| note.is_off) {
            "One of ostler's hooks is turned off in Codex; `/hooks` there turns it on again."
        } else if ours().all(|entry| self.note_on(entry).is_some_and(|note| note.is_for(entry))) {
            return None;
        } else {
            TRUST_AGAIN
        };
        Some(obstacle.to_owned())
    }

    /// What the user has to do for their own hooks to go on running.
    pub fn losses(&self, before: &[Entry], after: &[Entry]) -> Vec<String> {
        let moved = before.iter().filter(|it| !it.is_ours() && self.covers(it) && !after.contains(it));
        let note = |Entry { event, .. }: &Entry| {
            format!(
                "A {event} hook of yours has moved up, so Codex skips it until you start `codex` and trust it again."
            )
        };
        moved.map(note).collect()
    }
}

impl Note {
    /// Whether it was made for this very line. All of ostler's lines change together, so it is enough to
    /// know the hash of the plain ones.
    fn is_for(&self, entry: &Entry) -> bool {
        let Some(timeout) = entry.timeout.filter(|_| entry.is_plain()) else { return self.hash.is_some() };
        // Codex sorts the keys.
        let hook = json!({ "async": false, "command": entry.line, "timeout": timeout, "type": "command" });
        let identity = json!({ "event_name": self.event, "hooks": [hook] });
        self.hash == Some(format!("sha256:{:x}", Sha256::digest(identity.to_string())))
    }
}

fn within<'a>(table: &'a DeValue<'a>, keys: &[&str]) -> Option<&'a DeValue<'a>> {
    keys.iter().try_fold(table, |table, key| Some(table.get(*key)?.get_ref()))
}

//! Codex's trust in hooks. It notes each under its place in the file, and skips one that has moved.

use std::fs;
use std::path::Path;

use toml::de::{DeTable, DeValue};

use super::hooks::Entry;
use crate::setup::change::Change;

/// The places that Codex has a note of, such as `pretooluse:0:1`.
#[derive(Default)]
pub struct Trust(Vec<String>);

impl Trust {
    pub fn read(hooks_file: &Path) -> Self {
        let text = Change::read(hooks_file.with_file_name("config.toml")).ok().and_then(|file| file.before);
        let text = text.unwrap_or_default();
        let (config, _) = DeTable::parse_recoverable(&text);
        let notes = ["hooks", "state"]
            .into_iter()
            .try_fold(config.get_ref(), |table, key| DeValue::as_table(table.get(key)?.get_ref()));
        let own_file = fs::canonicalize(hooks_file).ok();
        let place = |key: &str| {
            let (file, place) = key.split_at(key.rmatch_indices(':').nth(2)?.0);
            (fs::canonicalize(file).ok() == own_file).then(|| place[1..].replace('_', ""))
        };
        Self(notes.into_iter().flatten().filter_map(|(key, _)| place(key.get_ref())).collect())
    }

    pub fn covers(&self, Entry { event, place: (group, number), .. }: &Entry) -> bool {
        self.0.contains(&format!("{}:{group}:{number}", event.to_lowercase()))
    }

    /// What the user has to do for ostler's hooks to run.
    pub fn obstacle(&self, entries: &[Entry], are_new: bool) -> Option<String> {
        (are_new || !entries.iter().filter(|it| it.is_ours()).all(|it| self.covers(it))).then(|| {
            "Start `codex` once and trust ostler's hooks when it asks. Until then it skips them, and `codex exec` does not say so."
                .to_owned()
        })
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

//! Gives a profile's `package.json` its layout back after DSH and pnpm have written it anew, so that
//! only our entries change, and removing them restores every byte.

use std::fs;
use std::path::{Path, PathBuf};

use ostler_core::model::failure::Result;
use serde_json::{Value, json};

use super::bundle::{PACKAGE, STAND_IN};
use crate::setup::change::Change;
use crate::setup::document::Document;

const OURS: [&str; 2] = [PACKAGE, STAND_IN];
const DEPENDENCIES: &str = "dependencies";
const BUNDLES: [&str; 3] = ["dsh", "profile", "bundles"];
const LOCK: &str = "pnpm-lock.yaml";
/// Our key. It lists which of [`DEPENDENCIES`] and [`LOCK`] were not there before.
const ADDED: &str = "addedForOstler";

pub struct Layout {
    before: Change,
    lock: PathBuf,
    had_lock: bool,
}

impl Layout {
    pub fn note(profile: &Path) -> Result<Self> {
        let lock = profile.join(LOCK);
        Ok(Self { before: Change::read(profile.join("package.json"))?, had_lock: lock.exists(), lock })
    }

    pub fn restore(self) -> Result<()> {
        let mut file = Change::read(self.before.path.clone())?;
        let (Some(before), Some(now)) = (&self.before.before, &file.before) else { return Ok(()) };
        let name = file.path.display().to_string();
        let (mut document, wanted) = (Document::parse(name.clone(), before)?, Document::parse(name, now)?);
        let had_dependencies = document.get(&[DEPENDENCIES]).is_some();
        let (had_ours, has_ours) = (lists_ours(&document), lists_ours(&wanted));
        for package in OURS {
            copy_entries(package, &wanted, &mut document)?;
        }

        let added = document.get(&[ADDED]).and_then(Value::as_array).cloned();
        if has_ours && !had_ours && !(had_dependencies && self.had_lock) {
            let missing =
                [(DEPENDENCIES, had_dependencies), (LOCK, self.had_lock)].into_iter().filter(|it| !it.1);
            document.set(&[], ADDED, missing.map(|it| it.0).collect::<Vec<_>>())?;
        } else if let Some(added) = added.filter(|_| !has_ours) {
            document.remove(&[ADDED])?;
            let is_unused = document.is_empty(&[DEPENDENCIES]);
            if is_unused && added.contains(&DEPENDENCIES.into()) {
                document.remove(&[DEPENDENCIES])?;
            }
            if is_unused && added.contains(&LOCK.into()) {
                let _ = fs::remove_file(&self.lock);
            }
        }
        // What else DSH has changed, it had a reason to.
        if meaning(&document) == meaning(&wanted) {
            file.after = Some(document.text());
        }
        file.make()
    }
}

fn lists_ours(document: &Document) -> bool {
    OURS.iter().any(|package| document.get(&[DEPENDENCIES, package]).is_some())
}

fn copy_entries(package: &str, from: &Document, to: &mut Document) -> Result<()> {
    let path = [DEPENDENCIES, package];
    if let Some(source) = from.get(&path) {
        to.ensure(&[DEPENDENCIES], json!({}))?;
        to.set(&[DEPENDENCIES], package, source.clone())?;
    } else if to.get(&path).is_some() {
        to.remove(&path)?;
    }
    let place_in =
        |document: &Document| document.get(&BUNDLES)?.as_array()?.iter().position(|it| it == package);
    match (place_in(from), place_in(to)) {
        (Some(_), None) if to.get(&BUNDLES).is_some() => to.add(&BUNDLES, None, &package),
        (None, Some(place)) => to.remove(&[&BUNDLES[..], &[&place.to_string()]].concat()),
        _ => Ok(()),
    }
}

/// pnpm drops `dependencies` when it is empty.
fn meaning(document: &Document) -> Value {
    let mut fields = document.value.as_object().cloned().unwrap_or_default();
    fields.retain(|key, value| key != ADDED && !(key == DEPENDENCIES && *value == json!({})));
    fields.into()
}

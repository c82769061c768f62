//! Keeping the daemon at work whatever happens to its ledger.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ostler_core::lifecycle::registry::{Changes, Registry};
use ostler_core::model::failure::{Code, Result};
use ostler_core::model::time::Awake;
use ostler_os::{clock, files};

use super::ledger::{self, Error, Ledger};
use crate::state::home::Home;
use crate::state::records;

const RETRY_PAUSE: Duration = Duration::from_secs(5);
/// A short command is then stored once, and not while it waits for the processor.
const BATCH_PERIOD: Duration = Duration::from_millis(25);
/// A usual ledger is masked before the first answer, and a large one between the answers that follow.
const FIRST_MASKING: Duration = Duration::from_millis(300);
const LATER_MASKING: Duration = Duration::from_millis(10);
/// SQLite's 512 bytes, less the suffix of a journal.
const LONGEST_PATH: usize = 504;

pub struct Store {
    path: PathBuf,
    ledger: Option<Ledger>,
    unsaved: Changes,
    batch_ends: Option<Awake>,
    /// Why writes fail, and when to try again.
    trouble: Option<(String, Awake)>,
    /// The file is new, so everything has to be written to it.
    needs_everything: bool,
    /// Told once, to the next person who asks anything.
    news: Option<String>,
}

impl Store {
    /// It fails only for a ledger from a newer release, which must be left as it is.
    pub fn open(home: &Home) -> Result<(Self, Registry)> {
        let unsaved = Changes::default();
        let mut store = Self {
            path: home.ledger(),
            ledger: None,
            unsaved,
            batch_ends: None,
            trouble: None,
            needs_everything: false,
            news: None,
        };
        let (sessions, leases) = match store.connect().and_then(Ledger::load) {
            Err(error @ Error::TooNew(_)) => {
                return Err(Code::System.because(format!("cannot use {}: {error}", store.path.display())));
            }
            loaded => loaded.map_err(|error| store.note(&error)).unwrap_or_default(),
        };
        store.mask_for(home, FIRST_MASKING);
        Ok((store, Registry::restore(sessions, leases)))
    }

    fn connect(&mut self) -> ledger::Result<&Ledger> {
        let ledger = match self.ledger.take() {
            Some(ledger) => ledger,
            None => {
                // SQLite would make it readable by all, and its WAL takes the same mode.
                let _ = files::private().open(&self.path);
                Ledger::open(&self.path)?
            }
        };
        Ok(self.ledger.insert(ledger))
    }

    fn note(&mut self, error: &Error) {
        let path = self.path.display().to_string();
        if error.is_corruption() {
            self.ledger = None;
            if let Ok(kept) = set_aside(&self.path) {
                let kept = kept.display();
                self.news = Some(format!("{path} was corrupt ({error}), and was set aside as {kept}"));
                self.needs_everything = true;
                return;
            }
        }
        let why = if self.path.as_os_str().len() > LONGEST_PATH {
            "the path is too long for SQLite, so choose a shorter OSTLER_HOME".to_owned()
        } else {
            error.to_string()
        };
        let message =
            format!("cannot write {path}: {why}; leases are kept in memory and are still reclaimed");
        self.trouble = Some((message, clock::awake() + RETRY_PAUSE));
    }

    /// Gives the default if the ledger cannot be read.
    pub fn read<T: Default>(&mut self, query: impl FnOnce(&Ledger) -> ledger::Result<T>) -> T {
        let answer = self.ledger.as_ref().map(query).transpose();
        answer.map_err(|error| self.note(&error)).ok().flatten().unwrap_or_default()
    }

    /// Writes these changes and any that are left from before. Returns the leases that are now safe.
    pub fn save(&mut self, registry: &Registry, mut changes: Changes, may_wait: bool) -> Vec<String> {
        self.unsaved.sessions.append(&mut changes.sessions);
        self.unsaved.leases.append(&mut changes.leases);
        if std::mem::take(&mut self.needs_everything) {
            self.unsaved.sessions.extend(registry.sessions().map(|session| session.id.clone()));
            self.unsaved.leases.extend(registry.leases().map(|lease| lease.id.clone()));
        }
        let now = clock::awake();
        let batch_ends = self.batch_ends.take().unwrap_or(now + BATCH_PERIOD);
        if may_wait && self.is_healthy() && !self.unsaved.is_empty() {
            self.batch_ends = Some(batch_ends);
        }
        if !self.next_write().map_or(!self.unsaved.is_empty(), |due| due <= now) {
            return Vec::new();
        }
        let unsaved = std::mem::take(&mut self.unsaved);
        (self.trouble, self.batch_ends) = (None, None);
        match self.connect().and_then(|ledger| ledger.save(registry, &unsaved)) {
            Ok(()) => unsaved.leases.into_iter().collect(),
            Err(error) => {
                self.unsaved = unsaved;
                self.unsaved.leases.retain(|id| registry.lease(id).is_some());
                self.note(&error);
                Vec::new()
            }
        }
    }

    pub fn next_write(&self) -> Option<Awake> {
        let retry = self.trouble.as_ref().map(|(_, due)| *due);
        retry.or(self.needs_everything.then_some(Awake::ZERO)).or(self.batch_ends)
    }

    pub fn next_masking(&self) -> Option<Awake> {
        self.ledger.as_ref().is_some_and(Ledger::is_masking).then_some(Awake::ZERO)
    }

    pub fn continue_masking(&mut self, home: &Home) {
        self.mask_for(home, LATER_MASKING);
    }

    fn mask_for(&mut self, home: &Home, time: Duration) {
        if let Some(ledger) = &mut self.ledger {
            let end = clock::awake() + time;
            ledger.mask(|| clock::awake() < end, |lease| records::mask_log(home, lease));
        }
    }

    pub fn is_healthy(&self) -> bool {
        self.ledger.is_some() && self.trouble.is_none()
    }

    pub fn take_warnings(&mut self) -> Vec<String> {
        self.news
            .take()
            .into_iter()
            .chain(self.trouble.as_ref().map(|(message, _)| message.clone()))
            .collect()
    }
}

fn set_aside(path: &Path) -> std::io::Result<PathBuf> {
    let kept = path.with_extension(format!("corrupt-{}.db", crate::new_id()));
    fs::rename(path, &kept)?;
    let _ = fs::rename(path.with_extension("db-wal"), kept.with_extension("db-wal"));
    Ok(kept)
}

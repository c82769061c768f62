//! Keeping the daemon at work whatever happens to its ledger.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ostler_core::lifecycle::registry::{Changes, Registry};
use ostler_core::model::event::Subject;
use ostler_core::model::failure::{Code, Failure, Result};
use ostler_core::model::lease::Lease;
use ostler_core::model::session::Session;
use ostler_core::model::time::Awake;
use ostler_core::settings::Settings;
use ostler_core::storage::reboot;
use ostler_os::clock;

use super::ledger::{self, Error, Ledger};
use super::logs::Logs;
use crate::state::files::is_replaced;
use crate::state::home::Home;
use crate::state::{folders, journal, records};

/// For another program's lock, at the start. Later tries do not wait.
const LOCK_PATIENCE: Duration = Duration::from_millis(200);
const RETRY_PAUSE: Duration = Duration::from_secs(5);
/// A short command is then stored once, and not while it waits for the processor.
const BATCH_PERIOD: Duration = Duration::from_millis(25);
/// A usual ledger is masked before the first answer, and a large one between the answers that follow.
const FIRST_MASKING: Duration = Duration::from_millis(300);
const LATER_MASKING: Duration = Duration::from_millis(10);
/// SQLite's 512 bytes, less the suffix of a journal.
const LONGEST_PATH: usize = 504;

pub struct Store {
    home: Home,
    ledger: Option<Ledger>,
    logs: Logs,
    /// What was open in the ledger has been taken in.
    is_loaded: bool,
    follows_a_reboot: bool,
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
    pub fn open(home: &Home, follows_a_reboot: bool) -> Result<(Self, Registry)> {
        let mut store = Self {
            home: home.clone(),
            ledger: None,
            logs: Logs::open(home),
            is_loaded: false,
            follows_a_reboot,
            unsaved: Changes::default(),
            batch_ends: None,
            trouble: None,
            needs_everything: false,
            news: None,
        };
        let (sessions, leases) = match store.load(LOCK_PATIENCE) {
            Err(error @ Error::TooNew(_)) => {
                return Err(Code::System.because(format!("cannot use {}: {error}", home.ledger().display())));
            }
            loaded => loaded.map_err(|error| store.note(&error)).unwrap_or_default(),
        };
        // A lease names its sessions and their holders, in case their own rows could not be read.
        let has_lost_rows = store.note_bad_row();
        let is_open = |id: &String| sessions.iter().any(|session| session.id == *id);
        let (whole, others): (Vec<_>, Vec<_>) = leases.into_iter().partition(|lease| {
            !has_lost_rows
                || lease.is_protected()
                || lease.terms.lineage.iter().all(|link| is_open(&link.session))
        });
        let mut registry = Registry::restore(sessions, whole);
        for lease in others {
            registry.absorb(lease, clock::now());
        }
        store.logs.leave_out(&registry);
        store.mask_for(FIRST_MASKING);
        Ok((store, registry))
    }

    fn load(&mut self, patience: Duration) -> ledger::Result<(Vec<Session>, Vec<Lease>)> {
        let (sessions, mut leases) = self.connect(patience)?.load()?;
        for lease in &mut leases {
            reboot::carry_over(lease, self.follows_a_reboot, clock::awake());
        }
        self.is_loaded = true;
        Ok((sessions, leases))
    }

    /// Takes in a ledger that could not be opened at the start, as soon as it can.
    pub fn catch_up(&mut self, registry: &mut Registry) {
        if !self.is_loaded
            && let Ok((_, leases)) = self.load(Duration::ZERO)
        {
            self.trouble = None;
            for lease in leases {
                if registry.lease(&lease.id).is_none_or(|known| known.terms.revision < lease.terms.revision) {
                    registry.absorb(lease, clock::now());
                }
            }
        }
    }

    fn connect(&mut self, patience: Duration) -> ledger::Result<&Ledger> {
        let ledger = self.ledger.take().map_or_else(|| Ledger::open(&self.home.ledger(), patience), Ok)?;
        Ok(self.ledger.insert(ledger))
    }

    fn note(&mut self, error: &Error) {
        let file = self.home.ledger();
        let path = file.display();
        if error.is_corruption() {
            self.ledger = None;
            if let Ok(kept) = set_aside(&file) {
                self.tell(format!("{path} was corrupt ({error}), and was set aside as {}", kept.display()));
                (self.needs_everything, self.is_loaded) = (true, true);
                return;
            }
        }
        let why = if file.as_os_str().len() > LONGEST_PATH {
            "the path is too long for SQLite, so choose a shorter OSTLER_HOME".to_owned()
        } else {
            error.to_string()
        };
        let message =
            format!("cannot write {path}: {why}; leases are kept in memory and are still reclaimed");
        journal::fault(Subject::NONE, &message);
        self.trouble = Some((message, clock::awake() + RETRY_PAUSE));
    }

    fn tell(&mut self, news: String) {
        journal::fault(Subject::NONE, &news);
        self.news = Some(news);
    }

    /// Returns whether there was one. The parser's own words could quote a command.
    fn note_bad_row(&mut self) -> bool {
        let Some((id, error)) = self.ledger.as_ref().and_then(|ledger| ledger.bad_row.take()) else {
            return false;
        };
        let (path, column) = (self.home.ledger(), error.column());
        let message = format!(
            "the entry {id} in {} cannot be read from byte {column} on, and is left out",
            path.display()
        );
        self.tell(message);
        true
    }

    /// It fails with the reason that the ledger cannot be read.
    pub fn try_read<T>(&mut self, query: impl FnOnce(&Ledger) -> ledger::Result<T>) -> Result<T> {
        let answer = self.ledger.as_ref().map(query).transpose();
        self.note_bad_row();
        answer.map_err(|error| self.note(&error)).ok().flatten().ok_or_else(|| {
            let why = self.trouble.as_ref().map(|(message, _)| message).or(self.news.as_ref());
            Code::System.because(why.map_or("the ledger is being made anew", String::as_str))
        })
    }

    /// Gives the default if the ledger cannot be read.
    pub fn read<T: Default>(&mut self, query: impl FnOnce(&Ledger) -> ledger::Result<T>) -> T {
        self.try_read(query).unwrap_or_default()
    }

    /// Why no lease was found whose id starts so.
    pub fn why_missing(&mut self, typed: &str) -> Failure {
        let prefix = typed.trim().to_lowercase();
        let log = self.logs.starting_with(&prefix);
        let output =
            log.as_ref().map(|log| format!("; its output is in {}", log.display())).unwrap_or_default();
        let has_row = self.try_read(|ledger| ledger.has_id_starting_with(&prefix));
        match has_row {
            Err(why) if self.trouble.is_some() => {
                Code::System.because(format!("cannot look up lease {typed}: {why}{output}"))
            }
            Ok(true) => {
                Code::System.because(format!("the ledger's entry for lease {typed} is damaged{output}"))
            }
            _ if log.is_some() => Code::NotFound
                .because(format!("lease {typed} was lost when the ledger was damaged or deleted{output}")),
            _ => Code::NotFound
                .because(format!("there is no lease {typed}; `ostler list --all` shows the ids")),
        }
    }

    pub fn note_closed(&mut self, lease: &Lease) {
        self.logs.note_closed(lease);
    }

    pub fn make_room_for_logs(&mut self, registry: &Registry, settings: &Settings) {
        self.logs.make_room(registry, settings);
    }

    /// Removes what has been kept long enough. A log that the ledger does not know goes by its own age.
    pub fn prune(&mut self, registry: &Registry, settings: &Settings) {
        let (keep, now) = (settings.keep_closed, clock::now().wall);
        let pruned = self.read(|ledger| ledger.prune(keep, now));
        self.logs.remove(registry, pruned);
        let mut old = self.logs.older_than(keep, now);
        old.retain(|id| self.try_read(|ledger| ledger.has_id_starting_with(id)) == Ok(false));
        self.logs.remove(registry, old);
        self.logs.make_room(registry, settings);
        folders::tidy(&self.home, keep);
    }

    /// Writes these changes and any that are left from before. Returns the leases that are now safe.
    pub fn save(&mut self, registry: &Registry, mut changes: Changes, may_wait: bool) -> Vec<String> {
        self.unsaved.sessions.append(&mut changes.sessions);
        self.unsaved.leases.append(&mut changes.leases);
        let is_lost = |ledger: &mut Ledger| is_replaced(&self.home.ledger(), ledger.identity);
        if !self.unsaved.is_empty() && self.ledger.take_if(is_lost).is_some() {
            self.tell(format!("{} was deleted or replaced while in use", self.home.ledger().display()));
            self.needs_everything = true;
        }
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
        match self.connect(Duration::ZERO).and_then(|ledger| ledger.save(registry, &unsaved)) {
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

    pub fn continue_masking(&mut self) {
        self.mask_for(LATER_MASKING);
    }

    fn mask_for(&mut self, time: Duration) {
        if let Some(ledger) = &mut self.ledger {
            let end = clock::awake() + time;
            ledger.mask(|| clock::awake() < end, |lease| records::mask_log(&self.home, lease));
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

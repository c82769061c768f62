//! The ledger's format: sessions and leases as JSON in SQLite.

use std::cell::Cell;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use ostler_core::lifecycle::registry::{Changes, Registry};
use ostler_core::model::lease::{Lease, State};
use ostler_core::model::session::Session;
use ostler_core::protocol::view::Overview;
use ostler_core::text::secrets;
use ostler_os::files;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, Params, Row, params};
use serde::de::DeserializeOwned;

const VERSION: u32 = 1;
const MAX_CLOSED: u32 = 100_000;
const MAX_SEARCHED: u32 = 5000;
const MAX_FOUND: u32 = 200;
/// The file is rewritten once this many pages are free, if that is a quarter of it.
const LEAST_PAGES_TO_FREE: u32 = 64;

/// Times are in milliseconds. `keep` is set where a host chose how long a closed lease stays.
const SCHEMA: &str = "
    CREATE TABLE sessions (id TEXT PRIMARY KEY, body TEXT NOT NULL) STRICT;
    CREATE TABLE leases (
        id TEXT PRIMARY KEY, session TEXT NOT NULL, closed_at INTEGER, keep INTEGER,
        has_notice INTEGER NOT NULL, body TEXT NOT NULL
    ) STRICT;
    CREATE INDEX leases_by_closing ON leases (closed_at, keep);
    CREATE INDEX leases_with_notice ON leases (session) WHERE has_notice;
";

/// The closed leases that ostler has stopped, and the servers that have failed. They are few, so they have an index.
const MAY_BE_STOPPED: &str = r#"(NOT instr(body, '"reason":"exited"')
    OR instr(body, '"seen_ports":') AND NOT instr(body, '"exit":{"code":0}'))"#;

/// `masked` has a row while the file holds no credential. An older release can still use the ledger, and
/// its first write takes the row away, since only we switch triggers off.
const MARK_AS_MASKED: &str = "
    CREATE TABLE IF NOT EXISTS masked (is_done INTEGER) STRICT;
    CREATE TRIGGER IF NOT EXISTS unmask AFTER INSERT ON leases BEGIN DELETE FROM masked; END;
    INSERT INTO masked VALUES (1);
";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it has format {0}, from a newer ostler; this one knows format {VERSION}")]
    TooNew(u32),
    #[error("{} is read-only ({})", .0.display(), .1)]
    ReadOnly(PathBuf, io::Error),
    #[error("it is locked, since another program has it open")]
    Locked,
    #[error("some of its pages are damaged")]
    Damaged,
    #[error(transparent)]
    Unwritable(#[from] serde_json::Error),
    #[error(transparent)]
    Sqlite(rusqlite::Error),
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) {
            Self::Locked
        } else {
            Self::Sqlite(error)
        }
    }
}

impl Error {
    pub fn is_corruption(&self) -> bool {
        match self {
            Self::TooNew(_) | Self::ReadOnly(..) | Self::Locked | Self::Unwritable(_) => false,
            Self::Damaged => true,
            // Our statements are fixed, so a complaint about one means that the tables are not ours.
            Self::Sqlite(error) => matches!(
                error.sqlite_error_code(),
                None | Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown)
            ),
        }
    }
}

pub type Result<T> = std::result::Result<T, Error>;

pub struct Ledger {
    connection: Connection,
    masking: Masking,
    pub identity: Option<files::Identity>,
    /// The id of a row that was passed over, and why. It stays in the file.
    pub bad_row: Cell<Option<(String, serde_json::Error)>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Masking {
    /// The rows up to this one are done.
    After(i64),
    /// As on a full disk. The next daemon tries again.
    Failed,
    Done,
}

impl Ledger {
    pub fn open(path: &Path, patience: Duration) -> Result<Self> {
        let follows_a_crash = path.with_extension("db-wal").exists();
        // SQLite would make them readable by all, and would say less about one that cannot be written.
        for (file, is_needed) in [(path.to_owned(), true), (path.with_extension("db-wal"), false)] {
            if let Err(error) = files::private().create(is_needed).open(&file)
                && matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem)
            {
                return Err(Error::ReadOnly(file, error));
            }
        }
        let connection = Connection::open(path)?;
        connection.busy_timeout(patience)?;
        // With one user of the file, WAL needs no shared memory, which a full disk would refuse.
        connection.execute_batch("PRAGMA locking_mode = EXCLUSIVE; PRAGMA cache_size = -512")?;
        let version = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
        if version > VERSION {
            return Err(Error::TooNew(version));
        }
        // With a write-ahead log, SQLite finds damage only when it comes upon it. Whatever was stored until then
        // would be set aside with the file.
        if follows_a_crash
            && connection.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0))? != "ok"
        {
            return Err(Error::Damaged);
        }
        connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")?;
        connection.pragma_update(None, "secure_delete", true)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false)?;
        if version == 0 {
            connection.execute_batch(&format!(
                "BEGIN; {SCHEMA} {MARK_AS_MASKED} PRAGMA user_version = {VERSION}; COMMIT"
            ))?;
        }
        // Any release can use the file with or without it, so a full disk is no reason to fail.
        let _ = connection.execute_batch(&format!(
            "CREATE INDEX IF NOT EXISTS leases_stopped ON leases (closed_at, keep) WHERE {MAY_BE_STOPPED}"
        ));
        let is_masked = connection.prepare("SELECT 1 FROM masked").and_then(|mut it| it.exists([]));
        let masking = if is_masked == Ok(true) { Masking::Done } else { Masking::After(0) };
        Ok(Self { connection, masking, identity: files::identity(path).ok(), bad_row: Cell::new(None) })
    }

    /// For reading while there is no daemon. It takes no lock, so one that starts meanwhile is not kept waiting.
    pub fn peek(path: &Path) -> Result<Self> {
        let escaped = path.to_string_lossy().replace('%', "%25").replace('?', "%3f").replace('#', "%23");
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
        let connection = Connection::open_with_flags(format!("file:{escaped}?immutable=1"), flags)?;
        Ok(Self { connection, masking: Masking::Failed, identity: None, bad_row: Cell::new(None) })
    }

    pub fn is_masking(&self) -> bool {
        matches!(self.masking, Masking::After(_))
    }

    /// Goes on removing the credentials that an older release has stored, for as long as it `may_go_on`.
    pub fn mask(&mut self, may_go_on: impl Fn() -> bool, on_masked: impl Fn(&Lease)) {
        while let Masking::After(row) = self.masking
            && may_go_on()
        {
            self.masking = self.mask_after(row, &on_masked).unwrap_or(Masking::Failed);
        }
    }

    fn mask_after(&self, row: i64, on_masked: impl Fn(&Lease)) -> Result<Masking> {
        let query = "SELECT rowid, body FROM leases WHERE rowid > ? ORDER BY rowid LIMIT 100";
        let mut batch = self.connection.prepare_cached(query)?;
        let batch = batch.query_map([row], |row| Ok((row.get(0)?, bytes(row, 1)?.to_vec())))?;
        let batch: Vec<(i64, Vec<u8>)> = batch.collect::<rusqlite::Result<_>>()?;
        let Some((last, _)) = batch.last() else {
            // Pages that are no longer in use have credentials too.
            self.connection.execute_batch("VACUUM")?;
            self.empty_wal()?;
            self.connection.execute_batch(MARK_AS_MASKED)?;
            return Ok(Masking::Done);
        };
        let transaction = self.connection.unchecked_transaction()?;
        for (row, body) in &batch {
            let Ok(mut lease) = serde_json::from_slice::<Lease>(body) else { continue };
            if secrets::mask_lease(&mut lease) {
                on_masked(&lease);
                // It is a hash of the credential too, from which a weak one could be guessed.
                lease.command_mut().into_iter().for_each(|command| command.fingerprint = None);
                let mut update = transaction.prepare_cached("UPDATE leases SET body = ? WHERE rowid = ?")?;
                update.execute(params![serde_json::to_string(&lease)?, row])?;
            }
        }
        transaction.commit()?;
        Ok(Masking::After(*last))
    }

    fn empty_wal(&self) -> Result<()> {
        Ok(self.connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))?)
    }

    /// Masked, even if the file is not yet.
    fn leases(&self, query: &str, parameters: impl Params) -> Result<Vec<Lease>> {
        let mut leases: Vec<Lease> = self.select(query, parameters)?;
        for lease in leases.iter_mut().filter(|_| self.masking != Masking::Done) {
            secrets::mask_lease(lease);
        }
        Ok(leases)
    }

    fn select<T: DeserializeOwned>(&self, query: &str, parameters: impl Params) -> Result<Vec<T>> {
        let mut statement = self.connection.prepare_cached(query)?;
        let (mut rows, mut found) = (statement.query(parameters)?, Vec::new());
        while let Some(row) = rows.next()? {
            match serde_json::from_slice(bytes(row, 1)?) {
                Ok(item) => found.push(item),
                Err(error) => {
                    self.bad_row.set(Some((String::from_utf8_lossy(bytes(row, 0)?).into_owned(), error)))
                }
            }
        }
        Ok(found)
    }

    /// Everything but the closed leases.
    pub fn load(&self) -> Result<(Vec<Session>, Vec<Lease>)> {
        let sessions = self.select("SELECT id, body FROM sessions", [])?;
        Ok((sessions, self.leases("SELECT id, body FROM leases WHERE closed_at IS NULL", [])?))
    }

    pub fn save(&self, registry: &Registry, changes: &Changes) -> Result<()> {
        let transaction = self.connection.unchecked_transaction()?;
        for id in &changes.sessions {
            match registry.session(id) {
                Some(session) => transaction
                    .prepare_cached("REPLACE INTO sessions VALUES (?, ?)")?
                    .execute(params![id, serde_json::to_string(session)?])?,
                None => transaction.prepare_cached("DELETE FROM sessions WHERE id = ?")?.execute([id])?,
            };
        }
        for lease in changes.leases.iter().filter_map(|id| registry.lease(id)) {
            let closed = lease.outcome.as_ref().filter(|_| lease.state() == State::Closed);
            transaction.prepare_cached("REPLACE INTO leases VALUES (?, ?, ?, ?, ?, ?)")?.execute(params![
                lease.id,
                lease.session,
                closed.map(|outcome| outcome.at.as_millisecond()),
                lease.keep_closed().map(milliseconds),
                lease.has_notice(),
                serde_json::to_string(lease)?,
            ])?;
        }
        Ok(transaction.commit()?)
    }

    /// Up to two, which is enough to tell whether a prefix is ambiguous.
    pub fn starting_with(&self, prefix: &str) -> Result<Vec<Lease>> {
        self.leases("SELECT id, body FROM leases WHERE id >= ?1 AND id < ?1 || '~' LIMIT 2", [prefix])
    }

    /// The newest first.
    pub fn closed(&self, session: Option<&str>, limit: u32) -> Result<Vec<Lease>> {
        let query = "SELECT id, body FROM leases WHERE closed_at IS NOT NULL AND keep IS NOT 0
            AND (?1 IS NULL OR session = ?1) ORDER BY closed_at DESC LIMIT ?2";
        self.leases(query, params![session, limit])
    }

    /// Those of the latest closed leases that have this text in their JSON, the newest first.
    pub fn closed_with(&self, text: &str) -> Result<Vec<Lease>> {
        let query = "SELECT id, body FROM (SELECT id, body, closed_at FROM leases WHERE closed_at IS NOT NULL
            ORDER BY closed_at DESC LIMIT ?2) WHERE instr(body, ?1) ORDER BY closed_at DESC LIMIT ?3";
        self.leases(query, params![text, MAX_SEARCHED, MAX_FOUND])
    }

    /// A few more than [`Overview::counts_as_stopped`] would keep.
    pub fn lately_stopped(&self, now: Timestamp) -> Result<Vec<Lease>> {
        let query = &format!(
            "SELECT id, body FROM leases WHERE closed_at >= ?1 AND keep IS NOT 0 AND {MAY_BE_STOPPED}
            ORDER BY closed_at DESC LIMIT ?2"
        );
        let since = now.as_millisecond() - milliseconds(Overview::LATELY.unsigned_abs());
        self.leases(query, params![since, 2 * Overview::MAX_STOPPED as u32])
    }

    /// The oldest first.
    pub fn with_notice(&self, session: Option<&str>, limit: u32) -> Result<Vec<Lease>> {
        let query = "SELECT id, body FROM leases INDEXED BY leases_with_notice
            WHERE has_notice AND (?1 IS NULL OR session = ?1) ORDER BY closed_at LIMIT ?2";
        self.leases(query, params![session, limit])
    }

    pub fn has_id_starting_with(&self, prefix: &str) -> Result<bool> {
        let query = "SELECT 1 FROM leases WHERE id >= ?1 AND id < ?1 || '~'";
        Ok(self.connection.prepare_cached(query)?.exists([prefix])?)
    }

    /// Forgets the closed leases that are too old or too many, and leaves nothing of them in the files.
    /// Gives their ids.
    pub fn prune(&self, keep: Duration, now: Timestamp) -> Result<Vec<String>> {
        let too_old = "closed_at + coalesce(keep, ?1) <= ?2";
        let mut ids = self.delete_closed(too_old, [milliseconds(keep), now.as_millisecond()])?;
        ids.extend(self.delete_closed("TRUE ORDER BY closed_at DESC LIMIT -1 OFFSET ?", [MAX_CLOSED])?);
        let pages = |count| self.connection.pragma_query_value(None, count, |row| row.get::<_, u32>(0));
        // Masking counts on the order of the rows, and ends with the same rewrite.
        if !self.is_masking() && pages("freelist_count")? >= LEAST_PAGES_TO_FREE.max(pages("page_count")? / 4)
        {
            // It needs room for a copy, and a later try may have that.
            let _ = self.connection.execute_batch("VACUUM");
        } else if ids.is_empty() {
            return Ok(ids);
        }
        self.empty_wal().map(|()| ids)
    }

    fn delete_closed(&self, condition: &str, parameters: impl Params) -> Result<Vec<String>> {
        let mut statement = self.connection.prepare_cached(&format!(
            "DELETE FROM leases WHERE rowid IN
                (SELECT rowid FROM leases WHERE closed_at IS NOT NULL AND {condition}) RETURNING id"
        ))?;
        let ids = statement
            .query_map(parameters, |row| Ok(String::from_utf8_lossy(bytes(row, 0)?).into_owned()))?;
        Ok(ids.collect::<rusqlite::Result<_>>()?)
    }
}

/// A damaged cell may hold anything.
fn bytes<'a>(row: &'a Row, column: usize) -> rusqlite::Result<&'a [u8]> {
    Ok(row.get_ref(column)?.as_bytes().unwrap_or_default())
}

fn milliseconds(duration: Duration) -> i64 {
    duration.as_millis().try_into().unwrap_or(i64::MAX)
}

//! The ledger's format: sessions and leases as JSON in SQLite.

use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use ostler_core::lease::{Lease, State};
use ostler_core::registry::{Changes, Registry};
use ostler_core::session::Session;
use rusqlite::{Connection, ErrorCode, Params, params};
use serde::de::DeserializeOwned;

const VERSION: u32 = 1;
const MAX_CLOSED: u32 = 100_000;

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

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it has format {0}, from a newer ostler; this one knows format {VERSION}")]
    TooNew(u32),
    #[error("an entry makes no sense: {0}")]
    Garbled(#[from] serde_json::Error),
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
}

impl Error {
    pub fn is_corruption(&self) -> bool {
        match self {
            Self::TooNew(_) => false,
            Self::Garbled(_) => true,
            // Our statements are fixed, so a complaint about one means that the tables are not ours.
            Self::Sqlite(error) => matches!(
                error.sqlite_error_code(),
                None | Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown)
            ),
        }
    }
}

pub type Result<T> = std::result::Result<T, Error>;

pub struct Ledger(Connection);

impl Ledger {
    pub fn open(path: &Path) -> Result<Self> {
        let connection = Connection::open(path)?;
        connection.busy_timeout(Duration::from_millis(200))?;
        // With one user of the file, WAL needs no shared memory, which a full disk would refuse.
        connection.execute_batch("PRAGMA locking_mode = EXCLUSIVE; PRAGMA cache_size = -512")?;
        let version = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
        if version > VERSION {
            return Err(Error::TooNew(version));
        }
        connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")?;
        if version == 0 {
            connection.execute_batch(&format!("BEGIN; {SCHEMA} PRAGMA user_version = {VERSION}; COMMIT"))?;
        }
        Ok(Self(connection))
    }

    fn select<T: DeserializeOwned>(&self, query: &str, parameters: impl Params) -> Result<Vec<T>> {
        let mut statement = self.0.prepare_cached(query)?;
        let bodies = statement.query_map(parameters, |row| row.get::<_, String>(0))?;
        bodies.map(|body| Ok(serde_json::from_str(&body?)?)).collect()
    }

    /// Everything but the closed leases.
    pub fn load(&self) -> Result<(Vec<Session>, Vec<Lease>)> {
        let sessions = self.select("SELECT body FROM sessions", [])?;
        Ok((sessions, self.select("SELECT body FROM leases WHERE closed_at IS NULL", [])?))
    }

    pub fn save(&self, registry: &Registry, changes: &Changes) -> Result<()> {
        let transaction = self.0.unchecked_transaction()?;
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
                lease.terms.keep_closed.map(milliseconds),
                lease.has_notice(),
                serde_json::to_string(lease)?,
            ])?;
        }
        Ok(transaction.commit()?)
    }

    /// Up to two, which is enough to tell whether a prefix is ambiguous.
    pub fn starting_with(&self, prefix: &str) -> Result<Vec<Lease>> {
        self.select("SELECT body FROM leases WHERE id >= ?1 AND id < ?1 || '~' LIMIT 2", [prefix])
    }

    /// The newest first.
    pub fn closed(&self, session: Option<&str>, limit: u32) -> Result<Vec<Lease>> {
        let query = "SELECT body FROM leases WHERE closed_at IS NOT NULL AND (?1 IS NULL OR session = ?1)
            ORDER BY closed_at DESC LIMIT ?2";
        self.select(query, params![session, limit])
    }

    /// The oldest first.
    pub fn with_notice(&self, session: Option<&str>, limit: u32) -> Result<Vec<Lease>> {
        let query = "SELECT body FROM leases INDEXED BY leases_with_notice
            WHERE has_notice AND (?1 IS NULL OR session = ?1) ORDER BY closed_at LIMIT ?2";
        self.select(query, params![session, limit])
    }

    pub fn contains(&self, id: &str) -> Result<bool> {
        Ok(self.0.prepare_cached("SELECT 1 FROM leases WHERE id = ?")?.exists([id])?)
    }

    /// Forgets the closed leases that are too old or too many.
    pub fn prune(&self, keep: Duration, now: Timestamp) -> Result<()> {
        let too_old = "DELETE FROM leases WHERE rowid IN
            (SELECT rowid FROM leases WHERE closed_at IS NOT NULL AND closed_at + coalesce(keep, ?1) <= ?2)";
        self.0.execute(too_old, [milliseconds(keep), now.as_millisecond()])?;
        let too_many = "DELETE FROM leases WHERE rowid IN
            (SELECT rowid FROM leases WHERE closed_at IS NOT NULL ORDER BY closed_at DESC LIMIT -1 OFFSET ?)";
        self.0.execute(too_many, [MAX_CLOSED])?;
        Ok(())
    }
}

fn milliseconds(duration: Duration) -> i64 {
    duration.as_millis().try_into().unwrap_or(i64::MAX)
}

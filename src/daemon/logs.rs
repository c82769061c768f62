//! Removing the logs of closed leases: to make room, and once they are too old.

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::{Duration, UNIX_EPOCH};

use jiff::Timestamp;
use ostler_core::lifecycle::registry::Registry;
use ostler_core::model::lease::{self, Lease, State};
use ostler_core::settings::Settings;
use ostler_core::storage::logs::{self, ClosedLogs};

use crate::state::home::Home;
use crate::state::log;

pub struct Logs {
    home: Home,
    closed: ClosedLogs,
}

impl Logs {
    /// This is the only time that the folder is listed.
    pub fn open(home: &Home) -> Self {
        let mut logs = Self { home: home.clone(), closed: ClosedLogs::default() };
        for id in log::leases(home) {
            if let Ok(found) = fs::metadata(home.log(&id)) {
                let written_at = found.modified().ok().and_then(|time| time.try_into().ok());
                logs.closed.add(&id, written_at.unwrap_or_default(), found.len());
            }
        }
        logs
    }

    pub fn leave_out(&mut self, open: &Registry) {
        open.leases().for_each(|lease| self.closed.remove(&lease.id));
    }

    /// The file is given the time of the closing, so that its age can be told without the ledger.
    pub fn note_closed(&mut self, lease: &Lease) {
        if let (Some(outcome), Ok(file)) =
            (&lease.outcome, File::options().write(true).open(self.home.log(&lease.id)))
        {
            let _ = file
                .set_modified(UNIX_EPOCH + Duration::from_millis(outcome.at.as_millisecond().unsigned_abs()));
            self.closed.add(&lease.id, outcome.at, file.metadata().map_or(0, |found| found.len()));
        }
    }

    pub fn starting_with(&self, prefix: &str) -> Option<PathBuf> {
        self.closed.starting_with(prefix).map(|id| self.home.log(id))
    }

    pub fn make_room(&mut self, registry: &Registry, settings: &Settings) {
        let room = logs::room_for_closed(log::bytes(settings.total_log_limit), registry.reserved_for_logs());
        let evicted = self.closed.evict(room);
        self.remove(registry, evicted);
    }

    /// Those that have been closed for so long.
    pub fn older_than(&self, age: Duration, now: Timestamp) -> Vec<String> {
        self.closed
            .written_before(now.checked_sub(age).unwrap_or(Timestamp::MIN))
            .map(str::to_owned)
            .collect()
    }

    /// A lease that was found in a record after the folder was listed keeps its log.
    pub fn remove(&mut self, registry: &Registry, ids: Vec<String>) {
        for id in ids {
            self.closed.remove(&id);
            if lease::is_id(&id) && registry.lease(&id).is_none_or(|lease| lease.state() == State::Closed) {
                let _ = fs::remove_file(self.home.log(&id));
            }
        }
    }
}

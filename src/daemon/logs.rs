//! Keeping all the logs together within their limit.

use std::fs;

use ostler_core::model::lease;

use super::Daemon;
use crate::state::log;

impl Daemon {
    /// What the open logs leave, less the share of one more. Many of those must not cost a command
    /// that has just ended its output, so it is never less than a quarter.
    fn room_for_closed_logs(&self) -> u64 {
        let total = log::bytes(self.settings.total_log_limit);
        total
            .saturating_sub(self.registry.reserved_for_logs().saturating_add(log::LEAST_SHARE))
            .max(total / 4)
    }

    pub(super) fn trim_logs_if_crowded(&mut self) {
        if self.closed_log_bytes > 0 && self.closed_log_bytes > self.room_for_closed_logs() {
            self.trim_logs();
        }
    }

    pub(super) fn count_closed_log(&mut self, id: &str) {
        self.closed_log_bytes += fs::metadata(self.home.log(id)).map_or(0, |log| log.len());
    }

    /// Removes the logs of forgotten leases, and the oldest of closed ones until the rest fit.
    pub(super) fn trim_logs(&mut self) {
        let mut closed = Vec::new();
        for entry in fs::read_dir(self.home.logs()).into_iter().flatten().flatten() {
            let (file, Ok(found)) = (entry.path(), entry.metadata()) else { continue };
            let id = file.file_stem().and_then(|stem| stem.to_str()).filter(|stem| lease::is_id(stem));
            let Some(id) = id.filter(|id| self.registry.lease(id).is_none()) else { continue };
            if self.store.read(|ledger| Ok(!ledger.contains(id)?)) && self.store.is_healthy() {
                let _ = fs::remove_file(file);
            } else {
                closed.push((found.modified().ok(), found.len(), file));
            }
        }
        closed.sort();
        self.closed_log_bytes = closed.iter().map(|log| log.1).sum();
        let room = self.room_for_closed_logs();
        for (_, length, file) in closed {
            if self.closed_log_bytes > room && fs::remove_file(file).is_ok() {
                self.closed_log_bytes -= length;
            }
        }
    }
}

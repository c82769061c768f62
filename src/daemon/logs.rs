//! Keeping all the logs together within their limit.

use std::fs;

use ostler_core::lease::{self, Lease};

use super::Daemon;
use crate::log;

/// However little room there is, a command may have this much.
const LEAST_SHARE: u64 = 1 << 20;

impl Daemon {
    /// Lowers a new lease's limit to half of the room that the open ones leave.
    pub(super) fn share_out_log(&mut self, lease: &mut Lease) {
        let room =
            log::bytes(self.settings.total_log_limit).saturating_sub(self.registry.reserved_for_logs());
        lease.terms.log_limit = lease.terms.log_limit.map(|wanted| wanted.min((room / 2).max(LEAST_SHARE)));
        if self.closed_log_bytes.saturating_add(lease.terms.log_limit.unwrap_or(0)) > room
            && self.closed_log_bytes > 0
        {
            self.trim_logs(lease.terms.log_limit.unwrap_or(0));
        }
    }

    pub(super) fn count_closed_log(&mut self, id: &str) {
        self.closed_log_bytes += fs::metadata(self.home.log(id)).map_or(0, |log| log.len());
    }

    /// Removes the logs of forgotten leases, and the oldest of closed ones until `wanted` more bytes fit.
    pub(super) fn trim_logs(&mut self, wanted: u64) {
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
        let room = log::bytes(self.settings.total_log_limit)
            .saturating_sub(self.registry.reserved_for_logs().saturating_add(wanted));
        // Many open leases must not cost a command that has just ended its output.
        let room = room.max(log::bytes(self.settings.total_log_limit) / 4);
        for (_, length, file) in closed {
            if self.closed_log_bytes > room && fs::remove_file(file).is_ok() {
                self.closed_log_bytes -= length;
            }
        }
    }
}

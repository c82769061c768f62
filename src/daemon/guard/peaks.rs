//! Noting the peaks of commands, and keeping those of large ones for the next daemon.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use ostler_core::guard::census::Snapshots;
use ostler_core::guard::pacing::peaks::Peaks;
use ostler_core::lifecycle::registry::Registry;

use crate::machine::tree;
use crate::state::files;
use crate::state::home::Home;

pub fn note_all(registry: &mut Registry, snapshots: &Snapshots) {
    for (lease, snapshot) in snapshots {
        // Each change is a write to the ledger.
        let Some(worth_noting) = lease.command().map(|it| it.peak_memory_bytes / 8 * 9) else { continue };
        let may_be = snapshot.workload().map(|process| process.resident_bytes).sum::<u64>() > worth_noting;
        if let Some(bytes) = may_be.then(|| tree::private_memory_of(snapshot)).filter(|it| *it > worth_noting)
        {
            registry.note_peak(&lease.id, bytes);
        }
    }
}

/// Losing it costs only what it would save.
pub struct PeakFile {
    path: PathBuf,
    peaks: Peaks,
}

impl PeakFile {
    pub fn open(home: &Home) -> Self {
        let path = home.state.join("peaks.json");
        let stored = fs::read(&path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        Self { path, peaks: stored.unwrap_or_default() }
    }

    pub fn expected(&self, fingerprint: u64) -> Option<u64> {
        self.peaks.expected(fingerprint)
    }

    pub fn remember(&mut self, fingerprint: u64, peak: u64, small: u64) {
        if self.peaks.remember(fingerprint, peak, small) {
            let _ = self.write();
        }
    }

    fn write(&self) -> io::Result<()> {
        files::replace(&self.path, |file| file.write_all(&serde_json::to_vec(&self.peaks)?)).map(drop)
    }
}

//! Noting the peaks of commands, and keeping those of large ones for the next daemon.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use ostler_core::guard::members::Snapshots;
use ostler_core::guard::pacing::exceptions;
use ostler_core::guard::pacing::peaks::Peaks;
use ostler_core::lifecycle::registry::Registry;

use crate::machine::tree;
use crate::state::files;
use crate::state::home::Home;

pub fn note_all(registry: &mut Registry, snapshots: &Snapshots) {
    for (lease, snapshot) in snapshots {
        let Some(command) = lease.command() else { continue };
        let bytes = tree::private_memory_of(snapshot);
        if exceptions::is_new_peak(command, bytes) {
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

//! Keeping the peaks of large commands for the next daemon. Losing them costs only what they would save.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use ostler_core::guard::pacing::peaks::Peaks;
use ostler_os::files;

use crate::state::home::Home;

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
        let draft = self.path.with_extension("new");
        files::private().truncate(true).open(&draft)?.write_all(&serde_json::to_vec(&self.peaks)?)?;
        fs::rename(draft, &self.path)
    }
}

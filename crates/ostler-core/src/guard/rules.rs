//! The guard's thresholds and delays, from the settings file and from a host.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::settings::Size;

const MIB: u64 = 1 << 20;
const SHORTEST_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Threshold {
    /// Whichever is less, so that a default suits a small machine too.
    Default {
        bytes: u64,
        percent: u64,
    },
    Chosen(Size),
}

impl Threshold {
    pub fn bytes(self, total_bytes: u64) -> u64 {
        match self {
            Self::Default { bytes, percent } => bytes.min(total_bytes / 100 * percent),
            Self::Chosen(size) => size.bytes(|| total_bytes),
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Rules {
    pub warn_free: Threshold,
    pub critical_free: Threshold,
    pub rescue_free: Threshold,
    pub warn_commit: Threshold,
    pub critical_commit: Threshold,
    pub escalate_samples: u32,
    pub recover_samples: u32,
    pub sample_interval: Duration,
    pub warn_delay: Duration,
    pub critical_delay: Duration,
    pub denies_on_warn: bool,
    pub denies_on_critical: bool,
    pub heavy_tools: Vec<String>,
    pub heavy_patterns: Vec<String>,
}

impl Default for Rules {
    fn default() -> Self {
        let default = |mebibytes, percent| Threshold::Default { bytes: mebibytes * MIB, percent };
        let heavy =
            "pwsh bash shell workflow subagent subagent_fork send_message web_fetch web_search run_command";
        Self {
            warn_free: default(2048, 15),
            critical_free: default(1024, 8),
            rescue_free: default(512, 4),
            warn_commit: default(3072, 22),
            critical_commit: default(1536, 12),
            escalate_samples: 2,
            recover_samples: 3,
            sample_interval: Duration::from_secs(1),
            warn_delay: Duration::from_millis(400),
            critical_delay: Duration::ZERO,
            denies_on_warn: false,
            denies_on_critical: true,
            heavy_tools: heavy.split(' ').map(str::to_owned).collect(),
            heavy_patterns: vec!["job_*".to_owned()],
        }
    }
}

/// A host's own settings, which apply to its calls alone.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Overrides {
    warn_free_bytes: Option<u64>,
    critical_free_bytes: Option<u64>,
    warn_commit_bytes: Option<u64>,
    critical_commit_bytes: Option<u64>,
    escalate_samples: Option<u32>,
    recover_samples: Option<u32>,
    sample_interval_ms: Option<u32>,
    warn_delay_ms: Option<u32>,
    critical_delay_ms: Option<u32>,
    deny_on_warn: Option<bool>,
    deny_on_critical: Option<bool>,
    heavy_tools: Option<Vec<String>>,
    heavy_patterns: Option<Vec<String>>,
}

impl Rules {
    /// Better values for the thresholds that a machine with so much usually available would cross, or nearly.
    pub fn advice(&self, usual_bytes: u64, total_bytes: u64) -> Vec<(&'static str, u64)> {
        let thresholds = |rules: &Self| {
            [rules.warn_free, rules.critical_free, rules.rescue_free].map(|it| it.bytes(total_bytes))
        };
        let (chosen, defaults) = (thresholds(self), thresholds(&Self::default()));
        if chosen.iter().all(|bytes| *bytes <= usual_bytes / 10 * 9) {
            return Vec::new();
        }
        let keys = ["warn_free", "critical_free", "rescue_free"].into_iter().enumerate();
        keys.filter_map(|(rank, key)| {
            let suitable = defaults[rank].min(usual_bytes >> (rank + 1));
            (chosen[rank] > suitable).then_some((key, suitable))
        })
        .collect()
    }

    #[must_use]
    pub fn with(&self, own: &Overrides) -> Self {
        let size = |bytes: Option<u64>, ours| bytes.map_or(ours, |it| Threshold::Chosen(Size::Bytes(it)));
        let time = |millis: Option<u32>, ours| millis.map_or(ours, |it| Duration::from_millis(it.into()));
        Self {
            warn_free: size(own.warn_free_bytes, self.warn_free),
            critical_free: size(own.critical_free_bytes, self.critical_free),
            rescue_free: self.rescue_free,
            warn_commit: size(own.warn_commit_bytes, self.warn_commit),
            critical_commit: size(own.critical_commit_bytes, self.critical_commit),
            escalate_samples: own.escalate_samples.unwrap_or(self.escalate_samples),
            recover_samples: own.recover_samples.unwrap_or(self.recover_samples),
            sample_interval: time(own.sample_interval_ms, self.sample_interval).max(SHORTEST_INTERVAL),
            warn_delay: time(own.warn_delay_ms, self.warn_delay),
            critical_delay: time(own.critical_delay_ms, self.critical_delay),
            denies_on_warn: own.deny_on_warn.unwrap_or(self.denies_on_warn),
            denies_on_critical: own.deny_on_critical.unwrap_or(self.denies_on_critical),
            heavy_tools: own.heavy_tools.as_ref().unwrap_or(&self.heavy_tools).clone(),
            heavy_patterns: own.heavy_patterns.as_ref().unwrap_or(&self.heavy_patterns).clone(),
        }
    }
}

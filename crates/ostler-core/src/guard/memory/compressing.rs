//! Available memory on a system that compresses what it cannot hold, as macOS does.

use super::Reading;

/// The system's own verdict.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Level {
    Normal,
    Warn,
    Critical,
}

#[derive(Debug, Clone, Copy)]
pub struct Statistics {
    pub total_bytes: u64,
    /// Unused, or free to be thrown away.
    pub free_bytes: u64,
    /// Backed by files.
    pub cache_bytes: u64,
    /// The system's own figure, which counts on compressing what is in use.
    pub percent_available: Option<u64>,
    pub level: Level,
}

impl Statistics {
    /// Compression counts as room only while the system is at ease. Once it is critical, the cache
    /// that is left is what programs are running from.
    pub fn reading(self) -> Reading {
        let without_compressing = self.free_bytes.saturating_add(self.cache_bytes);
        let available_bytes = match self.level {
            Level::Normal => {
                without_compressing.max(self.total_bytes / 100 * self.percent_available.unwrap_or(0))
            }
            Level::Warn => without_compressing,
            Level::Critical => self.free_bytes,
        };
        let total_bytes = self.total_bytes;
        Reading {
            total_bytes,
            available_bytes: available_bytes.min(total_bytes),
            commit_available_bytes: None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_systems_verdict_decides_what_counts_as_room() {
        let available = |level, percent_available| {
            let statistics = Statistics {
                total_bytes: 16_000,
                free_bytes: 100,
                cache_bytes: 900,
                percent_available,
                level,
            };
            statistics.reading().available_bytes
        };
        assert_eq!(available(Level::Normal, Some(50)), 8_000);
        assert_eq!(available(Level::Normal, None), 1_000);
        assert_eq!(available(Level::Warn, Some(50)), 1_000);
        assert_eq!(available(Level::Critical, Some(50)), 100);
    }
}

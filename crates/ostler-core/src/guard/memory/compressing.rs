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
    /// Held by programs, and not compressed.
    pub anonymous_bytes: u64,
    /// What the compressed memory takes up.
    pub compressor_bytes: u64,
    pub level: Level,
}

impl Statistics {
    /// Compression counts as room only while the system is at ease. Once it is critical, the cache
    /// that is left is what programs are running from.
    pub fn reading(self) -> Reading {
        let without_compressing = self.free_bytes.saturating_add(self.cache_bytes);
        let available_bytes = match self.level {
            Level::Normal => without_compressing.saturating_add(self.gain_from_compressing()),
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

    /// Memory is taken to shrink to half. The system warns once its compressor is as large as all other
    /// pageable memory, so the gain runs out just there, and the reading makes no jump.
    fn gain_from_compressing(self) -> u64 {
        let pageable = self.free_bytes + self.cache_bytes + self.anonymous_bytes;
        self.anonymous_bytes.min(pageable.saturating_sub(self.compressor_bytes)) / 2
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 14,000 of its 16,000 bytes are not wired, and 1,000 of those are cache.
    fn available(level: Level, anonymous_bytes: u64, compressor_bytes: u64) -> u64 {
        let free_bytes = 13_000 - anonymous_bytes - compressor_bytes;
        let (total_bytes, cache_bytes) = (16_000, 1_000);
        let statistics =
            Statistics { total_bytes, free_bytes, cache_bytes, anonymous_bytes, compressor_bytes, level };
        statistics.reading().available_bytes
    }

    #[test]
    fn the_systems_verdict_decides_what_counts_as_room() {
        let levels = [Level::Normal, Level::Warn, Level::Critical];
        assert_eq!(levels.map(|level| available(level, 8_000, 1_000)), [9_000, 5_000, 4_000]);
    }

    #[test]
    fn the_reading_falls_as_programs_allocate_and_meets_that_at_warn() {
        let steps = [(2_000, 0), (8_000, 0), (12_900, 0), (9_900, 3_000), (5_900, 7_000)];
        let readings = steps.map(|(anonymous, compressor)| available(Level::Normal, anonymous, compressor));
        assert!(readings.is_sorted_by(|earlier, later| earlier > later), "{readings:?}");
        assert_eq!(readings[4], available(Level::Warn, 5_900, 7_000));
    }
}

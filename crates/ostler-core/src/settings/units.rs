//! Sizes and durations as people write them.

use std::str::FromStr;
use std::time::Duration;

use jiff::{Span, SpanRelativeTo};

/// Far beyond any use, and far below what could overflow a clock.
const LONGEST: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let text = text.trim().to_lowercase();
    if text == "0" {
        return Ok(Duration::ZERO);
    }
    let signed = text.parse::<Span>().and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    match signed.ok().and_then(|signed| Duration::try_from(signed).ok()) {
        Some(duration) if duration > LONGEST => Err(format!("`{text}` is over the limit of 100 years")),
        Some(duration) => Ok(duration),
        None => Err(format!("`{text}` is not a duration such as 500ms, 10s or 4h")),
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Size {
    Bytes(u64),
    /// Of the memory that the user really has.
    Percent(f64),
}

impl Size {
    /// Less than a mebibyte is a number whose unit was forgotten.
    pub fn as_cap(self) -> Result<Self, String> {
        match self {
            Self::Bytes(..0x10_0000) | Self::Percent(0.0) => {
                Err("a cap is at least 1MiB; write a unit, as in 512M".to_owned())
            }
            size => Ok(size),
        }
    }

    pub fn bytes(self, total_memory: impl FnOnce() -> u64) -> u64 {
        match self {
            Self::Bytes(bytes) => bytes,
            Self::Percent(percent) => (total_memory() as f64 * percent / 100.0) as u64,
        }
    }
}

impl FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let size = if let Some(number) = text.strip_suffix('%') {
            number.trim().parse().ok().filter(|percent| (0.0..=100.0).contains(percent)).map(Self::Percent)
        } else {
            // A bare K, M, G or T is binary, as in systemd and Docker.
            let is_bare = text.to_lowercase().ends_with(['k', 'm', 'g', 't']);
            let spelled = if is_bare { format!("{text}iB") } else { text.to_owned() };
            spelled.parse::<bytesize::ByteSize>().ok().map(|size| Self::Bytes(size.as_u64()))
        };
        size.ok_or_else(|| format!("`{text}` is not a size such as 512M, 1.5GiB, 2 GB or 55%"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes() {
        let bytes = |text: &str| text.parse::<Size>().map(|size| size.bytes(|| 1000)).ok();
        let expected = [512 << 20, 512 << 20, 3 << 29, 2_000_000_000, 550, 0].map(Some);
        assert_eq!(["512M", " 512 m ", "1.5GiB", "2 GB", "55%", "0"].map(bytes), expected);
        assert_eq!(["", "-1G", "150%", "nan%", "lots"].map(bytes), [None; 5]);
    }

    #[test]
    fn durations() {
        let millis = |text| parse_duration(text).map(|duration| duration.as_millis()).ok();
        let expected = [500, 10_000, 5_400_000, 1500, 86_400_000, 0].map(Some);
        assert_eq!(["500ms", "10 S", "1h 30m", "1.5s", "1d", "0"].map(millis), expected);
        assert_eq!(["", "10", "-5s", "soon", "99999d"].map(millis), [None; 5]);
    }
}

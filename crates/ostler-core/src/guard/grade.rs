//! Grading memory pressure, with hysteresis.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::rules::{Rules, Threshold};
use crate::guard::memory::Reading;
use crate::model::time::Awake;
use crate::text;

/// After a gap of this much more than the interval, earlier samples say nothing about now.
const STALE_AFTER: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grade {
    #[default]
    Normal,
    Warn,
    Critical,
}

impl fmt::Display for Grade {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl Grade {
    /// The grade of one reading by itself.
    pub fn of(reading: &Reading, rules: &Rules) -> Self {
        let is_below = |free: Threshold, commit: Threshold| {
            reading.available_bytes < free.bytes(reading.total_bytes)
                || reading.commit_available_bytes.is_some_and(|left| left < commit.bytes(reading.total_bytes))
        };
        if is_below(rules.critical_free, rules.critical_commit) {
            Self::Critical
        } else if is_below(rules.warn_free, rules.warn_commit) {
            Self::Warn
        } else {
            Self::Normal
        }
    }
}

/// The readings and the thresholds in one sentence.
pub fn summary(grade: Grade, reading: &Reading, rules: &Rules) -> String {
    let against = |warn: Threshold, critical: Threshold| {
        let [warn, critical] = [warn, critical].map(|it| text::size(it.bytes(reading.total_bytes)));
        format!("(warn below {warn}, critical below {critical})")
    };
    let commit = reading.commit_available_bytes.map(|left| {
        format!(
            ", and {} can be committed {}",
            text::size(left),
            against(rules.warn_commit, rules.critical_commit)
        )
    });
    format!(
        "Memory pressure is at {grade}: {} of {} is available {}{}.",
        text::size(reading.available_bytes),
        text::size(reading.total_bytes),
        against(rules.warn_free, rules.critical_free),
        commit.unwrap_or_default()
    )
}

#[derive(Debug, Default)]
pub struct Grader {
    pub grade: Grade,
    pub raw: Grade,
    pub samples: u64,
    /// The grade that every one of the last so many samples has reached, on one side of `grade`.
    streak: Option<(Grade, u32)>,
    last_sample: Option<Awake>,
}

impl Grader {
    /// Readings that come faster than the interval do not hasten a change.
    pub fn observe(&mut self, reading: &Reading, rules: &Rules, now: Awake) {
        self.raw = Grade::of(reading, rules);
        let gap = self.last_sample.map(|last| now.saturating_sub(last));
        if gap.is_some_and(|gap| gap < rules.sample_interval / 2) {
            return;
        }
        (self.last_sample, self.samples) = (Some(now), self.samples + 1);
        if gap.is_none_or(|gap| gap > rules.sample_interval + STALE_AFTER) || self.raw == self.grade {
            (self.grade, self.streak) = (self.raw, None);
            return;
        }
        let is_rising = self.raw > self.grade;
        let (target, count) = match self.streak.filter(|(target, _)| (*target > self.grade) == is_rising) {
            Some((target, count)) if is_rising => (target.min(self.raw), count + 1),
            Some((target, count)) => (target.max(self.raw), count + 1),
            None => (self.raw, 1),
        };
        self.streak = Some((target, count));
        if count >= if is_rising { rules.escalate_samples } else { rules.recover_samples } {
            (self.grade, self.streak) = (target, None);
        }
    }

    /// The rules have changed, so the next reading decides alone.
    pub fn start_over(&mut self) {
        self.last_sample = None;
    }
}

#[cfg(test)]
mod tests {
    use super::Grade::{Critical, Normal, Warn};
    use super::*;
    use crate::fixtures::{at, reading};

    fn grades(available_mib: &[u64]) -> Vec<Grade> {
        let mut grader = Grader::default();
        let step = |(available, second): (&u64, u64)| {
            grader.observe(&reading(32_768, *available), &Rules::default(), at(second).awake);
            grader.grade
        };
        available_mib.iter().zip(0..).map(step).collect()
    }

    #[test]
    fn rising_takes_two_samples_and_falling_three() {
        let expected = [Normal, Normal, Critical, Critical, Critical, Normal];
        assert_eq!(grades(&[9000, 500, 500, 9000, 9000, 9000]), expected);
    }

    #[test]
    fn one_stray_sample_changes_nothing() {
        assert_eq!(grades(&[9000, 500, 9000, 500, 9000]), [Normal; 5]);
    }

    #[test]
    fn a_mixed_streak_moves_only_as_far_as_all_of_it_agrees() {
        assert_eq!(grades(&[9000, 1500, 500])[2], Warn);
        assert_eq!(grades(&[500, 9000, 1500, 9000])[3], Warn);
    }

    #[test]
    fn asking_often_does_not_hasten_a_change() {
        let (mut grader, rules) = (Grader::default(), Rules::default());
        grader.observe(&reading(32_768, 9000), &rules, at(0).awake);
        (0..100).for_each(|_| grader.observe(&reading(32_768, 500), &rules, at(1).awake));
        assert_eq!((grader.grade, grader.raw), (Normal, Critical));
    }

    #[test]
    fn defaults_scale_down_on_a_small_machine() {
        let grade = |available| Grade::of(&reading(2048, available), &Rules::default());
        assert_eq!([1000, 250, 150].map(grade), [Normal, Warn, Critical]);
    }

    #[test]
    fn a_commit_limit_counts_where_there_is_one() {
        let tight = Reading { commit_available_bytes: Some(1 << 30), ..reading(32_768, 9000) };
        assert_eq!(Grade::of(&tight, &Rules::default()), Critical);
    }
}

//! Keeping the machine usable: grading pressure, gating and pacing heavy work, and choosing what to stop.

pub mod broad_kill;
pub mod cap;
pub mod gate;
pub mod grade;
pub mod members;
pub mod memory;
pub mod memory_files;
pub mod meter;
pub mod pacing;
pub mod processor;
pub mod rescue;
pub mod rules;
mod size_history;
pub mod victim;

use std::time::Duration;

/// Bursts of 3 GB/s have been measured.
const FASTEST_GROWTH_PER_SECOND: f64 = (4_u64 << 30) as f64;
const SHORTEST_PAUSE: Duration = Duration::from_millis(10);
/// Looking takes at most a tenth of one processor.
const REST_PER_WORK: u32 = 9;
const LOOKS_PER_HEADROOM: u64 = 16;

/// Other programs move memory all the time. Far from trouble, that is worth a look at the processes only now and then.
fn is_telling_move(from: u64, to: u64, headroom_bytes: u64) -> bool {
    from.abs_diff(to) >= headroom_bytes / LOOKS_PER_HEADROOM
}

/// How long it is safe to look away from so much headroom, after a look that cost `work` of processor time.
fn pause(headroom_bytes: u64, longest: Duration, work: Duration) -> Duration {
    let to_fill = Duration::from_secs_f64(headroom_bytes as f64 / FASTEST_GROWTH_PER_SECOND);
    to_fill.max(work * REST_PER_WORK).min(longest).max(work).max(SHORTEST_PAUSE)
}

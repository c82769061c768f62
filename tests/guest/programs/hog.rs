//! `hog SIZE [RATE [SECONDS]]` fills SIZE MiB at RATE MiB a second, or flat out if that is 0 or missing.
//! Then it prints `holding`, and exits after SECONDS or waits to be killed.

use std::hint::black_box;
use std::thread::{park, sleep};
use std::time::{Duration, Instant};

fn main() {
    let mut numbers = std::env::args().skip(1).map(|word| word.parse::<u32>().expect("a whole number"));
    let size = numbers.next().expect("usage: hog SIZE [RATE [SECONDS]]");
    let pause = numbers.next().and_then(|rate| Duration::from_secs(1).checked_div(rate)).unwrap_or_default();
    let mut due = Instant::now();
    for _ in 0..size {
        black_box(vec![1_u8; 1 << 20].leak());
        // Time for which it was suspended is not made up for.
        due = (due + pause).max(Instant::now());
        sleep(due.saturating_duration_since(Instant::now()));
    }
    println!("holding");
    if let Some(seconds) = numbers.next() {
        return sleep(Duration::from_secs(seconds.into()));
    }
    loop {
        park();
    }
}

//! `hog SIZE [RATE]` fills SIZE MiB at RATE MiB a second, or flat out. Then it prints `holding`
//! and waits to be killed.

use std::hint::black_box;
use std::thread::{park, sleep};
use std::time::{Duration, Instant};

fn main() {
    let mut numbers = std::env::args().skip(1).map(|word| word.parse::<u32>().expect("a whole number"));
    let size = numbers.next().expect("usage: hog SIZE [RATE]");
    let pause = numbers.next().map_or(Duration::ZERO, |rate| Duration::from_secs(1) / rate);
    let started = Instant::now();
    for filled in 1..=size {
        black_box(vec![1_u8; 1 << 20].leak());
        sleep((pause * filled).saturating_sub(started.elapsed()));
    }
    println!("holding");
    loop {
        park();
    }
}

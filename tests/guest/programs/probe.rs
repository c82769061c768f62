//! `probe [SIZE]` stands in for a person at the machine. Twenty times a second it starts a shell and
//! reads SIZE MiB of files (32 by default), which is quick only while they stay in the page cache.
//!
//! Once it is warm, it prints how many milliseconds each round took.

use std::fs::File;
use std::io::{self, Read};
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

const PAUSE: Duration = Duration::from_millis(50);
/// A sample of the pages is enough to notice eviction, and keeps an ordinary round short.
const STRIDE: usize = 64 << 10;

fn touch(file: &File, offset: u64) -> io::Result<()> {
    // Every example has to build wherever the tests do.
    #[cfg(windows)]
    return std::os::windows::fs::FileExt::seek_read(file, &mut [0], offset).map(drop);
    #[cfg(unix)]
    std::os::unix::fs::FileExt::read_exact_at(file, &mut [0], offset)
}

fn main() -> io::Result<()> {
    let size = std::env::args().nth(1).map_or(32, |word| word.parse::<u64>().expect("a whole number")) << 20;
    let path = format!("probe-{}.data", std::process::id());
    let mut file = File::create_new(&path)?;
    std::fs::remove_file(path)?;
    io::copy(&mut io::repeat(1).take(size), &mut file)?;
    file.sync_all()?;

    let round = || {
        sleep(PAUSE);
        Command::new("bash").args(["-c", ":"]).status()?;
        (0..size).step_by(STRIDE).try_for_each(|offset| touch(&file, offset))
    };
    round()?;
    let mut started = Instant::now();
    loop {
        round()?;
        let stall = std::mem::replace(&mut started, Instant::now()).elapsed().saturating_sub(PAUSE);
        println!("{}", stall.as_millis());
    }
}

//! pueue as a peer: a daemon of its own on a stage.

use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::stage::{Owned, Stage};
use crate::timing::time;

/// Its own `wait` looks only every two seconds.
const POLL_PAUSE: Duration = Duration::from_millis(20);

pub struct Pueue<'a> {
    stage: &'a Stage,
    pub daemon: Owned,
}

impl<'a> Pueue<'a> {
    pub fn start(stage: &'a Stage) -> Self {
        let daemon = Owned(stage.command("pueued", &[]).spawn().unwrap());
        while !stage.command("pueue", &["status"]).status().unwrap().success() {
            std::thread::sleep(POLL_PAUSE);
        }
        Self { stage, daemon }
    }

    /// From adding a script until it is seen to be done.
    pub fn run(&self, script: &str) -> Duration {
        let began = Instant::now();
        time(&mut self.stage.command("pueue", &["add", "--immediate", "--", script]));
        let status =
            || self.stage.command("pueue", &["status", "--json"]).stdout(Stdio::piped()).output().unwrap();
        while !String::from_utf8_lossy(&status().stdout).contains(r#""Done""#) {
            std::thread::sleep(POLL_PAUSE);
        }
        let took = began.elapsed();
        time(&mut self.stage.command("pueue", &["clean"]));
        took
    }
}

//! One lease's log, as it is being read.

use ostler_core::model::lease::Lease;
use ostler_core::text::{printable, secrets};

use crate::cli::logs;
use crate::state::home::Home;

const TAB: &str = "    ";

#[derive(Default)]
pub struct Log {
    pub id: String,
    pub title: String,
    /// `None` until it has been read.
    pub lines: Option<Vec<String>>,
    /// How many lines lie below the screen. At 0 the view follows the end.
    pub below: usize,
    pub column: u16,
}

impl Log {
    /// The text stands still while someone reads further up.
    pub fn refresh(&mut self, home: &Home, lease: &Lease, max_chars: usize) {
        if lease.id == self.id && (self.below == 0 || self.lines.is_none()) {
            let output = logs::captured(home, lease, 0, max_chars).output;
            let output = secrets::mask(&output);
            self.lines = Some(output.lines().map(|line| printable(&line.replace('\t', TAB))).collect());
        }
    }

    pub fn step(&mut self, by: isize) {
        self.below = self.below.saturating_add_signed(by.saturating_neg());
    }

    pub fn visible(&mut self, height: usize) -> &[String] {
        let lines = self.lines.as_deref().unwrap_or_default();
        self.below = self.below.min(lines.len().saturating_sub(height));
        let end = lines.len() - self.below;
        &lines[end.saturating_sub(height)..end]
    }
}

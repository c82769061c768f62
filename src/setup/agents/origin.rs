//! What a file was like before `setup`, as far as `--remove` could not tell by looking.
//!
//! It is kept as a comment within ostler's own entry, so it goes wherever the file is copied, and
//! no state of ostler's has to survive.

use std::collections::BTreeSet;
use std::path::Path;

const HEADING: &str = "before setup:";

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Origin {
    /// How many parts at the end of the path did not exist: the file, its folder, and so on.
    pub missing: usize,
    /// The file had no JSON in it.
    pub was_blank: bool,
    /// The keys whose object or list was there, with nothing in it.
    pub empty: BTreeSet<String>,
}

impl Origin {
    /// Splits a text into what comes before the comment that `opener` starts, and what that says.
    pub fn split<'a>(text: &'a str, opener: &str) -> (&'a str, Self) {
        let (rest, comment) = text.rsplit_once(&format!("{opener} {HEADING}")).unwrap_or((text, ""));
        let mut origin = Self::default();
        for word in comment.split_whitespace() {
            match word.split_once('=').unwrap_or((word, "")) {
                ("missing", count) => origin.missing = count.parse().unwrap_or_default(),
                ("blank", _) => origin.was_blank = true,
                ("empty", key) if key.chars().all(char::is_alphabetic) => {
                    origin.empty.insert(key.into());
                }
                _ => {}
            }
        }
        (rest, origin)
    }

    /// Nothing if there is nothing to say.
    pub fn comment(&self, opener: &str) -> Option<String> {
        let missing = (self.missing > 0).then(|| format!(" missing={}", self.missing));
        let blank = self.was_blank.then(|| " blank".to_owned());
        let empty = self.empty.iter().map(|key| format!(" empty={key}"));
        let words: String = missing.into_iter().chain(blank).chain(empty).collect();
        (!words.is_empty()).then(|| format!("{opener} {HEADING}{words}"))
    }

    pub fn note_missing(&mut self, file: &Path) {
        self.missing = self.missing.max(file.ancestors().take_while(|part| !part.exists()).count());
    }

    pub fn missing_folders(&self) -> usize {
        self.missing.saturating_sub(1)
    }
}

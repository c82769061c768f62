//! Text from users and processes, and figures, made fit for one line of a terminal.

pub mod script;
pub mod secrets;

use std::collections::BTreeMap;
use std::time::Duration;

use unicode_width::UnicodeWidthStr;

use crate::model::process::Named;

const MAX_LABEL_CHARS: usize = 500;

/// A label is stored without its credentials, up to a length.
pub fn label(text: &str) -> String {
    shorten(&secrets::mask(&shorten(text.trim(), secrets::MAX_READ)), MAX_LABEL_CHARS)
}

pub fn shorten(text: &str, max_chars: usize) -> String {
    if text.chars().nth(max_chars).is_none() {
        return text.to_owned();
    }
    text.chars().take(max_chars.saturating_sub(1)).chain(['…']).collect()
}

/// The columns that it takes on a terminal.
pub fn width(text: &str) -> usize {
    UnicodeWidthStr::width(text)
}

/// Cuts it to so many columns.
pub fn fit(text: &str, columns: usize) -> String {
    if width(text) <= columns {
        return text.to_owned();
    }
    let starts = text.char_indices().map(|(end, _)| &text[..end]);
    format!("{}…", starts.take_while(|start| width(start) < columns).last().unwrap_or_default())
}

/// Spells out whatever a terminal would obey or reorder instead of showing.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// A command as one would type it in a shell.
pub fn command_line(arguments: &[impl AsRef<str>]) -> String {
    let words = arguments.iter().map(AsRef::as_ref);
    shlex::try_join(words.clone()).unwrap_or_else(|_| words.collect::<Vec<_>>().join(" "))
}

/// An absolute path that both bash and PowerShell run. A line that begins with a quote is only text to PowerShell.
pub fn program_for_any_shell(path: &str) -> String {
    let Some((drive, rest)) = path.split_once('/').filter(|_| command_line(&[path]) != path) else {
        return path.to_owned();
    };
    let escape = |rest: String, quote| rest.replace(quote, &format!("'\"{quote}\"'"));
    format!("{drive}/'{}'", ['\'', '‘', '’'].into_iter().fold(rest.to_owned(), escape))
}

pub fn size(bytes: u64) -> String {
    bytesize::ByteSize(bytes).display().iec().to_string()
}

/// A duration in its two largest units.
pub fn duration(duration: Duration) -> String {
    let seconds = duration.as_secs();
    let pair = |large: u64, large_unit: &str, small: u64, small_unit: &str| match small {
        0 => format!("{large}{large_unit}"),
        _ => format!("{large}{large_unit} {small}{small_unit}"),
    };
    match seconds {
        0 => format!("{}ms", duration.as_millis()),
        1..60 => format!("{seconds}s"),
        60..3600 => pair(seconds / 60, "m", seconds % 60, "s"),
        3600..86400 => pair(seconds / 3600, "h", seconds % 3600 / 60, "m"),
        _ => pair(seconds / 86400, "d", seconds % 86400 / 3600, "h"),
    }
}

/// With commas, and with a count in place of those past the first `most`.
pub fn listed(items: impl Iterator<Item = String>, most: usize) -> Option<String> {
    let mut items: Vec<String> = items.collect();
    if items.len() > most {
        let more = items.drain(most..).count();
        items.push(format!("{more} more"));
    }
    (!items.is_empty()).then(|| items.join(", "))
}

/// "3 processes (node, sleep ×2)".
pub fn processes(processes: &[Named]) -> String {
    const MAX_NAMES: usize = 8;
    let mut counts = BTreeMap::<&str, usize>::new();
    for process in processes {
        *counts.entry(&process.name).or_default() += 1;
    }
    let mut names: Vec<String> = counts
        .iter()
        .take(MAX_NAMES)
        .map(
            |(name, count)| {
                if *count == 1 { printable(name) } else { format!("{} ×{count}", printable(name)) }
            },
        )
        .collect();
    if counts.len() > MAX_NAMES {
        names.push("…".to_owned());
    }
    let noun = if processes.len() == 1 { "process" } else { "processes" };
    format!("{} {noun} ({})", processes.len(), names.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_line_breaks_are_spelled_out() {
        assert_eq!(printable("a\x1b[2J\n\u{202e}中"), "a\\u{1b}[2J\\n\\u{202e}中");
    }

    #[test]
    fn a_program_is_quoted_only_after_its_drive() {
        for (path, expected) in [
            ("C:/bin/ostler.exe", "C:/bin/ostler.exe"),
            ("C:/Program Files/ostler.exe", "C:/'Program Files/ostler.exe'"),
            ("C:/O'Neil $x/ostler.exe", r#"C:/'O'"'"'Neil $x/ostler.exe'"#),
        ] {
            assert_eq!(program_for_any_shell(path), expected);
            assert_eq!(shlex::split(expected).unwrap(), [path]);
        }
    }

    #[test]
    fn shortening_counts_characters() {
        assert_eq!(shorten("中文中文", 4), "中文中文");
        assert_eq!(shorten("中文中文中", 4), "中文中…");
    }

    #[test]
    fn durations_keep_two_units() {
        let shown = [0, 59, 60, 3661, 90000].map(|seconds| duration(Duration::from_secs(seconds)));
        assert_eq!(shown, ["0ms", "59s", "1m", "1h 1m", "1d 1h"]);
    }
}

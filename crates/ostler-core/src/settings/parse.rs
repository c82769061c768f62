//! Reading the settings file. A bad line is reported, and the good ones still apply.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use toml::de::{DeTable, DeValue};

use super::{KEYS, Settings, Size, parse_duration};

/// A table, a key in it, and how its value is applied.
pub(super) type Key = (&'static str, &'static str, fn(&mut Settings, &DeValue) -> Result<(), String>);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Problem {
    pub line: usize,
    pub message: String,
}

pub fn parse(text: &str) -> (Settings, Vec<Problem>) {
    let lines: Vec<&str> = text.split('\n').collect();
    let ends: Vec<usize> = text.match_indices('\n').map(|(at, _)| at).collect();
    let line_at = |offset: usize| ends.partition_point(|end| *end < offset) + 1;
    let (document, errors) = DeTable::parse_recoverable(text);
    let mut problems = BTreeMap::new();
    for error in &errors {
        let line = line_at(error.span().map_or(0, |span| span.start));
        problems.entry(line).or_insert_with(|| {
            format!("`{}`: {}", crate::text::shorten(lines[line - 1].trim(), 80), error.message())
        });
    }
    let mut settings = Settings::default();
    let mut seen = HashSet::new();
    // By the line on which each begins.
    let mut tables = BTreeMap::new();
    for (table_name, table) in document.get_ref() {
        let mut report = |offset, message| {
            problems.entry(line_at(offset)).or_insert(message);
        };
        let name = table_name.get_ref().trim().to_lowercase();
        tables.insert(line_at(table_name.span().start), name.clone());
        let Some(table) = table.get_ref().as_table().filter(|_| KEYS.iter().any(|key| key.0 == name)) else {
            report(table_name.span().start, format!("`{}`: {}", table_name.get_ref(), unknown("", &name)));
            continue;
        };
        for (key, value) in table {
            let key_name = key.get_ref().trim().to_lowercase();
            let applied = match KEYS.iter().find(|known| known.0 == name && known.1 == key_name) {
                None => Err(unknown(&name, &key_name)),
                Some(known) if !seen.insert((known.0, known.1)) => Err("it is set twice".to_owned()),
                Some((.., apply)) => apply(&mut settings, value.get_ref()),
            };
            if let Err(why) = applied {
                report(key.span().start, format!("`{name}.{}`: {why}", key.get_ref()));
            }
        }
    }
    settings.are_leases_in_doubt = problems.keys().any(|line| {
        let table = tables.range(..=line).next_back().map(|(_, name)| name.as_str());
        may_be_meant_for_leases(lines[line - 1], table)
    });
    (settings, problems.into_iter().map(|(line, message)| Problem { line, message }).collect())
}

/// A bad line is not, if it stands in another table and is neither a heading nor a key of `[leases]`.
fn may_be_meant_for_leases(line: &str, table: Option<&str>) -> bool {
    let start = crate::text::shorten(line.trim_start(), 80).to_lowercase();
    start.starts_with('[')
        || KEYS.iter().any(|key| key.0 == "leases" && start.starts_with(key.1))
        || !KEYS.iter().any(|key| key.0 != "leases" && Some(key.0) == table)
}

fn unknown(table: &str, key: &str) -> String {
    if let Some((home, ..)) = KEYS.iter().find(|known| known.1 == key) {
        return format!("this key belongs under [{home}]");
    }
    let mut choices: Vec<&str> = KEYS
        .iter()
        .filter_map(
            |known| if table.is_empty() { Some(known.0) } else { (known.0 == table).then_some(known.1) },
        )
        .collect();
    choices.dedup();
    let what = if table.is_empty() { "table" } else { "key" };
    format!("unknown {what}; expected one of {}", choices.join(", "))
}

/// A whole number is read as if it were quoted, so that `0` needs no quotes.
fn scalar(value: &DeValue) -> Result<String, String> {
    match value {
        DeValue::String(text) => Ok(text.to_string()),
        DeValue::Integer(number) => Ok(number.to_string()),
        other => Err(format!("expected a string, found {}", other.type_str())),
    }
}

pub(super) fn duration(value: &DeValue) -> Result<Duration, String> {
    parse_duration(&scalar(value)?)
}

pub(super) fn duration_or_never(value: &DeValue) -> Result<Option<Duration>, String> {
    let is_never = scalar(value)?.trim().eq_ignore_ascii_case("never");
    if is_never { Ok(None) } else { duration(value).map(Some).map_err(|why| format!("{why}, or \"never\"")) }
}

/// One that cannot be read means no expiry, since the default may be far shorter than was meant.
pub(super) fn ttl(to: &mut Duration, value: &DeValue) -> Result<(), String> {
    *to = Duration::ZERO;
    duration(value).map(|it| *to = it)
}

pub(super) fn count(value: &DeValue) -> Result<u32, String> {
    let text = scalar(value)?;
    text.trim()
        .parse()
        .ok()
        .filter(|count| *count > 0)
        .ok_or_else(|| format!("`{text}` is not a whole number above 0"))
}

pub(super) fn switch(value: &DeValue) -> Result<bool, String> {
    let quoted = || value.as_str()?.trim().to_lowercase().parse().ok();
    value.as_bool().or_else(quoted).ok_or_else(|| "expected true or false".to_owned())
}

pub(super) fn size(value: &DeValue) -> Result<Size, String> {
    scalar(value)?.parse()
}

pub(super) fn strings<'a>(
    value: &'a DeValue,
) -> Result<impl Iterator<Item = Result<&'a str, String>>, String> {
    let expected = || r#"expected a list of strings, such as ["one", "two"]"#.to_owned();
    Ok(value
        .as_array()
        .ok_or_else(expected)?
        .iter()
        .map(move |item| item.get_ref().as_str().ok_or_else(expected)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_as_saved_on_windows_reads_like_a_clean_one() {
        let clean = parse("[leases]\ngrace = \"5s\"\n");
        assert_eq!(clean.0.grace, Duration::from_secs(5));
        assert_eq!(parse("\u{feff}[ Leases ]\r\n  GRACE=\" 5 S \"  \r\n"), clean);
    }

    #[test]
    fn each_problem_names_its_line_and_key_and_the_rest_applies() {
        let (settings, problems) = parse(
            "grace = \"1s\"\n[leases]\ngrcae = \"1s\"\ncommand_ttl = \"soon\"\ngrace = \"7s\"\nkeep_closed = 3h\n[lease]\n",
        );
        assert_eq!(settings.grace, Duration::from_secs(7));
        let expected = [
            (1, "under [leases]"),
            (3, "`leases.grcae`"),
            (4, "`leases.command_ttl`"),
            (6, "keep_closed"),
            (7, "`lease`"),
        ];
        assert_eq!(problems.len(), expected.len(), "{problems:?}");
        for (problem, (line, text)) in problems.iter().zip(expected) {
            assert!(problem.line == line && problem.message.contains(text), "{problem:?}");
        }
    }

    #[test]
    fn leases_are_in_doubt_unless_every_bad_line_is_clearly_about_something_else() {
        let is_in_doubt = |text| parse(text).0.are_leases_in_doubt;
        let doubtful = [
            "[leases]\nspares = []",
            "[leases]\ncommand_ttl = 3d\n[guard]",
            "[lease]\nspare = []",
            "spare = []",
            "[guard]\nspare = []",
            "[guard]\n[leases\n",
        ];
        assert_eq!(doubtful.map(is_in_doubt), [true; 6]);
        let sure = ["", "[leases]\n[guard]\npcing = true", "[leases]\n[commands]\nwait = 3s"];
        assert_eq!(sure.map(is_in_doubt), [false; 3]);
    }

    #[test]
    fn two_spellings_of_one_key_are_ambiguous() {
        let (_, problems) = parse("[leases]\ngrace = \"1s\"\nGrace = \"2s\"\n");
        assert!(problems[0].message.contains("set twice"));
    }
}

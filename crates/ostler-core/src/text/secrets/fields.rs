//! Credentials that follow their name within one word.

use std::ops::Range;

use super::names::{self, SCHEMES, last_name};
use super::words::Word;

/// The values of `name=value` and `name: value` within one word.
pub fn named_values(word: &Word) -> Vec<Range<usize>> {
    let (text, mut found) = (word.text.as_str(), Vec::<Range<usize>>::new());
    let first_space = text.find(char::is_whitespace).unwrap_or(text.len());
    let mut is_key_secret = false;
    for (at, separator) in text.match_indices(['=', ':']) {
        if found.last().is_some_and(|last| at < last.end) {
            continue;
        }
        let name = last_name(&text[..at]);
        let lead = text[..at - name.len()].chars().next_back();
        let is_paired = is_key_secret && names::is_value(name);
        let key = text[at + 1..].split([',', '=', ':']).next().unwrap_or_default();
        is_key_secret = names::is_key(name) && names::is_secret(key);
        let is_field = matches!(lead, Some('{' | ','));
        let is_secret = match (separator, lead) {
            (_, Some(',')) if is_paired => true,
            ("=", Some('?' | '&')) => names::is_secret_in_query(name),
            // The rest of a text with spaces is read as words of its own.
            _ if at > first_space && lead != Some(';') => false,
            ("=", _) => names::is_secret(name) && !text[at + 1..].starts_with('='),
            _ if is_field => names::is_secret(name),
            _ => matches!(lead, None | Some('=')) && names::is_secret_header(name),
        };
        if !is_secret {
            continue;
        }
        let mut start = text.len() - text[at + 1..].trim_start_matches(' ').len();
        if let Some((scheme, _)) = text[start..].split_once(' ')
            && SCHEMES.iter().any(|it| scheme.eq_ignore_ascii_case(it))
        {
            start += scheme.len() + 1;
        }
        let has_own_quotes = !word.quoted[at];
        let ends: &[char] = match lead {
            Some('?' | '&') => &['&', '#', ' ', '\n'],
            Some(';') => &[';', '\n'],
            _ if is_field || has_own_quotes && word.quoted.get(start) == Some(&true) => &[',', '}', '\n'],
            _ if separator == ":" => &['\n'],
            _ => &[],
        };
        let is_end = |(offset, letter): &(usize, char)| {
            ends.contains(letter) && !(has_own_quotes && word.quoted[start + offset])
        };
        found.push(
            start..text[start..].char_indices().find(is_end).map_or(text.len(), |(offset, _)| start + offset),
        );
    }
    found
}

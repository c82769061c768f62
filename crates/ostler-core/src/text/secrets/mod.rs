//! Masking the credentials in a command line.
//!
//! The text may be a script, a label, or either cut short, so nothing here fails. It is read as a shell
//! would read it, and a quoted word is read again, since it may be a script or JSON itself.

mod arguments;
mod embedded;
mod fields;
mod forms;
mod names;
mod operands;
mod stored;
#[cfg(test)]
mod tests;
mod words;

use std::borrow::Cow;

pub use stored::{mask_lease, mask_reference, overwrite_in_json, overwrite_in_log};

pub const MASK: &str = "***";
/// Far more than a label keeps, and little enough that a huge command line starts no later.
pub const MAX_READ: usize = 8000;
/// Enough for JSON in a command, in `ssh`, in a host's `eval`, in `sh -c`.
const MAX_DEPTH: usize = 5;

pub fn mask(text: &str) -> Cow<'_, str> {
    replace(text, &find(text))
}

/// The same for two commands that differ only in a credential, which may have needed other quotes. It is
/// only for hashing: past [`MAX_READ`] bytes the text is taken as it is.
pub fn identity(text: &str) -> Cow<'_, str> {
    let (head, tail) = text.split_at(text.floor_char_boundary(MAX_READ));
    let head = mask(head);
    if head.contains(MASK) { (head + tail).replace(['\'', '"', '\\', '*'], "").into() } else { text.into() }
}

/// The name of the first program in a script, without its folder or the variables that are set for it.
pub fn program(script: &str) -> Option<String> {
    let mut words = words::split(script).into_iter().flat_map(|command| command.words);
    let first = words.find(|word| !word.text.contains('='))?.text;
    first.rsplit(['/', '\\']).next()?.split_whitespace().next().map(str::to_owned)
}

fn replace<'a>(text: &'a str, is_secret: &[bool]) -> Cow<'a, str> {
    if !is_secret.contains(&true) {
        return text.into();
    }
    let mut masked = String::new();
    for (at, letter) in text.char_indices() {
        if !is_secret[at] {
            masked.push(letter);
        } else if at == 0 || !is_secret[at - 1] {
            masked.push_str(MASK);
        }
    }
    masked.into()
}

/// For each byte, whether it is part of a credential. Quotes never are, so they stay balanced.
fn find(text: &str) -> Vec<bool> {
    let files = Files { netrc: text.contains("netrc"), pgpass: text.contains("pgpass") };
    let mut is_secret = find_nested(text, files, 0);
    forms::private_keys(text).for_each(|key| is_secret[key].fill(true));
    is_secret
}

/// The password files that the whole text names. Their lines are too plain to tell by themselves.
#[derive(Clone, Copy)]
struct Files {
    netrc: bool,
    pgpass: bool,
}

fn find_nested(text: &str, files: Files, depth: usize) -> Vec<bool> {
    let mut is_secret = vec![false; text.len()];
    let found = embedded::in_calls(text).chain(embedded::in_elements(text));
    for at in found.filter(|it| !names::is_harmless(&text[it.clone()])).flatten() {
        is_secret[at] = !b"'\"\\".contains(&text.as_bytes()[at]);
    }
    let commands = words::split(text);
    for (number, command) in commands.iter().enumerate() {
        let mut reader = arguments::Reader::new(command, commands.get(number + 1), files);
        for word in &command.words {
            let is_nested =
                depth < MAX_DEPTH && word.text.contains(words::is_syntax) && !reader.is_at_pattern();
            let mut inside = if is_nested {
                find_nested(&word.text, files, depth + 1)
            } else {
                vec![false; word.text.len()]
            };
            let found = reader.next(word).into_iter().chain(forms::within(&word.text));
            found
                .filter(|it| !names::is_harmless(&word.text[it.clone()]))
                .for_each(|it| inside[it].fill(true));
            for (source, _) in word.sources.iter().zip(inside).filter(|(_, is_secret)| *is_secret) {
                is_secret[source.clone()].fill(true);
            }
        }
    }
    is_secret
}

//! Credentials in the other languages that a command line carries: code, XML, patterns and password files.

use std::ops::Range;

use super::names::{self, SCHEMES, last_name};

/// The last string in `set_password('…')`, `auth=('me', '…')` or `putenv('TOKEN', '…')`.
pub fn in_calls(text: &str) -> impl Iterator<Item = Range<usize>> {
    const VERBS: [&str; 7] = ["change", "check", "hash", "put", "set", "update", "verify"];
    text.match_indices('(').filter_map(|(at, _)| {
        let name = last_name(text[..at].trim_end_matches([' ', '='])).rsplit('.').next()?;
        let lower = name.to_ascii_lowercase();
        let is_setter = VERBS.iter().any(|verb| lower.starts_with(verb));
        let is_login = lower.ends_with("auth") || lower == "login";
        let arguments = (is_setter || is_login).then(|| arguments(text, at + 1))??;
        let is_secret = match arguments.as_slice() {
            [_, _] if is_login => true,
            [Some(key), _] if names::is_secret(&text[key.clone()]) => true,
            _ => is_setter && names::is_secret(name),
        };
        arguments.last()?.clone().filter(|_| is_secret)
    })
}

/// What each argument has between its quotes, if the call has a few, and only strings and names.
fn arguments(text: &str, mut at: usize) -> Option<Vec<Option<Range<usize>>>> {
    let after_spaces = |at: usize| text.len() - text[at..].trim_start().len();
    let mut found = Vec::new();
    while found.len() < 3 {
        at = after_spaces(at);
        if let Some(quote @ ('\'' | '"')) = text[at..].chars().next() {
            let end = at + 1 + until(&text[at + 1..], |it| it == quote)?;
            found.push(Some(at + 1..end));
            at = after_spaces(end + 1);
        } else {
            found.push(None);
            at += text[at..].find(|it: char| !it.is_alphanumeric() && !"_.".contains(it))?;
        }
        match text[at..].chars().next()? {
            ',' => at += 1,
            letter => return (letter == ')').then_some(found),
        }
    }
    None
}

/// The first such letter that no backslash escapes.
fn until(text: &str, is_end: impl Fn(char) -> bool) -> Option<usize> {
    let mut is_escaped = false;
    text.find(|letter| {
        let was_escaped = is_escaped;
        is_escaped = !was_escaped && letter == '\\';
        !was_escaped && is_end(letter)
    })
}

/// What stands in `<password>…</password>`.
pub fn in_elements(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices("</").filter_map(|(end, _)| {
        let open = text[..end].rfind('<')? + 1;
        let (tag, value) = text[open..end].split_once('>')?;
        let name = tag.split(' ').next()?;
        let is_secret = names::is_secret(name) && text[end + 2..].starts_with(name);
        (is_secret && !value.trim().is_empty()).then_some(end - value.len()..end)
    })
}

/// The last field of each `host:port:database:user:password`.
pub fn in_pgpass(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.lines().filter_map(|line| {
        let mut fields = line.splitn(5, ':');
        let port = fields.next().filter(|host| !host.trim_start().contains(' ')).and(fields.next())?;
        let password = fields.nth(2)?;
        let start = password.as_ptr().addr() - text.as_ptr().addr();
        let is_port = port.starts_with(['*', '$']) || port.parse::<u16>().is_ok();
        is_port.then_some(start..start + password.len())
    })
}

/// A pattern names a credential far more often than it has one. But `sed` is also how one gets into a file.
pub fn in_pattern(text: &str, may_write: bool) -> Vec<Range<usize>> {
    const SHORTEST: usize = 6;
    let first = text.trim_start_matches(|it: char| it.is_ascii_digit() || it == 's').chars().next();
    let delimiter = first.filter(|it| "/|#@,~!%".contains(*it));
    let (mut found, mut read) = (Vec::new(), 0);
    for (at, _) in text.match_indices(['=', ':']) {
        if at < read || !names::is_secret(last_name(text[..at].trim_end_matches([' ', '"', '\'']))) {
            continue;
        }
        let mut rest = text[at + 1..].trim_start_matches(' ');
        let quote = rest.chars().next().filter(|it| ['"', '\''].contains(it));
        rest = &rest[usize::from(quote.is_some())..];
        if let Some((_, after)) = rest.split_once(' ').filter(|(it, _)| names::is_one_of(it, &SCHEMES)) {
            rest = after;
        }
        let is_end = |it| Some(it) == delimiter || it == quote.unwrap_or(' ');
        let value = &rest[..until(rest, is_end).unwrap_or(rest.len())];
        let start = text.len() - rest.len();
        read = start + value.len();
        let is_literal = value.len() >= SHORTEST && !value.starts_with(['.', '[', '(', '\\', '=']);
        if is_literal && (may_write || value.contains(|it: char| it.is_ascii_digit())) {
            found.push(start..read);
        }
    }
    found
}

//! Credentials that show by their own form, wherever they stand.

use std::ops::Range;

#[rustfmt::skip]
const TOKEN_PREFIXES: [&str; 30] = [
    "AIza", "AKIA", "ASIA", "SG.", "dckr_pat_", "dop_v1_", "eyJ", "gho_", "ghp_", "ghr_", "ghs_", "ghu_", "github_pat_",
    "glpat-", "gsk_", "hf_", "hvs.", "npm_", "pypi-", "rk_live_", "sk-", "sk_live_", "sk_test_", "tskey-", "whsec_",
    "xai-", "xapp-", "xoxb-", "xoxp-", "ya29.",
];
/// What follows one of these in a URL is enough to use the service.
const SECRET_PATHS: [&str; 3] =
    ["hooks.slack.com/services/", "discord.com/api/webhooks/", "api.telegram.org/bot"];

pub fn within(word: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    for piece in pieces(word, |letter| !letter.is_whitespace()) {
        let text = &word[piece.clone()];
        let shifted = |range: Range<usize>| piece.start + range.start..piece.start + range.end;
        let mut starts = text.match_indices("://").map(|(at, _)| at + 3).peekable();
        while let Some(start) = starts.next() {
            let url = &text[start..starts.peek().copied().unwrap_or(text.len())];
            found.extend(
                user_information(url).into_iter().map(|it| shifted(start + it.start..start + it.end)),
            );
        }
        // Go's MySQL driver takes `user:password@tcp(host)/database`.
        let password = text.find("@tcp").and_then(|end| Some(text[..end].find(':')? + 1..end));
        found.extend(password.filter(|_| !text.contains("://")).map(shifted));
        let oracle = text.find("jdbc:oracle:").and_then(|at| {
            let slash = at + text[at..].find(['/', '@'])?;
            Some(slash + 1..slash + text[slash..].rfind('@').filter(|_| text[slash..].starts_with('/'))?)
        });
        found.extend(oracle.map(shifted));
        let path = SECRET_PATHS.iter().find_map(|path| Some(text.find(path)? + path.len()..text.len()));
        found.extend(path.map(shifted));
    }
    let is_in_token = |letter: char| letter.is_ascii_alphanumeric() || "_-.".contains(letter);
    found.extend(pieces(word, is_in_token).filter(|piece| is_token(&word[piece.clone()])));
    found
}

fn pieces(text: &str, belongs: impl Fn(char) -> bool) -> impl Iterator<Item = Range<usize>> {
    let pieces = text.split(move |letter| !belongs(letter)).filter(|piece| !piece.is_empty());
    pieces.map(|piece| {
        let start = piece.as_ptr().addr() - text.as_ptr().addr();
        start..start + piece.len()
    })
}

/// Whether it has a long stretch of letters and digits that is no word.
pub fn looks_random(text: &str) -> bool {
    let is_random = |stretch: &str| stretch.len() >= 10 && !stretch.bytes().all(|it| it.is_ascii_lowercase());
    text.len() >= 16 && text.split(|letter: char| !letter.is_ascii_alphanumeric()).any(is_random)
}

fn is_token(text: &str) -> bool {
    TOKEN_PREFIXES.iter().filter_map(|prefix| text.strip_prefix(prefix)).any(looks_random)
}

/// `url` begins after its scheme. People do not always escape a slash or an at sign in a password.
fn user_information(url: &str) -> Vec<Range<usize>> {
    let Some(name_end) = url.find([':', '@', '/', '?', '[']) else { return Vec::new() };
    let mut found = Vec::new();
    let mut rest = name_end;
    // A user's name may be an email address.
    if url[rest..].starts_with('@') {
        rest = url.find([':', '/']).filter(|at| url[*at..].starts_with(':')).unwrap_or(rest);
    }
    if let Some(after) = url[rest..].strip_prefix(':') {
        let port = after.split(['/', '?', ',', '…']).next().unwrap_or(after);
        let is_port =
            port.starts_with('$') && !port.contains('@') || port.bytes().all(|it| it.is_ascii_digit());
        let end = match after.find('@') {
            Some(first) => {
                let host = after[first..].split('/').next().unwrap_or_default();
                after[..if host.contains(['.', ':']) { first + host.len() } else { after.len() }].rfind('@')
            }
            // A label that was cut short may have lost its at sign.
            None => after.find('…'),
        };
        found.extend(end.filter(|_| !is_port).map(|end| rest + 1..rest + 1 + end));
    }
    let name = &url[..name_end];
    if looks_random(name) && !name.contains('.') && url.split('/').next().is_some_and(|it| it.contains('@')) {
        found.push(0..name_end);
    }
    found
}

/// What stands between the first and the last line of each key in PEM form.
pub fn private_keys(text: &str) -> impl Iterator<Item = Range<usize>> {
    const BEGIN: &str = "-----BEGIN ";
    const PRIVATE: &str = "PRIVATE KEY-----";
    text.match_indices(BEGIN).filter_map(|(at, _)| {
        let kind = &text[at + BEGIN.len()..];
        let start = at + BEGIN.len() + kind.find("-----")? + "-----".len();
        let length = text[start..].find(['\'', '"']).unwrap_or(text.len() - start);
        let body = text[start..start + length].split("-----").next()?;
        (text[..start].ends_with(PRIVATE) && !super::names::is_harmless(body))
            .then_some(start..start + body.len())
    })
}

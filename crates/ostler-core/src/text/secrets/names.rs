//! Which names stand for a credential, and which values cannot be one.

pub const SCHEMES: [&str; 5] = ["apikey", "basic", "bearer", "bot", "token"];
const ENDINGS: [&str; 7] = ["password", "passwd", "passphrase", "secret", "token", "apikey", "secretkey"];
#[rustfmt::skip]
const WORDS: [&str; 19] = [
    "pass", "pw", "pwd", "auth", "authorization", "bearer", "cookie", "credential", "credentials", "creds", "jwt",
    "authkey", "keypass", "masterauth", "passin", "passout", "requirepass", "sshpass", "storepass",
];
#[rustfmt::skip]
const SECRET_KEYS: [&str; 16] = [
    "access", "account", "admin", "anon", "api", "app", "auth", "deploy", "encryption", "license", "master",
    "private", "role", "secret", "signing", "subscription",
];
const PLAIN_KEYS: [&str; 8] = ["cache", "foreign", "partition", "primary", "pub", "public", "row", "sort"];
/// A name that begins so is a switch, or a language model's token.
#[rustfmt::skip]
const PLAIN_STARTS: [&str; 16] = [
    "ask", "bos", "disable", "enable", "eos", "max", "next", "no", "pad", "page", "prompt", "show", "skip", "stop",
    "use", "with",
];
/// A name that ends so is about a credential without being one.
#[rustfmt::skip]
const PLAIN_ENDS: [&str; 28] = [
    "budget", "command", "count", "dir", "enabled", "endpoint", "env", "expiry", "file", "header", "host", "id",
    "length", "lifetime", "limit", "method", "mode", "name", "path", "port", "provider", "size", "timeout", "ttl",
    "type", "uri", "url", "user",
];

pub fn is_one_of(word: &str, wanted: &[&str]) -> bool {
    wanted.iter().any(|it| word.eq_ignore_ascii_case(it))
}

/// The name that a text ends in, which may be a subscript.
pub fn last_name(text: &str) -> &str {
    let text = text.strip_suffix(']').unwrap_or(text);
    text.rsplit(|letter: char| !letter.is_ascii_alphanumeric() && !"_-.".contains(letter))
        .next()
        .unwrap_or(text)
}

/// The first half of a pair such as `ParameterKey=…,ParameterValue=…` or `--name … --value …`.
pub fn is_key(name: &str) -> bool {
    parts(name).last().is_some_and(|last| last == "key" || last == "name")
}

/// The second half of such a pair.
pub fn is_value(name: &str) -> bool {
    parts(name).last().is_some_and(|last| last == "value")
}

/// In lower case, cut at punctuation and between the humps of camel case.
fn parts(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut was_lower = false;
    for letter in name.chars() {
        if was_lower && letter.is_ascii_uppercase() {
            spaced.push(' ');
        }
        was_lower = letter.is_ascii_lowercase();
        spaced.push(if letter.is_ascii_alphabetic() { letter.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

/// The name of a variable, an option, a header or a field.
pub fn is_secret(name: &str) -> bool {
    let parts = parts(name);
    let parts: Vec<&str> = parts.iter().map(String::as_str).collect();
    let is_variable = !name.contains(|letter: char| letter.is_ascii_lowercase());
    let is_strong = |part: &&str| ENDINGS.iter().any(|ending| part.ends_with(ending));
    match parts.as_slice() {
        [] => false,
        [first, _, ..] if PLAIN_STARTS.contains(first) && (!is_variable || *first != "next") => false,
        [.., last] if PLAIN_ENDS.contains(last) => false,
        ["pwd"] => !is_variable,
        [.., kind, "key"] => SECRET_KEYS.contains(kind) || is_variable && !PLAIN_KEYS.contains(kind),
        [.., _, "pat"] | [.., "sonar" | "dsonar", "login"] => true,
        [.., last] if WORDS.contains(last) || is_strong(last) => true,
        // As in `API_KEY_STAGING`. An option such as `--password-stdin` is more often a switch.
        _ => {
            let is_key = |pair: &[&str]| pair[1] == "key" && SECRET_KEYS.contains(&pair[0]);
            (is_variable || name.contains('_'))
                && (parts.iter().any(is_strong) || parts.windows(2).any(is_key))
        }
    }
}

/// A URL's query has shorter names for them.
pub fn is_secret_in_query(name: &str) -> bool {
    is_secret(name)
        || parts(name).last().is_some_and(|last| ["key", "sig", "signature"].contains(&last.as_str()))
}

/// Whether `name: value` is surely a header, and not prose or a task such as `token:refresh`.
pub fn is_secret_header(name: &str) -> bool {
    let name = name.trim_start_matches("-H");
    let is_bare = ["authorization", "cookie", "apikey"].iter().any(|bare| name.eq_ignore_ascii_case(bare));
    is_secret(name) && (is_bare || name.contains('-'))
}

/// A setting, a mask, or the place where a credential is kept.
pub fn is_harmless(value: &str) -> bool {
    #[rustfmt::skip]
    const SETTINGS: [&str; 15] =
        ["0", "1", "2", "basic", "bearer", "digest", "false", "no", "none", "null", "off", "on", "true", "trust", "yes"];
    #[rustfmt::skip]
    const PLACES: [&str; 15] = [
        "$(", "./", "../", "~/", "/etc/", "/home/", "/root/", "/run/", "/tmp/", "/var/", "/Users/", "$env:", "env:",
        "file:", "id=",
    ];
    const FILES: [&str; 6] = [".json", ".pem", ".key", ".p12", ".txt", ".env"];
    let is_name = |name: &str| name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
    let is_reference = value.strip_prefix('$').is_some_and(|rest| {
        let name = rest.split('/').next().unwrap_or(rest);
        match name.strip_prefix('{').and_then(|name| name.strip_suffix('}')) {
            Some(name) => is_name(name),
            None => name.chars().all(|it| it.is_ascii_uppercase() || it == '_'),
        }
    });
    is_reference
        || super::MASK.starts_with(value.trim_end_matches('…')) && (value.len() >= 3 || value.is_empty())
        || SETTINGS.iter().any(|setting| value.eq_ignore_ascii_case(setting))
        || PLACES.iter().any(|place| value.starts_with(place))
        || FILES.iter().any(|extension| value.ends_with(extension))
}

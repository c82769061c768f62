//! Credentials that show by their place: after a name, after a program's own option, or piped to a login.

use std::ops::Range;

use super::words::{Command, Word};
use super::{forms, names};

enum Takes {
    Password,
    /// Only in the same word, as in `-phunter2`.
    Attached,
    /// Only in the next word, since the program has long options with one dash.
    Separate,
    /// A user's name, this character, and the password.
    UserAnd(char),
}

/// The words that name a program or its subcommand, and its options whose own names do not tell.
#[rustfmt::skip]
const OPTIONS: [(&[&str], &[&str], Takes); 18] = [
    (&["mysql", "mysqladmin", "mysqldump", "mysqlimport", "mysqlsh", "mariadb", "mariadb-admin", "mariadb-dump"], &["-p"], Takes::Attached),
    (&["7z", "7za", "rar", "unrar"], &["-p"], Takes::Attached),
    (&["login", "sshpass", "twine", "cqlsh", "cypher-shell"], &["-p"], Takes::Password),
    (&["mongo", "mongosh", "mongodump", "mongoexport", "mongoimport", "mongorestore"], &["-p"], Takes::Password),
    (&["redis-cli", "valkey-cli"], &["-a"], Takes::Password),
    (&["sqlcmd", "bcp", "zip", "unzip", "ipmitool", "mosquitto_pub", "mosquitto_sub"], &["-P"], Takes::Password),
    (&["ldapadd", "ldapdelete", "ldapmodify", "ldapsearch", "ldapwhoami"], &["-w"], Takes::Password),
    (&["openssl"], &["-k", "-K"], Takes::Separate),
    (&["ssh-keygen"], &["-N", "-P"], Takes::Password),
    (&["secret"], &["-b", "--body", "--value"], Takes::Password),
    (&["secretsmanager"], &["--secret-string"], Takes::Password),
    (&["curl"], &["-b"], Takes::Password),
    (&["curl"], &["-u", "-U", "--user", "--proxy-user"], Takes::UserAnd(':')),
    (&["http", "https", "xh"], &["-a"], Takes::UserAnd(':')),
    (&["smbclient", "rpcclient"], &["-U", "--user"], Takes::UserAnd('%')),
    (&["sqlplus"], &["sqlplus"], Takes::UserAnd('/')),
    (&["htpasswd"], &[], Takes::Password),
    // Their `-p` is not that of the `sshpass` before them.
    (&["ssh", "scp", "sftp", "rsync"], &[], Takes::Password),
];
/// These take a script as a plain argument.
const RUNNERS: [&str; 7] = ["concurrently", "eval", "nodemon", "screen", "ssh", "tmux", "watch"];
/// After one of these, a name and its value are two words.
const SETTERS: [&str; 6] = ["set", "setx", "setenv", "config", "--global", "-x"];
const SCHEMES: [&str; 5] = ["apikey", "basic", "bearer", "bot", "token"];

/// Goes through the words of one command.
pub struct Reader<'a> {
    words: &'a [Word],
    place: usize,
    /// The last word so far that [`OPTIONS`] knows. It may stand behind `sudo` or `docker exec`.
    program: &'a str,
    runs_scripts: bool,
    reads_password: bool,
    prints_password: bool,
}

impl<'a> Reader<'a> {
    pub fn new(command: &'a Command, next: Option<&Command>) -> Self {
        let prints =
            command.words.first().is_some_and(|word| ["echo", "printf"].contains(&word.text.as_str()));
        Self {
            words: &command.words,
            place: 0,
            program: "",
            runs_scripts: false,
            reads_password: reads_password(command),
            prints_password: prints && command.feeds_next && next.is_some_and(reads_password),
        }
    }

    /// The credentials in the next word.
    pub fn next(&mut self, word: &'a Word) -> Vec<Range<usize>> {
        let (text, before) = (word.text.as_str(), self.back(1));
        let follows_shell = before.starts_with('-') && !before.starts_with("--") && before.ends_with('c');
        let is_script = text.contains(char::is_whitespace) && (self.runs_scripts || follows_shell);
        let mut found = if is_script { Vec::new() } else { named_values(word) };
        let start = if self.is_value(word) { Some(0) } else { self.after_option(text) };
        // In JSON, the comma or the brace after a quoted value is not part of it.
        let end = word.quoted.iter().rposition(|it| *it).filter(|at| text[at + 1..].starts_with([',', '}']));
        found.extend(start.map(|start| start..end.map_or(text.len(), |at| at + 1).max(start)));

        let name = text.rsplit(['/', '\\']).next().unwrap_or(text).trim_end_matches(".exe");
        if OPTIONS.iter().any(|(programs, ..)| programs.contains(&name)) {
            self.program = name;
        }
        self.runs_scripts |= RUNNERS.contains(&name);
        self.place += 1;
        found
    }

    fn back(&self, steps: usize) -> &'a str {
        self.place.checked_sub(steps).map_or("", |place| &self.words[place].text)
    }

    /// Whether the words before it say that all of this word is a credential.
    fn is_value(&self, word: &Word) -> bool {
        let (text, before, earlier) = (word.text.as_str(), self.back(1), self.back(2));
        let (is_quoted, is_last) = (word.quoted.first() == Some(&true), self.place + 1 == self.words.len());
        let is = |word: &str, wanted: &[&str]| wanted.iter().any(|it| word.eq_ignore_ascii_case(it));
        let field =
            |word: &'a str| word.strip_suffix(':').map(last_name).filter(|name| names::is_secret(name));
        if text.starts_with('-') && !is_quoted || before.is_empty() {
            false
        } else if self.prints_password {
            !text.starts_with('%')
        } else if before == "<<<" {
            self.reads_password
        } else if is(before, &SCHEMES) && field(earlier).is_some() {
            true
        } else if field(before).is_some() {
            (is_quoted || is_last) && !is(text, &SCHEMES)
        } else if before == "=" {
            is_quoted && names::is_secret(last_name(earlier))
        } else if is(before, &["password"]) && is_quoted
            || is(earlier, &["identified"]) && is(before, &["by"])
            || before == "add-authtoken"
            || [earlier, before] == ["vault", "login"]
        {
            true
        } else if self.program == "htpasswd" {
            is_last && self.words.iter().any(|word| word.text.starts_with('-') && word.text.contains('b'))
        } else if is(before, &["bearer"]) {
            forms::looks_random(text)
        } else {
            let is_name = before.starts_with('-') || is(earlier, &SETTERS);
            is_name
                && !before.contains(['=', ' '])
                && !self.is_attached(before)
                && names::is_secret(last_name(before))
        }
    }

    fn options(&self) -> impl Iterator<Item = (&'static str, &'static Takes)> {
        let own = OPTIONS.iter().filter(|(programs, ..)| programs.contains(&self.program));
        own.flat_map(|(_, options, takes)| options.iter().map(move |option| (*option, takes)))
    }

    /// As in `mysql -psecret database`, which has no option named `psecret`.
    fn is_attached(&self, word: &str) -> bool {
        self.options().any(|(option, _)| attached(word, option).is_some())
    }

    /// Where the credential begins, if the word is the value of one of the program's own options.
    fn after_option(&self, text: &str) -> Option<usize> {
        let before = self.back(1);
        self.options().find_map(|(option, takes)| {
            let is_cluster = || before.len() <= 6 && !before.starts_with("--") && self.program == "curl";
            let follows = before == option
                || before.starts_with('-')
                    && option.len() == 2
                    && is_cluster()
                    && before.ends_with(&option[1..]);
            let follows = follows && !matches!(takes, Takes::Attached) && !text.starts_with('-');
            let may_attach = !matches!(takes, Takes::Separate);
            let start = if follows { 0 } else { attached(text, option).filter(|_| may_attach)? };
            let is_ports = text.contains(':')
                && text[start..].chars().all(|it| it.is_ascii_digit() || ":.".contains(it));
            match takes {
                Takes::UserAnd(separator) => Some(start + text[start..].find(*separator)? + 1),
                _ => (!is_ports).then_some(start),
            }
        })
    }
}

/// Where the value begins in `-pVALUE` or `--option=VALUE`.
fn attached(word: &str, option: &str) -> Option<usize> {
    let rest = word.strip_prefix(option).filter(|rest| !rest.is_empty())?;
    if option.len() == 2 { Some(2) } else { rest.starts_with('=').then_some(option.len() + 1) }
}

fn reads_password(command: &Command) -> bool {
    let has = |wanted: &str| command.words.iter().any(|word| word.text == wanted);
    ["--password-stdin", "--with-token", "--with-api-key", "--passphrase-fd", "chpasswd"].into_iter().any(has)
        || has("sudo") && has("-S")
        || has("secret") && (has("set") || has("put") || has("create"))
}

fn last_name(text: &str) -> &str {
    text.rsplit(|letter: char| !letter.is_ascii_alphanumeric() && !"_-.".contains(letter))
        .next()
        .unwrap_or(text)
}

/// The values of `name=value` and `name: value` within one word.
fn named_values(word: &Word) -> Vec<Range<usize>> {
    let (text, mut found) = (word.text.as_str(), Vec::<Range<usize>>::new());
    let first_space = text.find(char::is_whitespace).unwrap_or(text.len());
    for (at, separator) in text.match_indices(['=', ':']) {
        if found.last().is_some_and(|last| at < last.end) {
            continue;
        }
        let name = last_name(&text[..at]);
        let lead = text[..at - name.len()].chars().next_back();
        let is_field = matches!(lead, Some('{' | ','));
        let is_secret = match (separator, lead) {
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

//! Credentials that show by their place: after a name, after a program's own option, or piped to a login.

use std::ops::Range;

use super::fields::named_values;
use super::names::{SCHEMES, is_one_of as is, last_name};
use super::words::{Command, Word};
use super::{Files, embedded, forms, names, operands};

enum Takes {
    Password,
    /// Only in the same word, as in `-phunter2`.
    Attached,
    /// Only in the next word, since the program has long options with one dash.
    Separate,
    /// A user's name, this character, and the password.
    UserAnd(char),
    /// No value, whatever its name suggests.
    Nothing,
    /// The name under which a credential is kept.
    Name,
}

/// The words that name a program or its subcommand, and its options whose own names do not tell, or mislead.
#[rustfmt::skip]
const OPTIONS: [(&[&str], &[&str], Takes); 25] = [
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
    (&["lftp"], &["-u", "--user"], Takes::UserAnd(',')),
    (&["nuget"], &["-k", "-sk"], Takes::Separate),
    (&["influx", "influx setup", "influx user"], &["-t"], Takes::Separate),
    (&["influx setup", "influx user"], &["-p"], Takes::Separate),
    (&["psql", "pg_dump", "pg_dumpall", "pg_restore", "pg_basebackup", "createdb", "createuser", "dropdb", "vacuumdb"], &["--password"], Takes::Nothing),
    (&["pulumi"], &["--secret"], Takes::Nothing),
    (&["gcloud", "service create"], &["--secret"], Takes::Name),
    (&["sqlplus", "expdp", "impdp", "sqlldr"], &["sqlplus", "expdp", "impdp", "sqlldr"], Takes::UserAnd('/')),
    (&["htpasswd"], &[], Takes::Password),
    // Their `-p` is not that of the `sshpass` before them.
    (&["ssh", "scp", "sftp", "rsync"], &[], Takes::Password),
];
/// These take a script as a plain argument.
const RUNNERS: [&str; 7] = ["concurrently", "eval", "nodemon", "screen", "ssh", "tmux", "watch"];
/// After one of these, a name and its value are two words.
const SETTERS: [&str; 7] = ["set", "setx", "setenv", "config", "--global", "--path", "-x"];
/// Their arguments are patterns.
const SEARCHERS: [&str; 9] = ["ack", "ag", "awk", "egrep", "fgrep", "gawk", "grep", "rg", "sed"];
/// A command that begins with one of these names its program later.
const LEADERS: [&str; 12] =
    ["!", "do", "docker", "env", "find", "git", "if", "ssh", "sudo", "then", "timeout", "xargs"];
/// With one of these for a password, the user's name is the key.
const NO_PASSWORDS: [&str; 5] = [":", ":x", ":X", ":api_token", ":x-oauth-basic"];

/// Goes through the words of one command.
pub struct Reader<'a> {
    words: &'a [Word],
    place: usize,
    /// The last word so far that [`OPTIONS`] knows. It may stand behind `sudo` or `docker exec`.
    program: &'a str,
    runs_scripts: bool,
    reads_password: bool,
    prints_password: bool,
    /// The place of a plain argument that is a credential.
    operand: Option<usize>,
    /// Another option says that `--value` is a credential.
    has_secret_value: bool,
    searcher: Option<&'a str>,
    is_git: bool,
    files: Files,
}

impl<'a> Reader<'a> {
    pub fn new(command: &'a Command, next: Option<&Command>, files: Files) -> Self {
        let prints =
            command.words.first().is_some_and(|word| ["echo", "printf"].contains(&word.text.as_str()));
        Self {
            words: &command.words,
            place: 0,
            program: "",
            runs_scripts: false,
            reads_password: operands::reads_password(&command.words),
            prints_password: prints
                && command.feeds_next
                && next.is_some_and(|next| operands::reads_password(&next.words)),
            operand: operands::find(&command.words),
            has_secret_value: has_secret_value(&command.words),
            searcher: None,
            is_git: false,
            files,
        }
    }

    /// Whether the next word is something to search for.
    pub fn is_at_pattern(&self) -> bool {
        let (text, before) = (self.words[self.place].text.as_str(), self.back(1));
        let is_pickaxe =
            ["-S", "-G", "--grep"].iter().any(|it| before == *it || attached(text, it).is_some());
        self.searcher.is_some_and(|it| !it.ends_with("awk") || before != "-v" && !text.contains("system("))
            || self.is_git && is_pickaxe
    }

    /// The credentials in the next word.
    pub fn next(&mut self, word: &'a Word) -> Vec<Range<usize>> {
        let may_write = self.searcher.is_some_and(|it| it == "sed" || it.ends_with("awk"));
        let found = if self.is_at_pattern() {
            embedded::in_pattern(&word.text, may_write)
        } else {
            self.within(word)
        };
        let (name, before) = (word.name(), self.back(1));
        let is_named = |it: &&&str| it.split_once(' ').map_or(**it == name, |pair| pair == (before, name));
        if let Some(program) = OPTIONS.iter().flat_map(|(programs, ..)| *programs).find(is_named) {
            self.program = program;
        }
        let is_led = || {
            let first = &self.words[0].text;
            // A name as short as `rg` is more often the value of an option.
            let is_value = before.starts_with("--") || name.len() == 2 && !LEADERS.contains(&before);
            (LEADERS.contains(&first.as_str()) || before.contains('=')) && !is_value
        };
        if SEARCHERS.contains(&name) && (self.place == 0 || is_led()) {
            self.searcher = Some(name);
        }
        self.is_git |= name == "git";
        self.runs_scripts |= RUNNERS.contains(&name);
        self.place += 1;
        found
    }

    fn within(&self, word: &Word) -> Vec<Range<usize>> {
        let (text, before) = (word.text.as_str(), self.back(1));
        let follows_shell = before.starts_with('-') && !before.starts_with("--") && before.ends_with('c');
        let is_script = text.contains(char::is_whitespace) && (self.runs_scripts || follows_shell);
        let is_name =
            self.options().any(|(it, takes)| matches!(takes, Takes::Name) && attached(text, it).is_some());
        let mut found = if is_script || is_name { Vec::new() } else { named_values(word) };
        if self.files.pgpass {
            found.extend(embedded::in_pgpass(text));
        }
        let start = if self.is_value(word) {
            Some(0)
        } else {
            found.extend(self.after_option(text));
            attached(text, "--value").filter(|_| self.has_secret_value)
        };
        // In JSON, the comma or the brace after a quoted value is not part of it.
        let end = word.quoted.iter().rposition(|it| *it).filter(|at| text[at + 1..].starts_with([',', '}']));
        found.extend(start.map(|start| start..end.map_or(text.len(), |at| at + 1).max(start)));
        found
    }

    fn back(&self, steps: usize) -> &'a str {
        self.place.checked_sub(steps).map_or("", |place| &self.words[place].text)
    }

    /// Whether the words before it say that all of this word is a credential.
    fn is_value(&self, word: &Word) -> bool {
        let (text, before, earlier) = (word.text.as_str(), self.back(1), self.back(2));
        let (is_quoted, is_last) = (word.quoted.first() == Some(&true), self.place + 1 == self.words.len());
        let is_paired =
            |name: &str| names::is_value(name) && names::is_key(self.back(3)) && names::is_secret(earlier);
        let field = |word: &'a str| {
            word.strip_suffix(':').map(last_name).filter(|name| names::is_secret(name) || is_paired(name))
        };
        let is_netrc = self.files.netrc && !text.contains("netrc")
            || [self.back(5), self.back(3)] == ["machine", "login"];
        if self.operand == Some(self.place) {
            true
        } else if text.starts_with('-') && !is_quoted || before.is_empty() {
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
            || is_netrc && before.ends_with("password") && !before.starts_with('-')
            || self.has_secret_value && before == "--value"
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
                && !self
                    .options()
                    .any(|(it, takes)| it == before && matches!(takes, Takes::Nothing | Takes::Name))
                && names::is_secret(last_name(before))
        }
    }

    fn options(&self) -> impl Iterator<Item = (&'static str, &'static Takes)> {
        let own = OPTIONS.iter().filter(|(programs, ..)| programs.contains(&self.program));
        own.flat_map(|(_, options, takes)| options.iter().map(move |option| (*option, takes)))
    }

    /// As in `mysql -psecret database`, which has no option named `psecret`.
    fn is_attached(&self, word: &str) -> bool {
        self.options()
            .any(|(option, takes)| !matches!(takes, Takes::Separate) && attached(word, option).is_some())
    }

    /// The credential, if the word is the value of one of the program's own options.
    fn after_option(&self, text: &str) -> Option<Range<usize>> {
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
                Takes::Nothing | Takes::Name => None,
                Takes::UserAnd(separator) => {
                    let end = start + text[start..].find(*separator)?;
                    Some(if NO_PASSWORDS.contains(&&text[end..]) { start..end } else { end + 1..text.len() })
                }
                _ => (!is_ports).then_some(start..text.len()),
            }
        })
    }
}

/// Where the value begins in `-pVALUE` or `--option=VALUE`.
fn attached(word: &str, option: &str) -> Option<usize> {
    let rest = word.strip_prefix(option).filter(|rest| !rest.is_empty())?;
    if option.len() == 2 { Some(2) } else { rest.starts_with('=').then_some(option.len() + 1) }
}

fn has_secret_value(words: &[Word]) -> bool {
    words.iter().enumerate().any(|(at, word)| {
        let next = words.get(at + 1).map_or("", |next| &next.text);
        let (option, value) = word.text.split_once('=').unwrap_or((&word.text, next));
        option.starts_with("--")
            && (value == "SecureString" || names::is_key(option) && names::is_secret(value))
    })
}

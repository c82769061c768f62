//! Credentials that are a plain argument of a well-known command, or are piped to one.

use super::words::Word;

enum Which {
    Nth(usize),
    Last,
}

/// The words that the command has, the one or two that its operands follow, and which of those it is.
/// A bar separates alternatives, and a word that ends in a dot stands for all that begin so.
#[rustfmt::skip]
const COMMANDS: [(&str, &str, Which); 16] = [
    ("", "cargo|+nightly|+stable|wandb|vault login", Which::Nth(0)),
    ("", "snyk auth", Which::Nth(0)),
    ("", "add-authtoken", Which::Nth(0)),
    ("vault", "operator unseal", Which::Nth(0)),
    ("", "nuget setapikey", Which::Nth(0)),
    ("redis-cli|valkey-cli", "auth", Which::Last),
    ("mysqladmin|mariadb-admin", "password", Which::Nth(0)),
    ("nmcli", "password|wifi-sec.psk|802-11-wireless-security.psk|802-1x.password", Which::Nth(0)),
    ("rabbitmqctl", "add_user|change_password|authenticate_user", Which::Nth(1)),
    ("mc|mcli", "alias set", Which::Nth(3)),
    ("mc|mcli", "host add", Which::Nth(3)),
    ("mc|mcli", "user add", Which::Nth(2)),
    ("pulumi --secret", "config set", Which::Nth(1)),
    ("dotnet", "user-secrets set", Which::Nth(1)),
    ("poetry|composer", "pypi-token.|github-oauth.|gitlab-oauth.|gitlab-token.|bearer.", Which::Last),
    ("poetry|composer", "http-basic.|bitbucket-oauth.", Which::Nth(1)),
];
/// The options of those commands whose value is no operand.
const VALUED: &str = "--api|--cwd|--host|--node|--project|--registry|--stack|-address|-method|-n|-s";
/// The words of the commands that read a credential from their input.
const READERS: [&str; 7] = [
    "--password-stdin|--with-token|--with-api-key|--passphrase-fd|chpasswd",
    "secret|secrets set|put|create|add|import",
    "cargo|wandb|vault login",
    "pulumi --secret",
    "passwd --stdin",
    "pass|gopass insert",
    "secret-tool store",
];

fn is(word: &Word, alternatives: &str) -> bool {
    let (text, name) = (word.text.as_str(), word.name());
    alternatives
        .split('|')
        .any(|it| it.eq_ignore_ascii_case(name) || it.ends_with('.') && text.starts_with(it))
}

fn has(words: &[Word], wanted: &str) -> bool {
    wanted.split_whitespace().all(|wanted| words.iter().any(|word| is(word, wanted)))
}

pub fn reads_password(words: &[Word]) -> bool {
    READERS.iter().any(|wanted| has(words, wanted))
        || has(words, "sudo") && words.iter().any(|word| word.text == "-S")
}

/// The place of the word that is a credential.
pub fn find(words: &[Word]) -> Option<usize> {
    COMMANDS.iter().filter(|(wanted, ..)| has(words, wanted)).find_map(|(_, verb, which)| {
        let length = verb.split(' ').count();
        let is_verb = |these: &[Word]| these.iter().zip(verb.split(' ')).all(|(word, it)| is(word, it));
        let start = words.windows(length).position(is_verb)? + length;
        let mut operands = (start..words.len()).filter(|at| {
            let word = &words[*at];
            let is_option =
                word.text.starts_with('-') && !word.quoted[0] || word.text.starts_with("username=");
            !is_option && !word.redirects && !is(&words[at - 1], VALUED)
        });
        match which {
            Which::Nth(number) => operands.nth(*number),
            Which::Last => operands.next_back(),
        }
    })
}

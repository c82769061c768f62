//! Which processes a `pkill`, `pgrep`, `killall` or `pidof` would pick.

use regex_lite::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use super::exact::{self, Exact};
use super::script::{Word, file_name};
use crate::model::process::Process;

/// Linux keeps so many bytes of a process's name.
const NAME_BYTES: usize = 15;
const MAX_PATTERN_BYTES: usize = 1 << 16;

/// A command of a script that picks processes to signal.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Kill {
    program: Program,
    arguments: Vec<Word>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Program {
    /// Or `pgrep`, which takes the same options.
    Pkill,
    Killall,
    Pidof,
    /// `kill` with the pid -1.
    KillOfAll,
    Kill,
    /// `lsof`, `fuser` or `kill-port`.
    ByPort,
}

impl Kill {
    /// `None` if it would pick nothing, as far as can be known.
    pub(super) fn new(program: Program, arguments: Vec<Word>) -> Option<Self> {
        Some(Self { program, arguments })
            .filter(|kill| !kill.selectors().is_empty() || !kill.exact().is_empty())
    }

    pub fn exact(&self) -> Vec<Exact> {
        match self.program {
            Program::Kill => exact::pids(&self.arguments),
            Program::ByPort => exact::ports(&self.arguments),
            Program::Pkill | Program::Killall | Program::Pidof | Program::KillOfAll => Vec::new(),
        }
    }

    pub fn selectors(&self) -> Vec<Selector> {
        match self.program {
            Program::Pkill => Selector::of_pkill(&self.arguments).into_iter().collect(),
            Program::Killall => Selector::of_killall(&self.arguments),
            Program::Pidof => Selector::of_pidof(&self.arguments),
            Program::KillOfAll => vec![Selector::everything()],
            Program::Kill | Program::ByPort => Vec::new(),
        }
    }
}

#[derive(Debug, Clone)]
pub struct Selector {
    /// Without one, every process matches.
    pattern: Option<Regex>,
    reads_arguments: bool,
    is_inverted: bool,
    only: Option<Age>,
}

#[derive(Debug, Clone, Copy)]
enum Age {
    Newest,
    Oldest,
}

/// A command line's options, under their one-letter names, and the rest.
#[derive(Default)]
struct Parsed {
    options: String,
    /// It sends signal 0, which does nothing.
    is_probe: bool,
    operands: Vec<Word>,
}

/// The options that matter here: the long name, the letter, and whether it takes a value.
type Grammar = [(&'static str, char, bool)];

const SIGNAL: char = '!';
const PKILL: &Grammar = &[
    ("signal", SIGNAL, true),
    ("full", 'f', false),
    ("exact", 'x', false),
    ("ignore-case", 'i', false),
    ("inverse", 'v', false),
    ("newest", 'n', false),
    ("oldest", 'o', false),
    ("older", 'O', true),
    ("euid", 'u', true),
    ("uid", 'U', true),
    ("group", 'G', true),
    ("runstates", 'r', true),
    ("queue", 'q', true),
    ("delimiter", 'd', true),
    ("parent", 'P', true),
    ("pgroup", 'g', true),
    ("session", 's', true),
    ("terminal", 't', true),
    ("pidfile", 'F', true),
    ("cgroup", 'P', true),
    ("ns", 'P', true),
    ("help", 'h', false),
    ("version", 'V', false),
];
const KILLALL: &Grammar = &[
    ("signal", 's', true),
    ("regexp", 'r', false),
    ("ignore-case", 'I', false),
    ("user", 'u', true),
    ("older-than", 'o', true),
    ("younger-than", 'y', true),
    ("context", 'Z', true),
    ("ns", 'n', true),
    ("list", 'l', false),
    ("version", 'V', false),
];

impl Selector {
    fn everything() -> Self {
        Self { pattern: None, reads_arguments: false, is_inverted: false, only: None }
    }

    /// `None` if it signals nothing, picks by kinship, or has a pattern that cannot be known.
    fn of_pkill(arguments: &[Word]) -> Option<Self> {
        let parsed = Parsed::new(arguments, PKILL, SIGNAL);
        if parsed.is_probe || parsed.has_any("PgstFhV") {
            return None;
        }
        // The pattern comes last, and what is unknown before it is most likely a signal.
        let pattern = match parsed.operands.last() {
            Some(pattern) => Some(compile(pattern.as_deref()?, parsed.has_any("x"), parsed.has_any("i"))?),
            None if parsed.has_any("uUG") => None,
            None => return None,
        };
        let ages = [("n", Age::Newest), ("o", Age::Oldest)];
        Some(Self {
            pattern,
            reads_arguments: parsed.has_any("f"),
            is_inverted: parsed.has_any("v"),
            only: ages.into_iter().find_map(|(option, age)| parsed.has_any(option).then_some(age)),
        })
    }

    /// Whether `pgrep` with these arguments would find a process by this command line.
    pub fn pgrep_finds(arguments: Vec<String>, line: &str) -> bool {
        Self::of_pkill(&Vec::from_iter(arguments.into_iter().map(Some))).is_some_and(|it| {
            it.reads_arguments && !it.is_inverted && it.pattern.is_some_and(|pattern| pattern.is_match(line))
        })
    }

    fn of_killall(arguments: &[Word]) -> Vec<Self> {
        let parsed = Parsed::new(arguments, KILLALL, 's');
        if parsed.is_probe || parsed.has_any("lVn") {
            return Vec::new();
        }
        if parsed.operands.is_empty() && parsed.has_any("u") {
            return vec![Self::everything()];
        }
        let ignores_case = parsed.has_any("I");
        let select = |operand: &String| match parsed.has_any("r") {
            true => {
                Some(Self { pattern: Some(compile(operand, false, ignores_case)?), ..Self::everything() })
            }
            false => Self::named(operand, ignores_case),
        };
        parsed.operands.iter().flatten().filter_map(select).collect()
    }

    fn of_pidof(arguments: &[Word]) -> Vec<Self> {
        let names = arguments.iter().flatten().filter(|word| !word.starts_with('-'));
        names.filter_map(|name| Self::named(name, false)).collect()
    }

    fn named(program: &str, ignores_case: bool) -> Option<Self> {
        let name = file_name(program);
        let [whole, cut] = [name, name.get(..NAME_BYTES).unwrap_or(name)].map(regex_lite::escape);
        Some(Self {
            pattern: Some(compile(&format!("{whole}|{cut}"), true, ignores_case)?),
            ..Self::everything()
        })
    }

    pub fn pick<'a>(
        &self,
        all: &'a [Process],
        arguments: impl Fn(&Process) -> Vec<String>,
    ) -> Vec<&'a Process> {
        let matches = |process: &&Process| {
            let line =
                self.reads_arguments.then(|| arguments(process).join(" ")).filter(|line| !line.is_empty());
            let subject = line.as_deref().unwrap_or(&process.name);
            self.pattern.as_ref().is_none_or(|pattern| pattern.is_match(subject)) != self.is_inverted
        };
        let matching = all.iter().filter(matches);
        let birth = |process: &&Process| (process.id.start, process.id.pid);
        match self.only {
            None => matching.collect(),
            Some(Age::Newest) => matching.max_by_key(birth).into_iter().collect(),
            Some(Age::Oldest) => matching.min_by_key(birth).into_iter().collect(),
        }
    }
}

fn compile(pattern: &str, is_exact: bool, ignores_case: bool) -> Option<Regex> {
    let build = |pattern: &str| {
        let pattern = if is_exact { format!("^(?:{pattern})$") } else { pattern.to_owned() };
        RegexBuilder::new(&pattern).case_insensitive(ignores_case).size_limit(MAX_PATTERN_BYTES).build().ok()
    };
    // The C library takes as plain text some things that are errors here, such as a lone `{`.
    build(pattern).or_else(|| build(&regex_lite::escape(pattern)))
}

impl Parsed {
    fn new(arguments: &[Word], grammar: &Grammar, signal_option: char) -> Self {
        let mut parsed = Self::default();
        let mut words = arguments.iter();
        while let Some(word) = words.next() {
            let Some(option) = word.as_deref().and_then(|word| word.strip_prefix('-')) else {
                parsed.operands.push(word.clone());
                continue;
            };
            if option == "-" {
                parsed.operands.extend(words.by_ref().cloned());
            } else if is_signal(option) {
                parsed.is_probe |= option == "0";
            } else if let Some((letter, attached)) = parsed.note(option, grammar) {
                let value = attached.or_else(|| words.next()?.as_deref());
                parsed.is_probe |= letter == signal_option && value == Some("0");
            }
        }
        parsed
    }

    /// Gives the option that takes a value, if there is one, and the value if it is in the same word.
    fn note<'a>(&mut self, option: &'a str, grammar: &Grammar) -> Option<(char, Option<&'a str>)> {
        if let Some(long) = option.strip_prefix('-') {
            let (name, value) =
                long.split_once('=').map_or((long, None), |(name, value)| (name, Some(value)));
            let (_, letter, has_value) = *grammar.iter().find(|(known, ..)| *known == name)?;
            self.options.push(letter);
            return has_value.then_some((letter, value));
        }
        option.char_indices().find_map(|(at, letter)| {
            self.options.push(letter);
            let has_value = grammar.iter().any(|(_, known, has_value)| *known == letter && *has_value);
            has_value.then(|| (letter, Some(&option[at + 1..]).filter(|value| !value.is_empty())))
        })
    }

    fn has_any(&self, letters: &str) -> bool {
        self.options.contains(|letter| letters.contains(letter))
    }
}

fn is_signal(option: &str) -> bool {
    const NAMES: &str = "HUP INT QUIT ABRT KILL USR1 USR2 SEGV PIPE ALRM TERM CONT STOP TSTP WINCH";
    let name = option.to_ascii_uppercase();
    option.parse::<u8>().is_ok() || name.starts_with("SIG") || NAMES.split(' ').any(|known| known == name)
}

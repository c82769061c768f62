//! Finding the kills in a shell script, without running any of it.

use tree_sitter::{Node, Parser, Tree};

use super::selector::{Kill, Program};

/// A longer script is not examined.
pub const MAX_SCRIPT_BYTES: usize = 100_000;
pub const MAX_KILLS: usize = 32;
/// Of `sh -c` and `eval` inside each other.
const MAX_NESTING: usize = 3;

const SHELLS: [&str; 5] = ["sh", "bash", "dash", "zsh", "ksh"];
/// Programs that run the rest of their arguments, each with its options that take a value.
const WRAPPERS: [(&str, &[&str]); 13] = [
    ("npx", &[]),
    ("bunx", &[]),
    ("pnpx", &[]),
    ("sudo", &["-u", "-g"]),
    ("doas", &["-u"]),
    ("env", &["-u", "-C"]),
    ("nice", &["-n"]),
    ("timeout", &["-s", "-k"]),
    ("command", &[]),
    ("exec", &[]),
    ("nohup", &[]),
    ("setsid", &[]),
    ("time", &[]),
];

/// `None` stands for a word that only the shell can work out, such as `$name`.
pub type Word = Option<String>;

pub fn may_kill(script: &str) -> bool {
    script.len() <= MAX_SCRIPT_BYTES && (script.contains("kill") || script.contains("fuser"))
}

/// The parser is written in C, and some scripts take it half a minute. So this belongs in a process that
/// nobody needs.
pub fn kills(script: &str) -> Vec<Kill> {
    let mut found = Vec::new();
    search(script, MAX_NESTING, &mut found);
    found
}

fn search(script: &str, nesting: usize, found: &mut Vec<Kill>) {
    let Some(tree) = may_kill(script).then(|| parse(script)).flatten() else { return };
    let mut queue = vec![tree.root_node()];
    while let Some(node) = queue.pop().filter(|_| found.len() < MAX_KILLS) {
        let children = children_of(node);
        match node.kind() {
            "command" => examine(node, script, nesting, found),
            "pipeline" => {
                let killed = children.windows(2).filter(|pair| kills_its_input(pair[1], script));
                found.extend(killed.flat_map(|pair| lookup(pair[0], script)));
            }
            _ => {}
        }
        queue.extend(children.into_iter().rev());
    }
    found.truncate(MAX_KILLS);
}

fn parse(script: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    // The grammar's scanner passes any character to C's `isdigit`, which then reads outside its table.
    let ascii: Vec<u8> = script.bytes().map(|byte| if byte.is_ascii() { byte } else { b'x' }).collect();
    parser.parse(ascii, None)
}

fn examine(command: Node, script: &str, nesting: usize, found: &mut Vec<Kill>) {
    let Some((program, arguments)) = invocation(command, script) else { return };
    match program.as_str() {
        "pkill" => found.extend(Kill::new(Program::Pkill, arguments)),
        "killall" => found.extend(Kill::new(Program::Killall, arguments)),
        "fuser" if arguments.iter().flatten().any(|word| word.starts_with('-') && word.contains('k')) => {
            found.extend(Kill::new(Program::ByPort, arguments));
        }
        _ if program.split('@').next() == Some("kill-port") => {
            found.extend(Kill::new(Program::ByPort, arguments))
        }
        "kill" if is_a_real_kill(&arguments) => {
            found.extend(Kill::new(Program::Kill, arguments.clone()));
            // Alone, or first, `-1` is a signal.
            if arguments.iter().skip(1).any(|word| word.as_deref() == Some("-1")) {
                found.extend(Kill::new(Program::KillOfAll, Vec::new()));
            }
            let parts =
                children_of(command).into_iter().flat_map(|word| [vec![word], children_of(word)].concat());
            let substitutions = parts.filter(|part| part.kind() == "command_substitution");
            found.extend(substitutions.flat_map(children_of).flat_map(|inner| lookup(inner, script)));
        }
        _ => {
            if let Some(inner) = inner_script(&program, &arguments).filter(|_| nesting > 0) {
                search(&inner, nesting - 1, found);
            }
        }
    }
}

fn inner_script(program: &str, arguments: &[Word]) -> Option<String> {
    if program == "eval" {
        return Some(arguments.iter().cloned().collect::<Option<Vec<_>>>()?.join(" "));
    }
    let is_flag = |word: &str| word.starts_with('-') && !word.starts_with("--") && word.contains('c');
    let flag = arguments.iter().position(|word| word.as_deref().is_some_and(is_flag))?;
    arguments.get(flag + 1).filter(|_| SHELLS.contains(&program))?.clone()
}

/// `kill -0` only asks whether a process is there, and `kill -l` names signals.
fn is_a_real_kill(arguments: &[Word]) -> bool {
    !arguments.iter().flatten().take(2).any(|word| ["-0", "0", "-l"].contains(&word.as_str()))
}

fn kills_its_input(stage: Node, script: &str) -> bool {
    invocation(stage, script).is_some_and(|(program, arguments)| {
        let kill = arguments.iter().position(|word| word.as_deref().map(file_name) == Some("kill"));
        program == "xargs" && kill.is_some_and(|kill| is_a_real_kill(&arguments[kill + 1..]))
    })
}

/// What a command that prints pids would find.
fn lookup(command: Node, script: &str) -> Option<Kill> {
    let (program, arguments) = invocation(command, script)?;
    match program.as_str() {
        "pgrep" => Kill::new(Program::Pkill, arguments),
        "pidof" => Kill::new(Program::Pidof, arguments),
        "lsof" | "fuser" => Kill::new(Program::ByPort, arguments),
        _ => None,
    }
}

/// The program that a simple command runs in the end, and its arguments.
fn invocation(statement: Node, script: &str) -> Option<(String, Vec<Word>)> {
    let command = match statement.kind() {
        "command" => statement,
        "redirected_statement" => statement.child_by_field_name("body")?,
        _ => return None,
    };
    let mut cursor = command.walk();
    let name = command.child_by_field_name("name")?;
    let nodes = [name].into_iter().chain(command.children_by_field_name("argument", &mut cursor));
    let mut words = nodes.map(|node| literal(node, script)).peekable();
    loop {
        let program = file_name(&words.next()??).to_owned();
        let Some((_, valued)) = WRAPPERS.iter().find(|(wrapper, _)| *wrapper == program) else {
            return Some((program, words.collect()));
        };
        let is_its_own =
            |word: &str| word.contains('=') || word.starts_with(|it: char| it == '-' || it.is_ascii_digit());
        while let Some(own) = words.next_if(|word| word.as_deref().is_some_and(is_its_own)).flatten() {
            // `command -v pkill` runs nothing.
            if program == "command" && own.eq_ignore_ascii_case("-v") {
                return None;
            }
            if valued.contains(&own.as_str()) {
                words.next();
            }
        }
    }
}

fn literal(word: Node, script: &str) -> Word {
    fn is_fixed(node: Node) -> bool {
        match node.kind() {
            "word" | "number" | "raw_string" | "string_content" => true,
            "command_name" | "string" | "concatenation" => children_of(node).into_iter().all(is_fixed),
            _ => false,
        }
    }
    shlex::split(script.get(word.byte_range()).filter(|_| is_fixed(word))?)?.pop()
}

fn children_of(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).collect()
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

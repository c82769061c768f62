//! One binary plays every part: the command line, a command's front and keeper, and the daemon.

#![deny(clippy::disallowed_methods)]

mod adapters;
mod cli;
mod daemon;
mod front;
mod ipc;
mod keeper;
mod machine;
mod setup;
mod state;
mod top;

use std::io::Write;
use std::process::ExitCode;

use ostler_core::model::lease;
use ostler_core::text;

fn main() -> ExitCode {
    state::journal::record_panics();
    keeper::resume();
    let code = cli::main();
    state::journal::flush();
    code
}

/// Tells the person something. A closed stderr is no reason to stop.
fn say(message: impl std::fmt::Display) {
    let lines = message
        .to_string()
        .lines()
        .map(|line| format!("ostler: {}\n", text::printable(line)))
        .collect::<String>();
    let _ = std::io::stderr().write_all(lines.as_bytes());
}

fn warn(message: impl std::fmt::Display) {
    message.to_string().lines().for_each(|line| say(format_args!("warning: {line}")));
}

fn new_id() -> String {
    let mut random = [0; lease::ID_LENGTH];
    getrandom::fill(&mut random).expect("the system gives random bytes");
    lease::id_from(random)
}

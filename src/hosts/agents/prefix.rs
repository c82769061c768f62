//! Claude Code's shell prefix, which it puts before each command once its own rules have allowed that.

use std::path::Path;

use ostler_core::failure::Result;

use super::document::{Document, remove_if_empty, set_string, string_at};
use super::{Goal, MARK, quoted};

pub const FILE_NAME: &str = "ostler-shell";
const VARIABLE: &str = "CLAUDE_CODE_SHELL_PREFIX";

/// The setting takes one program. This one also keeps Claude Code working if ostler is uninstalled.
pub fn script(binary: &str) -> String {
    let binary = quoted(binary);
    format!(
        r#"#!/bin/sh
# {MARK} claude`. It gives each command a lease, and only passes on hooks and MCP servers.
case $1 in
  *' && pwd -P >'*)
    [ -x {binary} ] && exec {binary} hook claude --shell "$1"
    exec "${{SHELL:-bash}}" -c "$1"
    ;;
esac
# A server gets no CLAUDE_PID. Bash lets it take this process's place, so the host's signals reach it.
[ -z "${{CLAUDE_PID:-}}" ] && command -v bash >/dev/null && exec bash -c "$1"
exec /bin/sh -c "$1"
"#
    )
}

/// Gives the obstacle, if there is one.
pub fn edit(document: &Document, script: &str, goal: Goal) -> Result<Option<String>> {
    let in_settings = document.top.object_value("env").and_then(|env| string_at(&env, VARIABLE));
    let is_ours = |prefix: &String| Path::new(prefix).ends_with(FILE_NAME);
    let theirs = in_settings
        .clone()
        .or_else(|| std::env::var(VARIABLE).ok())
        .filter(|it| !it.is_empty() && !is_ours(it));
    match goal {
        Goal::Remove if in_settings.as_ref().is_some_and(is_ours) => {
            document.object("env")?.get(VARIABLE).into_iter().for_each(|setting| setting.remove());
            remove_if_empty(&document.top, "env");
        }
        Goal::Remove => {}
        Goal::Install { .. } if theirs.is_some() => {
            return Ok(Some(format!(
                "Your own {VARIABLE} stays, so commands get no lease until it ends by running {script} with its argument."
            )));
        }
        // Claude Code would take the rest for options, and no command would run.
        Goal::Install { .. } if script.contains(" -") => {
            return Ok(Some(format!(
                "Commands get no lease: {VARIABLE} cannot have \" -\" in it, as {script} has."
            )));
        }
        Goal::Install { .. } => set_string(&document.object("env")?, VARIABLE, script),
    }
    Ok(None)
}

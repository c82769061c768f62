//! ostler's entries in the settings of Claude Code, Codex and Gemini CLI, which share one layout.

use std::path::Path;

use jsonc_parser::cst::{CstArray, CstInputValue, CstObject};
use jsonc_parser::json;
use ostler_core::agents::Agent;
use ostler_core::failure::Result;
use serde_json::Value;

use super::document::{Document, remove_if_empty, set_string, string_at};
use super::{Goal, quoted};

/// How long a host lets a watcher wait. It is longer than a command's default TTL.
const WAKE_SECONDS: u32 = 24 * 3600;
const WAKE: &str = " --wake";

/// Each hook's event and options.
fn wanted(agent: Agent) -> impl Iterator<Item = (&'static str, &'static str)> {
    let (events, watcher) = match agent {
        Agent::Claude => ("UserPromptSubmit PreToolUse PostToolUse PostToolUseFailure", Some(("Stop", WAKE))),
        Agent::Codex => ("UserPromptSubmit PreToolUse PostToolUse Stop", Some(("Stop", WAKE))),
        Agent::Gemini | Agent::OpenCode => ("BeforeAgent BeforeTool AfterTool AfterAgent", None),
    };
    let plain = ["SessionStart"].into_iter().chain(events.split(' ')).chain(["SessionEnd"]);
    plain.map(|event| (event, "")).chain(watcher)
}

fn command(agent: Agent, binary: &str, options: &str) -> String {
    let program = match agent {
        Agent::Codex | Agent::Gemini if cfg!(windows) => format!("& '{}'", binary.replace('\'', "''")),
        _ => quoted(binary),
    };
    // Gemini CLI would take "command not found" for a denial of every tool.
    let ending = if agent == Agent::Gemini { "; exit 0" } else { "" };
    format!("{program} hook {}{options}{ending}", agent.name())
}

/// Also if ostler has moved since. A longer script of the user's that calls ostler is theirs.
fn is_ours(line: &str, agent: Agent, binary: &str) -> bool {
    let words = shlex::split(line.trim_start_matches("& ").trim_end_matches("; exit 0")).unwrap_or_default();
    let [program, verb, host, options @ ..] = words.as_slice() else { return false };
    let is_ostler = program == binary || Path::new(program).file_stem().is_some_and(|name| name == "ostler");
    is_ostler && verb == "hook" && host == agent.name() && options.iter().all(|word| word.starts_with("--"))
}

pub fn edit(document: &Document, agent: Agent, binary: &str, goal: Goal) -> Result<()> {
    let is_ours =
        |hook: &CstObject| string_at(hook, "command").is_some_and(|line| is_ours(&line, agent, binary));
    if goal == Goal::Remove {
        remove(document, is_ours);
        return Ok(());
    }
    let hooks = document.object("hooks")?;
    for (event, options) in wanted(agent) {
        let line = command(agent, binary, options);
        let groups = document.array(&hooks, event)?;
        let lists = objects_in(&groups).filter_map(|group| group.array_value("hooks"));
        let is_alike = |hook: &CstObject| {
            string_at(hook, "command").is_some_and(|it| it.ends_with(WAKE) == (options == WAKE))
        };
        let hook: CstInputValue = match (
            lists.flat_map(|list| objects_in(&list)).filter(is_ours).find(is_alike),
            agent,
        ) {
            (Some(found), _) => {
                set_string(&found, "command", &line);
                continue;
            }
            _ if options != WAKE => json!({ "type": "command", "command": line }),
            (_, Agent::Codex) => {
                json!({ "type": "command", "command": line, "async": true, "timeout": WAKE_SECONDS })
            }
            _ => json!({ "type": "command", "command": line, "asyncRewake": true, "timeout": WAKE_SECONDS }),
        };
        groups.append(json!({ "hooks": [hook] }));
    }
    Ok(())
}

fn remove(document: &Document, is_ours: impl Fn(&CstObject) -> bool) {
    let Some(hooks) = document.top.object_value("hooks") else { return };
    for event in hooks.properties().iter().filter_map(|property| property.decoded_name()) {
        for group in hooks.array_value(&event).iter().flat_map(objects_in) {
            let Some(list) = group.array_value("hooks") else { continue };
            let ours: Vec<CstObject> = objects_in(&list).filter(&is_ours).collect();
            if ours.is_empty() || ours.len() < list.elements().len() {
                ours.into_iter().for_each(CstObject::remove);
                continue;
            }
            group.remove();
            remove_if_empty(&hooks, &event);
            remove_if_empty(&document.top, "hooks");
        }
    }
}

fn objects_in(list: &CstArray) -> impl Iterator<Item = CstObject> + use<> {
    list.elements().into_iter().filter_map(|element| element.as_object())
}

/// The event of each of our hooks, the number of its group, and its number in that.
pub fn places(settings: &Value, agent: Agent, binary: &str) -> Vec<(&'static str, usize, usize)> {
    let place = |(event, options)| {
        let line = command(agent, binary, options);
        settings["hooks"][event].as_array()?.iter().enumerate().find_map(|(number, group)| {
            Some((event, number, group["hooks"].as_array()?.iter().position(|hook| hook["command"] == line)?))
        })
    };
    wanted(agent).filter_map(place).collect()
}

pub fn obstacle(settings: &Value) -> Option<String> {
    let switches = [
        ("disableAllHooks", "/disableAllHooks", true),
        ("hooksConfig.enabled", "/hooksConfig/enabled", false),
    ];
    let (key, ..) =
        switches.into_iter().find(|(_, path, off)| settings.pointer(path) == Some(&Value::Bool(*off)))?;
    Some(format!("Your setting {key} turns off every hook, and so the gate, the guard and notices."))
}

/// Gives the obstacle, if there is one.
pub fn edit_status_line(document: &Document, binary: &str, goal: Goal) -> Result<Option<String>> {
    const KEY: &str = "statusLine";
    let line = command(Agent::Claude, binary, " --status-line");
    let found = document.top.get(KEY);
    let current = document.top.object_value(KEY).and_then(|setting| string_at(&setting, "command"));
    match (found, current.is_some_and(|current| is_ours(&current, Agent::Claude, binary)), goal) {
        (Some(ours), true, Goal::Remove) => ours.remove(),
        (Some(_), true, Goal::Install { .. }) => set_string(&document.object(KEY)?, "command", &line),
        (None, _, Goal::Install { with_status_line: true }) => {
            document.top.append(KEY, json!({ "type": "command", "command": line }));
        }
        (Some(_), false, Goal::Install { with_status_line: true }) => {
            return Ok(Some(format!(
                "Your own status line stays. To add ostler's to it, have it run: {line}"
            )));
        }
        _ => {}
    }
    Ok(None)
}

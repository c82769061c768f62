//! Hooks, setup and the guard against broad kills. `tests/hosts/agents` has the real hosts.

mod hooks;
mod kills;
mod removal;
mod setup;
mod upgrades;

use crate::harness::*;

/// An idle process that stands in for an agent, with its session open.
struct Host<'a> {
    world: &'a World,
    name: &'static str,
    process: Process,
    session: String,
}

impl<'a> Host<'a> {
    fn start(world: &'a World, name: &'static str) -> Self {
        let mut host = Self { world, name, process: world.start_idle(name), session: String::new() };
        host.call("SessionStart", json!({}));
        let sessions = world.json("sessions")["sessions"].clone();
        let is_held = |session: &&Value| session["holder_pid"] == host.process.pid;
        host.session = id_of(sessions.as_array().unwrap().iter().find(is_held).unwrap()).to_owned();
        host
    }

    fn spawn_hook(&self, options: &str, event: &str, mut fields: Value) -> Running {
        (fields["hook_event_name"], fields["session_id"]) = (event.into(), "conversation".into());
        self.world.write(&format!("{event}.json"), fields.to_string());
        self.world.spawn(&format!(
            "exec ostler hook {} --holder {} {options} <{event}.json",
            self.name, self.process.pid
        ))
    }

    /// Null if the hook says nothing.
    #[track_caller]
    fn call(&self, event: &str, fields: Value) -> Value {
        let ran = self.spawn_hook("", event, fields).finish().exits(0);
        assert_eq!(ran.stderr, "");
        if ran.stdout.is_empty() { Value::Null } else { ran.json() }
    }

    /// Why a command would be refused. It is never run.
    #[track_caller]
    fn refusal_of(&self, command: &str) -> Option<String> {
        let answer =
            self.call("PreToolUse", json!({"tool_name": "Bash", "tool_input": {"command": command}}));
        (!answer.is_null())
            .then(|| answer["hookSpecificOutput"]["permissionDecisionReason"].as_str().unwrap().to_owned())
    }

    fn start_job(&self, name: &str, script: &str) -> String {
        self.world.start_job(&format!("--session {}", self.session), name, script)
    }
}

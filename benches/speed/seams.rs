//! What a host's command pays for its seam and its hooks. This process stands in for the host.

use std::fs::{self, File};
use std::net::TcpListener;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::stage::Stage;
use crate::timing::{millis, race, spread, time};

fn hook(stage: &Stage, host: &str, event: &str, command: &str) -> Command {
    let input = stage.home.path().join("input.json");
    let fields = json!({"hook_event_name": event, "tool_name": "Bash", "tool_input": {"command": command}});
    fs::write(&input, fields.to_string()).unwrap();
    let mut hook = stage.ostler(&["hook", host]);
    hook.stdin(File::open(input).unwrap());
    hook
}

fn with_hooks(stage: &Stage, host: &str, shell: &mut Command) -> Duration {
    let before = time(&mut hook(stage, host, "PreToolUse", "true"));
    before + time(shell) + time(&mut hook(stage, host, "PostToolUse", "true"))
}

pub fn seam() {
    let stage = Stage::new();
    let folder = stage.home.path();
    time(
        hook(&stage, "claude", "SessionStart", "")
            .env("CLAUDE_ENV_FILE", folder.join("sessionstart-hook-0.sh")),
    );
    let wrapped = fs::read_to_string(folder.join("setup-hook-0.sh")).unwrap() + ": && eval true";
    race(
        500,
        &mut [
            ("bash -c true", &mut || time(&mut stage.command("bash", &["-c", "true"]))),
            ("with OpenCode's seam and both hooks", &mut || {
                with_hooks(
                    &stage,
                    "opencode",
                    &mut stage.ostler(&["hook", "opencode", "--", "bash", "-c", "true"]),
                )
            }),
            ("with Claude Code's", &mut || {
                with_hooks(
                    &stage,
                    "claude",
                    stage.command("bash", &["-c", &wrapped]).env("SHELL", "/bin/bash"),
                )
            }),
        ],
    );
    let leases = stage.json(&["list", "--all"])["leases"].as_array().unwrap().len();
    assert!(leases > 1000, "a seam that gives no lease is quicker, and only {leases} were given");

    let serve = || {
        let port = (18_000..19_000).find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap();
        let script = format!("python3 -m http.server -b 127.0.0.1 {port}");
        time(&mut hook(&stage, "opencode", "PreToolUse", &script));
        let began = Instant::now();
        let status = stage.ostler(&["hook", "opencode", "--", "bash", "-c", &script]).status().unwrap();
        assert_eq!(status.code(), Some(124));
        began.elapsed()
    };
    spread("python3 -m http.server at a seam", 5, serve, millis);
}

//! `hook`: sessions, the gate, notices, and its own faults.

use super::Host;
use crate::harness::*;

/// A host that is no shell. It runs a script as the real ones run a hook or a command, and stays.
pub const MOCK: &str = "python3 -c 'import os, sys, time; os.system(sys.argv[1]); time.sleep(300)'";
const START: &str = r#"echo "{\"hook_event_name\": \"SessionStart\"}" | ostler hook"#;

#[test]
fn a_command_joins_its_hosts_session_only_once_a_hook_has_opened_that() {
    let world = World::new();
    let leave = |name| format!("ostler start --wait 0s --label {name} -- idle {name}");
    let (before, after, chosen) = (leave("before"), leave("after"), leave("chosen"));
    world.write("script", format!("{before}; {START} gemini; {after}; OSTLER_SESSION=mine {chosen}"));
    world.spawn(&format!("GEMINI_CLI=1 mark host {MOCK} 'sh script'"));
    let [before, after, chosen] = ["before", "after", "chosen"].map(|name| world.process(name));
    assert_eq!(world.lease("before", "active")["session"], "default");
    assert_eq!(world.lease("chosen", "active")["session"], "mine");

    world.process("host").kill();
    after.wait_until_gone();
    assert_alive([&before, &chosen], [true, true]);
}

#[test]
fn a_job_joins_its_hosts_session_though_the_daemon_is_slow_to_name_it() {
    let world = World::new();
    let job = "ostler start --wait 0s --label job -- idle job";
    world.write(
        "script",
        format!("{START} gemini; echo >opened; await go; {job} & sleep .5; echo >late; wait"),
    );
    world.spawn(&format!("GEMINI_CLI=1 mark host {MOCK} 'sh script'"));
    world.read("opened");
    let daemon = world.daemon();
    daemon.signal(Signal::STOP);
    world.write("go", "\n");
    world.read("late");
    daemon.signal(Signal::CONT);
    assert_contains(world.lease("job", "active")["session"].as_str().unwrap(), "gemini-");
}

#[test]
fn an_end_hook_ends_the_session_only_if_the_host_is_leaving() {
    let world = World::new();
    let host = Host::start(&world, "claude");
    let options = format!("--session {}", host.session);
    let (job, pinned) =
        (world.leave_idle(&options, "job"), world.leave_idle(&format!("{options} --pin"), "pinned"));
    for reason in ["clear", "compact", "resume", "other"] {
        host.call("SessionEnd", json!({"reason": reason}));
        host.call("SessionStart", json!({"source": reason}));
    }
    assert_eq!(world.leases(&options).len(), 2);
    assert_alive([&job, &pinned], [true, true]);

    host.call("SessionEnd", json!({"reason": "prompt_input_exit"}));
    job.wait_until_gone();
    assert_alive([&pinned, &host.process], [true, true]);
}

#[test]
fn in_codexs_shared_daemon_each_conversation_has_a_session_and_an_empty_one_ends() {
    let world = World::new();
    let event = |name, id| {
        format!(r#"echo '{{"hook_event_name": "{name}", "session_id": "{id}"}}' | ostler hook codex"#)
    };
    let job = "CODEX_SESSION_ID=b ostler start --wait 0s --label job -- idle job";
    let script = [
        &event("SessionStart", "a"),
        &event("SessionStart", "b"),
        job,
        &event("SessionEnd", "a"),
        "echo >done",
    ];
    world.write("script", script.join("\n"));
    world.spawn(&format!("OSTLER_SESSION=first-launch {MOCK} 'sh script' app-server --managed-daemon"));
    world.read("done");
    let sessions = world.json("sessions")["sessions"].clone();
    assert_eq!(sessions.as_array().unwrap().len(), 1, "{sessions}");
    assert_eq!(world.lease("job", "active")["session"], sessions[0]["id"]);
    assert!(id_of(&sessions[0]).starts_with("codex-") && world.process("job").is_alive());
}

#[test]
fn a_hook_denies_in_its_hosts_words_and_never_approves() {
    let world = World::new();
    let (claude, gemini) = (Host::start(&world, "claude"), Host::start(&world, "gemini"));
    assert_eq!(claude.refusal_of("make"), None);
    world.configure("[guard]\nwarn_free = \"1000TiB\"\nwarn_delay = \"1ms\"\n");
    world.wait_for_grade("warn");
    assert_eq!(claude.refusal_of("make"), None);
    assert_eq!(world.json("status")["delayed_calls"], 1);

    world.configure("[guard]\ncritical_free = \"1000TiB\"\n");
    world.wait_for_grade("critical");
    assert_contains(&claude.refusal_of("make").unwrap(), "RESOURCE_GUARD_DENIED");
    assert_eq!(claude.refusal_of("ostler list"), None);
    assert_eq!(gemini.call("BeforeTool", json!({"tool_name": "run_shell_command"}))["decision"], "deny");
    assert_eq!(gemini.call("BeforeTool", json!({"tool_name": "read_file"})), Value::Null);
}

#[test]
fn no_fault_of_its_own_blocks_a_tool() {
    let world = World::with_settings("[guard]\ncritical_free = \"1000TiB\"\n");
    world.write("call", "\u{feff}{\r\n\"hook_event_name\": \"PreToolUse\", \"tool_name\": \"Bash\"}\r\n");
    let hook = format!("ostler hook claude --holder {}", world.start_idle("host").pid);
    assert_contains(&world.ok(&format!("{hook} <call")).stdout, "deny");

    let passes = |script: String, complaint| {
        let ran = world.ok(&script);
        assert_eq!(ran.stdout, "");
        assert_one_warning(&ran.stderr, complaint);
    };
    passes(format!("echo '{{\"tool' | {hook}"), "as JSON");
    passes(format!("{hook} </dev/zero"), "over the limit");
    passes(format!("OSTLER_HOME=/proc/none {hook} <call"), "/proc/none");
    world.daemon().stop();
    passes(format!("{hook} <call"), "does not answer");
    world.ok("mkdir -p deaf/state");
    world.spawn("exec socat -u UNIX-LISTEN:deaf/state/socket,fork OPEN:/dev/null");
    wait_until("the socket", || world.path("deaf/state/socket").exists());
    passes(format!("OSTLER_HOME=deaf {hook} <call"), "does not answer");
    world.sh("ostler hook claude --newer-option").exits(1);
}

#[test]
fn a_notice_is_kept_until_its_own_conversation_has_it() {
    let world = World::new();
    let (host, other) = (Host::start(&world, "claude"), Host::start(&world, "codex"));
    let id = host.start_job("job", "await go; echo secret; exit 3");
    world.write("go", "\n");
    world.lease("job", "closed");
    assert_eq!(other.call("PostToolUse", json!({})), Value::Null);
    assert_eq!(host.call("PostToolUse", json!({"agent_id": "subagent"})), Value::Null);
    assert_eq!(host.call("Stop", json!({})), Value::Null);
    let hook = format!("ostler hook claude --holder {} <call", host.process.pid);
    world.write("call", json!({"hook_event_name": "PostToolUse"}).to_string());
    world.ok(&format!("exec 3> >(true); wait $!; {hook} >&3"));

    let told = host.call("PostToolUse", json!({}))["hookSpecificOutput"]["additionalContext"].to_string();
    assert_contains(&told, &format!("{} (job) exited with 3", &id[..6]));
    assert!(!told.contains("secret"));
    assert_eq!(host.call("PostToolUse", json!({})), Value::Null);
}

#[test]
fn hooks_that_run_at_once_tell_a_notice_once() {
    let world = World::new();
    let host = Host::start(&world, "claude");
    world.write("call", json!({"hook_event_name": "PostToolUse"}).to_string());
    let hook = format!("ostler hook claude --holder {} <call", host.process.pid);
    for round in 0..5 {
        let name = format!("job{round}");
        host.start_job(&name, &format!("await go{round}"));
        world.write(&format!("go{round}"), "\n");
        world.lease(&name, "closed");
        let told = world.ok(&format!("for n in 1 2 3 4 5 6; do {hook} & done; wait")).stdout;
        assert_eq!(told.matches(&name).count(), 1, "{told}");
    }
}

#[test]
fn a_prompt_sends_away_its_own_watcher_whatever_other_sessions_do() {
    let world = World::new();
    let (host, other) = (Host::start(&world, "opencode"), Host::start(&world, "gemini"));
    host.start_job("job", "await go");
    let watcher = watcher(&world, &host);
    watcher.process().stop();
    host.call("UserPromptSubmit", json!({}));
    other.call("BeforeAgent", json!({}));
    world.write("go", "\n");
    world.lease("job", "closed");
    world.ok(&format!("kill -CONT {}", watcher.process().pid));
    assert_eq!(watcher.finish().exits(0).stdout, "");
}

#[track_caller]
fn watcher(world: &World, host: &Host) -> Running {
    let turns = world.path(&format!("ostler/state/turns/{}", host.session));
    let length = || turns.metadata().map_or(0, |found| found.len());
    let before = length();
    let running = host.spawn_hook("--wake", "Stop", json!({}));
    wait_until("the watcher", || length() > before);
    running
}

#[test]
fn one_watcher_waits_at_a_time_and_outlasts_the_daemon() {
    let world = World::new();
    let host = Host::start(&world, "opencode");
    assert_eq!(host.spawn_hook("--wake", "Stop", json!({})).finish().exits(0).stdout, "");
    host.start_job("job", "await go");
    let released = host.start_job("released", "idle sleeper");

    let (first, second) = (watcher(&world, &host), watcher(&world, &host));
    assert_eq!(first.finish().stdout, "");
    host.call("UserPromptSubmit", json!({}));
    assert_eq!(second.finish().stdout, "");

    let third = watcher(&world, &host);
    world.json(&format!("release {released}"));
    world.daemon().kill();
    world.write("go", "\n");
    let answer = third.finish().json();
    assert_eq!(answer["reason"].as_str().unwrap().lines().count(), 1);
    assert_contains(answer["reason"].as_str().unwrap(), "exited with 0");
    assert_eq!(world.notices("").iter().map(id_of).collect::<Vec<_>>(), [released]);
}

#[test]
fn a_stall_wakes_an_idle_model_once_in_ostlers_own_words_and_the_end_wakes_it_again() {
    let world = World::with_settings("[commands]\nstall_after = \"1s\"\n");
    let host = Host::start(&world, "opencode");
    host.start_job("obey", "mkfifo obey; cat obey");
    let said = |watcher: Running| watcher.finish().json()["reason"].as_str().unwrap().to_owned();
    let first = said(watcher(&world, &host));
    assert!(first.contains("has made no progress") && !first.contains("obey"), "{first}");
    assert_eq!(host.call("PostToolUse", json!({})), Value::Null);
    let second = watcher(&world, &host);
    world.ok("echo >obey");
    assert_contains(&said(second), "exited with 0");
}

#[test]
fn a_watcher_asks_again_when_the_daemon_dies_before_it_answers() {
    let world = World::new();
    let host = Host::start(&world, "opencode");
    host.start_job("job", "await go");
    let daemon = world.daemon();
    daemon.stop();
    let watcher = watcher(&world, &host);
    let descriptors = format!("ls -l /proc/{}/fd", watcher.process().pid);
    wait_until("its question", || world.sh(&descriptors).stdout.contains("socket:"));
    daemon.kill();
    world.write("go", "\n");
    assert_contains(watcher.finish().json()["reason"].as_str().unwrap(), "exited with 0");
}

#[test]
fn a_watcher_leaves_with_its_host_though_a_pinned_job_stays() {
    let world = World::new();
    let host = Host::start(&world, "opencode");
    world.json(&format!("pin {}", host.start_job("job", "await never")));
    let watcher = watcher(&world, &host);
    host.process.kill();
    assert_eq!(watcher.finish().exits(0).stdout, "");
    assert!(world.process("job").is_alive());
}

#[test]
fn run_keeps_an_interactive_codex_out_of_its_shared_daemon() {
    let world = World::new();
    world.write(
        "bin/codex",
        "#!/bin/sh\n[ \"$1\" = --help ] && exec echo --no-daemon\necho \"$@\" >>arguments\n",
    );
    world.ok("chmod +x bin/codex; ostler run -- codex piped");
    world.ok("python3 -c 'import pty; pty.spawn([\"sh\", \"-c\", \"ostler run -- codex go; ostler run -- codex exec go\"])'");
    assert_eq!(world.read("arguments"), "piped\n--no-daemon go\nexec go");
}

#[test]
fn a_large_input_takes_little_more_memory_than_its_size() {
    let world = World::new();
    let host = Host::start(&world, "claude");
    let numbers = "0,".repeat(2 << 20);
    world.write(
        "input",
        format!(r#"{{"hook_event_name": "PreToolUse", "tool_input": {{"rows": [{numbers}0]}}}}"#),
    );
    let hook = format!("ulimit -d 32768; ostler hook claude --holder {} <input", host.process.pid);
    assert_eq!(world.ok(&hook).stderr, "");
}

#[test]
fn claude_code_shows_a_mistake_in_the_settings_to_its_user() {
    let world = World::with_settings("[leases]\nspares = []\n");
    let answer = Host::start(&world, "claude").call("SessionStart", json!({}));
    assert_contains(answer["systemMessage"].as_str().unwrap(), "config.toml:2");
}

#[test]
fn a_model_hears_once_of_a_leftover_and_then_of_its_ttl_but_not_of_its_own_kill() {
    let world = World::new();
    let host = Host::start(&world, "claude");
    let told = || host.call("PostToolUse", json!({}))["hookSpecificOutput"]["additionalContext"].clone();
    let leave = |name: &str| {
        world.ok(&format!(
            "ostler exec --session {} --label {name} -- sh -c 'idle {name} >/dev/null 2>&1 &'",
            host.session
        ));
        let process = world.process(name);
        assert_contains(told().as_str().unwrap(), &format!("({name}) has left 1 process"));
        assert_eq!(told(), Value::Null);
        process
    };
    let killed = leave("killed");
    world.ok(&format!("kill {}", killed.pid));
    world.lease("killed", "closed");
    assert_eq!(told(), Value::Null);

    leave("expired");
    world.ok("ostler renew expired --ttl 1ms");
    world.lease("expired", "closed");
    assert_contains(told().as_str().unwrap(), "(expired) left running was stopped because its time ran out");
    assert_eq!(told(), Value::Null);
}

#[test]
fn a_payload_that_is_not_its_hosts_opens_no_session_and_gets_no_answer() {
    let world = World::new();
    for payload in [
        json!({"hook_event_name": "preToolUse", "conversation_id": "c", "tool_name": "Shell", "tool_input": {"command": "ls"}}),
        json!({"hookEventName": "stop", "sessionId": "s", "toolInput": {"command": "ls"}}),
        json!({"hook_event_name": "PreToolUse", "session_id": 7, "tool_input": "ls"}),
    ] {
        world.write("input", payload.to_string());
        assert_eq!(world.ok("ostler hook claude <input && ostler hook claude --wake <input").stdout, "");
    }
    assert_eq!(world.json("sessions")["sessions"], json!([]));
}

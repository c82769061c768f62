//! What only Windows has.

#![allow(unsafe_code, clippy::undocumented_unsafe_blocks)]

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::os::windows::io::{AsRawHandle, RawHandle};
use std::os::windows::process::CommandExt;
use std::process::{Command, Stdio};

use ostler_core::hosts::claude;
use serde_json::json;
use windows_sys::Win32::System::Console::*;
use windows_sys::Win32::System::JobObjects::*;
use windows_sys::Win32::System::Threading::*;

use crate::commands::AWKWARD;
use crate::world::{Ran, World, assert_contains, kill};

pub const DETACHED: u32 = DETACHED_PROCESS | CREATE_NEW_PROCESS_GROUP;

crate::tests![
    exit_codes_keep_all_their_bits,
    a_command_line_arrives_as_it_was_typed,
    a_batch_shim_is_found_and_its_arguments_stay_text,
    ctrl_c_reaches_a_command_on_the_same_console,
    ctrl_c_is_passed_on_to_a_command_without_one,
    a_pin_on_the_same_console_gets_no_ctrl_c,
    the_orphans_of_a_pinned_process_stay_with_it,
    a_killed_keeper_takes_its_tree_along_with_no_daemon,
    a_shared_program_outlives_a_killed_keeper,
    a_command_stays_in_its_hosts_job_and_the_daemon_leaves_it,
    priority_and_cores_are_applied,
    a_job_limit_refuses_what_the_watchdog_could_not_see_coming,
    peak_memory_comes_from_the_job,
    a_captured_command_is_asked_to_write_utf_8,
    a_process_within_a_captured_command_gets_its_ctrl_c,
    a_host_that_npm_installed_is_kept_from_its_shared_daemon,
    an_idle_claude_is_woken_only_in_a_terminal,
    a_hook_starts_with_no_quote_whatever_its_path,
    what_a_pinned_node_detaches_outlives_it,
    a_server_that_nodes_shared_child_detaches_outlives_node,
    a_script_that_fits_no_command_line_is_refused,
];

pub fn act(verb: &str, word: &str, rest: &mut impl Iterator<Item = String>) {
    match verb {
        "press-ctrl-c" => unsafe {
            FreeConsole();
            assert!(AttachConsole(word.parse().unwrap()) != 0 && SetConsoleCtrlHandler(None, 1) != 0);
            assert!(GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0) != 0);
        },
        "at-console" => {
            unsafe { SetConsoleCtrlHandler(None, 0) };
            let console = File::options().read(true).write(true).open("CONIN$").unwrap();
            std::process::exit(
                Command::new(word).args(rest).stdin(console).status().unwrap().code().unwrap(),
            );
        }
        "share" => unsafe {
            let mut cores = 0;
            GetProcessAffinityMask(GetCurrentProcess(), &mut cores, &mut 0);
            println!("{}", json!([GetPriorityClass(GetCurrentProcess()), cores.count_ones()]));
        },
        "encodings" => {
            println!("{}", json!([unsafe { GetConsoleOutputCP() }, std::env::var("PYTHONIOENCODING").ok()]));
        }
        "join-own-job" => {
            let flags = JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK | JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
            put_in_job(unsafe { GetCurrentProcess() }, flags);
        }
        // As Node runs a child. The job ends with this process.
        "run-in-own-job" => {
            let mut child = Command::new(word).args(rest).spawn().unwrap();
            let flags = JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK | JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
            put_in_job(child.as_raw_handle(), flags);
            child.wait().unwrap();
        }
        _ => panic!("no such verb: {verb}"),
    }
}

fn put_in_job(process: RawHandle, flags: u32) -> RawHandle {
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags = flags;
    let (class, bytes) = (JobObjectExtendedLimitInformation, size_of_val(&limits) as u32);
    unsafe {
        let job = CreateJobObjectW(std::ptr::null(), std::ptr::null());
        assert!(SetInformationJobObject(job, class, (&raw const limits).cast(), bytes) != 0);
        assert!(AssignProcessToJobObject(job, process) != 0);
        job
    }
}

fn exit_codes_keep_all_their_bits(world: &World) {
    let code = 0xC000_0105_u32.cast_signed();
    world.run(&format!("ostler exec -- act exit {code}")).exits(code);
    world.run("ostler run -- act exit 256").exits(256);
    assert_eq!(
        world.run(&format!("ostler start --json --wait 1m -- act exit {code}")).exits(code).json()["exit_code"],
        code
    );
}

fn a_command_line_arrives_as_it_was_typed(world: &World) {
    let ran = Ran::of(world.command("ostler exec -- cmd").raw_arg(r#"/c echo "a"   b\"c"#).spawn().unwrap());
    assert_eq!(ran.exits(0).stdout.trim_end(), r#""a"   b\"c"#);
}

fn a_batch_shim_is_found_and_its_arguments_stay_text(world: &World) {
    let actor = std::env::current_exe().unwrap();
    fs::create_dir(world.path("bin")).unwrap();
    // npm puts a shell script beside each batch file.
    fs::write(world.path("bin/shim"), "#!/bin/sh\n").unwrap();
    fs::write(world.path("bin/shim.cmd"), format!("@\"{}\" act words - %*\r\n", actor.display())).unwrap();
    let words = [AWKWARD[1], "a&echo.>injected"];
    let ran = Ran::of(
        world.command("ostler exec -- shim").args(words).env("PATH", world.path("bin")).spawn().unwrap(),
    );
    assert_eq!(ran.exits(0).json(), json!(words));
    assert!(!world.path("injected").exists());
}

fn press_ctrl_c_under(world: &World, launcher: &str) {
    let line = format!("act stubborn shell.asked {launcher} ostler exec -- act polite asked idle job");
    let shell = world.command(&line).creation_flags(CREATE_NO_WINDOW).spawn().unwrap();
    let job = world.actor("job");
    world.run(&format!("act press-ctrl-c {}", shell.id())).exits(0);
    Ran::of(shell);
    assert!(world.path("asked").exists() && !job.is_alive());
    let lease = world.json("list --all")["leases"][0]["id"].as_str().unwrap().to_owned();
    world.run(&format!("ostler wait {lease}")).exits(42);
}

fn ctrl_c_reaches_a_command_on_the_same_console(world: &World) {
    press_ctrl_c_under(world, "at-console");
}

fn ctrl_c_is_passed_on_to_a_command_without_one(world: &World) {
    press_ctrl_c_under(world, "run");
}

fn a_pin_on_the_same_console_gets_no_ctrl_c(world: &World) {
    world.run("ostler start --wait 0s --session s -- act child kept idle job").exits(124);
    let (job, kept) = (world.actor("job"), world.actor("kept"));
    world.json(&format!("register --session s --pin --pid {}", kept.id.pid));
    world.json("end s");
    kept.wait_for_ticks(20);
    assert!(!job.is_alive());
}

fn the_orphans_of_a_pinned_process_stay_with_it(world: &World) {
    world
        .run("ostler start --wait 0s --session s -- act run act mark kept await go leave orphan idle kept2")
        .exits(124);
    world.json(&format!("register --session s --pin --label kept --pid {}", world.actor("kept").id.pid));
    world.touch("go");
    let orphan = world.actor("orphan");
    world.actor("kept2");
    world.json("end s");
    orphan.wait_for_ticks(20);
    world.json(&format!("release --force {}", world.lease_id("kept")));
    assert!(!orphan.is_alive());
}

fn a_killed_keeper_takes_its_tree_along_with_no_daemon(world: &World) {
    let mut launcher = world.spawn("ostler run -- act leave leak idle agent");
    let agent = world.actor("agent");
    [world.daemon(), agent.keeper()].into_iter().for_each(kill);
    agent.wait_until_gone();
    world.actor("leak").wait_until_gone();
    launcher.wait().unwrap();
}

fn a_shared_program_outlives_a_killed_keeper(world: &World) {
    world.impersonate("sccache");
    let mut launcher = world.spawn("ostler run -- act leave-shared server idle agent");
    let (agent, server) = (world.actor("agent"), world.actor("server"));
    server.wait_for_ticks(50);
    [agent.keeper(), agent.id].into_iter().for_each(kill);
    launcher.wait().unwrap();
    server.wait_for_ticks(20);
}

fn a_command_stays_in_its_hosts_job_and_the_daemon_leaves_it(world: &World) {
    world.json("daemon stop");
    let mut host = world.spawn("act await go run ostler start --wait 0s -- act idle job ; idle host");
    let job = put_in_job(host.as_raw_handle(), JOB_OBJECT_LIMIT_BREAKAWAY_OK);
    world.touch("go");
    let (command, _) = (world.actor("job"), world.actor("host"));
    let daemon = world.daemon();
    assert!(unsafe { TerminateJobObject(job, 1) } != 0);
    host.wait().unwrap();
    command.wait_until_gone();
    assert_eq!(world.daemon(), daemon);
}

fn priority_and_cores_are_applied(world: &World) {
    let share = world.run("ostler exec --low-priority --cores 1 -- act share -").exits(0).json();
    assert_eq!(share, json!([BELOW_NORMAL_PRIORITY_CLASS, 1]));
}

fn a_job_limit_refuses_what_the_watchdog_could_not_see_coming(world: &World) {
    let ran = world.run("ostler exec --memory 100M -- act gulp 300 touch sated");
    assert!(!ran.status.success() && !world.path("sated").exists());
}

fn peak_memory_comes_from_the_job(world: &World) {
    let result = world.json("start --wait 1m -- act gulp 200");
    assert!(result["peak_memory_bytes"].as_u64().unwrap() >= 200 << 20, "{result:#}");
}

fn a_captured_command_is_asked_to_write_utf_8(world: &World) {
    let mut start = world.command("ostler start --json --wait 1m -- act encodings -");
    let result = Ran::of(start.env_remove("PYTHONIOENCODING").spawn().unwrap()).exits(0).json();
    assert_eq!(result["output"], "[65001,\"utf-8\"]\n");
}

/// It is the daemon that asks here, while the keeper is on the same console.
fn a_process_within_a_captured_command_gets_its_ctrl_c(world: &World) {
    fs::write(world.path("home/config.toml"), "[leases]\ngrace = \"1m\"\n").unwrap();
    let line = "act spawn act polite asked idle inner ; await inner.id";
    world.run(&format!("ostler start --wait 1m --session s -- {line}")).exits(0);
    let inner = world.actor("inner");
    world.json(&format!("register --session s --label inner --pid {}", inner.id.pid));
    world.json("release inner");
    assert!(world.path("asked").exists() && !inner.is_alive());
}

fn a_host_that_npm_installed_is_kept_from_its_shared_daemon(world: &World) {
    fs::create_dir(world.path("bin")).unwrap();
    fs::write(world.path("bin/opencode.cmd"), "@echo --standalone\r\n").unwrap();
    let mut run = world.command("ostler run --dry-run -- opencode");
    let ran = Ran::of(run.env("PATH", world.path("bin")).spawn().unwrap()).exits(0);
    assert_contains(&ran.stdout, "opencode --standalone");
}

fn an_idle_claude_is_woken_only_in_a_terminal(world: &World) {
    let host = world.stranger("host").id;
    let owner = format!("--session {} --holder {}", claude::PROFILE.session(host, None), host.pid);
    world.run(&format!("ostler start --wait 0s {owner} -- act await go")).exits(124);
    world.touch("go");
    crate::world::wait_until("a notice", || !world.notices("").is_empty());
    let end_turn = |entry: &str| {
        let mut hook = world.command(&format!("ostler hook claude --wake --holder {}", host.pid));
        let mut hook = hook.env("CLAUDE_CODE_ENTRYPOINT", entry).stdin(Stdio::piped()).spawn().unwrap();
        write!(hook.stdin.take().unwrap(), "{}", json!({"hook_event_name": "Stop"})).unwrap();
        Ran::of(hook)
    };
    assert_eq!(end_turn("sdk-cli").exits(0).stderr, "");
    assert_contains(&end_turn("cli").exits(2).stderr, "exited with 0");
}

fn a_hook_starts_with_no_quote_whatever_its_path(world: &World) {
    fs::create_dir(world.path("my tools")).unwrap();
    let copy = world.path("my tools/ostler.exe");
    fs::copy(env!("CARGO_BIN_EXE_ostler"), &copy).unwrap();
    let set_up = |options: &[&str]| {
        let mut setup = Command::new(&copy);
        setup.args(["setup", "claude"]).args(options).env("OSTLER_HOME", world.path("home"));
        assert!(setup.env("CLAUDE_CONFIG_DIR", world.path("claude")).output().unwrap().status.success());
        fs::read_to_string(world.path("claude/settings.json")).unwrap_or_default()
    };
    let settings: serde_json::Value = serde_json::from_str(&set_up(&[])).unwrap();
    let line = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"].as_str().unwrap();
    assert!(line.starts_with(char::is_alphabetic) && line.contains("my tools"), "{line}");
    assert_eq!(set_up(&["--remove"]), "");
}

fn what_a_pinned_node_detaches_outlives_it(world: &World) {
    let mut start = world.command("ostler start --wait 0s --session s -- act spawn");
    let steps = "act join-own-job - mark node await go detach browser await browser.id ; idle job";
    Ran::of(start.arg(world.impersonate("node")).args(steps.split(' ')).spawn().unwrap()).exits(124);
    let node = world.actor("node");
    world.json(&format!("register --session s --pin --pid {}", node.id.pid));
    world.touch("go");
    node.wait_until_gone();
    world.actor("browser").wait_for_ticks(20);
}

fn a_server_that_nodes_shared_child_detaches_outlives_node(world: &World) {
    let mut start = world.command("ostler start --wait 0s --session s -- act spawn");
    start.arg(world.impersonate("node")).args(["act", "mark", "node", "run-in-own-job"]);
    let steps = "act child clock await go detach server await server.id ; idle job";
    Ran::of(start.arg(world.impersonate("watchman")).args(steps.split(' ')).spawn().unwrap()).exits(124);
    // The keeper gets time to notice the client.
    world.actor("clock").wait_for_ticks(50);
    world.touch("go");
    world.actor("node").wait_until_gone();
    world.actor("server").wait_for_ticks(20);
}

fn a_script_that_fits_no_command_line_is_refused(world: &World) {
    let mut server = world.command("ostler mcp --allow-commands").stdin(Stdio::piped()).spawn().unwrap();
    let mut input = server.stdin.take().unwrap();
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut call = |id: u32, method: &str, params| {
        writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}))
            .unwrap();
        lines.next().unwrap()
    };
    let client = json!({"name": "test", "version": "1"});
    call(1, "initialize", json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}));
    let tool = json!({"name": "run_command", "arguments": {"command": "\"".repeat(20_000)}});
    assert_contains(&call(2, "tools/call", tool), "1 to 15000 bytes");
    drop(input);
    Ran::of(server).exits(0);
}

//! `run` and `exec` are transparent in arguments, environment, descriptors and bytes.

use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use crate::harness::*;

/// The script gives the same output and status with `$W` empty as with either wrapper in it.
#[track_caller]
fn assert_transparent(script: &str) -> String {
    let world = World::new();
    let outcome = |wrapper: &str| {
        let ran = world.sh(&format!("W='{wrapper}'\n{script}"));
        (ran.status, ran.stdout, ran.stderr)
    };
    let bare = outcome("env");
    assert_eq!(outcome("ostler run --"), bare);
    assert_eq!(outcome("ostler exec --"), bare);
    bare.1
}

#[test]
fn arguments_arrive_as_they_are() {
    let script =
        r#"$W printf '<%s>' '' ' ' -- --json --help '$(touch x)' '*' $'a\nb' $'\xff\xfe' 中 | od -c"#;
    assert_contains(&assert_transparent(script), "377 376");
}

#[test]
fn options_after_the_command_are_the_commands() {
    let ran = World::new().ok("ostler exec echo --json --pin --help");
    assert_eq!(ran.stdout, "--json --pin --help\n");
}

#[test]
fn the_environment_directory_umask_and_limits_are_the_callers() {
    let script = r#"mkdir -p 'a b'; cd 'a b'; umask 027; ulimit -Sn 123; export ODD=$'x\n\xff=' EMPTY=
        $W env | grep -Eav '^(OSTLER_(SESSION|LEASE)|_)='
        $W sh -c 'pwd; umask; ulimit -n'"#;
    assert_contains(&assert_transparent(script), "a b\n0027\n123\n");
}

#[test]
fn extra_descriptors_are_passed_and_ostlers_own_are_not() {
    let script = "echo in >input; $W sh -c 'cat <&7 >&9; ls /proc/$$/fd' 7<input 9>output; cat output";
    assert!(assert_transparent(script).ends_with("\nin\n"));
}

#[test]
fn closed_standard_streams_stay_closed() {
    let script =
        "$W sh -c 'for fd in 0 1 2; do test -e /proc/$$/fd/$fd; echo $? >&5; done' 5>&1 <&- >&- 2>&-";
    assert_eq!(assert_transparent(script), "1\n1\n1\n");
}

#[test]
fn a_descriptor_that_the_command_closes_is_closed() {
    for fd in [1, 5] {
        let script = format!(
            "rm -f seen pipe; mkfifo pipe; (cat pipe; echo end-of-file >seen) &
            $W sh -c 'exec {fd}>&-; await seen' {fd}>pipe; cat seen"
        );
        assert_eq!(assert_transparent(&script), "end-of-file\n");
    }
}

#[test]
fn bytes_pass_unchanged_in_every_direction() {
    let script = "head -c 8M /dev/urandom >noise
        cat noise | $W cat | cmp - noise && $W sh -c 'cat >&2' <noise 2>&1 >/dev/null | cmp - noise && echo same";
    assert_eq!(assert_transparent(script), "same\n");
}

#[test]
fn input_that_the_command_does_not_read_is_left() {
    assert_eq!(assert_transparent("printf 'a\\nb\\n' | { $W sh -c 'read -r _'; cat; }"), "b\n");
}

#[test]
fn files_are_passed_straight_through() {
    assert_eq!(
        assert_transparent("echo a >file; $W stat -Lc %F /dev/stdout >>file; cat file"),
        "a\nregular file\n"
    );
}

#[test]
fn merged_streams_keep_their_order() {
    let output = assert_transparent("$W sh -c 'for n in $(seq 2000); do echo o$n; echo e$n >&2; done' 2>&1");
    assert!(output.ends_with("o2000\ne2000\n"));
}

#[test]
fn separate_streams_stay_apart() {
    assert_eq!(assert_transparent("$W sh -c 'echo out; echo err >&2'"), "out\n");
}

#[test]
fn a_reader_that_leaves_early_breaks_the_pipe() {
    assert_eq!(assert_transparent("$W yes | head -n 1; echo ${PIPESTATUS[0]}"), "y\n141\n");
}

#[test]
fn a_slow_reader_loses_nothing() {
    assert_eq!(assert_transparent("$W head -c 100000 /dev/zero | { sleep 1.2; wc -c; }"), "100000\n");
}

#[test]
fn output_through_a_helper_is_still_delivered() {
    // The helper is running before the command exits, and speaks only afterwards.
    let script = "exec > >(echo >ready; exec tac); await ready; echo late";
    let ran = World::new().ok(&format!("ostler exec -- bash -c '{script}'"));
    assert_eq!(ran.stdout, "late\n");
}

#[test]
fn output_to_a_socket_is_relayed_and_ends() {
    let world = World::new();
    let (ours, theirs) = UnixStream::pair().unwrap();
    let script = "exec ostler exec -- sh -c 'idle left & seq 300000'";
    let running = Running::start(world.command(script).stdout(OwnedFd::from(theirs)));
    let output = Capture::of(Some(ours)).finish();
    running.finish().exits(0);
    assert!(output.lines().map(|line| line.parse::<u32>().unwrap()).eq(1..=300_000));
    assert!(world.process("left").is_alive());
}

#[test]
fn a_leftover_that_never_falls_silent_does_not_hold_the_caller() {
    let world = World::new();
    world.ok("ostler exec --label chatty -- sh -c 'while :; do echo tick; sleep 0.02; done &'");
    let log = format!("ostler/state/logs/{}.log", id_of(&world.lease("chatty", "active")));
    assert_contains(&world.read(&log), "tick");
}

#[test]
fn the_daemon_keeps_nothing_of_its_starter() {
    let world = World::new();
    world.ok("mkdir place; cd place; SECRET=1 ostler exec -- true 5>&1 6>held");
    let daemon = world.daemon().pid;
    let seen = world.ok(&format!("cd /proc/{daemon}; readlink cwd fd/*; cat environ; true")).stdout;
    assert!(seen.starts_with("/\n") && !seen.contains("held") && !seen.contains("SECRET"), "{seen}");
}

#[test]
fn a_search_by_command_line_finds_the_command_alone() {
    let world = World::new();
    let name = format!("sought-{}", std::process::id());
    world.write("name", &name);
    for wrapper in ["run --", "exec --", "start --attached --"] {
        let ran = world.sh(&format!("ostler {wrapper} pgrep -af $(cat name)"));
        assert_eq!((ran.status.code(), ran.stdout), (Some(1), String::new()), "{wrapper}");
    }
    let _running = world.spawn("exec ostler exec -- idle found $(cat name)");
    let command = world.process("found");
    for own in [command.keeper(), command.keeper().parent().unwrap()] {
        let line = std::fs::read_to_string(format!("/proc/{}/cmdline", own.pid)).unwrap();
        assert_eq!(line.trim_end_matches('\0'), "ostler");
    }
}

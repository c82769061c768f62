//! The relay between a command and a pipe or socket: nothing is lost, reordered or made to wait.

use std::io::Read;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;

use crate::harness::*;

const WRAPPERS: [&str; 2] = ["ostler exec --", "ostler run --"];

fn lines_up_to(last: u32) -> String {
    (1..=last).map(|n| format!("{n}\n")).collect()
}

/// The caller reads its pipe only once the command has ended.
#[track_caller]
fn read_afterwards(world: &World, script: &str) -> String {
    let (mut reader, writer) = std::io::pipe().unwrap();
    let running = Running::start(world.command(script).stdout(writer));
    running.finish().exits(0);
    let mut output = String::new();
    reader.read_to_string(&mut output).unwrap();
    output
}

#[test]
fn a_pipe_that_is_read_afterwards_holds_as_much_as_ever() {
    let world = World::new();
    let slow = "ostler exec -- sh -c 'for i in $(seq 40); do echo $i; sleep .005; done'";
    assert_eq!(read_afterwards(&world, slow), lines_up_to(40));
    // Each burst of single bytes fills little more than half a page.
    let bursts =
        "import os, time\nfor _ in range(31):\n  [os.write(1, b'x') for _ in range(2100)]; time.sleep(.005)";
    world.write("bursts.py", bursts);
    assert_eq!(read_afterwards(&world, "ostler exec -- python3 bursts.py").len(), 31 * 2100);
}

#[test]
fn a_caller_that_reads_afterwards_does_not_wait_for_a_filter() {
    let script = "ostler exec -- bash -c 'seq 20000 > >(cat); sleep .1'";
    assert_eq!(read_afterwards(&World::new(), script), lines_up_to(20000));
}

#[test]
fn a_slow_filter_gets_to_finish() {
    let world = World::new();
    world.write("script", "exec > >(while read l; do sleep .03; echo $l; done); seq 60; echo FAILED");
    for running in WRAPPERS.map(|wrapper| world.spawn(&format!("{wrapper} bash script"))) {
        let ran = running.finish().exits(0);
        assert_eq!((ran.stdout, ran.stderr), (lines_up_to(60) + "FAILED\n", String::new()));
    }
}

#[test]
fn a_filter_that_has_read_everything_gets_to_finish_past_the_grace_period() {
    let world = World::with_short_grace();
    world.write("script", r#"seq 20 > >(all=$(cat); for l in $all; do sleep .1; echo $l; done >copy)"#);
    world.ok("ostler run -- bash script");
    assert_eq!(world.read("copy") + "\n", lines_up_to(20));
}

#[test]
fn an_archive_that_a_filter_writes_is_whole() {
    for wrapper in ["ostler run --", "ostler run -- ostler exec --"] {
        let world = World::with_short_grace();
        let ran = world.ok(&format!("{wrapper} bash -c 'seq 200000 > >(xz >f.xz)' >/dev/null 2>&1"));
        assert_eq!(world.ok("xz -dc f.xz").stdout, lines_up_to(200_000), "{wrapper} {ran:?}");
    }
}

#[test]
fn a_filters_output_waits_for_a_reader_that_is_behind() {
    let script =
        "ostler exec -- bash -c 'seq 10000; seq 10001 20000 > >(sleep .1; cat)' | { sleep 1.5; cat; }";
    assert_eq!(World::new().ok(script).stdout, lines_up_to(20000));
}

#[test]
fn what_only_looks_like_a_filter_does_not_hold_the_caller() {
    let world = World::new();
    let scripts = [
        "python3 -u - <<END &\nimport time\nwhile True: print('tick'); time.sleep(.02)\nEND",
        "while :; do echo tick; sleep .02; done | cat &",
        "echo input | { cat; idle server; } &",
    ];
    let start = |(index, script)| {
        world.write(&format!("{index}.sh"), script);
        world.spawn(&format!("ostler exec -- bash {index}.sh"))
    };
    for running in scripts.into_iter().enumerate().map(start).collect::<Vec<_>>() {
        assert_contains(&running.finish().exits(0).stderr, "ostler logs ");
    }
}

#[test]
fn one_line_says_where_later_output_goes_only_if_there_can_be_any() {
    let world = World::new();
    assert_eq!(world.ok("ostler exec -- sh -c 'idle apart >/dev/null 2>&1 & await apart.pid'").stderr, "");
    let said = world.ok("ostler exec -- sh -c '(await go; echo late) &'").stderr;
    assert_eq!(said.lines().count(), 1, "{said}");
    world.write("go", "\n");
    let advice = said.split('`').nth(1).unwrap();
    wait_until("the late line", || world.ok(advice).stdout == "late\n");
}

#[test]
fn term_while_the_reader_is_behind_is_no_success() {
    for wrapper in WRAPPERS {
        let world = World::new();
        let (_reader, writer) = std::io::pipe().unwrap();
        let script = format!("exec {wrapper} mark writer seq 20000");
        let running = Running::start(world.command(&script).stdout(writer));
        world.process("writer").wait_until_gone();
        running.process().signal(Signal::TERM);
        assert_eq!(running.finish().status.signal(), Some(15), "{wrapper}");
    }
}

#[test]
fn every_descriptor_to_one_destination_keeps_its_order() {
    let script = "sh -c 'for n in $(seq 1 2 2000); do echo $n; echo $((n + 1)) >&3; done' 3>&1";
    for wrapper in WRAPPERS {
        assert_eq!(World::new().ok(&format!("{wrapper} {script}")).stdout, lines_up_to(2000));
    }
}

#[test]
fn a_command_that_closes_its_streams_and_runs_on_gives_end_of_file() {
    for wrapper in WRAPPERS {
        let world = World::new();
        world.ok(&format!("{wrapper} sh -c 'exec >&- 2>&-; await seen' 2>&1 | {{ cat; echo >seen; }}"));
    }
}

#[test]
fn a_reader_that_has_already_left_breaks_the_first_write() {
    let world = World::new();
    for _ in 0..20 {
        let (_, writer) = std::io::pipe().unwrap();
        let ran = Running::start(world.command("exec ostler exec -- echo lost").stdout(writer)).finish();
        assert_eq!(ran.status.signal(), Some(13));
    }
}

#[test]
fn a_socket_stays_a_socket() {
    let world = World::new();
    let (_ours, theirs) = UnixStream::pair().unwrap();
    let script = "exec ostler exec -- test -S /dev/stdout";
    Running::start(world.command(script).stdout(OwnedFd::from(theirs))).finish().exits(0);
}

#[test]
fn a_job_that_rests_after_a_flood_takes_no_more_of_the_users_pipe_quota() {
    let world = World::new();
    let script = "import fcntl, os, time
size = lambda: fcntl.fcntl(1, fcntl.F_GETPIPE_SZ)
before = size()
os.write(1, bytes(6 << 20))
while size() > before: time.sleep(.02)";
    world.write("flood.py", script);
    world.ok("ostler exec -- python3 flood.py | wc -c; ostler start --wait 1h -- python3 flood.py");
}

#[test]
fn a_filter_that_pauses_before_its_last_line_gets_to_finish() {
    let world = World::new();
    world.write("script", "seq 3 > >(cat; sleep 2; echo SUMMARY)");
    let start = |wrapper| world.spawn(&format!("{wrapper} bash script 2>>err | cat"));
    for running in WRAPPERS.map(start) {
        assert_eq!(running.finish().exits(0).stdout, "1\n2\n3\nSUMMARY\n");
    }
    assert_eq!(world.ok("cat err").stdout, "");
}

#[test]
fn a_file_or_terminal_is_told_of_diverted_output_after_the_front_has_gone() {
    let world = World::new();
    world.write("script", "seq 3 > >(cat; sleep 100; echo late)");
    let (mut terminal, _running) = Terminal::open(&world, "ostler exec -- bash script | cat; await go");
    world.ok("ostler exec -- bash script 2>err | cat");
    assert_contains(&world.read("err"), "has its later output");
    terminal.expect("has its later output");
}

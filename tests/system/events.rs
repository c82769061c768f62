//! The journal says who signalled what and why, whatever state the daemon and the disk are in.

use std::collections::HashSet;

use crate::harness::*;

const JOURNAL: &str = "ostler/state/journal";

/// The line that a person sees for this process.
#[track_caller]
fn line_about(world: &World, process: &Process, words: &str) -> String {
    wait_for(&format!("a line with {words:?}"), || {
        let is_wanted =
            |line: &&str| line.contains(&format!("(pid {})", process.pid)) && line.contains(words);
        world.ok("ostler events").stdout.lines().find(is_wanted).map(str::to_owned)
    })
}

/// Leaves a process on a lease and releases it.
#[track_caller]
fn release_one(world: &World, name: &str) -> Process {
    let process = world.leave_idle("--session s", name);
    world.json(&format!("release {}", id_of(&world.lease(name, "active"))));
    assert!(!process.is_alive());
    process
}

#[test]
fn a_new_home_has_no_events_and_asking_starts_nothing() {
    let world = World::new();
    assert_eq!(world.ok("ostler events").stdout, "No events.\n");
    assert_eq!(world.json("events --since 1h"), json!({"events": []}));
    assert_eq!(world.error("events --since soon", 2)["code"], "usage");
    assert_eq!(world.ok("ls ostler/state").stdout, "owner.json\n");
}

#[test]
fn a_command_that_ends_by_itself_writes_nothing() {
    let world = World::new();
    world.ok("ostler exec -- true");
    world.wait_until_empty();
    assert!(!world.path(JOURNAL).exists());
}

#[test]
fn each_signal_has_its_target_sender_and_cause() {
    let world = World::new();
    let id = world.start_job("--session s", "job", "exec witness deaf");
    let (deaf, keeper) = (world.process("deaf"), world.process("deaf").keeper());
    let program = deaf.name();
    world.ok("ostler end s");
    assert!(!deaf.is_alive());
    assert_eq!(world.read("deaf.signals").lines().filter(|name| *name == "TERM").count(), 1);
    for signals in [json!(["SIGTERM", "SIGCONT"]), json!(["SIGKILL"])] {
        let event = world.event("signal", Some(deaf.pid), &signals.to_string());
        assert_fields(
            &event,
            json!({"processes": [{"pid": deaf.pid, "name": program}], "lease": id, "session": "s"}),
        );
        assert_fields(&event, json!({"part": "keeper", "part_pid": keeper.pid}));
        assert_fields(&event, json!({"reason": "session_end", "by": "`ostler end`"}));
    }
    let line = line_about(&world, &deaf, "SIGKILL");
    assert_contains(
        &line,
        &format!(" keeper sent SIGKILL to {program} (pid {}) [lease {}", deaf.pid, &id[..4]),
    );
    assert_contains(&line, ", session s]: its session ended (by `ostler end`)");
}

#[test]
fn it_is_written_and_read_with_no_daemon() {
    let world = World::new();
    let holder = world.start_idle("holder");
    let left = world.leave_idle(&format!("--session s --holder {}", holder.pid), "left");
    world.daemon().kill();
    holder.kill();
    left.wait_until_gone();
    let event = world.event("signal", Some(left.pid), "SIGTERM");
    assert_fields(&event, json!({"reason": "session_end", "part": "keeper"}));
    assert_eq!(world.daemons(), []);
}

#[test]
fn the_daemon_tells_of_what_it_freezes_thaws_and_ends() {
    let world = World::new();
    let process = world.start_idle("process");
    let id = id_of(&world.json(&format!("register --session s --pid {}", process.pid))).to_owned();
    for (verb, signal) in [("freeze", "SIGSTOP"), ("thaw", "SIGCONT"), ("release", "SIGTERM")] {
        world.json(&format!("{verb} {id}"));
        let event = world.event("signal", Some(process.pid), signal);
        assert_fields(&event, json!({"part": "daemon", "lease": id, "by": format!("`ostler {verb}`")}));
    }
}

#[test]
fn a_signal_that_is_passed_on_names_its_sender() {
    let world = World::new();
    let front = world.spawn("exec ostler exec -- idle job");
    let job = world.process("job");
    front.process().signal(Signal::TERM);
    front.finish();
    let event = world.event("signal", Some(job.pid), "SIGTERM");
    assert_contains(event["by"].as_str().unwrap(), &format!("(pid {})", std::process::id()));
}

#[test]
fn a_stop_over_memory_gives_its_limit() {
    let world = World::new();
    let result = world.sh("ostler start --json --wait 1m --memory 50M -- hog hog 200").json();
    assert_eq!(result["stopped_by"], "memory_cap");
    let event = world.event("signal", Some(world.process("hog").pid), "memory_cap");
    assert_explains(event["detail"].as_str().unwrap(), "memory cap of 50");
}

#[test]
fn since_leaves_out_what_is_older() {
    let world = World::new();
    let process = release_one(&world, "job");
    let mut old = world.event("signal", Some(process.pid), "SIGTERM");
    old["at"] = json!("2020-01-01T00:00:00Z");
    world.write("old", format!("\n{old}"));
    world.ok(&format!("cat old >>{JOURNAL}/signals.jsonl"));
    assert_eq!(world.events("")[0], old);
    assert_eq!(world.events("--since 1h")[0..1], world.events("")[1..2]);
    assert_eq!(world.events("--since 30000d")[0], old);
}

#[test]
fn a_panic_is_recorded() {
    let world = World::new();
    world.daemon();
    // A lease's id needs random bytes.
    let ran = world.sh("strace -o /dev/null -e inject=getrandom:error=EIO ostler exec -- true");
    assert_contains(&ran.stderr, "panicked");
    let event = world.event("fault", None, "panicked at ");
    assert_contains(event["detail"].as_str().unwrap(), "random");
}

#[test]
fn it_is_private_and_holds_no_command_line() {
    let world = World::new();
    world.ok("umask 0; ostler run -- sh -c 'idle left >/dev/null 2>&1 & await left.pid # an-argument'");
    world.event("signal", Some(world.process("left").pid), "SIGTERM");
    assert_eq!(world.ok(&format!("find {JOURNAL} -perm /077")).stdout, "");
    world.sh(&format!("grep -r an-argument {JOURNAL}")).exits(1);
}

#[test]
fn a_programs_name_stays_text() {
    let world = World::new();
    let name = r#""$(printf '\033[2J\nx')""#;
    world
        .write("script", format!("cp /bin/sleep {name}; mark left ./{name} 300 >/dev/null 2>&1 &\nawait go"));
    let run = world.spawn("ostler run -- sh script");
    let left = world.process("left");
    wait_until("its new name", || left.name().ends_with('x'));
    world.write("go", "\n");
    run.finish().exits(0);
    assert_contains(&line_about(&world, &left, "SIGTERM"), r"\u{1b}[2J\nx (pid");
    assert_eq!(world.event("signal", Some(left.pid), "SIGTERM")["processes"][0]["name"], "\x1b[2J\nx");
}

#[test]
fn a_torn_write_loses_that_event_alone() {
    let world = World::new();
    let mut ended = vec![release_one(&world, "first")];
    for (number, damage) in
        [r#"printf '\n{"at":"20'"#, "head -c 500 /dev/zero", r"printf '\n\377\376'"].iter().enumerate()
    {
        world.wait_until_empty();
        world.ok(&format!("{damage} >>{JOURNAL}/signals.jsonl"));
        ended.push(release_one(&world, &format!("job{number}")));
    }
    for process in ended {
        world.event("signal", Some(process.pid), "SIGTERM");
    }
}

#[test]
fn writers_at_once_lose_nothing_while_a_full_file_is_moved_aside() {
    let world = World::new();
    let holder = world.start_idle("holder");
    let owner = format!("--session s --holder {}", holder.pid);
    let left: Vec<Process> = (0..20).map(|n| world.leave_idle(&owner, &format!("job{n}"))).collect();
    world.ok(&format!("mkdir -p {JOURNAL}; head -c $((1048576 - 2000)) /dev/zero >{JOURNAL}/signals.jsonl"));
    holder.kill();
    world.wait_until_empty();
    let events = world.events("");
    let terminated = events.iter().filter(|event| event["signals"][0] == "SIGTERM");
    let pids: Vec<u64> = terminated.map(|event| event["processes"][0]["pid"].as_u64().unwrap()).collect();
    assert_eq!(pids.len(), left.len());
    assert_eq!(HashSet::from_iter(pids), left.iter().map(|it| it.pid.into()).collect::<HashSet<u64>>());
    assert!(world.path(&format!("{JOURNAL}/signals.old.jsonl")).exists());
}

#[test]
fn a_storm_of_signals_is_bounded_and_pushes_out_no_other_kill() {
    let world = World::new();
    let earlier = release_one(&world, "earlier");
    // Each signal waits for the answer to the last, so that none is merged with another.
    let echo = "import os, signal\nsignal.pthread_sigmask(0, [10]); print(flush=True)\n\
        while True: signal.sigwait([10]); print(flush=True)";
    let storm = "import subprocess\n\
        front = subprocess.Popen('ostler exec --session s -- mark echo python3 echo.py'.split(), stdout=-1)\n\
        for _ in range(1000): front.stdout.readline(); front.send_signal(10)\n\
        open('rounds', 'w').write('done\\n'); front.wait()";
    world.write("echo.py", echo);
    world.write("storm.py", storm);
    // As if it had been raging for a while.
    world.ok(&format!(
        "cd {JOURNAL}; truncate -s 900K signals.jsonl overflow.jsonl; truncate -s 1M overflow.old.jsonl"
    ));
    world.spawn("python3 storm.py");
    world.read("rounds");
    world.ok("ostler end s");
    world.wait_until_empty();
    world.event("signal", Some(earlier.pid), "SIGTERM");
    let size =
        |name: &str| world.path(&format!("{JOURNAL}/{name}.jsonl")).metadata().map_or(0, |it| it.len());
    assert_eq!(size("signals.old"), 0);
    assert!(size("overflow") + size("overflow.old") < 1400 << 10);
    world.ok(&format!(
        "grep -a session_end {JOURNAL}/signals.jsonl | grep -a '\"pid\":{}'",
        world.process("echo").pid
    ));
    assert!(world.events("").iter().filter(|event| event["signals"][0] == "SIGUSR1").count() >= 999);
}

#[test]
fn a_journal_that_cannot_be_written_stops_no_reclaim() {
    for spoil in [
        "touch journal",
        "mkdir -m 500 journal",
        "mkdir journal; mkfifo journal/signals.jsonl",
        "mkdir journal; ln -s /dev/full journal/signals.jsonl",
        "mkdir journal; ln -s $HOME/precious journal/signals.jsonl",
    ] {
        let world = World::with_short_grace();
        world.write("precious", "mine\n");
        world.ok(&format!("ostler list; cd ostler/state; {spoil}"));
        let ran =
            world.sh("ostler run -- sh -c 'stubborn left >/dev/null 2>&1 & await left.pid; exit 7'").exits(7);
        assert!(!world.process("left").is_alive());
        assert_contains(&ran.stderr, "reclaimed 1 process");
        assert_eq!(world.read("precious"), "mine");
    }
}

#[test]
fn a_journal_that_cannot_be_read_is_not_taken_for_empty() {
    let world = World::new();
    release_one(&world, "job");
    world.wait_until_empty();
    world.ok(&format!("chmod 0 {JOURNAL}"));
    assert_contains(&world.sh("ostler events").exits(1).stderr, "Permission denied");
    world.ok(&format!("chmod 700 {JOURNAL}"));
}

#[test]
fn what_a_full_disk_refused_is_written_once_there_is_room() {
    let world = World::with_settings("[leases]\ngrace = \"1m\"\n");
    let script = format!(
        r#"ostler list; mkdir {JOURNAL}; mount -t tmpfs -o size=64k small {JOURNAL} || exit
        cat /dev/zero >{JOURNAL}/ballast 2>/dev/null
        ostler run -- sh -c 'witness left >/dev/null 2>&1 & await left.pid' &
        await left.signals; ostler events >while-full; rm {JOURNAL}/ballast
        until ostler events | grep SIGTERM >with-room; do sleep 0.1; done"#
    );
    world.write("script", script);
    world.spawn("unshare --map-root-user --mount sh script");
    assert_eq!(world.read("while-full"), "No events.");
    assert_contains(&world.read("with-room"), &format!("(pid {})", world.process("left").pid));
}

#[test]
fn a_disk_that_hangs_does_not_hold_up_the_kill() {
    let world = World::with_short_grace();
    world.ok(&format!("ostler list; mkdir {JOURNAL}; touch {JOURNAL}/signals.jsonl"));
    let hang =
        format!("strace -f -o trace -P $HOME/{JOURNAL}/signals.jsonl -e inject=write:delay_enter=300s");
    world.spawn(&format!("{hang} ostler run -- sh -c 'stubborn left >/dev/null 2>&1 & await left.pid'"));
    world.process("left").wait_until_gone();
    wait_until("the write to hang", || world.ok("cat trace").stdout.contains("write("));
    assert_eq!(world.ok(&format!("cat {JOURNAL}/signals.jsonl")).stdout, "");
}

//! `run` and `exec` are transparent in signals and exit status.

use std::os::unix::process::ExitStatusExt;

use crate::harness::*;

const WRAPPERS: [&str; 2] = ["ostler run", "ostler exec"];

#[test]
fn every_exit_code_is_passed_on() {
    let world = World::new();
    for (wrapper, codes) in [("exec", "{0..255}"), ("run", "0 1 2 124 125 126 127 130 255")] {
        let script = format!(r#"for n in {codes}; do ostler {wrapper} -- sh -c "exit $n"; echo $?; done"#);
        let ran = world.ok(&script);
        assert_eq!(
            (ran.stdout, ran.stderr),
            (world.ok(&format!("printf '%s\\n' {codes}")).stdout, String::new())
        );
    }
}

#[test]
fn a_fatal_signal_is_raised_again() {
    let world = World::new();
    for wrapper in WRAPPERS {
        // HUP, INT, QUIT, ABRT, KILL, SEGV, PIPE, TERM and a real-time signal.
        for signal in [1, 2, 3, 6, 9, 11, 13, 15, 40] {
            let ran = world.sh(&format!("ulimit -c 0; exec {wrapper} -- sh -c 'kill -{signal} $$'"));
            assert_eq!(ran.status.signal(), Some(signal), "{wrapper}: {ran:?}");
        }
    }
}

#[test]
fn what_cannot_be_run_exits_as_in_a_shell() {
    let world = World::new();
    world.write("plain", "echo not executable\n");
    for wrapper in WRAPPERS {
        for (command, code) in [("no-such-program", 127), ("''", 127), ("./plain", 126), ("./bin", 126)] {
            assert_contains(&world.sh(&format!("{wrapper} -- {command}")).exits(code).stderr, "cannot run");
        }
        for usage in ["", "--", "--no-such-option -- true", "--session '' -- true"] {
            assert_ne!(world.sh(&format!("{wrapper} {usage}")).exits(125).stderr, "");
        }
    }
    world.sh("ostler exec --ttl soon -- true").exits(125);
    world.sh("ostler exec --session s --holder 0 -- true").exits(125);
    assert!(world.leases("").is_empty());
}

#[test]
fn signals_to_the_front_reach_the_command_once() {
    let signals = [
        (Signal::HUP, "HUP"),
        (Signal::INT, "INT"),
        (Signal::QUIT, "QUIT"),
        (Signal::USR1, "USR1"),
        (Signal::USR2, "USR2"),
        (Signal::ALARM, "ALRM"),
        (Signal::TERM, "TERM"),
        (Signal::WINCH, "WINCH"),
    ];
    for wrapper in WRAPPERS {
        let world = World::new();
        let front = world.spawn(&format!("exec {wrapper} -- witness command")).process();
        world.process("command");
        for (signal, name) in signals {
            front.signal(signal);
            wait_until(name, || world.read("command.signals").ends_with(name));
        }
        assert_eq!(world.signals("command"), signals.map(|(_, name)| name));
        assert!(front.is_alive());
    }
}

#[test]
fn a_command_that_handles_term_chooses_the_exit_code() {
    for wrapper in WRAPPERS {
        let world = World::new();
        let running =
            world.spawn(&format!("exec {wrapper} -- sh -c 'trap \"exit 42\" TERM; idle child & wait'"));
        world.process("child");
        running.process().signal(Signal::TERM);
        running.finish().exits(42);
    }
}

#[test]
fn a_signal_to_the_fronts_group_reaches_the_commands_group() {
    let world = World::new();
    let script = "trap exit TERM; idle child & setsid idle apart & wait";
    let front = world.spawn(&format!("exec ostler exec -- sh -c '{script}'"));
    let (child, apart) = (world.process("child"), world.process("apart"));
    world.ok(&format!("kill -TERM -- -{}", front.process().pid));
    front.finish();
    child.wait_until_gone();
    assert!(apart.is_alive());
}

#[test]
fn a_command_that_dies_of_its_callers_signal_is_cancelled() {
    let world = World::new();
    // The front does not lead its group, so the signal is passed on to the shell alone.
    let running = world.spawn("mark front ostler exec --label job -- sh -c 'idle job; :'; echo $?");
    let job = world.process("job");
    world.process("front").signal(Signal::TERM);
    assert_eq!(running.finish().stdout, "143\n");
    job.wait_until_gone();
    assert_eq!(world.lease("job", "closed")["close_reason"], "cancelled");
}

#[test]
fn a_command_that_its_caller_ends_is_cancelled_though_it_leaves_nothing() {
    for trap in ["", "trap \"kill \\$!; wait; exit 0\" TERM; idle job & wait; exit;"] {
        let world = World::new();
        let running =
            world.spawn(&format!("mark front ostler exec --label job -- sh -c '{trap} exec idle job'; :"));
        world.process("job");
        world.process("front").signal(Signal::TERM);
        running.finish();
        assert_eq!(world.lease("job", "closed")["close_reason"], "cancelled", "{trap}");
    }
}

#[test]
fn timeout_ends_the_whole_job_even_under_a_shell_that_traps_its_signal() {
    for trap in ["", "trap \"exit 1\" TERM;"] {
        let world = World::new();
        let running =
            world.spawn(&format!("mark timer timeout 1h ostler exec -- sh -c '{trap} idle job; :'; :"));
        let job = world.process("job");
        world.process("timer").signal(Signal::ALARM);
        job.wait_until_gone();
        running.finish();
    }
}

#[test]
fn a_cancelled_group_gets_no_second_term() {
    let world = World::with_settings("[leases]\ngrace = \"1h\"\n");
    let front = world.spawn("exec ostler exec -- sh -c 'witness child & setsid idle apart & wait'");
    let (_, apart) = (world.process("child"), world.process("apart"));
    front.process().signal(Signal::TERM);
    apart.wait_until_gone();
    assert_eq!(world.signals("child"), ["TERM"]);
}

#[test]
fn a_command_runs_even_where_no_keeper_can_be_started() {
    let world = World::new();
    for wrapper in WRAPPERS {
        let ran = world.sh(&format!("ulimit -n 6; {wrapper} -- sh -c 'echo ran; exit 3'")).exits(3);
        assert_eq!(ran.stdout, "ran\n");
        assert_one_warning(&ran.stderr, "the command runs");
    }
}

#[test]
fn ignored_and_blocked_signals_are_inherited_and_no_others() {
    let world = World::new();
    for setup in ["", "--ignore-signal=HUP,INT,PIPE,CHLD,USR1,URG", "--block-signal=TERM,CHLD,USR2"] {
        let masks =
            |wrapper| world.ok(&format!("env {setup} {wrapper} grep -E 'Sig(Blk|Ign)' /proc/self/status"));
        for wrapper in WRAPPERS {
            assert_eq!(masks(wrapper).stdout, masks("").stdout, "{setup}");
        }
    }
}

#[test]
fn the_front_stops_and_continues_with_its_command() {
    let world = World::new();
    // With job control, so that the front's group is one that may be stopped.
    world.spawn("set -m; mark front ostler exec -- idle command & exec idle shell");
    let (front, command) = (world.process("front"), world.process("command"));
    for (first, stop) in [(&front, Signal::TSTP), (&command, Signal::STOP)] {
        first.signal(stop);
        wait_until("both to stop", || front.is_stopped() && command.is_stopped());
        first.signal(Signal::CONT);
        wait_until("both to continue", || !front.is_stopped() && !command.is_stopped());
    }
    assert_alive([&front, &command], [true; 2]);
}

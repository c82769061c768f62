//! With a terminal: the keyboard, job control and the closing of the window.

use crate::harness::*;

const WRAPPERS: [&str; 3] = ["ostler run", "ostler exec", "ostler run ostler exec"];

fn interactive_shell(world: &World) -> Terminal {
    let (mut terminal, _) = Terminal::open(world, "PS1='ready> ' exec bash --norc --noediting -i");
    terminal.expect("ready> ");
    terminal
}

#[test]
fn the_command_has_the_terminal() {
    for wrapper in WRAPPERS {
        let world = World::new();
        let script = "test -t 0 -a -t 1 -a -t 2 && read -r word </dev/tty && echo got-$word";
        let (mut terminal, running) = Terminal::open(&world, &format!("exec {wrapper} sh -c '{script}'"));
        terminal.type_in("this\n");
        terminal.expect("got-this");
        running.finish().exits(0);
    }
}

#[test]
fn without_a_terminal_on_a_stream_a_password_prompt_fails_at_once() {
    let world = World::new();
    let script = "ostler exec -- sh -c 'read -r word </dev/tty' </dev/null >/dev/null 2>said; echo exit-$?";
    let (mut terminal, _) = Terminal::open(&world, script);
    terminal.expect("exit-2");
    assert_contains(&world.read("said"), "/dev/tty");
}

#[test]
fn keyboard_signals_arrive_once() {
    for wrapper in WRAPPERS {
        for streams in ["", "</dev/null >/dev/null 2>&1"] {
            let world = World::new();
            let mut terminal = interactive_shell(&world);
            terminal.type_in(&format!("mark front {wrapper} witness command {streams}\n"));
            world.process("command");
            // This goes through each front and keeper, behind anything that they would pass on.
            for (key, name) in [("\x03", "INT"), ("\x1c", "QUIT")] {
                terminal.type_in(key);
                wait_until(name, || world.read("command.signals").ends_with(name));
                world.process("front").signal(Signal::USR1);
                wait_until("USR1", || world.read("command.signals").ends_with("USR1"));
            }
            assert_eq!(world.signals("command"), ["INT", "USR1", "QUIT", "USR1"], "{wrapper} {streams}");
        }
    }
}

#[test]
fn ctrl_c_ends_a_run_and_what_it_left() {
    let world = World::new();
    let mut terminal = interactive_shell(&world);
    terminal.type_in("ostler run -- sh -c 'setsid idle left & exec idle host'\n");
    let (left, _) = (world.process("left"), world.process("host"));
    terminal.type_in("\x03");
    terminal.expect("reclaimed 1 process");
    terminal.expect("ready> ");
    assert!(!left.is_alive());
    terminal.type_in("echo exit-$?\n");
    terminal.expect("exit-130");
}

#[test]
fn a_job_is_suspended_sent_to_the_background_and_brought_back() {
    for wrapper in WRAPPERS {
        let world = World::new();
        let mut terminal = interactive_shell(&world);
        terminal.type_in(&format!("set -b; {wrapper} mark command sh -c 'read -r code; exit $code'\n"));
        let command = world.process("command");
        terminal.type_in("\x1a");
        terminal.expect("Stopped");
        assert!(command.is_stopped());
        // In the background it reads the terminal, and so stops again.
        terminal.type_in("bg\n");
        terminal.expect("Stopped");
        terminal.type_in("fg; echo exit-$?\n");
        wait_until("it to continue", || !command.is_stopped());
        terminal.type_in("7\n");
        terminal.expect("exit-7");
    }
}

#[test]
fn closing_the_terminal_ends_a_host_that_ignores_it() {
    const RUN: &str = "ostler run -- sh -c 'setsid stubborn left & exec stubborn host'";
    for is_under_a_shell in [false, true] {
        let world = World::with_short_grace();
        let terminal = if is_under_a_shell {
            let mut terminal = interactive_shell(&world);
            terminal.type_in(&format!("{RUN}\n"));
            terminal
        } else {
            Terminal::open(&world, &format!("exec {RUN}")).0
        };
        assert_alive([&world.process("left"), &world.process("host")], [true; 2]);
        drop(terminal);
        world.wait_until_empty();
        assert_eq!(world.leases("--all")[0]["closed_by"], "the closing of its terminal");
    }
}

#[test]
fn under_nohup_a_session_outlives_its_terminal() {
    let world = World::with_short_grace();
    let mut terminal = interactive_shell(&world);
    terminal.type_in("nohup ostler run -- stubborn kept & ostler run -- stubborn control\n");
    let (kept, control) = (world.process("kept"), world.process("control"));
    drop(terminal);
    control.wait_until_gone();
    world.ok("ostler sweep");
    assert!(kept.is_alive());
}

#[test]
fn a_hang_up_with_the_terminal_still_there_ends_nothing() {
    let world = World::with_short_grace();
    let (_terminal, running) = Terminal::open(&world, "exec ostler run -- witness host");
    world.process("host");
    running.process().signal(Signal::HUP);
    world.read("host.signals");
    world.ok("sleep 0.3; ostler sweep");
    assert_eq!(world.signals("host"), ["HUP"]);
}

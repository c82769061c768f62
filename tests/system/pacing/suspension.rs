//! Of commands that grow together, the younger are suspended.

use super::*;

const SPARE_MIB: u64 = 60;

/// The daemon looks at commands when memory moves, which made-up memory does not do by itself.
#[track_caller]
fn stir_until(world: &World, what: &str, holds: impl Fn() -> bool) {
    let mut wobble = [0, 5].into_iter().cycle();
    wait_until(what, || {
        set_spare(world, SPARE_MIB + wobble.next().unwrap());
        holds()
    });
}

#[track_caller]
fn wait_until_full(world: &World, name: &str) {
    stir_until(world, &format!("`{name}` to fill up"), || world.path(&format!("{name}.full")).exists());
}

/// A command named `older` has grown by so much that no other may.
fn contested() -> World {
    let world = world_with_spare(SPARE_MIB);
    exec(&world, "older", "");
    wait_until_full(&world, "older");
    world
}

#[track_caller]
fn wait_until_suspended(world: &World, name: &str) -> Value {
    let process = world.process(name);
    stir_until(world, &format!("`{name}` to stop"), || process.is_stopped());
    assert!(!world.process("older").is_stopped());
    held(world, name, "suspended", 1)
}

/// Large enough to be caught growing on a busy machine.
fn exec_younger(world: &World) -> Running {
    world.spawn("NAME=younger SIZE=150 exec ostler exec --label younger -- work")
}

#[test]
fn the_younger_is_suspended_until_the_older_has_finished() {
    let world = contested();
    let younger = exec_younger(&world);
    assert_eq!(wait_until_suspended(&world, "younger")["frozen"], true);
    assert_contains(&world.ok("ostler list").stdout, "suspended, place 1: it was growing");
    assert!(!younger.process().is_stopped());

    end(&world, "younger");
    end(&world, "older");
    let ran = younger.finish().exits(0);
    assert_eq!(ran.stdout, "done\n");
    assert_contains(&ran.stderr, "suspended until memory returns");
    wait_until("the resumer to leave", || world.processes().iter().all(|it| it.name() != "ostler-resumer"));
}

#[test]
fn a_result_says_that_it_is_suspended_with_all_that_is_nested_in_it() {
    let world = contested();
    let id = world.start_job("", "outer", "NAME=inner SIZE=150 ostler exec --label inner -- work");
    wait_until_suspended(&world, "inner");
    assert!(world.process("outer").is_stopped());
    let result = world.sh(&format!("ostler wait {id} --timeout 0s --json")).exits(124).json();
    assert_fields(&result, json!({"status": "running", "expires_at": null}));
    assert_fields(&result["pacing"], json!({"state": "suspended", "place": 1}));
    set_spare(&world, 900);
    world.read("inner.full");
    assert!(!world.process("outer").is_stopped());
}

#[test]
fn servers_pins_agents_and_commands_that_read_keys_are_never_suspended() {
    let world = contested();
    let calls = [
        "NAME=server PORT=0 ostler exec -- work",
        "NAME=pinned ostler exec --pin -- work",
        "NAME=agent ostler run -- work",
    ]
    .map(|script| world.spawn(script));
    let _terminal = Terminal::open(&world, "NAME=typed ostler exec -- sh -c 'stty raw; work'");
    let _shell = Terminal::open(&world, "NAME=job ostler exec -- bash -mc 'work; true'");
    for name in ["server", "pinned", "agent", "typed", "job"] {
        wait_until_full(&world, name);
    }
    assert!(world.leases("").iter().all(|lease| lease["pacing"].is_null()));
    assert!(calls.iter().all(|call| !call.stderr.text().contains("suspended")));
}

#[test]
fn a_command_on_a_terminal_is_suspended_and_hears_ctrl_c() {
    let world = contested();
    let (mut terminal, call) =
        Terminal::open(&world, "NAME=younger SIZE=150 exec ostler exec --label younger -- work");
    wait_until_suspended(&world, "younger");
    terminal.expect("suspended until memory returns");
    assert!(!call.process().is_stopped());
    terminal.type_in("\x03");
    terminal.expect("KeyboardInterrupt");
    assert!(world.process("older").is_alive());
}

#[test]
fn commands_take_turns_under_a_cap_that_is_small_for_the_machine() {
    // Memory does not seem to move here, and 128 MiB is small.
    let world = World::with_made_up_memory("");
    let job = |name| format!("NAME={name} SIZE=120 ostler exec --label {name} -- work");
    let script = format!("{} & await older.full; {} && wait $!", job("older"), job("younger"));
    let agent = world.spawn(&format!("ostler run --memory 245M -- sh -c '{script}'"));
    held(&world, "younger", "suspended", 1);
    end(&world, "older");
    end(&world, "younger");
    assert_eq!(agent.finish().exits(0).stdout, "done\ndone\n");
}

#[test]
fn one_that_holds_a_lock_is_resumed_when_the_older_waits_for_it() {
    let world = world_with_spare(SPARE_MIB);
    // The older one goes on holding its memory while it waits for the lock.
    let script = "hog older 48 & NAME=busy SIZE=0 work; flock lock true && kill $!";
    let older = world.spawn(&format!("ostler exec -- sh -c '{script}'"));
    wait_until_full(&world, "older");
    let younger = world.spawn("NAME=younger SIZE=100 ostler exec --label younger -- flock lock work");
    wait_until_suspended(&world, "younger");
    end(&world, "younger");
    end(&world, "busy");
    wait_until("the younger to go on", || !world.process("younger").is_stopped());
    younger.finish().exits(0);
    older.finish().exits(0);
}

#[test]
fn nothing_stays_suspended_when_the_daemon_dies() {
    let world = contested();
    exec_younger(&world);
    wait_until_suspended(&world, "younger");
    world.daemon().kill();
    world.read("younger.full");
    assert_eq!(world.daemons(), []);
    assert_fields(&world.lease("younger", "active"), json!({"frozen": false, "pacing": null}));
}

#[test]
fn a_suspended_command_hears_a_request_to_end() {
    let world = contested();
    let younger = exec_younger(&world);
    wait_until_suspended(&world, "younger");
    younger.process().signal(Signal::TERM);
    world.process("younger").wait_until_gone();
}

#[test]
fn thaw_lets_it_run_for_good_and_freeze_keeps_it_frozen() {
    let world = contested();
    exec_younger(&world);
    let id = id_of(&wait_until_suspended(&world, "younger")).to_owned();
    assert_fields(&world.json(&format!("freeze {id}")), json!({"frozen": true, "pacing": null}));
    set_spare(&world, 900);
    world.let_the_guard_look();
    assert!(world.process("younger").is_stopped());

    set_spare(&world, SPARE_MIB);
    world.json(&format!("thaw {id}"));
    wait_until_full(&world, "younger");
}

#[test]
fn ctrl_z_ends_a_suspension_so_that_the_keyboard_works_again() {
    let world = contested();
    let (mut terminal, _call) =
        Terminal::open(&world, "NAME=younger SIZE=150 exec ostler exec --label younger -- work");
    wait_until_suspended(&world, "younger");
    terminal.type_in("\x1a");
    wait_until("it to go on", || world.lease("younger", "active")["pacing"].is_null());
}

//! Any one of ostler's processes may be killed at any moment.

use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

use crate::harness::*;

fn recorded_exits(world: &World) -> String {
    let query = r"SELECT body ->> '\$.label', body ->> '\$.resource.exit.code' FROM leases ORDER BY 1";
    world
        .ok(&format!("ostler sweep >/dev/null && ostler daemon stop >/dev/null && ledger \"{query}\""))
        .stdout
}

#[test]
fn killing_the_daemon_again_and_again_loses_no_lease_pin_or_exit_status() {
    let world = World::new();
    // A client gives up after several deaths in a row, which `until` allows for.
    world.write(
        "work",
        r#"for n in $(seq 10 29); do
            ostler exec --session s --label $n -- sh -c "idle $n >/dev/null 2>&1 & echo \$OSTLER_LEASE >$n.id; exit $n"
            echo $?
            [ $((n % 2)) = 1 ] || until ostler pin "$(cat $n.id)" >/dev/null; do ostler sweep >/dev/null; done
        done
        echo >finished"#,
    );
    let work = world.spawn("sh work");
    let mut kills = 0;
    while !world.path("finished").exists() {
        for daemon in world.daemons() {
            std::thread::sleep(Duration::from_millis(kills * 7 % 60));
            daemon.kill();
            kills += 1;
        }
    }
    assert!(kills >= 3, "{kills}");
    assert_eq!(work.finish().stdout, (10..30).map(|n| format!("{n}\n")).collect::<String>());

    let leases = world.leases("");
    assert_eq!(leases.len(), 20);
    for (lease, n) in leases.iter().zip(10..) {
        let policy = if n % 2 == 0 { "pinned" } else { "session" };
        let pids = [world.process(&n.to_string()).pid];
        assert_fields(lease, json!({"label": n.to_string(), "policy": policy, "pids": pids}));
    }
    world.ok("ostler end s");
    assert!((10..30).all(|n| world.process(&n.to_string()).is_alive() == (n % 2 == 0)));
    assert_eq!(recorded_exits(&world), (10..30).map(|n| format!("{n} {n}\n")).collect::<String>());
}

#[test]
fn a_result_that_came_while_no_daemon_lived_is_found() {
    let world = World::new();
    let running = world.spawn("ostler exec --label job -- mark job sh -c 'await go; echo result; exit 9'");
    world.process("job");
    world.daemon().kill();
    world.write("go", "\n");
    let ran = running.finish().exits(9);
    assert_eq!((ran.stdout.as_str(), ran.stderr.as_str()), ("result\n", ""));
    assert_eq!(world.processes(), []);
    assert_eq!(recorded_exits(&world), "job 9\n");
}

#[test]
fn a_new_daemon_reclaims_what_fell_due_without_one() {
    let world = World::new();
    let (holder, process) = (world.start_idle("holder"), world.start_idle("process"));
    world.json(&format!("register --session s --holder {} --pid {}", holder.pid, process.pid));
    world.daemon().kill();
    holder.kill();
    world.daemon();
    process.wait_until_gone();
}

#[test]
fn end_carries_on_when_the_daemon_dies_in_the_middle() {
    let world = World::with_settings("[leases]\ngrace = \"1s\"\n");
    world.spawn("exec witness process");
    world.json("register --session s --pid $(pid process)");
    world.ok("ostler exec --session s -- sh -c 'witness command >/dev/null 2>&1 & await command.pid'");
    let daemon = world.daemon();
    let ending = world.spawn("ostler end s");
    world.read("process.signals");
    daemon.kill();
    ending.finish().exits(0);
    assert_alive([&world.process("process"), &world.process("command")], [false; 2]);
}

#[test]
fn a_killed_keepers_tree_is_found_by_ancestry_and_marker() {
    for kills_daemon in [false, true] {
        let world = World::with_short_grace();
        let stranger = world.start_idle("stranger");
        let neighbour = world.leave_idle("--session other", "neighbour");
        world.write(
            "host",
            "exec >/dev/null 2>&1; (setsid stubborn orphan &); mark unmarked env -i sleep 300 & exec idle host",
        );
        world.spawn("exec ostler exec --session s --label tree -- sh host");
        let tree = ["orphan", "unmarked", "host"].map(|name| world.process(name));
        if kills_daemon {
            world.daemon().kill();
        }
        tree[2].keeper().kill();
        wait_until("the tree to be listed", || {
            world.lease("tree", "active")["pids"].as_array().unwrap().len() == 3
        });
        assert_alive(tree.each_ref(), [true; 3]);
        world.ok("ostler end s");
        assert_alive(tree.each_ref(), [false; 3]);
        assert_alive([&stranger, &neighbour], [true; 2]);
    }
}

#[test]
fn a_run_whose_keeper_was_killed_still_reclaims_and_exits_as_its_command() {
    let world = World::new();
    let running = world.spawn("exec ostler run -- mark host sh -c '(setsid idle left &); await go; exit 9'");
    let left = world.process("left");
    world.process("host").keeper().kill();
    world.write("go", "\n");
    running.finish().exits(9);
    assert!(!left.is_alive());
}

#[test]
fn a_stopped_keeper_does_not_hold_up_a_reclaim() {
    let world = World::new();
    let sleeper = world.leave_idle("--session s", "sleeper");
    sleeper.keeper().stop();
    world.ok("ostler end s");
    assert!(!sleeper.is_alive());
    world.wait_until_empty();
}

#[test]
fn a_killed_front_cancels_its_command() {
    for (wrapper, reason) in [("exec", "cancelled"), ("run", "session_end")] {
        let world = World::new();
        let running =
            world.spawn(&format!("exec ostler {wrapper} -- sh -c 'setsid idle left & exec idle command'"));
        assert_alive([&world.process("left"), &world.process("command")], [true; 2]);
        running.process().kill();
        assert_eq!(running.finish().status.signal(), Some(9));
        world.wait_until_empty();
        assert_eq!(world.leases("--all")[0]["close_reason"], reason);
    }
}

#[test]
fn a_killed_front_does_not_cancel_a_pinned_command() {
    let world = World::new();
    let running =
        world.spawn("exec ostler exec --pin -- mark command sh -c 'await go; echo alive; exec idle later'");
    world.process("command");
    running.process().kill();
    running.finish();
    world.write("go", "\n");
    assert!(world.process("later").is_alive());
}

#[test]
fn killing_the_callers_whole_group_still_reclaims() {
    let world = World::new();
    let running = world.spawn("ostler run -- sh -c 'setsid idle left & exec idle host'; true");
    assert_alive([&world.process("left"), &world.process("host")], [true; 2]);
    world.ok(&format!("kill -KILL -- -{}", running.process().pid));
    world.wait_until_empty();
}

#[test]
fn a_command_that_starts_between_two_daemons_ends_with_its_session() {
    let world = World::new();
    let old = world.daemon();
    old.stop();
    world.spawn("exec ostler exec --session s -- idle late");
    let keeper =
        wait_for("a keeper", || world.processes().into_iter().find(|it| it.name() == "ostler-keeper"));
    // The new daemon reads the records before this one is written.
    keeper.stop();
    old.kill();
    world.daemon();
    keeper.signal(Signal::CONT);
    let late = world.process("late");
    world.lease("idle late", "active");
    world.ok("ostler end s");
    assert!(!late.is_alive());
}

//! `freeze` and `thaw`, and that nothing stays frozen by accident.

use crate::harness::*;

/// Gives the lease's id and its processes, one of which is in a nested lease.
fn freeze_a_tree(world: &World) -> (String, [Process; 4]) {
    let script = "(setsid idle orphan &); idle child & ostler exec -- idle nested & wait";
    let id = world.start_job("--session s", "root", script);
    let tree = ["root", "orphan", "child", "nested"].map(|name| world.process(name));
    assert_eq!(world.json(&format!("freeze {id}"))["frozen"], true);
    assert_eq!(tree.each_ref().map(Process::is_stopped), [true; 4]);
    (id, tree)
}

#[track_caller]
fn wait_until_running(processes: &[Process]) {
    wait_until("every process to run", || processes.iter().all(|it| it.is_alive() && !it.is_stopped()));
}

#[test]
fn a_whole_tree_is_frozen_and_thawed_and_nothing_else() {
    let world = World::new();
    let neighbour = world.leave_idle("--session s", "neighbour");
    let (id, tree) = freeze_a_tree(&world);
    assert!(!neighbour.is_stopped());
    let frozen = world.json("status")["frozen_pids"].as_array().unwrap().clone();
    assert!(frozen.len() == 4 && tree.iter().all(|it| frozen.contains(&it.pid.into())), "{frozen:?}");
    assert_contains(&world.ok("ostler list").stdout, "frozen");

    world.json(&format!("freeze {id}"));
    for _ in 0..2 {
        assert_eq!(world.json(&format!("thaw {id}"))["frozen"], false);
        wait_until_running(&tree);
    }
    assert_eq!(world.json("status")["frozen_pids"], json!([]));
}

#[test]
fn a_tree_that_keeps_forking_stands_still() {
    let world = World::new();
    let id = world.start_job(
        "",
        "job",
        "for _ in 1 2 3; do while :; do (echo tick >>ticks; sleep 0.01 &); done & done; wait",
    );
    let ticks = || std::fs::metadata(world.path("ticks")).map_or(0, |file| file.len());
    for _ in 0..10 {
        let before = ticks();
        wait_until("more ticks", || ticks() > before);
        let lease = world.json(&format!("freeze {id}"));
        let at_freezing = ticks();
        assert_eq!(world.lease("job", "active")["pids"], lease["pids"]);
        assert_eq!(ticks(), at_freezing);
        world.json(&format!("thaw {id}"));
    }
}

#[test]
fn nothing_stays_frozen_when_the_daemon_is_killed_or_stopped() {
    for signal in [Signal::KILL, Signal::TERM] {
        let world = World::new();
        let (_, tree) = freeze_a_tree(&world);
        let daemon = world.daemon();
        daemon.signal(signal);
        daemon.wait_until_gone();
        wait_until_running(&tree);
        assert_eq!(world.daemons(), []);
        assert_eq!(world.lease("root", "active")["frozen"], false);
        wait_until("the resumers to leave", || {
            world.processes().iter().all(|it| it.name() != "ostler-resumer")
        });
    }
}

#[test]
fn a_new_daemon_thaws_what_was_frozen_when_the_resumers_died_too() {
    let world = World::new();
    let (_, tree) = freeze_a_tree(&world);
    let daemon = world.daemon();
    world.processes().iter().filter(|it| it.parent().as_ref() == Some(&daemon)).for_each(Process::kill);
    daemon.kill();
    world.daemon();
    wait_until_running(&tree);
}

#[test]
fn a_frozen_tree_is_reclaimed_and_gets_to_clean_up() {
    let world = World::with_settings("[leases]\ngrace = \"1h\"\n");
    let id = world.start_job("--session s", "job", "trap 'echo >cleaned; exit' TERM; idle child & wait");
    let child = world.process("child");
    world.json(&format!("freeze {id}"));
    world.ok("ostler end s");
    assert!(world.path("cleaned").exists() && !child.is_alive());
    world.wait_until_empty();
}

#[test]
fn a_frozen_foreground_command_keeps_its_caller_waiting_and_then_finishes() {
    let world = World::new();
    let call = world.spawn("exec ostler exec --label job -- mark job sh -c 'await go; echo done; exit 4'");
    let job = world.process("job");
    let id = id_of(&world.lease("job", "active")).to_owned();
    world.json(&format!("freeze {id}"));
    world.write("go", "\n");
    world.ok("ostler sweep");
    assert_eq!([job.is_stopped(), call.process().is_stopped()], [true, false]);
    world.json(&format!("thaw {id}"));
    assert_eq!(call.finish().exits(4).stdout, "done\n");
}

#[test]
fn time_spent_frozen_does_not_count_against_a_ttl() {
    let world = World::new();
    let id = world.start_job("", "job", "exec sleep 300");
    world.ok(&format!("ostler freeze {id} && ostler renew {id} --ttl 1s"));
    world.leave_idle("--ttl 1500ms", "control").wait_until_gone();
    assert!(world.process("job").is_stopped());
    assert_fields(&world.json(&format!("thaw {id}")), json!({"state": "active", "frozen": false}));
    assert_eq!(world.lease("job", "closed")["close_reason"], "ttl");
}

#[test]
fn what_was_stopped_before_stays_stopped_and_a_pin_inside_is_not_frozen() {
    let world = World::new();
    let id = world.start_job("", "root", "idle paused & ostler exec --pin -- idle pinned & wait");
    let [root, paused, pinned] = ["root", "paused", "pinned"].map(|name| world.process(name));
    paused.stop();
    world.json(&format!("freeze {id}"));
    assert_eq!([root.is_stopped(), pinned.is_stopped()], [true, false]);
    world.json(&format!("thaw {id}"));
    wait_until_running(&[root]);
    assert!(paused.is_stopped());
}

#[test]
fn what_could_not_be_thawed_or_has_no_process_is_refused() {
    let world = World::new();
    assert_contains(
        &world.sh("ostler exec -- sh -c 'ostler freeze $OSTLER_LEASE'").exits(1).stderr,
        "the caller",
    );
    for lease in [world.json("register --on-release true"), world.json("start -- true")] {
        assert_eq!(world.error(&format!("freeze {}", id_of(&lease)), 1)["code"], "refused");
    }
    assert_eq!(world.error("thaw zzzzzz", 1)["code"], "not_found");
}

#[test]
fn a_new_daemon_resumes_what_was_frozen_when_all_of_ostler_was_killed() {
    let world = World::new();
    let script = "(setsid env -i PATH=$PATH idle orphan &); idle paused & idle child & wait";
    let id = world.start_job("", "root", script);
    let [paused, tree @ ..] = ["paused", "root", "orphan", "child"].map(|name| world.process(name));
    paused.stop();
    world.json(&format!("freeze {id}"));
    // Stopped first, so that none of them acts on the death of another.
    let own: Vec<Process> =
        world.processes().into_iter().filter(|it| it.name().starts_with("ostler")).collect();
    own.iter().for_each(Process::stop);
    own.iter().rev().for_each(Process::kill);
    assert_eq!(tree.each_ref().map(Process::is_stopped), [true; 3]);

    world.daemon();
    wait_until_running(&tree);
    assert_eq!(world.lease("root", "active")["frozen"], false);
    assert!(paused.is_stopped());
}

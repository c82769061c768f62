//! What only Unix can show, above all the process sessions by which `scan` finds what has neither a parent
//! nor a marker.

use crate::world::{Actor, World, json, wait_until};

crate::tests![
    a_nameless_orphan_in_the_commands_process_session_is_reclaimed,
    a_nameless_orphan_in_a_process_session_that_a_member_has_led_is_reclaimed,
    a_killed_self_test_leaves_nothing,
];

fn wait_until_leased(world: &World, actor: &Actor) {
    let is_leased = || world.lease("job")["pids"].as_array().unwrap().contains(&json!(actor.id.pid));
    wait_until("its lease to have it", is_leased);
}

fn a_nameless_orphan_in_the_commands_process_session_is_reclaimed(world: &World) {
    let stranger = world.stranger("stranger");
    world.run("ostler run -- act leave-nameless leak").exits(0);
    assert!(!world.actor("leak").is_alive() && stranger.is_alive());
}

fn a_nameless_orphan_in_a_process_session_that_a_member_has_led_is_reclaimed(world: &World) {
    let shell = "act lead-session - mark shell await go leave-nameless leak";
    world
        .run(&format!("ostler start --wait 1m --session s --label job -- act spawn {shell} ; await shell.id"))
        .exits(0);
    let shell = world.actor("shell");
    wait_until_leased(world, &shell);
    world.touch("go");
    shell.wait_until_gone();
    let leak = world.actor("leak");
    wait_until_leased(world, &leak);
    world.json("end s");
    assert!(!leak.is_alive());
}

/// Under Wine, a child hangs for good if its parent is killed while starting it.
fn a_killed_self_test_leaves_nothing(world: &World) {
    let temporary = world.path("temporary");
    std::fs::create_dir(&temporary).unwrap();
    let mut doctor = world.command("ostler doctor --self-test --patience 5m");
    let mut doctor = doctor.env("TMPDIR", &temporary).env("TMP", &temporary).spawn().unwrap();
    let folders = || std::fs::read_dir(&temporary).unwrap().flatten().map(|entry| entry.path());
    wait_until("its session to start", || {
        folders().any(|it| it.join("Agent.started").exists()) || doctor.try_wait().unwrap().is_some()
    });
    let _ = doctor.kill();
    doctor.wait().unwrap();
    wait_until("its folder to go", || folders().count() == 0);
}

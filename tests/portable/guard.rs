//! The machine stays usable.

use crate::world::{World, kill};

crate::tests![
    a_frozen_tree_stands_still_until_it_is_thawed,
    a_frozen_tree_resumes_when_the_daemon_is_killed,
    the_gate_follows_the_grade,
    the_watchdog_stops_a_hog_at_its_cap,
    a_hog_in_a_session_is_stopped_and_its_agent_lives,
];

fn a_frozen_tree_stands_still_until_it_is_thawed(world: &World) {
    let clock = world.stranger("clock");
    world.run("ostler start --wait 0s --label job -- act leave orphan child child idle job").exits(124);
    let (tree, id) = (["job", "child", "orphan"].map(|name| world.actor(name)), world.lease_id("job"));
    // Under `scan` its keeper has to have found the orphan first.
    crate::world::wait_until("the whole tree", || world.lease("job")["pids"].as_array().unwrap().len() == 3);
    // Freezing twice takes one thaw.
    world.json(&format!("freeze {id}"));
    world.json(&format!("freeze {id}"));
    let before = tree.each_ref().map(|actor| actor.ticks());
    clock.wait_for_ticks(30);
    assert_eq!(tree.each_ref().map(|actor| actor.ticks()), before);
    world.json(&format!("thaw {id}"));
    tree.iter().for_each(|actor| actor.wait_for_ticks(3));
}

fn a_frozen_tree_resumes_when_the_daemon_is_killed(world: &World) {
    world.run("ostler start --wait 0s --label job -- act idle job").exits(124);
    let job = world.actor("job");
    assert_eq!(world.json(&format!("freeze {}", world.lease_id("job")))["frozen"], true);
    kill(world.daemon());
    job.wait_for_ticks(3);
}

fn the_gate_follows_the_grade(world: &World) {
    world.configure("warn_free = \"2\"\ncritical_free = \"1\"\nrescue_free = \"0\"\n");
    assert_eq!(world.json("gate bash")["action"], "allow");
    world.configure("warn_free = \"2PiB\"\ncritical_free = \"1PiB\"\nrescue_free = \"0\"\n");
    let ruling = world.run("ostler gate --json bash").exits(1).json();
    assert_eq!(ruling["code"], "RESOURCE_GUARD_DENIED");
    assert_eq!(world.json("gate read")["action"], "allow");
}

/// A job's limit would refuse the hog its memory, and then it would end by itself.
fn leave_caps_to_the_watchdog(world: &World) {
    let settings = world.path("home/config.toml");
    std::fs::write(settings, "[guard]\nkernel_cap = false\n").unwrap();
}

fn the_watchdog_stops_a_hog_at_its_cap(world: &World) {
    leave_caps_to_the_watchdog(world);
    let result =
        world.run("ostler start --json --wait 1m --memory 100M -- act mark hog hog 400 idle sated").json();
    assert!(!world.actor("hog").is_alive());
    assert_eq!(result["stopped_by"], "memory_cap", "{result:#}");
    assert!(result["peak_memory_bytes"].as_u64().unwrap() >= 100 << 20, "{result:#}");
}

fn a_hog_in_a_session_is_stopped_and_its_agent_lives(world: &World) {
    leave_caps_to_the_watchdog(world);
    let ran = world
        .run("ostler run --memory 150M -- act run ostler exec -- act hog 500 idle sated ; say alive")
        .exits(0);
    assert_eq!(ran.stdout, "alive\n");
    assert!(ran.stderr.contains("memory cap of 150"), "{}", ran.stderr);
}

//! Each session is judged by the limits around itself, wherever the daemon runs. The cgroups are made up.

use crate::harness::*;

/// What follows this runs in a cgroup of 1 GiB, of which 10 MiB are free. Its children do not.
const INSIDE: &str = "mount --bind membership /proc/$$/cgroup && exec";

fn world_with_a_full_cgroup(daemon_is_inside: bool) -> World {
    let world = World::with_made_up_processes();
    world.ok("mkdir -p groups/small && cd groups/small && echo $((1024 << 20)) >memory.max && echo $((1014 << 20)) >memory.current");
    world.write("membership", "0::/small\n");
    world.write("mounts", format!("1 1 0:1 / {} rw - cgroup2 cgroup2 rw\n", world.path("groups").display()));
    let start = if daemon_is_inside { INSIDE } else { "exec" };
    world.spawn(&format!("mount --bind mounts /proc/$$/mountinfo && {start} ostler daemon run"));
    wait_until("the daemon", || !world.sh("find ostler -type s").stdout.is_empty());
    world
}

#[test]
fn a_caller_is_graded_by_its_own_limit() {
    for daemon_is_inside in [true, false] {
        let world = world_with_a_full_cgroup(daemon_is_inside);
        world.ok("ostler gate bash");
        assert_fields(&world.json("status"), json!({"grade": "normal", "total_bytes": 8_u64 << 30}));
        assert_contains(&world.sh(&format!("{INSIDE} ostler gate bash")).exits(1).stdout, "of 1.0 GiB");

        world.spawn(&format!("{INSIDE} idle holder"));
        world.ok(&format!("ostler exec --session small --holder {} -- true", world.process("holder").pid));
        world.sh("ostler gate bash --session small").exits(1);
        world.ok("ostler gate bash");
    }
}

#[test]
fn a_full_cgroup_costs_only_what_grows_inside_it() {
    let world = world_with_a_full_cgroup(true);
    world.start_job("", "outside", "exec hog outside 150");
    let outside = world.process("outside");
    wait_until("the hog to fill", || world.path("outside.full").exists() || !outside.is_alive());

    world.spawn(&format!("{INSIDE} mark inside sh -c 'await go; exec hog inside 300'"));
    world.ok(&format!("ostler register --label inside --pid {}", world.process("inside").pid));
    world.let_the_guard_look();
    world.write("go", "\n");
    assert_eq!(world.lease("inside", "closed")["close_reason"], "memory_pressure");
    assert!(outside.is_alive());
}

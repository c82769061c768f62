//! What the daemon cannot read is not gone.

use crate::harness::*;

/// The standard streams and the daemon's own files take all the numbers below this.
const NO_ROOM: u32 = 6;

/// The daemon is left without descriptors between the TERM, which `name` ignores, and the KILL.
fn release_without_descriptors(world: &World, name: &str) {
    let (daemon, process) = (world.daemon(), world.process(name));
    let id = id_of(&world.lease(name, "active")).to_owned();
    let limit = world.ok(&format!("prlimit --pid {} --nofile --raw --noheadings -o SOFT", daemon.pid)).stdout;
    let release = world.spawn(&format!("ostler release {id}"));
    world.read(&format!("{name}.asked"));
    world.ok(&format!("prlimit --pid {} --nofile={NO_ROOM}:", daemon.pid));
    let released = release.finish();
    world.ok(&format!("prlimit --pid {} --nofile={}:", daemon.pid, limit.trim()));

    // On a slow machine the KILL may have come before the limit.
    if process.is_alive() {
        assert_contains(&released.exits(1).stderr, "cannot read");
        world.lease(name, "failed");
        world.ok(&format!("ostler release {id}"));
    }
    assert!(!process.is_alive());
    world.lease(name, "closed");
}

/// Its parent ends at the first TERM, and leaves nothing to show whose it was.
fn write_family(world: &World, name: &str) {
    world.write(
        "child",
        format!("trap 'echo >{name}.asked' TERM; exec 3<>pipe; echo >ready; while :; do read -r _ <&3; done"),
    );
    world.write("parent", format!("mkfifo pipe; env -u OSTLER_LEASE mark {name} sh child & wait"));
}

#[test]
fn a_daemon_out_of_descriptors_does_not_close_a_registered_tree() {
    let world = World::with_settings("[leases]\ngrace = \"1s\"\n");
    write_family(&world, "tree");
    world.spawn("exec mark parent sh parent");
    world.read("ready");
    world.ok("ostler register --label tree --pid $(pid parent)");
    release_without_descriptors(&world, "tree");
}

#[test]
fn a_daemon_out_of_descriptors_does_not_close_what_a_killed_keeper_left() {
    let world = World::with_settings("[leases]\ngrace = \"1s\"\n");
    write_family(&world, "left");
    world.ok("ostler exec --label left -- sh -c 'sh parent >/dev/null 2>&1 & await ready'");
    world.process("left").keeper().kill();
    release_without_descriptors(&world, "left");
}

/// The command does it at once, before the ledger's next batch could be written.
#[test]
fn a_pin_outlives_the_loss_of_its_daemon_keeper_and_record_as_it_starts() {
    let world = World::new();
    world.ok("ostler exec -- true");
    let daemon = world.daemon().pid;
    world.write("pinned", format!("kill -9 {daemon} $PPID; rm ostler/state/records/* && exec idle pinned"));
    world.spawn("ostler exec --pin --label pinned -- sh pinned");
    let pinned = world.process("pinned");

    let lease = world.lease("pinned", "active");
    world.ok(&format!("ostler release --force {}", id_of(&lease)));
    assert!(!pinned.is_alive());
}

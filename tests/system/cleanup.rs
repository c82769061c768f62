//! Clean-up commands, which `register --on-release` leaves with a keeper.

use crate::harness::*;

#[test]
fn only_the_ended_sessions_command_runs_once_as_its_registrar_would() {
    let world = World::new();
    for name in ["one", "two"] {
        world.ok(&format!(
            "mkdir {name} && cd {name} && CONTAINER=db-{name} \
            ostler register --session {name} --on-release 'echo $CONTAINER ${{PWD##*/}} >>$HOME/removed'"
        ));
    }
    assert!(!world.path("removed").exists());
    let ended = world.ok("CONTAINER=wrong ostler end one --json").json();
    assert_fields(&ended["leases"][0], json!({"kind": "custom", "state": "closed"}));
    world.ok("ostler end one && ostler daemon stop && ostler sweep");
    assert_eq!(world.read("removed"), "db-one one");
    assert_eq!(world.leases("")[0]["session"], "two");
}

#[test]
fn run_waits_for_a_clean_up_that_was_registered_inside_it() {
    let world = World::new();
    let ran =
        world.ok("ostler run -- ostler register --label db --on-release 'sleep 0.3; echo done >>removed'");
    assert_eq!(std::fs::read_to_string(world.path("removed")).unwrap(), "done\n");
    assert_contains(&ran.stderr, "cleaned up lease");
}

#[test]
fn it_runs_at_the_holders_death_with_no_daemon() {
    let world = World::new();
    let holder = world.start_idle("holder");
    world.json(&format!(
        "register --session s --holder {} --label db --on-release 'echo done >>removed'",
        holder.pid
    ));
    world.daemon().kill();
    holder.kill();
    world.wait_until_empty();
    assert_eq!(world.daemons(), []);
    assert_eq!(world.lease("db", "closed")["close_reason"], "session_end");
    assert_eq!(world.read("removed"), "done");
}

#[test]
fn it_fails_after_three_attempts_and_can_be_tried_again() {
    let world = World::new();
    let lease = world.json("register --label db --on-release 'echo try >>tries; test -e mended'");
    let release = format!("release {}", id_of(&lease));
    assert_eq!(world.error(&release, 1)["code"], "reclaim_failed");
    assert_eq!(world.read("tries").lines().count(), 3);
    world.ok("ostler daemon stop && ostler sweep");
    assert_fields(&world.leases("")[0], json!({"id": id_of(&lease), "state": "failed"}));
    assert_contains(&world.ok("ostler list").stdout, "FAILED: the clean-up command failed 3 times");
    assert_contains(&world.ok("ostler doctor").stdout, "could not be reclaimed");

    world.write("mended", "");
    assert_eq!(world.json(&release)["state"], "closed");
    assert_eq!(world.read("tries").lines().count(), 4);
}

#[test]
fn a_forced_release_gives_up_on_one_that_failed() {
    let world = World::new();
    let lease = world.json("register --session s --on-release 'echo try >>tries; false'");
    assert_eq!(world.sh("ostler end s --json").exits(1).json()["leases"][0]["state"], "failed");
    assert_eq!(world.json(&format!("release {} --force", id_of(&lease)))["state"], "closed");
    assert_eq!(world.read("tries").lines().count(), 3);
    world.wait_until_empty();
}

#[test]
fn the_daemon_never_runs_it_in_place_of_a_killed_keeper() {
    let world = World::new();
    world.json("register --session s --label db --on-release 'touch $HOME/removed'");
    world.processes().iter().find(|process| process.name() == "ostler-keeper").unwrap().kill();
    world.sh("ostler end s").exits(1);
    assert_contains(world.lease("db", "failed")["failure"].as_str().unwrap(), "did not run");
    assert!(!world.path("removed").exists());
}

#[test]
fn what_it_leaves_running_is_reclaimed_too() {
    let world = World::new();
    world.json("register --on-release 'setsid idle left & await left.pid'");
    world.ok("ostler end default");
    assert!(!world.process("left").is_alive());
}

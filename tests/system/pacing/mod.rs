//! Commands that take turns for memory, on a made-up machine of 1 GiB where 16 MiB is large.

mod queue;
mod suspension;

use std::fs::File;
use std::io::Write;

use crate::harness::*;

const RESERVE_MIB: u64 = 82;

fn world_with_spare(mebibytes: u64) -> World {
    let world = World::with_made_up_memory("");
    set_spare(&world, mebibytes);
    world
}

/// One write of a fixed length, so that a reader never finds half a file.
fn set_spare(world: &World, mebibytes: u64) {
    let text =
        format!("MemTotal: {} kB\nMemAvailable: {:>12} kB\n", 1 << 20, (RESERVE_MIB + mebibytes) << 10);
    File::options().write(true).open(world.path("meminfo")).unwrap().write_all(text.as_bytes()).unwrap();
}

/// Runs `work` under this name and label.
fn exec(world: &World, name: &str, options: &str) -> Running {
    world.spawn(&format!("NAME={name} exec ostler exec --label {name} {options} -- work"))
}

fn end(world: &World, name: &str) {
    world.write(&format!("{name}.end"), "");
}

/// Waits for the lease with this label to be held back in this way and place.
#[track_caller]
fn held(world: &World, label: &str, state: &str, place: u64) -> Value {
    wait_for(&format!("`{label}` to be {state} in place {place}"), || {
        let is_it = |it: &Value| {
            it["label"] == label && it["pacing"]["state"] == state && it["pacing"]["place"] == place
        };
        world.leases("").into_iter().find(is_it)
    })
}

#[test]
fn six_jobs_that_allocate_late_all_finish_where_three_fit() {
    const NAMES: [&str; 6] = ["a", "b", "c", "d", "e", "f"];
    const SPARE_MIB: u64 = 230;
    let world = world_with_spare(SPARE_MIB);
    for round in ["first", "second"] {
        let calls = NAMES.map(|name| {
            let variables = format!("NAME={round}-{name} SIZE=64");
            world.spawn(&format!("{variables} exec ostler exec -- sh -c 'await $NAME.go; exec work'"))
        });
        wait_until("six leases", || world.leases("").len() == 6);
        let queued = world.leases("").iter().filter(|lease| lease["pacing"]["state"] == "waiting").count();
        assert_eq!(queued, if round == "first" { 0 } else { 3 });
        NAMES.iter().for_each(|name| world.write(&format!("{round}-{name}.go"), "\n"));

        // The made-up machine follows what the jobs really hold, and each ends once it is full.
        for count in 1..=NAMES.len() {
            wait_until("one more job to fill up", || {
                let used: u64 = NAMES.iter().map(|name| held_mib(&world, &format!("{round}-{name}"))).sum();
                assert!(used < SPARE_MIB + RESERVE_MIB / 2, "the jobs hold {used} MiB");
                set_spare(&world, SPARE_MIB.saturating_sub(used));
                let full = NAMES.iter().filter(|name| world.path(&format!("{round}-{name}.full")).exists());
                full.map(|name| end(&world, &format!("{round}-{name}"))).count() >= count
            });
        }
        for call in calls {
            assert_eq!(call.finish().exits(0).stdout, "done\n");
        }
        set_spare(&world, SPARE_MIB);
        wait_until("every lease to close", || world.leases("").is_empty());
    }
}

fn held_mib(world: &World, name: &str) -> u64 {
    let read = || {
        let mark = std::fs::read_to_string(world.path(&format!("{name}.pid"))).ok()?;
        let status = std::fs::read_to_string(format!("/proc/{}/status", mark.split_once(' ')?.0)).ok()?;
        status.split_once("RssAnon:")?.1.split_whitespace().next()?.parse::<u64>().ok()
    };
    read().unwrap_or(0) >> 10
}
